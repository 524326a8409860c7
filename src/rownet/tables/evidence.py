"""From the cells of a column to its `Notation`, and from the two of them to values."""

import math
from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rownet.errors import RownetError, listed
from rownet.tables import times
from rownet.tables.notation import UNSETTLED, Notation
from rownet.tables.spelling import (
    Reading,
    is_missing,
    read_boolean,
    read_date,
    read_date_or_serial,
    read_measurement,
    read_number,
)
from rownet.tables.table import Array
from rownet.tables.units import CLOCK, HOURS_MINUTES, MINUTES_SECONDS, converted

Quantity = Literal["number", "date"]
Reader = Callable[[str], Reading | None]

_CONVENTIONS: dict[Quantity, tuple[Any, Any]] = {
    "number": ("point", "comma"),
    "date": ("dmy", "mdy"),
}
_DOUBTS = {
    "number": "have decimals or thousands. Give --decimal point or --decimal comma",
    "date": "have the day or the month first. Give --date-order dmy or --date-order mdy",
    "year": "have the year first or last. Give --date-order ymd, dmy or mdy",
}


@dataclass
class Evidence:
    """What the cells of one column say about the notation that they follow."""

    proven: set[int] = field(default_factory=set)
    doubt: str | None = None  # a cell with two meanings
    first_is_usual: bool = True
    units: Counter[str] = field(default_factory=Counter)
    short_dates: dict[tuple[int, ...], str] = field(default_factory=dict)
    largest_bare: float = 0.0

    def add(self, cell: str, reading: Reading, rows: int = 1) -> None:
        first, second = reading.values
        if first is None or second is None:
            self.proven.add(int(first is None))
        elif first != second and (
            self.doubt is None or (self.first_is_usual and not reading.first_is_usual)
        ):
            self.doubt, self.first_is_usual = cell, reading.first_is_usual
        if reading.unit or first or second:
            self.units[reading.unit] += rows
        if reading.short:
            self.short_dates.setdefault(reading.short, cell)
        if not reading.unit:
            self.largest_bare = max(self.largest_bare, abs(reading.value(0)))

    @property
    def unit(self) -> str | None:
        """The commonest unit. Beside 1:02:10, the time 59:30 has minutes first."""
        if {CLOCK, MINUTES_SECONDS} <= self.units.keys():
            return MINUTES_SECONDS
        unit = next((unit for unit, _ in self.units.most_common() if unit), None)
        return CLOCK if unit in (HOURS_MINUTES, MINUTES_SECONDS) else unit

    @property
    def mixes_units(self) -> bool:
        """A bare number goes with any unit but percent, beside which it has two meanings."""
        if self.unit == MINUTES_SECONDS or self.units.keys() == {"", "%"}:
            return True
        return any(converted(1, unit, self.unit) != 1 for unit in self.units)

    def settle(
        self,
        kind: Quantity,
        column: str,
        known: Notation = UNSETTLED,
        nearby: Set[int] = frozenset(),
        where: str = "",
    ) -> Notation:
        """`known`, with what it leaves open taken from these cells or from the `nearby` ones."""
        if kind == "number":
            decimal = known.decimal or self._convention(kind, column, nearby, where)
            return replace(known, decimal=decimal, unit=known.unit or self.unit or known.unit)
        order = known.date_order
        if order is None and (year_first := times.year_comes_first(self.short_dates)) is not False:
            if year_first is None:
                raise _doubtful(column, next(iter(self.short_dates.values())), "", "year")
            order = "ymd"
        order = order or self._convention(kind, column, nearby, where)
        last_year = known.last_year
        if self.short_dates and not last_year:
            years = {each[0 if order == "ymd" else -1] for each in self.short_dates}
            last_year = times.last_year_of(years, column)
        return replace(known, date_order=order, last_year=last_year, zone=self._zone)

    @property
    def _zone(self) -> Any:
        if {"", "offset"} <= self.units.keys():
            return None
        return next((zone for zone in ("offset", "UTC", "") if zone in self.units), None)

    def _convention(self, kind: Quantity, column: str, nearby: Set[int], where: str) -> Any:
        proven = self.proven or nearby
        if len(proven) == 1:
            return _CONVENTIONS[kind][next(iter(proven))]
        if self.doubt is None:
            return None
        if self.first_is_usual and not proven:
            return _CONVENTIONS[kind][0]
        raise _doubtful(column, self.doubt, where, kind)

    def check(self, kind: Quantity, column: str, saved: Notation) -> None:
        """Refuse cells that the notation of training would misread."""
        convention = saved.decimal if kind == "number" else saved.date_order
        own = {_CONVENTIONS[kind][each] for each in self.proven}
        if self.doubt and own and convention in _CONVENTIONS[kind] and convention not in own:
            what, flag = "decimal mark", "--decimal"
            if kind == "date":
                what, flag = "order of day and month", "--date-order"
            raise RownetError(
                f"In column {column!r}, the {what} was {convention!r} in training, but some cells "
                f"now show {own.pop()!r}, so {self.doubt!r} has two meanings. Write the cells as "
                f"in training, or give {flag} for a file."
            )
        if kind == "date":
            if self.doubt and convention == "ymd":
                raise _doubtful(column, self.doubt, "", kind)
            for zone in self.units:
                saved.check_zone(column, zone)
            return
        saved.check_bare(column, self.largest_bare)
        if saved.unit == "" and "%" in self.units:
            raise RownetError(
                f"Column {column!r} had no percent signs in training, where 12 may have meant 12%. "
                "Write the numbers as they were written then."
            )
        if not saved.unit and self.mixes_units:
            raise self.mixed_units(column)

    def mixed_units(self, column: str) -> RownetError:
        units = listed(sorted(unit or "none" for unit in self.units))
        return RownetError(
            f"Column {column!r} mixes the units {units}. "
            "Convert it to one unit, or make it a category."
        )


