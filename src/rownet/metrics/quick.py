"""The commonest metrics without scikit-learn's input checks, which cost more than a small epoch.

Each takes true values, predictions and row weights, and equals scikit-learn's scorer of its name.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from rownet.features.targets import Task
from rownet.tables.table import Array

QuickMetric = Callable[[Array, Array, Array], float]


def quick_metric(name: str, task: Task) -> QuickMetric | None:
    if task == "regression":
        return OF_VALUES.get(name)
    figure, _, average = name.partition("_")
    if task == "multilabel":
        return None
    if name == "accuracy":
        return lambda truth, chosen, weights: float(weights @ (truth == chosen) / weights.sum())
    averages = ("macro", "weighted", "") if task == "binary" else ("macro", "weighted")
    if figure in ("precision", "recall", "f1") and average in averages:
        return partial(_of_counts, figure, average)
    return None


def _of_counts(figure: str, average: str, truth: Array, chosen: Array, weights: Array) -> float:
    n_classes = 1 + max(1, truth.max(), chosen.max())
    true, called = np.bincount(truth, weights, n_classes), np.bincount(chosen, weights, n_classes)
    hits = np.bincount(truth, weights * (truth == chosen), n_classes)
    whole = {"precision": called, "recall": true, "f1": (true + called) / 2}[figure]
    each = hits / np.where(whole > 0, whole, 1)
    if not average:
        return float(each[1])
    return float(np.average(each, weights=true if average == "weighted" else true + called > 0))


def _mean(values: Array, weights: Array) -> Array:
    return np.asarray(weights @ values / weights.sum())


def _r2(truth: Array, predicted: Array, weights: Array) -> float:
    missed = _mean((truth - predicted) ** 2, weights)
    variance = _mean((truth - _mean(truth, weights)) ** 2, weights)
    explained = 1 - missed / np.where(variance > 0, variance, 1)
    return float(np.where(variance > 0, explained, missed == 0).mean())


OF_VALUES: dict[str, QuickMetric] = {
    "neg_mean_absolute_error": lambda y, p, w: -float(_mean(abs(y - p), w).mean()),
    "neg_mean_squared_error": lambda y, p, w: -float(_mean((y - p) ** 2, w).mean()),
    "neg_root_mean_squared_error": lambda y, p, w: -float(np.sqrt(_mean((y - p) ** 2, w)).mean()),
    "r2": _r2,
}
