"""The one exit for tables: CSV, TSV, Parquet, Feather or Excel, whole or not at all."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from rownet.atomic import PathLike, replacing
from rownet.errors import RownetError
from rownet.tables.formulas import defused
from rownet.tables.write_workbook import write_workbook

Chunks = Iterable[pl.DataFrame]
Writer = Callable[[Chunks, IO[bytes]], None]

_PACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb", preset=1),
}
_TYPED = {".parquet", ".pq", ".feather", ".arrow", ".xlsx"}
_REFUSED = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".ndjson", ".arff"}
_REFUSED |= {".zip", ".zst", ".zstd", ".lz4", ".7z", ".rar", ".tar", ".tgz"}


def write_table(frame: pl.DataFrame, destination: PathLike | None = None) -> None:
    """Write a table, whole or not at all. No text in it is a formula to a spreadsheet.

    Parameters
    ----------
    frame : polars.DataFrame
    destination : str or path, optional
        The end of its name chooses the format. With None or "-", CSV goes to standard output.

    Examples
    --------
    >>> write_table(pl.DataFrame({"shop": ["007"], "takings": [12.5]}), "sales.xlsx")
    """
    write_chunks([frame], destination)


def write_chunks(chunks: Chunks, destination: PathLike | None = None) -> None:
    """Write one or more frames with the same schema as one table, holding one at a time.

    Parameters
    ----------
    chunks : iterable of polars.DataFrame
    destination : str or path, optional
        As for `write_table`.

    Examples
    --------
    >>> write_chunks(read_chunks("sales/"), "sales.parquet")
    """
    chunks = map(_checked, chunks)
    if destination is None or destination == "-":
        sys.stdout.flush()
        _write_csv(chunks, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    write, pack = _writer(destination), _PACKERS.get(Path(destination).suffix.lower(), nullcontext)
    with replacing(destination) as temporary, temporary.open("wb") as file, pack(file) as packed:
        write(chunks, packed)


def check_format(destination: PathLike) -> None:
    """Refuse a name that ends with a format which cannot be written."""
    _writer(destination)


def keeps_types(destination: PathLike | None) -> bool:
    """Whether the name's format tells numbers from text."""
    return destination is not None and _format(destination) in _TYPED


def _format(destination: PathLike) -> str:
    path = Path(Path(destination).name.lower())
    return (Path(path.stem) if path.suffix in _PACKERS else path).suffix


def _writer(destination: PathLike) -> Writer:
    suffix = _format(destination)
    if suffix in _REFUSED:
        raise RownetError(
            f"Cannot write {destination}: end the name with .csv, .tsv, .parquet, .feather or "
            ".xlsx. To compress it, add .gz, .bz2 or .xz."
        )
    if suffix == ".xlsx":
        return lambda chunks, file: write_workbook(map(_with_single_values, chunks), file)
    if suffix in _TYPED:
        return partial(_write_columnar, is_parquet=suffix in (".parquet", ".pq"))
    return partial(_write_csv, separator="\t" if suffix in (".tsv", ".tab") else ",")


def _checked(chunk: pl.DataFrame) -> pl.DataFrame:
    if not isinstance(chunk, pl.DataFrame):
        raise RownetError(
            f"Expected a Polars DataFrame, but got {type(chunk).__module__.partition('.')[0]}'s "
            f"{type(chunk).__name__}. Convert it first, as with polars.from_pandas."
        )
    return chunk


def _with_single_values(chunk: pl.DataFrame) -> pl.DataFrame:
    """Only the types that a cell can hold. A duration becomes seconds, as it is when read."""
    columns = []
    for cells in chunk:
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise RownetError(
                f"Column {cells.name!r} holds values of type {cells.dtype.base_type()}, which "
                "only Parquet and Feather can store. Write one of those, or leave the column out."
            )
        if cells.dtype == pl.Duration:
            cells = (cells.alias("").dt.total_microseconds() / 1e6).alias(cells.name)
        columns.append(cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells)
    return pl.DataFrame(columns)


def _write_csv(chunks: Chunks, file: IO[bytes], separator: str = ",") -> None:
    for index, chunk in enumerate(map(_with_single_values, chunks)):
        if index == 0 and chunk.width:
            names = pl.DataFrame([defused(pl.Series(chunk.columns))]).transpose()
            file.write(names.write_csv(include_header=False, separator=separator).encode())
        safe = pl.DataFrame([defused(cells) for cells in chunk])
        file.write(safe.write_csv(include_header=False, separator=separator).encode())


def _write_columnar(chunks: Chunks, file: IO[bytes], is_parquet: bool) -> None:
    # Polars cannot append to such a file, but it can stream several into one.
    with TemporaryDirectory() as folder:
        parts = []
        for index, chunk in enumerate(chunks):
            parts.append(Path(folder, f"{index}.parquet"))
            with _as_os_error():
                chunk.write_parquet(parts[-1], compression="lz4")
        with _as_os_error():
            table = pl.scan_parquet(parts, glob=False)
            table.sink_parquet(file) if is_parquet else table.sink_ipc(file)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Polars reports a full disk as an error in computing."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from None
