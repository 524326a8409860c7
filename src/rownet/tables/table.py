"""The one form that every table takes inside rownet: named columns of NumPy arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rownet.errors import RownetError, did_you_mean

Array = NDArray[Any]
Rows = Array | slice


@dataclass(frozen=True, eq=False, slots=True)
class Numbers:
    """Numbers or booleans, in the dtype they came in. NaN is a blank."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> "Numbers":
        return Numbers(self.values[rows])

    def blanks(self) -> Array:
        return np.asarray(np.isnan(self.values))


@dataclass(frozen=True, eq=False, slots=True)
class Text:
    """Text as codes into distinct levels, some of which may be unused. -1 is a blank."""

    codes: Array
    levels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> "Text":
        return Text(self.codes[rows], self.levels)

    def blanks(self) -> Array:
        return self.codes < 0

    def counts(self) -> Array:
        """How many rows hold each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def compact(self) -> "Text":
        """The same cells, without unused levels."""
        used = self.counts() > 0
        if used.all():
            return self
        levels = tuple(self.levels[code] for code in np.flatnonzero(used))
        return Text(self.spread(np.cumsum(used, dtype=np.int32) - 1, blank=-1), levels)

    def spread(self, per_level: Array, blank: Any) -> Array:
        """Give each row the value of its level."""
        lookup = np.empty(len(per_level) + 1, per_level.dtype)
        lookup[:-1], lookup[-1] = per_level, blank
        return np.asarray(lookup[self.codes])


@dataclass(frozen=True, eq=False, slots=True)
class Dates:
    """Seconds since 1970, in UTC. NaN is a blank."""

    seconds: Array

    def __len__(self) -> int:
        return len(self.seconds)

    def take(self, rows: Rows) -> "Dates":
        return Dates(self.seconds[rows])

    def blanks(self) -> Array:
        return np.asarray(np.isnan(self.seconds))


Column = Numbers | Text | Dates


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
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        if isinstance(rows, slice):
            n_rows = len(range(self.n_rows)[rows])
        else:
            n_rows = int(rows.sum()) if rows.dtype == bool else len(rows)
        return replace(self, columns=columns, n_rows=n_rows)

    def select(self, names: Iterable[str]) -> Self:
        return replace(self, columns={name: self[name] for name in names})

    def drop(self, names: Iterable[str]) -> Self:
        dropped = self.select(names).columns
        return self.select(name for name in self.columns if name not in dropped)

    def with_column(self, name: str, column: Column) -> Self:
        return replace(self, columns={**self.columns, name: column})


def sample_rows(n_rows: int, most: int) -> Array:
    """At most `most` row numbers, in order, and the same ones every time."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def sort_keys(column: Column) -> Array:
    """A number for each cell: its value, its seconds, or its level's code."""
    if isinstance(column, Text):
        return column.codes
    return column.values if isinstance(column, Numbers) else column.seconds
