"""Columns of numbers and dates: learn how they are written, and read any later column that way."""

from dataclasses import replace

import numpy as np

from rownet.errors import RownetError
from rownet.tables.evidence import Evidence, Quantity, code_values, parse, reader
from rownet.tables.notation import Notation
from rownet.tables.spelling import is_missing
from rownet.tables.table import Array, Column, Dates, Numbers, Text, mapped, sort_keys

MAX_BARE_FRACTION = 10
"""Bare numbers beyond this are not fractions, so a later 12% among them has two meanings."""


def learned_notation(name: str, column: Column, kind: Quantity) -> Notation:
    """How a training column is written: what its source knew, and what its cells show."""
    notation = column.notation
    if isinstance(column, Text):
        evidence, read = Evidence(), reader(kind, notation)
        for cell, count in zip(column.levels, column.counts().tolist(), strict=True):
            if reading := read(cell):
                evidence.add(cell, reading, count)
        if evidence.units.keys() == {"", "%"}:
            raise evidence.mixed_units(name)
        notation = evidence.settle(kind, name, notation)
    values = read_quantity(name, column, kind, notation)[0]
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if kind == "date":
        if np.isfinite(middle := low / 2 + high / 2) and not notation.last_year:
            notation = replace(notation, last_year=2020 + int(middle / (365.25 * 86_400)))
        return replace(notation, decimal=None)
    largest = max(-low, high)
    if notation.unit == "%":
        notation = replace(notation, max_fraction=float(f"{2 * largest:.1g}"))
    elif notation.unit is None and largest > MAX_BARE_FRACTION:
        notation = replace(notation, unit="")
    return replace(notation, date_order=None)


def read_quantity(
    name: str, column: Column, kind: Quantity, notation: Notation
) -> tuple[Array, Array | None]:
    """A column of any dtype as numbers or seconds, and its unreadable cells, which are NaN."""
    if isinstance(column, Text):
        text = column.compact()
        cells = ["" if cell.strip() in notation.missing else cell for cell in text.levels]
        per_level = parse(cells, kind, name, notation)
        failed = np.isnan(per_level)
        failed[failed] = [not is_missing(cells[at]) for at in np.flatnonzero(failed)]
        unread = text.spread(failed, blank=False) if failed.any() else None
        return text.spread(_without_codes(per_level, notation), blank=np.nan), unread
    if isinstance(column, Dates) != (kind == "date") and not column.blanks().all():
        held = "dates" if isinstance(column, Dates) else "numbers"
        raise RownetError(f"Column {name!r} held {kind}s in training, but holds {held}.")
    values = _without_codes(sort_keys(column), notation)
    if (
        isinstance(column, Dates)
        and notation.zone != column.notation.zone
        and not column.blanks().all()
    ):
        notation.check_zone(name, column.notation.zone)
    if (
        notation.max_fraction is not None
        and isinstance(column, Numbers)
        and column.notation.unit != "%"
    ):
        notation.check_bare(name, float(np.fmax.reduce(np.abs(values), initial=0)))
    return values, column.unread


def _without_codes(values: Array, notation: Notation) -> Array:
    if not notation.missing:
        return values
    codes = np.array(code_values(notation), values.dtype if values.dtype.kind == "f" else float)
    if not any((values == code).any() for code in codes):
        return values
    return mapped(lambda cells: np.where(np.isin(cells, codes), np.nan, cells), values)
