"""Obesity and surgery: a network improved step by step, a regression, and a PyTorch module.

obesity.csv: Kaggle Playground Series S4E2 (Reade and Chow, 2024), generated from the data of
Palechor and de la Hoz Manotas (2019). surgical.csv: Kaggle's "Dataset Surgical binary
classification", part of the Surgery Timing data (Sessler et al., 2011; Cleveland Clinic).
"""

from contextlib import redirect_stderr

from common import row, start, table
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import rownet
from rownet import NetClassifier, NetRegressor, plot
from rownet.torch import TorchClassifier

BASE = {
    "preset": "plain",
    "hidden": (32,),
    "scaling": "none",
    "batch_size": 2048,
    "max_epochs": 500,
    "restore_best": False,
}
PLATEAU = BASE | {
    "optimizer": "adamw",
    "schedule": rownet.Plateau(factor=0.5, patience=25, threshold=1e-4, min_rate=1e-6),
    "restore_best": True,
}
SGD = BASE | {"optimizer": "sgd", "learning_rate": 0.01, "max_epochs": 200, "shuffle": False}
FINAL = PLATEAU | {
    "hidden": (32, 16),
    "batch_norm": (True, False),
    "dropout": (0.2, 0),
    "monitor": "f1_weighted",
    "patience": 50,
}
AGE = PLATEAU | {"batch_norm": True, "scale_target": False, "monitor": "mae", "patience": 40}
STEPS = [
    ("32 units, SGD, unshuffled", "0.375", SGD),
    ("32 units, Adam", "0.832", BASE),
    ("standardised, rate 0.01", "0.866", BASE | {"scaling": "standard", "learning_rate": 0.01}),
    ("batch norm and dropout", "0.873", BASE | {"batch_norm": True, "dropout": 0.2}),
    ("two layers, AdamW, plateau, early stop", "0.874", FINAL),
]


class Task:
    """One target of a table, on the published split."""

    def __init__(self, rows, target, scorer):
        train, test = train_test_split(rows, test_size=0.2, random_state=42)
        self.train = train.drop(target), train[target]
        self.test = test.drop(target), test[target]
        self.scorer = get_scorer(scorer)

    def scores(self, seeds, make, **settings):
        models = (make(**settings, random_state=seed).fit(*self.train) for seed in seeds)
        return [abs(self.scorer(model, *self.test)) for model in models]


def obesity(run, people):
    task = Task(people, "NObeyesdad", "f1_weighted")
    table("obesity, weighted F1")
    row("most frequent class", "0.063", task.scores(run.seeds[:1], DummyClassifier))
    for name, published, recipe in STEPS:
        row(name, published, task.scores(run.seeds, NetClassifier, **recipe))
    row("default preset", "0.874", task.scores(run.default_seeds, NetClassifier))
    if not run.seeds:
        return

    model = NetClassifier(**FINAL, verbose=2, checkpoint=run.out / "obesity-checkpoint")
    with (run.out / "obesity-epochs.log").open("a") as log, redirect_stderr(log):
        model.fit(*task.train)  # if killed, it resumes from the checkpoint next time
    plot.learning_curves(model, rate=True, path=run.out / "obesity-loss.png")
    plot.learning_curves(model, "f1_weighted", rate=True, path=run.out / "obesity-f1.png")
    plot.network_diagram(model, path=run.out / "obesity-network.png")


def age(run, people):
    task = Task(people, "Age", "neg_mean_absolute_error")
    table("age, MAE")
    row("the mean", "4.176", task.scores(run.seeds[:1], lambda random_state: DummyRegressor()))
    row("32 units, batch norm, plateau", "2.032", task.scores(run.seeds, NetRegressor, **AGE))
    row("default preset", "2.032", task.scores(run.default_seeds, NetRegressor))


def two_layers(n_inputs, n_outputs):
    return nn.Sequential(nn.Linear(n_inputs, 32), nn.ReLU(), nn.Linear(32, n_outputs))


def standardised(kind, **settings):
    return make_pipeline(StandardScaler(), kind(**settings))


def surgery(run, operations):
    task = Task(operations, "complication", "f1")
    always = {"strategy": "constant", "constant": 1}
    steps = {"batch_size": 512}
    mlp = steps | {"hidden_layer_sizes": (32,), "learning_rate_init": 0.01, "max_iter": 300}
    # device="auto" takes CUDA or MPS when there is one and the module is large enough to gain.
    module = steps | {"module": two_layers, "learning_rate": 0.01, "patience": 10, "device": "auto"}
    table("surgery, F1")
    row("always 1", "0.38", task.scores(run.seeds[:1], DummyClassifier, **always))
    for name, kind, settings in [
        ("scikit-learn's MLP", MLPClassifier, mlp),
        ("a PyTorch module", TorchClassifier, module),
    ]:
        row(name, "", task.scores(run.seeds, standardised, kind=kind, **settings))
    row("default preset", "", task.scores(run.default_seeds, NetClassifier))
    if not run.seeds:
        return

    result = rownet.fit_and_score(TorchClassifier(**module), *task.train, test=task.test)
    rownet.report.write(result, run.out / "surgery.html")
    for note in result.notes:
        print(f"\n{note.text}")


if __name__ == "__main__":
    run = start(__doc__)
    people = rownet.read_table(run.data / "obesity.csv", drop=["id"])
    obesity(run, people)
    age(run, people)
    surgery(run, rownet.read_table(run.data / "surgical.csv"))