def _doubtful(column: str, cell: str, where: str, doubt: str) -> RownetError:
    return RownetError(
        f"Column {column!r} holds {cell!r}{where}, which could {_DOUBTS[doubt]}; "
        "in a frame, convert the column first."
    )


def reader(kind: Quantity, notation: Notation) -> Reader:
    """How to read a cell of a column that is known to hold this kind."""
    if kind == "number":
        return _read_exact if notation.limits_are_blank else read_measurement
    return lambda cell: read_date_or_serial(cell, notation)


def _read_exact(cell: str) -> Reading | None:
    return read_number(cell) or read_boolean(cell)


def value_of(reading: Reading | None, kind: Quantity, notation: Notation) -> float:
    """A cell's one meaning under a settled notation; NaN if it has none."""
    if reading is None:
        return math.nan
    if kind == "date":
        return reading.value(notation.date_order == "mdy")
    return converted(reading.value(notation.decimal == "comma"), reading.unit, notation.unit)


def weigh(cells: Sequence[str], readings: Sequence[Reading | None]) -> Evidence:
    evidence = Evidence()
    for cell, reading in zip(cells, readings, strict=True):
        if reading:
            evidence.add(cell, reading)
    return evidence


def parse(
    cells: Sequence[str],
    kind: Quantity,
    column: str,
    saved: Notation = UNSETTLED,
    read: Reader | None = None,
) -> Array:
    """The cells as numbers, or as seconds since 1970 (UTC). NaN where they cannot be read."""
    readings = list(map(read or reader(kind, saved), cells))
    evidence = weigh(cells, readings)
    evidence.check(kind, column, saved)
    notation = evidence.settle(kind, column, saved)
    if evidence.short_dates and notation != saved:
        readings = list(map(reader(kind, notation), cells))
    return np.array([value_of(each, kind, notation) for each in readings], np.float64)


def parse_numbers(cells: Sequence[str], column: str, saved: Notation = UNSETTLED) -> Array:
    """As `parse`, for cells that must be exact: `<1` is not read."""
    return parse(cells, "number", column, saved, _read_exact)


def parse_dates(cells: Sequence[str], column: str, saved: Notation = UNSETTLED) -> Array | None:
    """As `parse`, but None unless the cells are dates and blanks."""
    filled = [cell for cell in cells if not is_missing(cell)]
    if not filled or not all(read_date(cell, saved) for cell in filled):
        return None
    return parse(cells, "date", column, saved)


def code_values(notation: Notation) -> list[float]:
    """The missing-value codes that are numbers, and what float32 makes of them."""
    readings = filter(None, map(read_number, notation.missing))
    values = [reading.value(0) for reading in readings]
    return sorted({*values, *(float(np.float32(each)) for each in values if abs(each) < 1e6)})
