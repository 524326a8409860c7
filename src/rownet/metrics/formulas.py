"""The arithmetic of the metrics, as scikit-learn defines them, for every resample at once.

A figure has one entry for each entry of the `Bootstrap`, and is NaN where it is undefined. A last
axis, if there is one, runs over the classes, labels or targets.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from rownet.features.targets import Targets
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.outputs import Outputs
from rownet.model.head import Head
from rownet.tables.table import Array

RANKING_STEPS = 64
EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows with their predictions. Sums that several metrics need are made once."""

    targets: Targets
    outputs: Outputs
    bootstrap: Bootstrap
    positive: int = 1

    @classmethod
    def of(cls, head: Head, responses: Array, targets: Targets, weights: Array) -> Scored:
        """Without resamples, and with the decisions that `head` takes."""
        decisions = responses if head.task == "regression" else head.choose(np, responses)
        return cls(targets, Outputs(responses, decisions), Bootstrap.plain(weights), head.positive)

    def take(self, rows: Array) -> Scored:
        parts = self.targets.take(rows), self.outputs.take(rows), self.bootstrap.take(rows)
        return Scored(*parts, self.positive)

    def means(self, values: Array) -> Array:
        """The weighted mean of each column of [rows, columns]."""
        return np.stack([self.bootstrap.mean(column) for column in values.T], axis=1)

    @cached_property
    def size(self) -> Array:
        """Each target's largest value. Errors are divided by it, so squares cannot overflow."""
        return _size(self.targets.values)

    @cached_property
    def errors(self) -> Array:
        return np.asarray(self.targets.values / self.size - self.outputs.values / self.size)

    @cached_property
    def squared_error(self) -> Array:
        return self.means(self.errors**2)

    @cached_property
    def counts(self) -> tuple[Array, Array, Array]:
        """For each class or label: the rows rightly given it, that have it, and given it."""
        truth, decisions, sums = self.targets.values, self.outputs.decisions, self.bootstrap.sums
        if self.targets.task == "multilabel":
            cells = np.stack([sums(cell, 4) for cell in (2 * truth + decisions).T], axis=1)
            hits = cells[..., 3]
            return hits, hits + cells[..., 2], hits + cells[..., 1]
        n = len(self.targets.classes)
        return sums(truth, n, truth == decisions), sums(truth, n), sums(decisions, n)

    @cached_property
    def areas(self) -> Array:
        """ROC AUC and average precision: of the positive class, or of each against the rest."""
        truth, values = self.targets.values, self.outputs.values
        if self.targets.task == "binary":
            return _ranking(truth == self.positive, values[:, self.positive], self.bootstrap)
        each = [
            _ranking(truth[:, at] == 1 if truth.ndim == 2 else truth == at, scores, self.bootstrap)
            for at, scores in enumerate(values.T)
        ]
        return np.stack(each, axis=2)


def mse(scored: Scored) -> Array:
    return np.asarray(scored.squared_error * scored.size * scored.size)


def rmse(scored: Scored) -> Array:
    return np.asarray(np.sqrt(scored.squared_error) * scored.size)


def mae(scored: Scored) -> Array:
    return np.asarray(scored.means(np.abs(scored.errors)) * scored.size)


def r2(scored: Scored) -> Array:
    centred = scored.targets.values / scored.size - scored.targets.values[0] / scored.size
    second_moment = scored.means(centred**2)
    variance = second_moment - scored.means(centred) ** 2
    varies = variance > 1e-12 * second_moment
    return np.asarray(np.where(varies, 1 - scored.squared_error / variance, np.nan))


def pinball(errors: Array, level: float | Array) -> Array:
    """The loss of a quantile, given the true values minus the predicted ones."""
    return np.asarray(np.maximum(level * errors, (level - 1) * errors))


def pinball_loss(scored: Scored, level: float) -> Array:
    return np.asarray(scored.means(pinball(scored.errors, level)) * scored.size)


def deviance(scored: Scored, power: float) -> Array:
    """Tweedie's, which is Poisson's at a power of 1 and the gamma's at 2."""
    truth, mean = scored.targets.values, scored.outputs.values
    if power == 1:
        halves = xlogy(truth, truth / mean) - truth + mean
    elif power == 2:
        halves = np.log(mean / truth) + truth / mean - 1
    else:
        halves = truth ** (2 - power) / (1 - power) / (2 - power)
        halves += mean ** (2 - power) / (2 - power) - truth * mean ** (1 - power) / (1 - power)
    return scored.means(np.where((truth >= 0) & (mean > 0), 2 * halves, np.nan))


