"""The metrics, as scikit-learn defines them, computed for every resample at once.

Each figure is an array with one entry for each entry of the `Bootstrap`, and NaN where undefined.
"""

from dataclasses import dataclass

import numpy as np

from rownet.features.targets import Targets, Task
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.outputs import Outputs
from rownet.tables.table import Array
from rownet.threads import one_thread

METRIC_LABELS = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "precision_weighted": "weighted precision",
    "recall_weighted": "weighted recall",
    "f1_weighted": "weighted F1",
    "precision_macro": "macro precision",
    "recall_macro": "macro recall",
    "f1_macro": "macro F1",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
"""Every metric, and its name in prose."""

HEADLINES: dict[Task, tuple[str, ...]] = {
    "binary": ("roc_auc", "accuracy", "f1", "log_loss"),
    "multiclass": ("accuracy", "f1_weighted", "f1_macro", "log_loss"),
    "multilabel": ("f1_weighted", "f1_macro", "roc_auc", "log_loss"),
    "regression": ("r2", "rmse", "mae"),
}
LOWER_IS_BETTER = frozenset({"log_loss", "mse", "rmse", "mae"})
RANKING = ("roc_auc", "average_precision")
OF_POSITIVE_CLASS = ("precision", "recall", "f1")
IN_TARGETS_UNITS = ("mse", "rmse", "mae")
OF_REGRESSION = (*IN_TARGETS_UNITS, "r2")

RANKING_STEPS = 64
EPSILON = np.finfo(np.float64).eps

Figures = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Measures:
    overall: Figures
    each: Figures
    """With a last axis over the classes, labels or targets."""


def figure(value: float, metric: str | None = None) -> str:
    """A score as text: three decimals if `metric` has no unit, else three or four digits."""
    if metric not in (None, *IN_TARGETS_UNITS) and abs(value) < 10:
        return f"{value:z.3f}"
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    if 10 <= abs(value) < 1000:
        return f"{value:.4g}"
    return f"{value:.3f}" if value == 0 or 0.1 <= abs(value) < 10 else f"{value:#.3g}"


def metric_names(task: Task) -> tuple[str, ...]:
    if task == "regression":
        return OF_REGRESSION
    unfit = OF_REGRESSION if task == "binary" else OF_REGRESSION + OF_POSITIVE_CLASS
    return tuple(name for name in METRIC_LABELS if name not in unfit)


def measure(
    targets: Targets,
    outputs: Outputs,
    bootstrap: Bootstrap,
    positive: int = 1,
    ranking: bool = True,
) -> Measures:
    """Every metric of the task. Without `ranking`, those that sort the rows are left out."""
    with np.errstate(all="ignore"), one_thread():
        if targets.task == "regression":
            return _regression(targets.values, outputs.values, bootstrap)
        return _classification(targets, outputs, bootstrap, positive, ranking)


def row_losses(targets: Targets, values: Array) -> Array:
    """Log loss or, for regression, the squared error as a share of the target's variance."""
    truth = targets.values
    if targets.task == "regression":
        return np.asarray(np.square((values - truth) / spread(truth)).mean(axis=1))
    if targets.task == "multilabel":
        return np.asarray(_surprise(np.where(truth, values, 1 - values)).mean(axis=1))
    return _surprise(values[np.arange(len(truth)), truth])


def spread(values: Array) -> Array:
    """Each column's standard deviation, without overflow, and 1 where it is constant."""
    size = _size(values)
    deviation = (values / size).std(axis=0) * size
    return np.where(deviation > 0, deviation, 1.0)


def mean_where_defined(figures: Array, axis: int) -> Array:
    defined = ~np.isnan(figures)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(defined, figures, 0).sum(axis) / defined.sum(axis))


def _size(values: Array) -> Array:
    largest = np.abs(values).max(axis=0)
    return np.where(largest > 0, largest, 1.0)


def _surprise(probabilities: Array) -> Array:
    return np.asarray(-np.log(np.clip(probabilities, EPSILON, 1 - EPSILON)))


def _stacked(parts: list[Figures]) -> Figures:
    return {name: np.stack([part[name] for part in parts], axis=1) for name in parts[0]}


def _regression(truth: Array, predicted: Array, bootstrap: Bootstrap) -> Measures:
    each = _stacked([_errors(*pair, bootstrap) for pair in zip(truth.T, predicted.T, strict=True)])
    return Measures({name: mean_where_defined(each[name], axis=1) for name in each}, each)


