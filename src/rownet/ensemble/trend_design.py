"""Choose the columns, the series and the seasons of the model in which trends are sought."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from rownet.data.encoded import standardised
from rownet.data.examples import Examples
from rownet.ensemble.trend_model import MIN_ROWS_IN_SERIES, SeriesModel
from rownet.features.encoder import Encoder
from rownet.features.encoders import Cells
from rownet.tables.table import Array, sample_rows

MAX_ROWS, MAX_DATED_ROWS, MAX_CELLS = 3_000, 100_000, 4_000_000
MAX_COLUMNS, MAX_FLAGS, MAX_CYCLES = 20, 60, 6
MAX_KNOTS, N_HARMONICS, ROWS_PER_TERM = 5, 4, 20
ROWS_PER_SERIES, MAX_SERIES = 16, 20_000
MIN_GAIN = 0.1
"""A category tells series apart if it explains this much more of the variance that is left."""
MIN_OWN_VARIANCE = 0.15
"""A column with less, beside the stronger columns, has no slope that could be told from theirs."""
IN_STEP = 0.95
"""A number with this correlation to the order of the rows, or to their times, is a time."""


@dataclass(frozen=True, eq=False)
class Sample:
    encoder: Encoder
    cells: Cells
    values: Array
    weights: Array
    order: Array
    """The times or, without them, the rows' positions."""
    groups: Array | None
    """Unless there are times, in which case the same subjects may well come again."""

    @classmethod
    def of(cls, encoder: Encoder, examples: Examples) -> Sample:
        sample = cls._at_most(encoder, examples, MAX_ROWS)
        if len(examples) <= MAX_ROWS or not sample.is_time.any():
            return sample
        width = MAX_KNOTS * min(MAX_COLUMNS, len(sample.is_time)) + MAX_FLAGS
        # A dated table may hold many series, each of which needs rows.
        return cls._at_most(encoder, examples, min(MAX_DATED_ROWS, MAX_CELLS // width))

    @classmethod
    def _at_most(cls, encoder: Encoder, examples: Examples, n_rows: int) -> Sample:
        rows = sample_rows(len(examples), n_rows)
        some = examples if len(rows) == len(examples) else examples.take(rows)
        times, groups = some.splitter.times, some.splitter.groups
        order, groups = (rows, groups) if times is None else (times, None)
        cells = encoder.all_cells(some.table)
        return cls(encoder, cells, some.targets.values, some.weights_or_ones(), order, groups)

    @cached_property
    def places(self) -> Array:
        """[rows, quantities]: from 0 to 1 over the training range. NaN for a blank."""
        quantities = self.cells.quantities
        low, high = self.encoder.quantities.range[: quantities.shape[1]].T / 2
        quantities = np.where(np.isfinite(quantities), quantities / 2, np.nan).clip(low, high)
        return np.asarray((quantities - low) / np.where(high > low, high - low, 1))

    @cached_property
    def filled(self) -> Array:
        blank = np.isnan(self.places)
        means = np.nansum(self.places, axis=0) / np.maximum((~blank).sum(axis=0), 1)
        return np.where(blank, means, self.places)

    @cached_property
    def is_time(self) -> Array:
        is_date = np.array([each.role == "date" for each in self.encoder.schema.quantities])
        return np.asarray(is_date | (self.correlations(self.order) > IN_STEP))

    def correlations(self, values: Array) -> Array:
        """With each quantity, and without their signs."""
        return np.asarray(np.abs(standardised(values) @ standardised(self.filled)) / len(values))

    def seasons(self) -> Iterator[Array]:
        quantities = self.encoder.quantities
        cycles = zip(quantities.cycle_source[:MAX_CYCLES], quantities.cycles[1], strict=False)
        for source, period in cycles:
            turns = np.nan_to_num(self.cells.quantities[:, source]) % period / period
            for harmonic in range(1, 1 + min(N_HARMONICS, 2 * len(turns) // ROWS_PER_TERM)):
                angles = (2 * np.pi * harmonic * turns).astype(np.float32)
                yield from (np.sin(angles), np.cos(angles))


class Design(NamedTuple):
    model: SeriesModel
    terms: dict[int, slice]
    """By position among the quantities, the leading one first: its terms in the model."""
    strides: dict[int, int]
    """By position among the categories, for those that tell series apart: as `Trend` has them."""


def design_for(sample: Sample, values: Array) -> Design | None:
    """None if no quantity varies. The leading column is a time, or else the strongest one."""
    n_rows, codes = len(values), sample.cells.codes
    ranked = np.argsort(-sample.correlations(values) - sample.is_time, kind="stable")
    columns = ranked[np.ptp(sample.filled, axis=0)[ranked] > 0][: min(MAX_COLUMNS, n_rows // 6)]
    if not len(columns):
        return None
    lead, series = sample.filled[:, columns[0]] - 0.5, np.zeros(n_rows, np.intp)
    strides: dict[int, int] = {}
    n_series, flags = 1, []
    if codes.shape[1]:
        alone = SeriesModel(sample.filled[:, columns], sample.weights, series, n_series, lead)
        residuals = alone.fit_sum(values).residuals
        while found := _next_category(sample, residuals, series, n_series):
            column, size = found
            strides[column] = n_series
            series, n_series = series + n_series * codes[:, column], n_series * size
        flags = _flags(np.delete(codes, list(strides), axis=1), residuals)
    columns = columns[_distinct(sample.filled.T[columns], series)]
    n_knots = min(MAX_KNOTS, n_rows // (ROWS_PER_TERM * len(columns)))
    # Time gets no hinges, which could not be told from its seasons.
    curves = [_curve(sample.filled[:, at], n_knots * (not sample.is_time[at])) for at in columns]
    blanks = [each for each in np.isnan(sample.places.T[columns]) if each.any()]
    matrix = np.array([*chain(*curves), *blanks, *sample.seasons(), *flags]).T
    starts = np.cumsum([0, *map(len, curves)])
    terms = dict(
        zip(columns.tolist(), map(slice, starts[:-1], starts[1:], strict=True), strict=True)
    )
    return Design(SeriesModel(matrix, sample.weights, series, n_series, lead), terms, strides)


def _next_category(
    sample: Sample, residuals: Array, series: Array, n_series: int
) -> tuple[int, int] | None:
    """The one that best divides the series further, if any does: its position and its codes."""

    def variance_within(keys: Array) -> float:
        counts, sums = np.bincount(keys), np.bincount(keys, residuals)
        if (n_keys := np.count_nonzero(counts)) * ROWS_PER_SERIES > len(keys):
            return np.inf
        squares = residuals @ residuals - sums @ (sums / np.maximum(counts, 1))
        return float(max(squares, 1e-12) / (len(keys) - 3 * n_keys))

    sizes = [len(each.names) + 1 for each in sample.encoder.schema.levels.values()]
    choices = [
        (variance_within(series + n_series * codes), column)
        for column, codes in enumerate(sample.cells.codes.T)
        if n_series * sizes[column] <= MAX_SERIES and not _is_nested(codes, sample.groups)
    ]
    variance, column = min(choices, default=(np.inf, 0))
    return (column, sizes[column]) if variance < (1 - MIN_GAIN) * variance_within(series) else None


def _is_nested(codes: Array, groups: Array | None) -> bool:
    """Whether levels keep to one group each. A new subject then comes with a new level."""
    if groups is None:
        return False
    return len(np.unique(codes * (groups.max() + 1.0) + groups)) < 2 * len(np.unique(codes))


def _flags(codes: Array, residuals: Array) -> list[Array]:
    """Of the levels of these categories, those that explain most."""
    levels = []
    for column, own in enumerate(codes.T):
        scores = np.bincount(own, residuals) ** 2 / (np.bincount(own) + MIN_ROWS_IN_SERIES)
        levels += [(scores[at], column, at) for at in np.flatnonzero(scores > 2 * residuals.var())]
    most = min(MAX_FLAGS, len(codes) // ROWS_PER_TERM)
    return [codes[:, column] == code for _, column, code in sorted(levels, reverse=True)[:most]]


def _distinct(columns: Array, series: Array) -> Array:
    """Which to keep. Near copies would get large slopes that cancel, until only one goes on."""
    counts = np.maximum(np.bincount(series), 1)
    within = np.array([each - (np.bincount(series, each) / counts)[series] for each in columns])
    left, kept = within @ within.T, np.arange(len(columns)) == 0
    for at, least in enumerate(MIN_OWN_VARIANCE * np.diag(left) + 1e-9):
        if left[at, at] > least:
            left, kept[at] = left - np.outer(left[at], left[at]) / left[at, at], True
    return np.asarray(kept)


def _curve(places: Array, n_knots: int) -> list[Array]:
    """A line, and hinges at quantiles."""
    ordered = np.sort(places)
    knots = np.unique(ordered[np.arange(1, 1 + n_knots) * len(places) // (n_knots + 1)])
    return [places, *(np.maximum(places - k, 0) for k in knots if ordered[0] < k < ordered[-1])]
