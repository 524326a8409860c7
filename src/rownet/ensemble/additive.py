"""A quick additive model, and score tests of what it has missed."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from rownet.tables.table import Array

KNOTS = np.array([0, 0.02, 0.06, 0.14, 0.26, 0.42, 0.58, 0.74, 0.86, 0.94, 0.98, 1])
N_BINS = len(KNOTS)
"""One between each two knots, and one for blanks."""
RATES = (0.25, 0.5, 1.0, 1.0)
"""For each pass over the columns. A low one lets correlated columns share an effect."""
DAMPING = 3.0
NOISE_FLOOR = 0.01
"""As a fraction of the variance. Without noise, the model's own flaws would pass for findings."""
PRIOR_ROWS = 10
ROWS_FOR_EDGES = 512


class Term(NamedTuple):
    """One column's effect: a value for each level, or a line between each two knots."""

    cell: Array
    fraction: Array | None = None
    """How far each row lies from its knot towards the next."""

    @classmethod
    def smooth(cls, values: Array, more_knots: ArrayLike = ()) -> Self:
        """Blanks share a knot of their own."""
        ordered = np.sort(values[np.isfinite(values)]) if np.isfinite(values).any() else np.zeros(1)
        knots = np.union1d(ordered[(KNOTS * (len(ordered) - 1)).astype(int)], more_knots)
        place = np.interp(values, knots, np.arange(len(knots)))
        place = np.where(np.isfinite(values), place, len(knots))
        return cls(place.astype(np.intp), place % 1)

    def sums(self, values: Array) -> Array:
        if self.fraction is None:
            return np.bincount(self.cell, values)
        upper = np.bincount(self.cell, values * self.fraction)
        lower = np.bincount(self.cell, values) - upper
        return np.asarray(np.append(lower, 0) + np.append(0, upper))

    def at_rows(self, effects: Array) -> Array:
        if self.fraction is None:
            return np.asarray(effects[self.cell])
        return np.asarray(effects[self.cell] + self.fraction * np.diff(effects)[self.cell])


@dataclass
class Additive:
    """Least squares, or logistic regression for each of a few yes-or-no targets."""

    targets: Array
    """[targets, rows]."""
    is_logistic: bool

    def __post_init__(self) -> None:
        mean = (self.targets.sum(axis=1, keepdims=True) + 0.5) / (self.targets.shape[1] + 1)
        self.outputs = np.zeros_like(self.targets)
        self._move(np.log(mean / (1 - mean)) if self.is_logistic else mean)

    def _move(self, change: Array) -> None:
        self.outputs += change
        expected = expit(self.outputs) if self.is_logistic else self.outputs
        self.residuals = self.targets - expected
        variances = expected * (1 - expected) if self.is_logistic else np.ones_like(expected)
        self.curvatures = variances + 1e-6

    def fit(self, terms: list[Term]) -> None:
        for rate in RATES:
            for term in terms:
                self._absorb(term, rate)

    def _absorb(self, term: Term, rate: float) -> None:
        """One damped Newton step on a term."""
        effects = (
            np.clip(term.sums(residuals) / (term.sums(curvatures) + DAMPING), -2, 2)
            for residuals, curvatures in zip(self.residuals, self.curvatures, strict=True)
        )
        self._move(rate * np.array([term.at_rows(each) for each in effects]))

    def binned_scores(self, bins: Array) -> Array:
        """How much each candidate's bins [candidates, rows] explain, in standard deviations."""
        scores, residuals = np.zeros(len(bins)), self.residuals[:, : bins.shape[1]]
        squares = residuals**2 + NOISE_FLOOR * self.targets.var(axis=1, keepdims=True)
        for at, cells in enumerate(bins):
            cells = cells.astype(np.intp)
            for values, spreads in zip(residuals, squares, strict=True):
                total, chance = np.bincount(cells, values), np.bincount(cells, spreads)
                scores[at] += np.sum((total**2 - chance) / (chance + chance.sum() / 100 + 1e-12))
        return np.asarray(scores / np.sqrt(2 * N_BINS * len(residuals)))

    def level_score(
        self, codes: Array, units: Array | None, ordered: bool = False, leverage: ArrayLike = 0.0
    ) -> float:
        """How well a level's other units predict each unit's residuals, in standard deviations.

        Code 0 is no level. Levels that are `ordered` must predict better than their neighbours.
        `leverage` is each row's pull on the fitted values of the other rows of its level, which
        sets their residuals against its own.
        """
        n_rows = np.bincount(codes, minlength=2)
        shrinkage = (np.arange(len(n_rows)) > 0) / (n_rows + PRIOR_ROWS)
        pulls = np.bincount(codes, np.square(self.residuals).sum(axis=0) * leverage, len(n_rows))
        residuals = self.residuals
        if units is not None:
            cells, inverse = np.unique(units * len(n_rows) + codes, return_inverse=True)
            codes = cells % len(n_rows)
            residuals = np.array([np.bincount(inverse, each) for each in residuals])
        n_others = np.bincount(codes, minlength=2) - 1
        gain, variance = shrinkage @ (pulls * n_others), 0.0
        for each in residuals:
            powers = each, each * each, np.square(each * each)
            total, squares, fourths = (np.bincount(codes, p, len(n_rows)) for p in powers)
            gain += shrinkage @ (total**2 - squares)
            variance += float(2 * shrinkage**2 @ (squares**2 - fourths))
            if ordered:
                near, n_near = (np.convolve(a[1:], [1, 0, 1])[1:-1] for a in (total, n_rows))
                gain -= max(0, total[1:] @ (near / (n_near + PRIOR_ROWS)))
        return float(gain / np.sqrt(max(variance, 0) + 1e-12))


def binned(values: Array) -> Array:
    """Bins between quantiles, for [candidates, rows]."""
    ordered = np.sort(values[:, :: 1 + values.shape[1] // ROWS_FOR_EDGES], axis=1)
    places = (~np.isnan(ordered)).sum(axis=1, keepdims=True) * KNOTS[1:-1]
    bins = np.isnan(values).view(np.int8) * np.int8(N_BINS - 1)
    for edge in np.take_along_axis(ordered, places.astype(int), axis=1).T:
        bins += values > edge[:, None]
    return np.asarray(bins)
