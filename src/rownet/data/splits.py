"""The one place where rows are split, so that groups and time govern every split alike."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from rownet import scratch
from rownet.data.groups import group_codes
from rownet.errors import RownetError
from rownet.features.targets import Targets
from rownet.tables.evidence import parse_dates
from rownet.tables.frames import as_column
from rownet.tables.spelling import read_date
from rownet.tables.table import Array, Column, Dates, Numbers, mapped, refuse_blanks

Split = tuple[Array, Array]
"""Training rows and held-out rows, each in the table's order."""

REGRESSION_STRATA = 10
LATEST_SHARE = 0.5
"""Folds by time hold out blocks of this share of the rows, so that each trains on the rest."""


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits by time if there are times, by group if there are groups, else by stratum."""

    strata: Array
    groups: Array | None = None
    times: Array | None = None

    @classmethod
    def of(cls, targets: Targets, groups: Any = None, times: Any = None) -> Splitter:
        return cls(
            _strata(targets),
            None if groups is None else group_codes(groups, len(targets)),
            None if times is None else instants(complete(times, "time", len(targets))),
        )

    def take(self, rows: Array) -> Splitter:
        groups, times = (
            None if each is None else scratch.take(each, rows) for each in (self.groups, self.times)
        )
        return Splitter(scratch.take(self.strata, rows), groups, times)

    @cached_property
    def n_units(self) -> int:
        """How many pieces the rows can be split into: instants, groups or rows."""
        units = self._starts() if self.times is not None else self.groups
        return len(self.strata) if units is None else len(np.unique(units))

    def holdout(self, fraction: float, seed: int) -> Split:
        """Hold out about `fraction` of the rows: the latest ones, if there are times."""
        self._require(2)
        if self.times is not None:
            return self._by_time(np.array([1 - fraction]))[0]
        if self._is_vast:
            return _split(self._drawn(seed) < fraction)
        unit_of_row, order = self._shuffled_units(seed)
        # Evenly spaced picks from units that are lined up by stratum are stratified.
        n_held = int(np.clip(round(fraction * len(order)), 1, len(order) - 1))
        picks = (np.arange(n_held) + np.random.default_rng(seed).random()) * len(order) / n_held
        held = np.zeros(len(order), bool)
        held[order[picks.astype(int)]] = True
        return _split(held[unit_of_row])

    def folds(self, n_folds: int, seed: int) -> list[Split]:
        """Hold out each row once or, by time, each of the later blocks after all earlier rows."""
        if n_folds < 2:
            raise RownetError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
        self._require(n_folds + (self.times is not None))
        if self.times is not None:
            return self._by_time(1 - LATEST_SHARE * np.arange(n_folds, 0, -1) / n_folds)
        if self._is_vast:
            fold_of_row = (self._drawn(seed) * n_folds).astype(np.int32) % n_folds
            return [_split(fold_of_row == fold) for fold in range(n_folds)]
        unit_of_row, order = self._shuffled_units(seed)
        fold_of_unit = np.empty(len(order), np.int32)
        fold_of_unit[order] = np.arange(len(order)) % n_folds
        fold_of_row = fold_of_unit[unit_of_row]
        return [_split(fold_of_row == fold) for fold in range(n_folds)]

    def parts(self, n_parts: int, seed: int) -> tuple[Array, Array]:
        """For inputs that are learned from the target, and so must be given out of fold.

        Each row's part, and [parts, parts]: 1 where the first part may use the second's targets.
        """
        if self.times is not None:
            edges = np.quantile(self.times, np.arange(1, 2 * n_parts) / (2 * n_parts))
            part_of_row = mapped(lambda times: np.searchsorted(edges, times), self.times)
            return part_of_row, np.tri(2 * n_parts, k=-1)
        if self._is_vast:
            drawn = np.random.default_rng(seed).integers(n_parts, size=len(self.strata), dtype="i1")
            return drawn, 1 - np.eye(n_parts)
        units = np.arange(len(self.strata)) if self.groups is None else self.groups
        part_of_unit = np.random.default_rng(seed).permutation(units.max() + 1) % n_parts
        return part_of_unit[units], 1 - np.eye(n_parts)

    @property
    def _is_vast(self) -> bool:
        """So many single rows fall evenly by chance, and sorting them would fill the memory."""
        return self.groups is None and len(self.strata) > scratch.MAX_ROWS_IN_MEMORY

    def _drawn(self, seed: int) -> Array:
        return np.random.default_rng(seed).random(len(self.strata), np.float32)

    def _require(self, needed: int) -> None:
        if self.n_units < needed:
            unit = "rows" if self.groups is None else "groups"
            unit = unit if self.times is None else "different times"
            raise RownetError(f"This split needs {needed} {unit}, but there are {self.n_units}.")

    def _shuffled_units(self, seed: int) -> tuple[Array, Array]:
        """Each row's unit (itself or its group), and the units lined up by stratum and size."""
        rng = np.random.default_rng(seed)
        if self.groups is None:
            rows = np.arange(len(self.strata), dtype=np.int32)
            order = rng.permutation(rows)
            return rows, order[np.argsort(self.strata[order], kind="stable")]
        _, unit_of_row, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        strata = np.round(np.bincount(unit_of_row, self.strata) / sizes)
        size_class = np.round(np.log2(sizes))
        return unit_of_row, np.lexsort((rng.random(len(sizes)), size_class, strata))

    def _starts(self) -> Array:
        """When each row's unit begins. A group stays whole, placed by its first row."""
        assert self.times is not None
        if self.groups is None:
            return self.times
        first = np.full(self.groups.max() + 1, np.inf)
        np.minimum.at(first, self.groups, self.times)
        return np.asarray(first[self.groups])

    def _by_time(self, shares: Array) -> list[Split]:
        """One split at each share of the rows. Rows of one instant stay together."""
        assert self.times is not None
        starts = self._starts()
        instants, counts = np.unique(starts, return_counts=True)
        cuts = np.searchsorted(np.cumsum(counts), shares * len(starts), side="right")
        offsets = np.arange(len(cuts))  # keep the cuts apart, and leave room for the later ones
        cuts = np.maximum.accumulate(np.clip(cuts - offsets, 1, len(instants) - len(cuts)))
        edges = np.append(instants[cuts + offsets], np.inf)
        return [
            (_places(self.times < begin), _places((starts >= begin) & (starts < end)))
            for begin, end in pairwise(edges)
        ]


