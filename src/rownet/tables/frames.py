"""The entrance for tables held in memory: pandas, Polars, Arrow, NumPy, dicts and lists."""

import datetime
import decimal
import math
import numbers
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rownet.errors import RownetError, listed
from rownet.limits import MAX_COLUMNS
from rownet.tables.notation import Notation, Zone
from rownet.tables.periods import are_periods, period_starts
from rownet.tables.spelling import CODE, cleaned
from rownet.tables.table import (
    Array,
    Column,
    Dates,
    Numbers,
    Table,
    Text,
    distinct_values,
    mapped,
    sort_keys,
)

LARGEST_EXACT = 2**53
"""float64 rounds larger whole numbers, and so would merge long codes."""

_EPOCH = np.datetime64(0, "s")
_SECOND = np.timedelta64(1, "s")
_FIRST_CODE = np.zeros(1, np.int32)


def as_table(source: Any, wanted: Iterable[str] | None = None) -> Table:
    """View `source` as a Table. Given `wanted`, a named table's other columns are skipped."""
    if isinstance(source, Table):
        return source
    if hasattr(type(source), "toarray"):
        raise RownetError("A sparse matrix is not supported. Pass X.toarray().")
    if isinstance(source, Mapping):
        return _from_mapping(source, wanted)
    if hasattr(type(source), "__dask_graph__"):
        source = source.compute()
    if _is_row(source):
        source = [source]
    library = _library_of(source)
    if library == "pandas" and source.ndim == 2:
        _refuse_too_many(source.shape[1])
        named = list(source.columns) != list(range(source.shape[1]))
        return _assemble(list(source.items()), len(source), named, wanted)
    if library == "pandas" and source.index.dtype.kind == "O":
        return _from_mapping(source.to_dict(), wanted)  # one row, as frame.iloc[0] gives it
    if library == "polars" and hasattr(source, "collect"):
        from rownet.tables.lazy import collect

        return collect(source, wanted)
    if library != "pandas" and (library == "polars" or hasattr(source, "__arrow_c_stream__")):
        frame = _as_polars_frame(source)
        return _assemble([(each.name, each) for each in frame], frame.height, True, wanted)
    if isinstance(source, Sequence) and source and all(map(_is_row, source)):
        rows = [row if isinstance(row, Mapping) else row._asdict() for row in source]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = [(name, [row.get(name) for row in rows]) for name in names]
        return _assemble(columns, len(rows), True, wanted)
    return _from_array(source, wanted)


def as_column(values: Any) -> Column:
    """View a series, an array or a list as a Column."""
    if isinstance(values, list | tuple):
        return _from_objects(values)
    if isinstance(values, Column):
        return values
    if hasattr(type(values), "__dask_graph__"):
        values = values.compute()
    library = _library_of(values)
    if library == "polars" or library == "pyarrow":
        return _from_polars(values)
    if library == "pandas" and values.ndim == 1:
        return _from_pandas(values)
    return _from_numpy(values)


def as_text(column: Column) -> Text:
    """Any column as text, with each number or date spelled as a level is."""
    if isinstance(column, Text):
        return column
    values = sort_keys(column)
    distinct = distinct_values(values)
    distinct = distinct[~np.isnan(distinct)]
    if isinstance(column, Numbers):
        names = tuple(map(number_text, distinct))
    else:  # 2024-03-31, as such a level is best written
        names = tuple(np.datetime_as_string(distinct.astype("M8[s]"), unit="auto").tolist())

    def codes(cells: Array) -> Array:
        return np.where(np.isnan(cells), -1, np.searchsorted(distinct, cells)).astype(np.int32)

    return Text(mapped(codes, values), names, column.notation)


def number_text(value: Any) -> str:
    """One spelling for a number, so that 1, 1.0 and True name the same category."""
    if isinstance(value, numbers.Integral | np.bool_) or float(value).is_integer():
        return str(int(value))
    return str(value)


def _library_of(value: object) -> str:
    """Told by name, so that a library is imported only by those who use it."""
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return next((name for name in ("pandas", "polars", "pyarrow") if name in packages), "")


def _is_row(value: object) -> bool:
    """A dict or a named tuple."""
    return isinstance(value, Mapping) or (isinstance(value, tuple) and hasattr(value, "_asdict"))


def _as_polars_frame(source: Any) -> Any:
    import polars as pl

    _refuse_repeated(getattr(source, "column_names", ()))
    return source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)


