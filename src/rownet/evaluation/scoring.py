"""Scores over one or more folds, every model on the same resamples so that they can be paired."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rownet.data.examples import Examples
from rownet.errors import RownetError
from rownet.evaluation.predictions import output_names
from rownet.evaluation.results import Breakdown
from rownet.features.targets import Targets
from rownet.metrics.bootstrap import Bootstrap, Interval
from rownet.metrics.formulas import Scored, mean_where_defined
from rownet.metrics.outputs import Outputs
from rownet.metrics.registry import METRICS, Figures, Metric, figures_of, metrics_for
from rownet.tables.table import Array

MIN_ROWS_IN_FOLD = 5


@dataclass(frozen=True, eq=False)
class Scores:
    values: dict[str, float]
    intervals: dict[str, Interval]
    standard_errors: dict[str, float]
    folds: tuple[dict[str, float], ...]
    figures: Figures


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores any model's outputs for the same held-out rows."""

    targets: Targets
    bootstrap: Bootstrap
    folds: Sequence[Array]
    """Each fold's rows, as places in `targets`."""
    positive: int
    metrics: Sequence[Metric]

    @classmethod
    def of(
        cls, data: Examples, folds: Sequence[Array], positive: int, metrics: Sequence[Metric]
    ) -> Scorer:
        scored = np.unique(np.concatenate(folds))
        weights = np.ones(len(scored)) if data.weights is None else data.weights[scored]
        if not weights.any():
            raise RownetError("Every held-out row has a weight of zero, so nothing can be scored.")
        bootstrap = Bootstrap.of(weights, data.splitter.take(scored))
        places = [np.searchsorted(scored, rows) for rows in folds]
        return cls(data.targets.take(scored), bootstrap, places, positive, metrics)

    @property
    def pools(self) -> bool:
        """Whether some fold is too small or too uniform to be scored alone."""
        return len(self.folds) > 1 and any(
            len(rows) < MIN_ROWS_IN_FOLD or not np.ptp(self.targets.values[rows], axis=0).any()
            for rows in self.folds
        )

    def score(self, outputs: Sequence[Outputs]) -> Scores:
        """The mean over the folds of each fold's scores, or the scores of them all pooled."""
        parts = list(zip(self.folds, outputs, strict=True))
        if self.pools:
            parts = [(np.concatenate(self.folds), Outputs.join(outputs))]
        each = [self._figures(rows, part) for rows, part in parts]
        stacked = {name: np.stack([fold[name] for fold in each]) for name in each[0]}
        weights = self._fold_weights([rows for rows, _ in parts])
        figures = {n: mean_where_defined(stacked[n], 0, weights[:, None]) for n in stacked}
        values = point_scores(figures)
        errors = {name: self._standard_error(stacked[name], weights) for name in values}
        return Scores(
            values,
            self._intervals(figures),
            {name: error for name, error in errors.items() if math.isfinite(error)},
            tuple(map(point_scores, each)) if len(each) > 1 else (),
            figures,
        )

    def pooled(self, outputs: Sequence[Outputs]) -> dict[str, float]:
        """The scores of the folds' rows laid end to end, without resamples."""
        rows = np.concatenate(self.folds)
        plain = replace(self, bootstrap=Bootstrap.plain(self.bootstrap.weights))
        return point_scores(plain._figures(rows, Outputs.join(outputs)))

    def breakdown(self, outputs: Outputs) -> dict[str, Breakdown]:
        """By class, label or target, given one output for each scored row."""
        rows = Scored(self.targets, outputs, self.bootstrap, self.positive)
        ratios = (METRICS[n] for n in ("precision", "recall", "f1") if len(self.targets.classes))
        wanted = [*ratios, *metrics_for(self.targets.task)]
        each = {m.name: parts for m in wanted if (parts := m.parts(rows)) is not None}
        names, truth = output_names(self.targets), self.targets.values
        if self.targets.task == "regression":
            sizes = np.full(len(names), len(truth))
        else:
            sizes = truth.sum(axis=0) if truth.ndim == 2 else np.bincount(truth, None, len(names))
        found = {}
        for at, name in enumerate(names):
            scored = sizes[at] or truth.ndim == 2
            figures = {metric: each[metric][:, at] for metric in each} if scored else {}
            found[name] = Breakdown(int(sizes[at]), point_scores(figures), self._intervals(figures))
        return found

    def _figures(self, rows: Array, outputs: Outputs) -> Figures:
        targets, bootstrap = self.targets.take(rows), self.bootstrap.take(rows)
        return figures_of(self.metrics, Scored(targets, outputs, bootstrap, self.positive))

    def _fold_weights(self, folds: Sequence[Array]) -> Array:
        """Equal, as in scikit-learn, unless rows have weights: then each fold has their sum."""
        weights = self.bootstrap.weights
        return np.array([weights[rows].sum() if np.ptp(weights) else 1.0 for rows in folds])

    def _intervals(self, figures: Figures) -> dict[str, Interval]:
        found = {name: self.bootstrap.interval(figures[name]) for name in point_scores(figures)}
        return {name: interval for name, interval in found.items() if interval is not None}

    def _standard_error(self, figures: Array, weights: Array) -> float:
        """From the folds' scatter or, if there is one fold, from the resamples'."""
        if len(figures) == 1:
            return standard_error(figures[0])
        defined = np.isfinite(figures[:, 0]) & (weights > 0)
        scores, fractions = figures[defined, 0], weights[defined] / weights[defined].sum()
        if len(scores) < 2:
            return math.nan
        # Repeats score the same rows again, so they must not shrink the error.
        passes = sum(map(len, self.folds)) / len(self.targets)
        n_folds = max(1.0, 1 / (fractions @ fractions) / passes)
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.sqrt(np.cov(scores, aweights=fractions) / n_folds))


def standard_error(figures: Array) -> float:
    """Of a figure, from its resamples."""
    scatter = figures[1:][np.isfinite(figures[1:])]
    with np.errstate(over="ignore", invalid="ignore"):
        return float(scatter.std(ddof=1)) if len(scatter) > 1 else math.nan


def point_scores(figures: Figures) -> dict[str, float]:
    return {name: float(each[0]) for name, each in figures.items() if math.isfinite(each[0])}