def _errors(truth: Array, predicted: Array, bootstrap: Bootstrap) -> Figures:
    size = _size(truth)
    errors = truth / size - predicted / size
    centred = truth / size - truth[0] / size
    squared, second_moment = bootstrap.mean(errors**2), bootstrap.mean(centred**2)
    variance = second_moment - bootstrap.mean(centred) ** 2
    return {
        "mse": squared * size * size,
        "rmse": np.sqrt(squared) * size,
        "mae": bootstrap.mean(np.abs(errors)) * size,
        "r2": np.where(variance > 1e-12 * second_moment, 1 - squared / variance, np.nan),
    }


def _classification(
    targets: Targets, outputs: Outputs, bootstrap: Bootstrap, positive: int, ranking: bool
) -> Measures:
    truth, multilabel = targets.values, targets.task == "multilabel"
    hits, actual, claimed = _counts(targets, outputs.decisions, bootstrap)
    each = {
        "precision": np.nan_to_num(hits / claimed),
        "recall": np.nan_to_num(hits / actual),
        "f1": np.nan_to_num(2 * hits / (actual + claimed)),
    }
    right = outputs.decisions == truth
    overall = {"accuracy": bootstrap.mean(right.all(axis=1) if multilabel else right)}
    counted = multilabel | (actual + claimed > 0)
    for name, figures in each.items():
        if targets.task == "binary":
            overall[name] = figures[:, positive]
        overall[f"{name}_weighted"] = (figures * actual).sum(axis=1) / actual.sum(axis=1)
        overall[f"{name}_macro"] = figures.sum(axis=1) / counted.sum(axis=1)
    if multilabel:
        each["accuracy"] = 1 - (actual + claimed - 2 * hits) / bootstrap.sums(0, 1)
    if ranking and targets.task == "binary":
        overall |= _ranking(truth == positive, outputs.values[:, positive], bootstrap)
    elif ranking:
        each |= _stacked(
            [
                _ranking(truth[:, at] == 1 if multilabel else truth == at, scores, bootstrap)
                for at, scores in enumerate(outputs.values.T)
            ]
        )
        overall |= {name: mean_where_defined(each[name], axis=1) for name in RANKING}
    overall["log_loss"] = bootstrap.mean(row_losses(targets, outputs.values))
    return Measures({name: overall[name] for name in METRIC_LABELS if name in overall}, each)


def _counts(targets: Targets, decisions: Array, bootstrap: Bootstrap) -> tuple[Array, Array, Array]:
    """For each class or label: the rows rightly given it, that have it, and that are given it."""
    truth = targets.values
    if targets.task == "multilabel":
        cells = np.stack([bootstrap.sums(cell, 4) for cell in (2 * truth + decisions).T], axis=1)
        hits = cells[..., 3]
        return hits, hits + cells[..., 2], hits + cells[..., 1]
    n = len(targets.classes)
    return (
        bootstrap.sums(truth, n, truth == decisions),
        bootstrap.sums(truth, n),
        bootstrap.sums(decisions, n),
    )


def _ranking(is_case: Array, scores: Array, bootstrap: Bootstrap) -> Figures:
    """Exact for the rows as they are. Resamples use coarser steps, centred on the exact figure."""
    distinct, steps = np.unique(scores, return_inverse=True)
    if len(distinct) <= 2 * RANKING_STEPS:
        return _areas(is_case, steps, len(distinct), bootstrap)
    exact = _areas(is_case, steps, len(distinct), Bootstrap.plain(bootstrap.weights))
    if not bootstrap.resamples:
        return exact
    # Each side gets its own steps, so that a rare class keeps its detail.
    sides = [np.sort(steps[is_case]), np.sort(steps[~is_case])]
    edges = np.unique(np.concatenate([side[:: len(side) // RANKING_STEPS + 1] for side in sides]))
    coarse_steps = np.searchsorted(edges, np.arange(len(distinct)), side="right") - 1
    coarse = _areas(is_case, coarse_steps[steps], len(edges), bootstrap)
    return {name: np.clip(exact[name] + (coarse[name] - coarse[name][0]), 0, 1) for name in exact}


def _areas(is_case: Array, steps: Array, n_steps: int, bootstrap: Bootstrap) -> Figures:
    from_top = n_steps - 1 - steps
    cases, others = (
        bootstrap.sums(from_top, n_steps, is_case),
        bootstrap.sums(from_top, n_steps, ~is_case),
    )
    cases_above, others_above = cases.cumsum(axis=1), others.cumsum(axis=1)
    n_cases, n_others = cases_above[:, -1], others_above[:, -1]
    precision = cases_above / np.maximum(cases_above + others_above, np.finfo(np.float64).tiny)
    return {
        "roc_auc": np.vecdot(others, cases_above - cases / 2) / (n_cases * n_others),
        "average_precision": np.vecdot(cases, precision) / n_cases,
    }