def _split(held: Array) -> Split:
    return _places(~held), _places(held)


def _places(chosen: Array) -> Array:
    """`numpy.flatnonzero`, on disk if there are many."""
    places, done = scratch.empty(int(np.count_nonzero(chosen)), np.int32), 0
    for start in range(0, len(chosen), scratch.MAX_ROWS_IN_MEMORY):
        found = start + np.flatnonzero(chosen[start : start + scratch.MAX_ROWS_IN_MEMORY])
        places[done : done + len(found)] = found
        done += len(found)
    return places


def _strata(targets: Targets) -> Array:
    if targets.values.ndim == 1:
        return targets.values
    if targets.task == "multilabel":
        return np.asarray(targets.values.sum(axis=1))
    first = targets.values[:, 0]
    shares = np.arange(1, REGRESSION_STRATA) / REGRESSION_STRATA
    edges = np.quantile(first, shares, method="lower")
    return mapped(lambda values: np.searchsorted(edges, values).astype(np.int8), first)


def complete(values: Any, what: str, n_rows: int) -> Column:
    column = as_column(values)
    if len(column) != n_rows:
        raise RownetError(f"There are {len(column):,} {what}s for {n_rows:,} rows.")
    refuse_blanks(column, what)
    return column


def instants(column: Column) -> Array:
    if isinstance(column, Dates):
        return column.seconds
    if isinstance(column, Numbers):
        return column.values.astype(np.float64)
    text = column.compact()
    seconds = parse_dates(text.levels, "time")
    if seconds is None or np.isnan(seconds).any():
        stray = next(level for level in text.levels if not read_date(level))
        raise RownetError(f"Times must be dates or numbers, not text like {stray!r}.")
    return np.asarray(seconds[text.codes])
