"""Judge a line by how much of the rise that inner rows predict comes true in the outer rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rownet.ensemble.trend_model import Lines, fit_lines
from rownet.tables.table import Array

CUTS = (0.6, 0.8)
"""Quantiles. The rows up to each predict the rest."""
TAILS = (0.25, 0.1)
"""Fractions of the rows. The outermost of them must still slope as all rows do."""
MIN_SHARE, MAX_SHARE = 0.5, 8.0
"""Where less of a predicted rise comes true, levelling off has the smaller error. Where far more
does, the inner rows did not predict it."""
CHANCE, WAVES = 2.5, 2.0
"""A share within this many standard errors of 1, or this many times the waves, counts as 1."""
MIN_VALUES, N_WINDOWS = 4, 7


class Share(NamedTuple):
    """How much of a predicted rise came true, and the standard error of that."""

    value: float
    error: float

    @classmethod
    def of(cls, predicted: Array, actual: Array, weights: Array) -> Share:
        pulls = weights * predicted
        if (total := pulls @ predicted) <= 1e-300:
            return cls(0.0, np.inf)
        value = pulls @ actual / total
        return cls(value, float(np.linalg.norm(pulls * (actual - value * predicted)) / total))

    def believed(self, waves: float) -> float:
        """Pulled to 1 as far as chance, or waves of this size, explain its distance from 1."""
        gap, slack = self.value - 1, np.hypot(CHANCE * self.error, WAVES * waves)
        return float(1 + gap * max(0, 1 - slack**2 / (gap**2 + 1e-12)))


@dataclass(frozen=True, eq=False)
class Effect:
    """One column's effect on the target, with the residuals, for each row where it is not blank."""

    places: Array
    values: Array
    weights: Array
    series: Array
    n_series: int

    @cached_property
    def lines(self) -> Lines:
        return self._lines_of(slice(None))

    def share_within(self, rows: Array | slice, slopes: Array) -> Share:
        """How far these rows have these slopes, at whatever level they lie."""
        own, series = self._lines_of(rows), self.series[rows]
        predicted = slopes[series] * (self.places[rows] - own.centres[series])
        return Share.of(predicted, self.values[rows] - own.means[series], self.weights[rows])

    def reversed(self) -> Effect:
        return replace(self, places=-self.places)

    def shares_onwards(self, is_time: bool) -> list[float]:
        """One for each check of the upper end, or none if the line should level off there."""
        if len(self._distinct) < MIN_VALUES:
            return []
        forward = [self._forward(self._quantile(level)) for level in CUTS]
        if not MIN_SHARE < np.mean([each.value for each in forward]) < MAX_SHARE:
            return []
        waves = [self._waves(each) if is_time else 0.0 for each in TAILS]
        shares = [each.believed(waves[0]) for each in forward]
        for fraction, size in zip(TAILS, waves, strict=True):
            tail = self.places >= self._quantile(1 - fraction)
            shares.append(self.share_within(tail, self.lines.slopes).believed(size))
        return shares if min(shares) > MIN_SHARE else []

    def _forward(self, cut: float) -> Share:
        places, values, weights, series = self.places, self.values, self.weights, self.series
        lines = self._lines_of(inner := places <= cut)
        rows = ~inner & (np.bincount(series[inner], None, self.n_series) > 0)[series]
        edge = lines.at(cut, series[rows])
        predicted = lines.at(places[rows], series[rows]) - edge
        share = Share.of(predicted, values[rows] - edge, weights[rows])
        # An error in the inner slope also moves the edge from which the rise is measured.
        lever = 1 + Share.of(predicted, edge - lines.means[series[rows]], weights[rows]).value
        doubt = self.share_within(inner, lines.slopes).error * lever
        return Share(share.value, np.hypot(share.error, doubt))

    def _waves(self, fraction: float) -> float:
        """How much the shares of earlier stretches of this length scatter, beyond chance.

        Seasons that the model lacks tilt each stretch of time. A steady bend is no wave.
        """
        starts = np.linspace(0, 1 - 1.5 * fraction, N_WINDOWS)
        edges = np.quantile(self.places, [starts, starts + fraction]).T
        windows = ((self.places >= start) & (self.places <= end) for start, end in edges)
        shares, errors = np.array([self.share_within(e, self.lines.slopes) for e in windows]).T
        scatter = shares - np.polyval(np.polyfit(starts, shares, 2), starts)
        return float(np.sqrt(max(0, scatter @ scatter / (N_WINDOWS - 3) - np.median(errors) ** 2)))

    def _lines_of(self, rows: Array | slice) -> Lines:
        places, values, weights = self.places[rows], self.values[rows], self.weights[rows]
        return fit_lines(places, values, weights, self.series[rows], self.n_series)

    @cached_property
    def _distinct(self) -> Array:
        return np.unique(self.places)

    def _quantile(self, level: float) -> float:
        """With two distinct values on each side, itself included."""
        found = np.quantile(self.places, level, method="lower")
        return float(np.clip(found, self._distinct[1], self._distinct[-2]))
