"""The one form that every table takes inside rownet: named columns of NumPy arrays."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rownet import scratch
from rownet.errors import RownetError, did_you_mean
from rownet.tables.notation import UNSETTLED, Notation

Array = NDArray[Any]
Rows = Array | slice
Locate = Callable[[int], str]
"""Words for where a row is, given its position: "row 14"."""

BLOCK_ROWS = 1_000_000


@dataclass(frozen=True, eq=False, slots=True)
class Numbers:
    """Numbers or booleans, in the dtype they came in. NaN is a blank."""

    values: Array
    notation: Notation = UNSETTLED
    """How the source wrote the cells, if it had them as text."""
    unread: Array | None = None
    """The blanks that stand for text that could not be read, if there are any."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> Numbers:
        return Numbers(scratch.take(self.values, rows), self.notation, _taken(self.unread, rows))

    def blanks(self) -> Array:
        return np.asarray(np.isnan(self.values))


@dataclass(frozen=True, eq=False, slots=True)
class Text:
    """Text as codes into distinct levels, some of which may be unused. -1 is a blank."""

    codes: Array
    levels: tuple[str, ...]
    notation: Notation = UNSETTLED
    """What the source shows about any numbers or dates among the cells."""
    is_category: bool = False
    """Whether the source's own type says so."""

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> Text:
        return Text(scratch.take(self.codes, rows), self.levels, self.notation, self.is_category)

    def blanks(self) -> Array:
        return self.codes < 0

    def counts(self) -> Array:
        """How many rows hold each level."""
        counts = np.zeros(len(self.levels) + 1, np.int64)
        for block in _blocks(len(self)):
            counts += np.bincount(self.codes[block] + 1, minlength=len(counts))
        return counts[1:]

    def compact(self) -> Text:
        """The same cells, without unused levels."""
        used = self.counts() > 0
        if used.all():
            return self
        levels = tuple(self.levels[code] for code in np.flatnonzero(used))
        codes = self.spread(np.cumsum(used, dtype=np.int32) - 1, blank=-1)
        return replace(self, codes=codes, levels=levels)

    def spread(self, per_level: Array, blank: Any) -> Array:
        """Give each row the value of its level."""
        lookup = np.empty(len(per_level) + 1, per_level.dtype)
        lookup[:-1], lookup[-1] = per_level, blank
        return scratch.take(lookup, self.codes)


@dataclass(frozen=True, eq=False, slots=True)
class Dates:
    """Seconds since 1970, in UTC. NaN is a blank."""

    seconds: Array
    notation: Notation = UNSETTLED
    unread: Array | None = None
    """As in `Numbers`."""

    def __len__(self) -> int:
        return len(self.seconds)

    def take(self, rows: Rows) -> Dates:
        return Dates(scratch.take(self.seconds, rows), self.notation, _taken(self.unread, rows))

    def blanks(self) -> Array:
        return np.asarray(np.isnan(self.seconds))


Column = Numbers | Text | Dates


def _taken(flags: Array | None, rows: Rows) -> Array | None:
    return None if flags is None else scratch.take(flags, rows)


@dataclass(frozen=True, eq=False, slots=True)
class Table:
    """Columns of equal length. Unnamed ones are x0, x1, ... in an array, 0, 1, ... in pandas."""

    columns: dict[str, Column]
    n_rows: int
    named: bool = True

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, name: str) -> Column:
        if name not in self.columns:
            raise RownetError(f"There is no column {name!r}. {did_you_mean(name, self.columns)}")
        return self.columns[name]

    def take(self, rows: Rows) -> Self:
        if not isinstance(rows, slice) and rows.dtype == bool and len(rows) == self.n_rows:
            rows = np.flatnonzero(rows)  # once, and not for each column
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        return replace(self, columns=columns, n_rows=n_rows)

    def select(self, names: Iterable[str]) -> Self:
        return replace(self, columns={name: self[name] for name in names})

    def drop(self, names: Iterable[str]) -> Self:
        dropped = self.select(names).columns
        return self.select(name for name in self.columns if name not in dropped)

    def with_column(self, name: str, column: Column) -> Self:
        return replace(self, columns={**self.columns, name: column})


def _blocks(n_rows: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, n_rows, BLOCK_ROWS))


def mapped(function: Callable[[Array], Array], values: Array) -> Array:
    """Apply an elementwise function, without holding a long column in memory."""
    if len(values) <= BLOCK_ROWS:
        return function(values)
    first = function(values[:1])
    result = scratch.empty((len(values), *first.shape[1:]), first.dtype)
    for block in _blocks(len(values)):
        result[block] = function(values[block])
    return result


def distinct_values(values: Array) -> Array:
    """`numpy.unique`, without a copy of a long column."""
    found = [np.unique(values[block]) for block in _blocks(len(values))]
    return found[0] if len(found) == 1 else np.unique(np.concat([values[:0], *found]))


def data_row(position: int) -> str:
    return f"data row {position + 1:,}"


def refuse_blanks(column: Column, what: str, locate: Locate = data_row) -> None:
    if (blanks := column.blanks()).any():
        raise RownetError(
            f"The {what} is blank in {blanks.sum():,} row(s), first in "
            f"{locate(int(blanks.argmax()))}. Fill it in or leave those rows out."
        )


def sample_rows(n_rows: int, most: int, seed: int = 0) -> Array:
    """At most `most` row numbers, in order, and the same ones every time."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))


def sort_keys(column: Column) -> Array:
    """A number for each cell: its value, its seconds, or its level's code."""
    if isinstance(column, Text):
        return column.codes
    return column.values if isinstance(column, Numbers) else column.seconds
