"""The one exit for tables: CSV, TSV, Parquet or Excel, whole or not at all."""

import gzip
import io
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

import polars as pl

from rownet.atomic import PathLike, replacing
from rownet.errors import RownetError

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767

Chunks = Iterable[pl.DataFrame]


def write_table(frame: pl.DataFrame, destination: PathLike | None = None) -> None:
    """Write in the format that the name ends with, or as CSV to standard output (None or "-")."""
    write_chunks([frame], destination)


def write_chunks(chunks: Chunks, destination: PathLike | None = None) -> None:
    """Write one or more frames with the same schema as one table, holding one at a time."""
    if destination is None or destination == "-":
        sys.stdout.flush()
        _write_csv(chunks, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    name = Path(destination).name.lower()
    write = _writer(destination)
    try:
        with replacing(destination) as temporary, temporary.open("wb") as file:
            if name.endswith(".gz"):
                with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                    write(chunks, cast(IO[bytes], packed))
            else:
                write(chunks, file)
    except OSError as error:
        raise RownetError(f"Cannot write {destination}: {error.strerror or error}.") from None


def check_format(destination: PathLike) -> None:
    """Refuse a name that ends with a format which cannot be written."""
    _writer(destination)


def _writer(destination: PathLike) -> Callable[[Chunks, IO[bytes]], None]:
    suffix = Path(Path(destination).name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        return _write_parquet
    if suffix == ".xlsx":
        return _write_excel
    if suffix in (
        ".xls",
        ".xlsm",
        ".xlsb",
        ".ods",
        ".json",
        ".jsonl",
        ".feather",
        ".arrow",
        ".zip",
    ):
        raise RownetError(
            f"Cannot write {destination}: end the name with .csv, .tsv, .parquet or .xlsx."
        )
    return partial(_write_csv, separator="\t" if suffix == ".tsv" else ",")


def _write_csv(chunks: Chunks, file: IO[bytes], separator: str = ",") -> None:
    for index, chunk in enumerate(chunks):
        file.write(chunk.write_csv(include_header=index == 0, separator=separator).encode())


def _write_parquet(chunks: Chunks, file: IO[bytes]) -> None:
    # Polars cannot append to a Parquet file, but it can stream several into one.
    with TemporaryDirectory() as folder:
        parts = []
        for index, chunk in enumerate(chunks):
            parts.append(Path(folder, f"{index}.parquet"))
            with _as_os_error():
                chunk.write_parquet(parts[-1], compression="lz4")
        with _as_os_error():
            pl.scan_parquet(parts, glob=False).sink_parquet(file)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Polars reports a full disk as an error in computing."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from None


def _write_excel(chunks: Chunks, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    frames, n_rows = [], 0
    for chunk in chunks:  # check everything first: writing cells is the slow part
        frames.append(chunk)
        n_rows += chunk.height
        _check_fits_excel(chunk, n_rows)
    frame = pl.concat(frames)
    settings = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    content = io.BytesIO()  # XlsxWriter cannot clean up after a failed write to a file
    with Workbook(content, {"constant_memory": True, "use_zip64": True, **settings}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for column, (name, dtype) in enumerate(frame.schema.items()):
            sheet.set_column(
                column, column, min(max(len(name) + 2, 19 if dtype.is_temporal() else 12), 40)
            )
            sheet.write_string(0, column, name)
        for row, values in enumerate(frame.iter_rows(), 1):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value)
    file.write(content.getbuffer())


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    if value is None or value != value:
        return
    if isinstance(value, date) and value.year >= 1900:
        sheet.write_datetime(row, column, value)
    elif isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (
        isinstance(value, int) and abs(value) < 10**15  # Excel keeps 15 digits
    ):
        sheet.write_number(row, column, value)
    else:
        sheet.write_string(row, column, str(value))  # never a formula or a link


def _check_fits_excel(chunk: pl.DataFrame, n_rows: int) -> None:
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
