"""Polars' fast ways with the simple spellings, for the cells of a file."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from rownet.tables.spelling import INVISIBLE, SHIELDED
from rownet.tables.table import Text

DATETIME = pl.Datetime("us")
_MAX_LAYOUTS = 3
_GLANCE = 4096
_UNTIDY = r"^(?:$|[ =])| $|[^ -~]"


def simple_numbers(cells: pl.Series) -> pl.Series:
    """Numbers with at most one mark, taken as the decimal mark; null for every other cell."""
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)


def iso_dates(cells: pl.Series) -> pl.Series:
    """ISO 8601 dates and times in UTC; null for every other cell."""
    is_iso = cells.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}")
    if not is_iso.all():  # Polars would take 24-03-01 for the year 24
        cells = cells.set(~is_iso.fill_null(False), None)
    dates = pl.repeat(None, len(cells), dtype=DATETIME, eager=True).alias(cells.name)
    for _ in range(_MAX_LAYOUTS):
        if (at := (dates.is_null() & cells.is_not_null()).arg_true()).is_empty():
            break
        layout = _layout_of(cells[at[0]])
        parsed = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        dates = dates.fill_null(parsed.dt.replace_time_zone(None))
    return dates


def _layout_of(cell: str) -> str:
    """No more general than it must be, since Polars is seven times faster with fixed widths."""
    if not (time := re.match(r".{10}([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(.*)", cell)):
        return "%Y-%m-%d"
    optional = zip((":%S", "%.f", "%#z"), time.groups()[1:], strict=True)
    return f"%Y-%m-%d{time[1]}%H:%M" + "".join(code for code, part in optional if part)


def distinct_if_few(cells: pl.Series) -> pl.Series:
    """The different cells, if the first ones show that cells repeat; else all the cells."""
    repeat = len(cells) > _GLANCE and cells.head(_GLANCE).n_unique() < 0.75 * _GLANCE
    return cells.unique(maintain_order=True) if repeat else cells


def by_distinct(convert: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """Convert each of a few different cells once."""
    if (distinct := distinct_if_few(cells)) is cells:
        return convert(cells)
    converted = convert(distinct)
    if converted.equals(distinct, check_dtypes=True):
        return cells
    return cells.replace_strict(distinct, converted, return_dtype=converted.dtype)


def from_seconds(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64).cast(DATETIME)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as a clean CSV file would spell them: as `spelling.cleaned`, and 12 for 12.0."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    cells = cells.cast(pl.String)
    if not cells.str.contains(_UNTIDY).any():
        return cells
    cells = cells.str.replace_all(INVISIBLE, "").str.normalize("NFC").str.strip_chars()
    if cells.str.starts_with('="').any():
        cells = cells.str.replace(SHIELDED, "$1")
    return cells.replace("", None) if (cells == "").any() else cells


def text_column(cells: pl.Series) -> Text:
    """Strings or categories as codes into their distinct values. Spaces alone are a blank."""
    is_category, cells = cells.dtype != pl.String, cells.cast(pl.String)
    levels = cells.drop_nulls().unique(maintain_order=True)
    levels = levels.filter(levels.str.strip_chars() != "")
    codes = cells.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32).fill_null(-1)
    return Text(np.asarray(codes.to_numpy()), tuple(levels.to_list()), is_category=is_category)