def accuracy(scored: Scored) -> Array:
    right = scored.outputs.decisions == scored.targets.values
    return scored.bootstrap.mean(right.all(axis=1) if right.ndim == 2 else right)


def label_accuracy(scored: Scored) -> Array:
    """Of each of several labels. One class has no accuracy of its own."""
    hits, actual, claimed = scored.counts
    if scored.targets.task != "multilabel":
        return np.full(hits.shape, np.nan)
    return np.asarray(1 - (actual + claimed - 2 * hits) / scored.bootstrap.sums(0, 1))


def class_ratio(scored: Scored, kind: str) -> Array:
    """Each class's precision, recall or F1; 0 where it has no rows to count."""
    hits, actual, claimed = scored.counts
    whole = claimed if kind == "precision" else actual if kind == "recall" else actual + claimed
    return np.asarray((2 if kind == "f1" else 1) * hits / np.where(whole > 0, whole, 1))


def averaged_ratio(scored: Scored, kind: str, average: str) -> Array:
    """The `weighted` or `macro` average or, with neither, the positive class's own figure."""
    each, (_, actual, claimed) = class_ratio(scored, kind), scored.counts
    if not average:
        return each[:, scored.positive]
    present = (scored.targets.task == "multilabel") | (actual + claimed > 0)
    weights = actual if average == "weighted" else present
    return np.asarray((each * weights).sum(axis=1) / weights.sum(axis=1))


def roc_auc(scored: Scored) -> Array:
    return np.asarray(scored.areas[0])


def average_precision(scored: Scored) -> Array:
    return np.asarray(scored.areas[1])


def log_loss(scored: Scored) -> Array:
    return scored.bootstrap.mean(row_losses(scored.targets, scored.outputs.values))


def row_losses(targets: Targets, values: Array) -> Array:
    """Log loss or, for regression, the squared error as a fraction of the target's variance."""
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
    return np.asarray(np.where(deviation > 0, deviation, 1.0))


def mean_where_defined(figures: Array, axis: int, weights: Array | float = 1.0) -> Array:
    counted = ~np.isnan(figures) * weights
    with np.errstate(invalid="ignore"):
        fractions = counted / counted.sum(axis, keepdims=True)
        return np.asarray((np.where(counted > 0, figures, 0) * fractions).sum(axis))


def _size(values: Array) -> Array:
    largest = np.abs(values).max(axis=0)
    return np.where(largest > 0, largest, 1.0)


def _surprise(probabilities: Array) -> Array:
    return np.asarray(-np.log(np.clip(probabilities, EPSILON, 1 - EPSILON)))


def _ranking(is_case: Array, scores: Array, bootstrap: Bootstrap) -> Array:
    """Exact for the rows as they are. Resamples use coarser steps, centred on the exact figure."""
    distinct, steps = np.unique(scores, return_inverse=True)
    if len(distinct) <= 2 * RANKING_STEPS or not bootstrap.resamples:
        return _areas(is_case, steps, len(distinct), bootstrap)
    exact = _areas(is_case, steps, len(distinct), Bootstrap.plain(bootstrap.weights))
    # Each side gets its own steps, so that a rare class keeps its detail.
    sides = [np.sort(steps[is_case]), np.sort(steps[~is_case])]
    edges = np.unique(np.concatenate([side[:: len(side) // RANKING_STEPS + 1] for side in sides]))
    coarse_steps = np.searchsorted(edges, np.arange(len(distinct)), side="right") - 1
    coarse = _areas(is_case, coarse_steps[steps], len(edges), bootstrap)
    return np.asarray(np.clip(exact + (coarse - coarse[:, :1]), 0, 1))


def _areas(is_case: Array, steps: Array, n_steps: int, bootstrap: Bootstrap) -> Array:
    from_top = n_steps - 1 - steps
    cases = bootstrap.sums(from_top, n_steps, is_case)
    others = bootstrap.sums(from_top, n_steps, ~is_case)
    cases_above, others_above = cases.cumsum(axis=1), others.cumsum(axis=1)
    n_cases, n_others = cases_above[:, -1], others_above[:, -1]
    precision = cases_above / np.maximum(cases_above + others_above, np.finfo(np.float64).tiny)
    under_roc = np.vecdot(others, cases_above - cases / 2) / (n_cases * n_others)
    return np.stack([under_roc, np.vecdot(cases, precision) / n_cases])
