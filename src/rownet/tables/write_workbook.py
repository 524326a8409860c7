"""A table as an Excel workbook, in which text stays text."""

import io
import math
from collections.abc import Iterable
from datetime import date, time
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from rownet.errors import RownetError

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767

_DATE_FORMATS = {date: "yyyy-mm-dd", time: "hh:mm:ss"}


def write_workbook(chunks: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """A sheet has no time zones, so times that have one are written in UTC."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    frames, n_rows = [], 0
    for chunk in chunks:  # check everything first: writing cells is the slow part
        frames.append(pl.DataFrame(list(map(_in_utc, chunk))))
        n_rows += chunk.height
        _check_size(chunk, n_rows)
    content = io.BytesIO()  # XlsxWriter cannot clean up after a failed write to a file
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = {"constant_memory": True, "use_zip64": True, "tmpdir": folder}
        book = Workbook(content, settings | {"default_date_format": "yyyy-mm-dd hh:mm:ss"})
        _write_sheet(book, pl.concat(frames))
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
    file.write(content.getbuffer())


def _in_utc(cells: pl.Series) -> pl.Series:
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return cells


def _write_sheet(book: Any, frame: pl.DataFrame) -> None:
    formats = {kind: book.add_format({"num_format": f}) for kind, f in _DATE_FORMATS.items()}
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    for column, (name, dtype) in enumerate(frame.schema.items()):
        width = max(len(name) + 2, 19 if dtype.is_temporal() else 12)
        sheet.set_column(column, column, min(width, 40))
        sheet.write_string(0, column, name)
    for row, values in enumerate(frame.iter_rows(), 1):
        for column, value in enumerate(values):
            if value is None or value != value:
                continue
            if isinstance(value, time) or (isinstance(value, date) and value.year >= 1900):
                sheet.write_datetime(row, column, value, formats.get(type(value)))
            elif isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif _is_exact_in_a_sheet(value):
                sheet.write_number(row, column, value)
            else:
                sheet.write_string(row, column, str(value))  # never a formula or a link


def _is_exact_in_a_sheet(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < 10**15  # Excel keeps 15 digits
    return isinstance(value, float) and math.isfinite(value)


def _check_size(chunk: pl.DataFrame, n_rows: int) -> None:
    texts = (cells for cells in chunk if cells.dtype == pl.String)
    too_long = [c.name for c in texts if (c.alias("").str.len_chars() > EXCEL_CELL_LENGTH).any()]
    if n_rows >= EXCEL_ROWS:
        limit = f"{EXCEL_ROWS - 1:,} rows under its header"
    elif chunk.width > EXCEL_COLUMNS:
        limit = f"{EXCEL_COLUMNS:,} columns"
    elif too_long:
        limit = f"{EXCEL_CELL_LENGTH:,} characters in a cell (see column {too_long[0]!r})"
    else:
        return
    raise RownetError(f"An Excel sheet holds at most {limit}. Write .csv or .parquet instead.")
