"""Shapes in the plane: what a hidden layer and its activation do to a decision boundary.

The points are generated here, most of them by scikit-learn, so no data folder is needed.
"""

import numpy as np
from common import row, start, table
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.model_selection import train_test_split

import rownet
from rownet import NetClassifier, plot

SGD = {
    "preset": "plain",
    "scaling": "none",
    "optimizer": "sgd",
    "learning_rate": 0.01,
    "batch_size": 10,
    "validation_fraction": 0,
}


def make_spiral(n=100):
    arm, along = np.repeat([0, 1, 2], n), np.tile(np.linspace(0, 1, n), 3)
    angle = 4 * (arm + along) + np.random.default_rng(0).normal(0, 0.2, 3 * n)
    return np.column_stack([along * np.sin(angle), along * np.cos(angle)]), arm


def make_discs(n=1000):
    """Two labels: whether a point lies in each of two overlapping discs."""
    X = np.random.default_rng(0).uniform(-2, 2, (n, 2))
    return X, (np.linalg.norm(X[:, None] - [[-0.6, 0], [0.6, 0]], axis=2) < 1.2).astype(int)


SHAPES = {
    "circles": (make_circles(1000, noise=0.03, random_state=42), "0.94"),
    "moons": (make_moons(1000, random_state=0), "0.965"),
    "spiral": (make_spiral(), "0.93"),
    "blobs": (make_blobs(1000, centers=4, cluster_std=1.5, random_state=88), "0.695"),
    "discs": (make_discs(), ""),
}
RECIPES = {
    "circles": SGD | {"hidden": (50,), "max_epochs": 50},
    "moons": SGD | {"hidden": (50,), "max_epochs": 150},
    "spiral": SGD | {"hidden": (40,), "max_epochs": 200, "learning_rate": 0.05},
    "blobs": SGD | {"hidden": (20,), "max_epochs": 100, "activation": "none"},
    "discs": SGD | {"hidden": (50,), "max_epochs": 100, "learning_rate": 0.05},
}


def fit(X, y, seed, **settings):
    """A fitted network, its training rows and its test rows. The seed draws the split too."""
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    model = NetClassifier(**settings, random_state=seed).fit(X_train, y_train)
    return model, (X_train, y_train), (X_test, y_test)


def accuracies(fits):
    return [model.score(*test) for model, _, test in fits]


run = start(__doc__, needs_data=False)
firsts = {}
table("shapes, accuracy")
for name, ((X, y), published) in SHAPES.items():
    fits = [fit(X, y, seed, **RECIPES[name]) for seed in run.seeds]
    row(name, published, accuracies(fits))
    if fits:
        firsts[name] = fits[0]
    if published:
        defaults = [fit(X, y, seed) for seed in run.default_seeds]
        row(f"{name}, default preset", published, accuracies(defaults))

if run.seeds:
    for name in ["circles", "spiral"]:
        linear = fit(*SHAPES[name][0], seed=0, **RECIPES[name], activation="none")
        firsts[f"{name}-no-activation"] = linear

    print("\n| first seed, mean over classes | accuracy | precision | recall | F1 |")
    print("|---|---|---|---|---|")
    for name, (model, train, (X_test, y_test)) in firsts.items():
        scores = rownet.evaluate(model, X_test, y_test).scores
        metrics = ["accuracy", "precision_macro", "recall_macro", "f1_macro"]
        print(f"| {name} |", *(f"{scores[metric]:.3f} |" for metric in metrics))
        plot.decision_boundary(model, *train, test=(X_test, y_test), path=run.out / f"{name}.png")
        if name in SHAPES:
            path = run.out / f"{name}-confusion.png"
            plot.confusion_matrix(y_test, model.predict(X_test), path=path)
