"""Parquet and JSON Lines, whose values come with types, as blocks of rows."""

import json
from collections.abc import Callable, Iterator, Set
from typing import Any, BinaryIO, TextIO

import polars as pl

from rownet.errors import RownetError
from rownet.tables import layout
from rownet.tables.decoding import read_lines
from rownet.tables.layout import Block, Source, check_width, numbered


class Parquet(Source):
    """A Parquet file."""

    def __init__(self, stream: BinaryIO) -> None:
        self._scan = pl.scan_parquet(stream)
        self._width = len(self._scan.collect_schema())
        self.form, self.names, self.notes = "Parquet", self._scan.collect_schema().names(), []

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with the file's own types."""
        height = self._scan.select(pl.len()).collect().item()
        step = max(1, layout.BLOCK_SIZE // (4 * self._width or 1))
        for start in range(0, height or 1, step):
            cells = self._scan.slice(start, step).collect()
            yield Block.of(cells.columns, cells, numbered(start + 1, cells.height))


class JsonLines(Source):
    """One JSON object on each line. Keys may come and go, and values may change type."""

    def __init__(self, rewind: Callable[[], TextIO]) -> None:
        self._rewind = rewind
        self.form, self.names, self.notes = "JSON Lines", [], []
        self._schemas: dict[int, pl.Schema] = {}  # inferring is most of the cost, so once a block

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with the file's own types."""
        stream, line = self._rewind(), 1
        while text := read_lines(stream, layout.BLOCK_SIZE // 4):
            lines = pl.Series([text[:-1]]).str.split("\n").explode()
            rows = numbered(line, len(lines)).filter(lines.str.strip_chars() != "")
            line += len(lines)
            if rows.is_empty():
                continue
            try:
                schema = self._schemas.get(line)
                cells = pl.read_ndjson(text.encode(), schema=schema, infer_schema_length=None)
                self._schemas[line] = cells.schema
            except pl.exceptions.PolarsError:
                cells = _read_mixed(list(filter(str.strip, lines)), rows)
            check_width(cells.width)
            yield Block.of(cells.columns, cells, rows)


def _read_mixed(lines: list[str], rows: pl.Series) -> pl.DataFrame:
    """Read what Polars refuses, such as NaN or true among numbers, or find the broken line."""
    records = [_record(line, row) for line, row in zip(lines, rows, strict=True)]
    names = dict.fromkeys(name for record in records for name in record)
    check_width(len(names))
    return pl.DataFrame(_column(name, [record.get(name) for record in records]) for name in names)


def _record(line: str, row: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise RownetError(
            f"Row {row:,} is not a JSON object: {line.strip()[:60]!r}. "
            "JSON Lines has one whole object on each line."
        )
    return record


def _column(name: str, values: list[Any]) -> pl.Series:
    if all(type(value) in (int, float) for value in values if value is not None):
        return pl.Series(name, values, pl.Float64, strict=False)
    cells = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    return pl.Series(name, cells, pl.String)
