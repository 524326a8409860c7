"""Scores over one or more folds, every model on the same resamples so that they can be paired."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rownet.data.examples import Examples
from rownet.errors import RownetError
from rownet.evaluation.predictions import output_names
from rownet.evaluation.results import Breakdown
from rownet.features.targets import Targets
from rownet.metrics.bootstrap import Bootstrap, Interval
from rownet.metrics.formulas import Scored, mean_where_defined
from rownet.metrics.outputs import Outputs
from rownet.metrics.registry import METRICS, Figures, figures_of, metrics_for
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

    @classmethod
    def of(cls, data: Examples, folds: Sequence[Array], positive: int) -> "Scorer":
        scored = np.unique(np.concatenate(folds))
        if not data.weights_or_ones()[scored].any():
            raise RownetError("Every held-out row has a weight of zero, so nothing can be scored.")
        bootstrap = Bootstrap.of(data.weights_or_ones()[scored], data.splitter.take(scored))
        places = [np.searchsorted(scored, rows) for rows in folds]
        return cls(data.targets.take(scored), bootstrap, places, positive)

    @property
    def pools(self) -> bool:
        """Whether some fold is too small or too uniform to be scored alone."""
        return len(self.folds) > 1 and any(
            len(rows) < MIN_ROWS_IN_FOLD or not np.ptp(self.targets.values[rows], axis=0).any()
            for rows in self.folds
        )

    def score(self, outputs: Sequence[Outputs], ranking: bool = True) -> Scores:
        """The mean over the folds of each fold's scores, or the scores of them all pooled."""
        parts = list(zip(self.folds, outputs, strict=True))
        if self.pools:
            parts = [(np.concatenate(self.folds), Outputs.join(outputs))]
        each = [self._figures(rows, part, ranking) for rows, part in parts]
        stacked = {name: np.stack([fold[name] for fold in each]) for name in each[0]}
        figures = {name: mean_where_defined(stacked[name], axis=0) for name in stacked}
        values = point_scores(figures)
        errors = {name: self._standard_error(stacked[name]) for name in values}
        return Scores(
            values,
            self._intervals(figures),
            {name: error for name, error in errors.items() if math.isfinite(error)},
            tuple(map(point_scores, each)) if len(each) > 1 else (),
            figures,
        )

    def score_where(self, outputs: Sequence[Outputs], chosen: Array) -> dict[str, float]:
        """Pooled scores on some of the folds' rows, laid end to end."""
        rows = np.concatenate(self.folds)[chosen]
        if not len(rows):
            return {}
        targets, bootstrap = self.targets.take(rows), Bootstrap.plain(self.bootstrap.weights[rows])
        part = Outputs.join(outputs).take(chosen)
        return point_scores(
            figures_of(metrics_for(targets.task), Scored(targets, part, bootstrap, self.positive))
        )

    def breakdown(self, outputs: Outputs) -> dict[str, Breakdown]:
        """By class, label or target, given one output for each scored row."""
        rows = Scored(self.targets, outputs, self.bootstrap, self.positive)
        wanted = [
            *(METRICS[n] for n in ("precision", "recall", "f1") if len(self.targets.classes)),
            *metrics_for(self.targets.task),
        ]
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

    def _figures(self, rows: Array, outputs: Outputs, ranking: bool) -> Figures:
        targets, bootstrap = self.targets.take(rows), self.bootstrap.take(rows)
        return figures_of(
            metrics_for(targets.task), Scored(targets, outputs, bootstrap, self.positive)
        )

    def _intervals(self, figures: Figures) -> dict[str, Interval]:
        found = {name: self.bootstrap.interval(figures[name]) for name in point_scores(figures)}
        return {name: interval for name, interval in found.items() if interval is not None}

    def _standard_error(self, figures: Array) -> float:
        """From the folds' scatter or, if there is one fold, from the resamples'."""
        scatter = figures[:, 0] if len(figures) > 1 else figures[0, 1:]
        scatter = scatter[np.isfinite(scatter)]
        if len(scatter) < 2:
            return math.nan
        # Repeats score the same rows again, so they must not shrink the error.
        passes = sum(map(len, self.folds)) / len(self.targets)
        n_folds = max(1.0, len(scatter) / passes) if len(figures) > 1 else 1.0
        with np.errstate(over="ignore", invalid="ignore"):
            return float(scatter.std(ddof=1) / math.sqrt(n_folds))


def point_scores(figures: Figures) -> dict[str, float]:
    return {name: float(each[0]) for name, each in figures.items() if math.isfinite(each[0])}