def _refuse_repeated(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise RownetError(f"More than one column is called {listed(repeated)}. Rename them.")


def _refuse_too_many(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise RownetError(
            f"The table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Keep fewer or, if the rows and columns are swapped, transpose it."
        )


def _assemble(
    sources: Sequence[tuple[Any, Any]], n_rows: int, named: bool, wanted: Iterable[str] | None
) -> Table:
    _refuse_too_many(len(sources))
    names = [str(name) for name, _ in sources]
    if named and wanted is not None and not all(map(str.isascii, names)):
        spelled = {cleaned(name): name for name in wanted if name not in names}
        names = [spelled.pop(cleaned(name), name) for name in names]
    # With a wanted column missing, all are kept so that the message can suggest a near name.
    kept = set(wanted) if named and wanted is not None else set(names)
    skipped = set(names) - kept if kept.issubset(names) else set()
    _refuse_repeated([name for name in names if name not in skipped])
    columns = {}
    for name, (_, values) in zip(names, sources, strict=True):
        if name in skipped:
            continue
        try:
            columns[name] = as_column(values)
        except RownetError as error:
            raise RownetError(f"Column {name!r}: {error}") from None
        if len(columns[name]) != n_rows:
            raise RownetError(f"Column {name!r} has {len(columns[name])} rows, not {n_rows}.")
    return Table(columns, n_rows, named)


def _from_mapping(source: Mapping[Any, Any], wanted: Iterable[str] | None) -> Table:
    """One row of cells, or whole columns."""
    lengths = [len(value) for value in source.values() if _is_column(value)]
    if lengths and len(lengths) == len(source):
        return _assemble(list(source.items()), lengths[0], True, wanted)
    return _assemble([(name, [cell]) for name, cell in source.items()], 1, True, wanted)


def _is_column(value: Any) -> bool:
    sized = hasattr(value, "__len__") and getattr(value, "ndim", None) != 0
    return sized and not isinstance(value, str | bytes | Mapping)


def _from_array(source: Any, wanted: Iterable[str] | None) -> Table:
    if isinstance(source, str | os.PathLike):
        raise RownetError("Expected a table, not a path. Read the file first, as with Polars.")
    source = source.tolist() if np.ma.is_masked(source) else source
    array = np.asarray(source, dtype=object if isinstance(source, list | tuple) else None)
    if array.dtype.names:
        return _from_mapping({name: array[name] for name in array.dtype.names}, wanted)
    if array.shape == (0,):
        return Table({}, 0)
    if array.ndim != 2:
        raise RownetError(
            f"Expected a table of rows and columns, but got {type(source).__name__} of shape "
            f"{array.shape}. Reshape your data: reshape(-1, 1) for one column, "
            "reshape(1, -1) for one row."
        )
    _refuse_too_many(array.shape[1])
    columns = list(array.T)
    if array.dtype.kind == "U":  # NumPy turns a mixed table's numbers into text
        columns = [_numbers_if_plain(column) for column in columns]
    return _assemble(
        [(f"x{at}", each) for at, each in enumerate(columns)], len(array), False, wanted
    )


def _numbers_if_plain(column: Array) -> Array:
    if any(re.match(CODE, cell) for cell in set(column.tolist())):
        return column
    try:
        return column.astype(np.float64)
    except ValueError:
        return column


def _from_numpy(values: Any) -> Column:
    if np.ma.is_masked(values):
        return _from_objects(values.tolist())
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise RownetError(f"Expected one value for each row, but got the shape {array.shape}.")
    match array.dtype.kind:
        case "b" | "i" | "u" | "f":
            return Numbers(array)
        case "M":
            return Dates((array - _EPOCH) / _SECOND, Notation(zone=""))
        case "m":
            return Numbers(array / _SECOND)
        case "c":
            raise RownetError("Complex data not supported. Pass the two parts as two columns.")
    return _from_objects(array.tolist())


def _from_pandas(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(series.to_numpy())
    if dtype.kind in "biuf" and not series.hasnans:
        return _from_numpy(series.to_numpy())
    if dtype.kind == "f":
        return Numbers(series.to_numpy(np.float64, na_value=np.nan))
    if dtype.name.startswith("period"):
        return _from_numpy(series.dt.start_time.to_numpy())
    if dtype.type in (list, dict):  # Arrow's nested types, which are refused there
        return _from_objects(series.tolist())
    if zone := getattr(dtype, "tz", None):
        return _in_zone(_from_numpy(series.dt.tz_convert(None).to_numpy()), str(zone))
    codes, distinct = series.factorize()
    levels = _from_objects([*distinct.tolist(), None])  # the code -1 picks the blank
    if dtype.name != "category" or isinstance(levels, Dates):
        return levels.take(codes)
    if isinstance(levels, Text):
        return replace(levels.take(codes), is_category=True)
    names = map(
        number_text, distinct if distinct.categories.dtype.kind in "iu" else levels.values[:-1]
    )
    return Text(codes.astype(np.int32), tuple(names), is_category=True)


def zone_of(name: str | None) -> Zone:
    """The kind of a time zone, from its name."""
    return "" if not name else "UTC" if name in ("UTC", "Etc/UTC", "GMT", "+00:00") else "offset"


def _in_zone(dates: Column, zone: str | None) -> Column:
    return replace(dates, notation=Notation(zone=zone_of(zone)))


def _from_polars(values: Any) -> Column:
    import polars as pl

    if isinstance(values, pl.DataFrame):
        return _from_numpy(values.to_numpy())
    series = values if isinstance(values, pl.Series) else pl.Series(values)
    dtype = series.dtype
    if are_periods(dtype):
        return Dates(period_starts(series), Notation(zone=""))
    if isinstance(dtype, pl.Datetime):
        return _in_zone(_from_numpy(series.to_numpy()), dtype.time_zone)
    if dtype.is_float() or dtype in (pl.Date, pl.Duration):
        return _from_numpy(series.to_numpy())
    if dtype.is_integer() and "128" not in str(dtype):
        array = series.to_numpy()  # floats, if there are blanks
        if not (series.has_nulls() and (np.abs(array) >= LARGEST_EXACT).any()):
            return Numbers(array)
    if dtype == pl.Boolean and not series.has_nulls():
        return Numbers(series.to_numpy())
    # Python's own dict is slower than Polars, but needs no thread pool, which fork breaks.
    column = _from_objects(series.to_list())
    if dtype in (pl.Categorical, pl.Enum) and isinstance(column, Text):
        return replace(column, is_category=True)
    return column


def _from_objects(cells: Sequence[Any]) -> Column:
    """Python values of any mix: numbers if all are numbers, dates if all are dates, else text."""
    if len(cells) == 1:  # one row from a dict, where microseconds count
        if type(cells[0]) is str and cells[0].strip():
            return Text(_FIRST_CODE, (cells[0],))
        if isinstance(cells[0], np.ndarray) and not cells[0].ndim:
            return _from_numpy(cells[0][None])
        if type(cells[0]) is float or (type(cells[0]) is int and abs(cells[0]) < 2**63):
            return Numbers(np.array(cells))
    try:
        positions = {cell: position for position, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise RownetError(f"Each cell must hold one number, text or date ({error}).") from None
    codes = np.fromiter(map(positions.__getitem__, cells), np.int32, len(cells))
    return _from_distinct([None if _is_blank(cell) else cell for cell in positions]).take(codes)


def _from_distinct(cells: list[Any]) -> Column:
    kinds = {type(cell) for cell in cells if cell is not None}
    if any(kind.__name__ == "Period" for kind in kinds):
        return _from_distinct([getattr(cell, "start_time", cell) for cell in cells])
    if all(issubclass(kind, numbers.Number | np.bool_) for kind in kinds):
        array = np.array(cells)
        if array.dtype != object:
            return _from_numpy(array)
        exact: list[Any] = [c for c in cells if isinstance(c, int | np.integer | decimal.Decimal)]
        if not any(LARGEST_EXACT < abs(cell) < math.inf for cell in exact):
            return Numbers(array.astype(np.float64))
    elif all(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
        zones = {zone_of(str(getattr(cell, "tzinfo", None) or "")) for cell in cells}
        zone: Zone = "offset" if "offset" in zones else "UTC" if "UTC" in zones else ""
        return Dates(np.array([_seconds(cell) for cell in cells]), Notation(zone=zone))
    elif all(issubclass(kind, datetime.timedelta | datetime.time) for kind in kinds):
        return Numbers(np.array([_seconds(cell) for cell in cells]))
    levels: dict[str, int] = {}
    codes = [-1 if cell is None else levels.setdefault(_text(cell), len(levels)) for cell in cells]
    return Text(np.array(codes, np.int32), tuple(levels))


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return number_text(cell)
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _seconds(cell: Any) -> float:
    match cell:
        case None:
            return math.nan
        case datetime.timedelta():
            return cell.total_seconds()
        case datetime.time():
            return cell.hour * 3600 + cell.minute * 60 + cell.second + cell.microsecond / 1e6
        case datetime.datetime() if cell.tzinfo is not None:
            return cell.timestamp()
    return float((np.datetime64(cell, "us") - _EPOCH) / _SECOND)
