"""What each threshold would decide, and the choice of one on validation rows."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rownet.errors import RownetError
from rownet.features.targets import Task
from rownet.metrics.formulas import Scored
from rownet.metrics.registry import Metric, metric_of
from rownet.tables.table import Array

Chooser = Callable[[Scored], float]

N_STEPS = 100
_NUMBER = r"(\d*\.?\d+(?:e[-+]?\d+)?)"
_AT_LEAST = re.compile(rf"(recall|precision)(?::|>?=){_NUMBER}")
_COSTS = re.compile(rf"costs?:(fp|fn)={_NUMBER},(?!\1)f[pn]={_NUMBER}")


@dataclass(frozen=True, eq=False)
class Sweep:
    """The weight of the rows that are called positive, rightly and wrongly, at each threshold."""

    thresholds: Array
    hits: Array
    false_alarms: Array
    n_positive: float
    n_rows: float

    @classmethod
    def of(cls, scored: Scored, thresholds: Array | None = None) -> Sweep:
        """By default, every threshold that decides differently. Several labels are pooled."""
        chances, truth = _chances(scored), scored.targets.values
        weights = np.repeat(scored.bootstrap.weights, chances.size // len(chances))
        order = np.argsort(chances, axis=None)
        chances, weights = chances.ravel()[order], weights[order]
        is_case = truth.ravel()[order] == (scored.positive if truth.ndim == 1 else 1)
        if thresholds is None:
            edges = np.unique(np.r_[0, chances, 1])
            thresholds = (edges[1:] + edges[:-1]) / 2
        first_above = np.searchsorted(chances, thresholds, side="right")
        hits, false_alarms = (
            np.append((weights * side)[::-1].cumsum()[::-1], 0) for side in (is_case, ~is_case)
        )
        total = hits[0] + false_alarms[0]
        return cls(thresholds, hits[first_above], false_alarms[first_above], hits[0], total)

    @property
    def called(self) -> Array:
        return np.asarray(self.hits + self.false_alarms)

    @property
    def recall(self) -> Array:
        return self.hits / (self.n_positive or 1)

    @property
    def precision(self) -> Array:
        return np.asarray(self.hits / np.where(self.called > 0, self.called, 1))


def threshold_chooser(goal: Any, task: Task = "binary") -> Chooser:
    """For `threshold=`: a metric, `recall:0.9`, `precision:0.8` or `cost:fp=1,fn=5`."""
    text = goal.replace(" ", "").lower() if isinstance(goal, str) else ""
    if (found := _AT_LEAST.fullmatch(text)) and 0 < float(found[2]) <= 1:
        return partial(_with_recall if found[1] == "recall" else _with_precision, float(found[2]))
    if (found := _COSTS.fullmatch(text)) and float(found[2]) * float(found[3]) > 0:
        costs = float(found[2]), float(found[3])
        return partial(_cheapest, *(costs if found[1] == "fp" else costs[::-1]))
    if re.search("[:=]|^cost", text):
        raise RownetError(
            f"threshold cannot be {goal!r}. Give a least recall or precision up to 1, as in "
            "recall:0.9, or the costs of a false positive and a false negative, both above 0, as "
            "in cost:fp=1,fn=5."
        )
    return partial(_best_by, metric_of(goal, task))


def _chances(scored: Scored) -> Array:
    values = scored.outputs.values
    return values[:, scored.positive] if scored.targets.task == "binary" else values


def _with_recall(least: float, scored: Scored) -> float:
    sweep = Sweep.of(scored)
    return float(sweep.thresholds[sweep.recall >= least].max(initial=0))


def _with_precision(least: float, scored: Scored) -> float:
    sweep = Sweep.of(scored)
    if (best := sweep.precision.max()) < least:  # no figure, so that folds share one warning
        warnings.warn(
            f"No threshold gives a precision of {least:g} on the validation rows. The one that "
            "comes nearest is used.",
            stacklevel=2,
        )
    return float(sweep.thresholds[sweep.precision >= min(least, best)].min())


def _cheapest(false_positive: float, false_negative: float, scored: Scored) -> float:
    """Of equally cheap thresholds, the one nearest to where true probabilities would break even."""
    sweep = Sweep.of(scored)
    costs = false_positive * sweep.false_alarms - false_negative * sweep.hits
    cheapest = sweep.thresholds[costs == costs.min()]
    even = false_positive / (false_positive + false_negative)
    return float(cheapest[np.abs(cheapest - even).argmin()])


def _best_by(metric: Metric, scored: Scored) -> float:
    """Of equally good thresholds, the one nearest a half."""
    chances, steps = _chances(scored), np.arange(1, N_STEPS) / N_STEPS
    candidates = sorted({*steps, *np.quantile(chances, steps[::3])}, key=lambda t: abs(t - 0.5))

    def merit(threshold: float) -> float:
        called = chances > threshold
        decisions = called if called.ndim == 2 or scored.positive else ~called
        outputs = replace(scored.outputs, decisions=decisions.astype(np.intp))
        return metric.sign * metric.value(replace(scored, outputs=outputs))

    return float(max(candidates, key=merit))
