"""JSON Lines as blocks of rows."""

import json
from collections.abc import Iterator, Set
from typing import Any

import polars as pl

from rownet.errors import RownetError
from rownet.tables import source
from rownet.tables.decoding import TextFile
from rownet.tables.frames import LARGEST_EXACT
from rownet.tables.regular import count
from rownet.tables.source import Block, Source, check_width, numbered


class JsonLines(Source):
    """One JSON object on each line. Keys may come and go, and values may change type."""

    def __init__(self, text: TextFile) -> None:
        self._text = text
        self.form, self.names = "JSON Lines", []

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with the file's own types."""
        reader, line = self._text.reader(), 1
        while data := reader.read(source.BLOCK_SIZE):
            rows = numbered(line, count(data, "\n"))
            line += len(rows)
            cells = _read_regular(data)
            if cells is None or cells.height != len(rows):
                lines = pl.Series(data[:-1].decode().split("\n"))
                is_filled = lines.str.strip_chars() != ""
                rows = rows.filter(is_filled)
                if cells is None or cells.height != len(rows):
                    cells = _read_mixed(lines.filter(is_filled).to_list(), rows)
            check_width(cells.width)
            if len(rows):
                yield Block.of(cells.columns, cells, rows)
        self.form, self.notes = f"JSON Lines in {self._text.encoding}", self._text.notes


def _read_regular(data: bytes) -> pl.DataFrame | None:
    """Inferring types from every line is most of the cost, so the first lines are tried first."""
    for n_lines in (100, None):
        try:
            cells = pl.read_ndjson(data, infer_schema_length=n_lines)
        except pl.exceptions.PolarsError:
            continue
        if n_lines is None or _has_every_key(cells, data):
            return cells
    return None


def _has_every_key(cells: pl.DataFrame, data: bytes) -> bool:
    """Polars passes over keys that it did not expect. Outside of text, each key has one colon."""
    n_colons = count(data, ":") - sum(column.count() for column in cells)
    if n_colons and any(column.has_nulls() for column in cells):
        spelled = (b'":null', b'": null')
        n_colons -= sum(data.count(each) for each in spelled if each[:3] in data[:10_000])
    if n_colons > 0 and (texts := cells.select(pl.col(pl.String))).width:
        n_colons -= sum(texts.select(pl.all().str.count_matches(":", literal=True).sum()).row(0))
    return not n_colons


def _read_mixed(lines: list[str], rows: pl.Series) -> pl.DataFrame:
    """Read what Polars refuses, such as NaN or true among numbers, or find the broken line."""
    records = [_record(line, row) for line, row in zip(lines, rows, strict=True)]
    names = dict.fromkeys(name for record in records for name in record)
    check_width(len(names))
    return pl.DataFrame(_column(name, [record.get(name) for record in records]) for name in names)


def _record(line: str, row: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        record = None
    if not isinstance(record, dict):
        raise RownetError(
            f"Row {row:,} is not a JSON object: {line.strip()[:60]!r}. "
            "JSON Lines has one whole object on each line."
        )
    return record


def _column(name: str, values: list[Any]) -> pl.Series:
    numbers = [value for value in values if type(value) in (int, float)]
    are_exact = all(type(each) is float or abs(each) < LARGEST_EXACT for each in numbers)
    if are_exact and len(numbers) + values.count(None) == len(values):
        return pl.Series(name, values, pl.Float64, strict=False)
    cells = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    return pl.Series(name, cells, pl.String)
