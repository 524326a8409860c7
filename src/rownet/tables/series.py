"""Polars' fast ways with the simple spellings, for the cells of a file."""

import numpy as np
import polars as pl

from rownet.tables.spelling import INVISIBLE, SHIELDED
from rownet.tables.table import Text

DATETIME = pl.Datetime("us")
_ISO_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f%#z"]


def simple_numbers(cells: pl.Series) -> pl.Series:
    """Numbers with at most one mark, taken as the decimal mark; null for every other cell."""
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)


def iso_dates(cells: pl.Series) -> pl.Series:
    """ISO 8601 dates and times in UTC; null for every other cell."""
    is_iso = pl.first().str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}")
    cells = cells.to_frame().select(pl.when(is_iso).then(pl.first())).to_series()
    cells = cells.str.replace("T", " ", literal=True)
    dates = pl.repeat(None, len(cells), dtype=DATETIME, eager=True).alias(cells.name)
    for layout in _ISO_FORMATS:
        if dates.null_count() > cells.null_count():
            parsed = cells.str.to_datetime(layout, time_unit="us", strict=False)
            dates = dates.fill_null(parsed.dt.replace_time_zone(None))
    return dates


def from_seconds(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64).cast(DATETIME)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as a clean CSV file would spell them: as `spelling.cleaned`, and 12 for 12.0."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    cells = cells.cast(pl.String)
    if cells.str.len_bytes().sum() != cells.str.len_chars().sum():
        cells = cells.str.replace_all(INVISIBLE, "").str.normalize("NFC")
    cells = cells.str.strip_chars()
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
