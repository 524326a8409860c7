"""A quick regression that shows each column's effect on the target apart from the others'."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rownet.objectives.trend import MIN_FACTOR, Form
from rownet.tables.table import Array

RIDGE = 1e-4
MIN_ROWS_IN_SERIES = 8
"""A shorter series follows the common line, since its own would give its rows away."""


class Lines(NamedTuple):
    """For each series."""

    slopes: Array
    centres: Array
    means: Array

    def at(self, places: Array | float, series: Array) -> Array:
        return np.asarray(
            self.means[series] + self.slopes[series] * (places - self.centres[series])
        )


def fit_lines(places: Array, values: Array, weights: Array, series: Array, n_series: int) -> Lines:
    """Each slope is pulled to the common one, the more as chance explains their differences."""

    def totals(each: Array) -> Array:
        return np.bincount(series, weights * each, n_series)

    mass, counts = np.bincount(series, weights, n_series), np.bincount(series, None, n_series)
    centres, means = (totals(each) / (mass + 1e-300) for each in (places, values))
    run, rise = places - centres[series], values - means[series]
    spread, covariance = totals(run * run), totals(run * rise)
    common = covariance.sum() / (spread.sum() or 1)
    slopes, known = (
        np.full(n_series, common),
        (counts >= MIN_ROWS_IN_SERIES) & (spread > 1e-6 * mass),
    )
    if known.sum() > 1:
        own = covariance / np.where(known, spread, 1)
        squares = totals((rise - own[series] * run) ** 2)
        noise = (squares / np.maximum(counts - 2, 1))[known] / spread[known]
        between = np.mean((own[known] - common) ** 2) - 1.5 * np.median(noise)
        if between > 0:
            slopes[known] += (own[known] - common) * between / (between + noise)
    return Lines(slopes, centres, means)


class Fit(NamedTuple):
    """On the scale of `Trend.course`, but for `means`."""

    form: Form
    coefficients: Array
    lead: Lines
    """Each series' level, and what it adds to the slope of the leading column."""
    residuals: Array
    weights: Array
    means: Array
    """The fitted values, on the target's own scale."""
    power: float = 2.0
    """The variance of the target grows as its mean to this power."""


@dataclass(frozen=True, eq=False)
class SeriesModel:
    """Least squares with a level for each series, and a slope for each along the leading column."""

    matrix: Array
    """[rows, terms]. The first term is the leading column."""
    weights: Array
    series: Array
    n_series: int
    lead: Array
    """The leading column, from -0.5 to 0.5."""

    def fit_sum(self, values: Array) -> Fit:
        factors, tilts = self._factors(self.weights), np.zeros(len(values))
        for _ in range(2):
            coefficients, lines, fitted = self._step(factors, values, self.weights, tilts)
            tilts = lines.slopes[self.series] * self.lead
        return Fit(Form.SUM, coefficients, lines, values - fitted, self.weights, fitted)

    def fit_growth(self, values: Array) -> Fit:
        """By Fisher scoring on a log link, so that zeros do no harm."""
        working = np.log(np.where(values > 0, values, np.quantile(values[values > 0], 0.1) / 2))
        weights, factors, tilts = self.weights, self._factors(self.weights), np.zeros(len(values))
        for step in range(5):
            coefficients, lines, fitted = self._step(factors, working, weights, tilts)
            tilts, means = lines.slopes[self.series] * self.lead, np.exp(fitted.clip(-50, 5))
            working = fitted + np.clip(values / means - 1, -20, 20)
            if step in (0, 2):
                power = _variance_power(values, means)
                weights = self.weights * means ** (2 - power)
                factors = self._factors(weights)
        return Fit(Form.GROWTH, coefficients, lines, working - fitted, weights, means, power)

    def fit_factor(self, values: Array, growth: Fit) -> Fit | None:
        """A line times the other terms' factors. None if the line comes near to zero."""
        fit, series = growth, self.series
        for again in (True, False):
            factors = np.exp((self.matrix[:, 1:] @ fit.coefficients[1:]).clip(-20, 20))
            weights = self.weights * factors**2 / growth.means**growth.power
            mean = np.average(values / factors, weights=self.weights)
            relative = values / factors / mean
            lines = fit_lines(self.lead, relative, weights, series, self.n_series)
            line = lines.at(self.lead, series)
            if not (mean > 0 and line.min() > 10 * MIN_FACTOR):
                return None
            fit = self.fit_growth(values / line / mean) if again else fit
        unused, means = np.zeros_like(fit.coefficients), line * factors * mean
        return Fit(Form.FACTOR, unused, lines, relative - line, weights, means, growth.power)

    def _step(
        self, factors: tuple[Array, Array], values: Array, weights: Array, tilts: Array
    ) -> tuple[Array, Lines, Array]:
        """The terms' coefficients given the series' own slopes, and then those slopes anew."""
        (gram, means), weighted = factors, weights * (values - tilts)
        pulls = weighted @ self.matrix - (self._members @ weighted) @ means
        coefficients = np.linalg.solve(gram, pulls)
        common = self.matrix @ coefficients
        lines = fit_lines(self.lead, values - common, weights, self.series, self.n_series)
        return coefficients, lines, common + lines.at(self.lead, self.series)

    @cached_property
    def _members(self) -> csr_array:
        rows = np.arange(len(self.series))
        return csr_array((np.ones(len(rows)), (self.series, rows)), (self.n_series, len(rows)))

    def _factors(self, weights: Array) -> tuple[Array, Array]:
        """The Gram matrix of the terms less each series' means, and those means."""
        mass = self._members @ weights
        means = (self._members * weights) @ self.matrix / (mass[:, None] + 1e-300)
        rooted = self.matrix * np.sqrt(weights)[:, None]
        gram = rooted.T @ rooted - (means.T * mass) @ means
        return gram + np.diag(RIDGE * np.diag(gram) + 1e-9 * mass.sum()), means


def _variance_power(values: Array, means: Array) -> float:
    """From how the typical error rises between the small and the large predictions."""
    parts = np.array_split(np.argsort(means), 4)
    sizes = np.log([means[rows].mean() for rows in parts])
    errors = np.log([np.abs(values - means)[rows].mean() + 1e-12 for rows in parts])
    sizes -= sizes.mean()
    return float(np.clip(2 * (sizes @ errors + 0.01) / (sizes @ sizes + 0.01), 0, 2))
