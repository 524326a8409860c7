"""Ghouls: overfitting and its cure, five optimisers, and a file of predictions.

ghouls.csv and ghouls-test.csv: Kaggle's "Ghouls, Goblins, and Ghosts... Boo!" (2016), synthetic.
"""

from common import row, start, table
from sklearn.model_selection import train_test_split

import rownet
from rownet import NetClassifier, plot

RECIPE = {
    "preset": "plain",
    "hidden": (270,),
    "scaling": "none",
    "batch_size": "full",
    "optimizer": "adagrad",
    "learning_rate": 0.01,
    "max_epochs": 10_000,
    "restore_best": False,
}
# For each weight decay and epoch, the training loss and the validation accuracy.
PUBLISHED = {
    0: {500: (0.44, 0.71), 2000: (0.39, 0.75), 4000: (0.355, 0.72), 10_000: (0.285, 0.69)},
    0.001: {4000: (0.389, 0.75), 10_000: (0.367, 0.73)},
}
OPTIMIZERS = {
    "SGD": {"optimizer": "sgd"},
    "SGD with momentum": {"optimizer": "sgd", "momentum": 0.9},
    "Adagrad": {},
    "Adam": {"optimizer": "adam"},
    "Adadelta": {"optimizer": "adadelta", "learning_rate": 0.1},
}

run = start(__doc__)
monsters = rownet.read_table(run.data / "ghouls.csv", drop=["id"])


def split(seed):
    """The published split is unknown, so each seed draws its own."""
    parts = train_test_split(monsters, test_size=0.2, random_state=seed)
    return [(part.drop("type"), part["type"]) for part in parts]


def fit(seed, **changes):
    train, (X_val, y_val) = split(seed)
    model = NetClassifier(**RECIPE | changes, metrics=["accuracy"], random_state=seed)
    return model.fit(*train, X_val=X_val, y_val=y_val)


def default_accuracy(seed):
    train, held_out = split(seed)
    return NetClassifier(random_state=seed).fit(*train).score(*held_out)


table("ghouls")
runs = {decay: [fit(seed, weight_decay=decay) for seed in run.seeds] for decay in PUBLISHED}
for decay, figures in PUBLISHED.items():
    for epoch, (loss, accuracy) in figures.items():
        name = f"{epoch:,} epochs" + (f", weight decay {decay}" if decay else "")
        histories = [model.history_ for model in runs[decay]]
        row(f"{name}: training loss", loss, [h["train_loss"][epoch - 1] for h in histories])
        row(f"{name}: accuracy", accuracy, [h["val_accuracy"][epoch - 1] for h in histories])
row("default preset: accuracy", 0.75, [default_accuracy(seed) for seed in run.default_seeds])

if run.seeds:
    curves = {f"weight decay {decay}": models[0] for decay, models in runs.items()}
    plot.learning_curves(curves, log_x=True, path=run.out / "ghouls-overfitting.png")
    curves = {name: fit(0, **changes, max_epochs=500) for name, changes in OPTIMIZERS.items()}
    plot.learning_curves(curves, path=run.out / "ghouls-optimisers.png")

    train, held_out = split(0)
    for name, epochs in [("Adagrad", 10), ("Adagrad", 500), ("Adagrad", 10_000), ("Adam", 2000)]:
        network = NetClassifier(**RECIPE | OPTIMIZERS[name] | {"max_epochs": epochs})
        verdict = rownet.fit_and_score(network, *train, test=held_out, baselines="linear").verdict
        print(f"\n{name}, {epochs:,} epochs: {verdict.kind}. {verdict.text} {verdict.advice}")

    unknown = rownet.read_table(run.data / "ghouls-test.csv")
    predictions = unknown.select("id").with_columns(type=runs[0.001][0].predict(unknown))
    rownet.write_table(predictions, run.out / "ghouls-predictions.csv")
