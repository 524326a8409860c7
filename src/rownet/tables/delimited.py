"""CSV and TSV text as blocks of rows. Polars reads regular text, and the csv module the rest."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from rownet.errors import RownetError
from rownet.tables import layout
from rownet.tables.decoding import read_lines
from rownet.tables.evidence import Evidence
from rownet.tables.layout import (
    SAMPLE_ROWS,
    Block,
    cell_too_long,
    check_width,
    find_header,
    numbered,
)
from rownet.tables.options import ReadOptions
from rownet.tables.spelling import CODE, COMMA, POINT, is_missing, looks_numeric, read_number

_DELIMITERS = "\t;,|"
_SAMPLE_SIZE = 200_000
_NO_DELIMITER = "\x1f"
_COMMON_MARKERS = ["NA", "N/A", "?", "NULL", "null", "None"]


class Record(NamedTuple):
    """A row, which a line break inside quotes can spread from its first line to its last."""

    first: int
    last: int
    cells: list[str]


class Delimited(layout.Source):
    """A text file, with its delimiter and header settled from its first lines."""

    def __init__(self, rewind: Callable[[], TextIO], options: ReadOptions) -> None:
        self._rewind, self._options = rewind, options
        above = (options.header_row or 1) - 1
        self.delimiter = options.delimiter or _choose_delimiter(
            islice(_lines(rewind()), above, None)
        )
        self.form, self.notes, self.is_typed = "CSV", [], False
        self.points_are_usual = self.delimiter != ";"  # semicolons come with decimal commas
        sample = []
        records = _records(islice(_lines(rewind()), above, None), self.delimiter, above + 1)
        for record in islice(records, SAMPLE_ROWS):
            check_width(len(record.cells))
            sample.append(record)
        has_remarks = self.delimiter != _NO_DELIMITER
        rows = [[] if has_remarks and _is_remark(cells) else cells for _, _, cells in sample]
        header = find_header(rows, 0 if options.header_row else None)
        self.names, self.unnamed = header.names, header.unnamed
        data = sample[header.n_above :]
        self._first_line = data[0].first if data else None

        self._settle_plain_numbers(self._tidied(data).columns)

    def _settle_plain_numbers(self, sample: dict[str, pl.Series]) -> None:
        """Find the columns that Polars can parse as it reads, and their decimal mark."""
        pointed = sample
        if self.delimiter != ",":
            pointed = {
                n: c.str.replace(",", ".") if "," in _joined(c) else c for n, c in sample.items()
            }
        numbers = _cast_plain(pointed, self.names)
        self._plain = [
            name for name, c in numbers.items() if c.dtype != pl.String and c.is_finite().any()
        ]
        self._whole = {name for name in self._plain if "." not in _joined(pointed[name])}
        evidence = Evidence()
        for name in (name for name in self._plain if name not in self._whole):
            for cell in sample[name].drop_nulls():
                if reading := read_number(cell):
                    evidence.add(cell, reading)
                    if reading.values.count(None):
                        break
        if self.delimiter == "," and evidence.doubt:
            evidence.proven.add(POINT)  # a decimal comma would have needed quotes
        self.proven_marks = evidence.proven
        marks = evidence.proven or ({POINT} if self.delimiter == "," else set())
        self._marks = {int(self._options.decimal == "comma")} if self._options.decimal else marks

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with plain numbers already parsed except in the columns named."""
        return layout.without_totals(self._blocks(as_text), self._options)

    def _blocks(self, as_text: Set[str]) -> Iterator[Block]:
        if self._first_line is None:
            yield self._tidied([])
            return
        stream, line = self._rewind(), self._first_line
        for _ in range(line - 1):
            stream.readline()
        while text := read_lines(stream, layout.BLOCK_SIZE):
            data = text.encode()
            is_plain = self._marks == {POINT} or b"." not in data
            plain = [name for name in self._plain if is_plain and name not in as_text]
            n_lines = _count(data, "\n")
            block = self._regular(data, line, n_lines, plain)
            if block is None:
                records = _records(chain(io.StringIO(text), _lines(stream)), self.delimiter, line)
                kept = list(_through(records, line + n_lines - 1))
                texts, rows = self._tidied(kept)
                block, n_lines = Block(_cast_plain(texts, plain), rows), kept[-1].last + 1 - line
            line += n_lines
            yield block.without_blank_rows()

    def _regular(self, data: bytes, line: int, n_lines: int, plain: list[str]) -> Block | None:
        """The block as Polars reads it, or None if Polars would refuse or misread it."""
        has_quotes = b'"' in data
        if has_quotes and (_count(data, '"') % 2 or f'{self.delimiter} "'.encode() in data):
            return None
        may_hold_codes = not self._whole.isdisjoint(plain) and _has_zero_padding(data)
        typed = set(plain) - self._whole if may_hold_codes else set(plain)
        cells = self._parse(data, typed)
        if typed and (cells is None or _has_long_codes(cells, self.names, typed & self._whole)):
            cells = self._parse(data, set())
        if cells is None:
            return None
        texts = cells.select(pl.col(pl.String))
        rows = numbered(line, cells.height)
        if cells.height != n_lines:
            breaks = _count_in_cells(texts, "\n")
            if cells.height + breaks.sum() != n_lines:
                return None
            rows += breaks.cum_sum() - breaks
        if cells[:, -1].has_nulls():  # Polars fills a short row with blanks and says nothing
            quoted = _count_in_cells(texts, self.delimiter).sum() if has_quotes else 0
            missing = (cells.width - 1) * cells.height + quoted - _count(data, self.delimiter)
            if missing and missing != (cells.width - 1) * _count_empty_lines(data):
                return None
        return Block(_cast_plain(Block.of(self.names, cells, rows).columns, plain), rows)

    def _parse(self, data: bytes, numbers: Set[str]) -> pl.DataFrame | None:
        schema = {
            str(i): pl.Float64 if n in numbers else pl.String for i, n in enumerate(self.names)
        }
        # A stand-in header keeps Polars from taking the width from a first row that is blank,
        # or the first bytes for a compressed stream.
        header = self.delimiter.join(f'"{name}"' for name in schema).encode() + b"\n"
        try:
            return pl.read_csv(
                header + data,
                separator=self.delimiter,
                schema=schema,
                decimal_comma=self._marks == {COMMA} and self.delimiter != ",",
            )
        except pl.exceptions.PolarsError:
            return None

    def _tidied(self, records: Iterable[Record]) -> Block:
        width = len(self.names)
        named = max(i for i, name in enumerate(self.names, 1) if name not in self.unnamed)
        lines, rows = [], []
        for line, _, cells in records:
            if len(cells) != width:
                if width > 1 and (_is_remark(cells) or not "".join(cells).strip()):
                    continue
                if 0 < len(cells) < named or "".join(cells[width:]).strip():
                    raise RownetError(
                        f"Row {line:,} has {len(cells):,} cell{'s' * (len(cells) > 1)}, but the "
                        f"header has {width:,}: {self.delimiter.join(cells)[:60]!r}. Mend the row "
                        "(quote a cell that holds the delimiter), or give --delimiter or "
                        "--header-row."
                    )
                cells = (cells + [""] * width)[:width]
            lines.append(line)
            rows.append(cells)
        columns = zip(*rows, strict=True) if rows else [()] * width
        series = (pl.Series([cell or None for cell in cells], dtype=pl.String) for cells in columns)
        return Block.of(self.names, series, pl.Series(lines, dtype=pl.Int64))


def _records(lines: Iterable[str], delimiter: str, first: int) -> Iterator[Record]:
    """Rows as a spreadsheet splits them, stray quotes included."""
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    try:
        for cells in csv.reader(take(), delimiter=delimiter, skipinitialspace=True):
            if len(taken) > 1:  # a quote left open would swallow rows, so these must be well formed
                next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield Record(first, first + len(taken) - 1, cells)
            first += len(taken)
            taken.clear()
    except csv.Error as error:
        if "limit" in str(error):
            raise cell_too_long(f"Row {first:,}") from None
        raise RownetError(
            f"Row {first:,} opens a quote that is not closed: {taken[0].strip()[:60]!r}. "
            "Close it, or remove it."
        ) from None


def _through(records: Iterable[Record], line: int) -> Iterator[Record]:
    """Records up to the one that holds `line`, taking none beyond it."""
    for record in records:
        yield record
        if record.last >= line:
            return


def _lines(stream: TextIO) -> Iterator[str]:
    return iter(lambda: read_lines(stream, 0), "")


def _is_remark(cells: list[str]) -> bool:
    """A comment, a code fence or Excel's `sep=` line."""
    is_alone = not any(cells[1:])
    return bool(cells) and is_alone and cells[0].startswith(("# ", "```", "sep="))


def _choose_delimiter(all_lines: Iterable[str]) -> str:
    """The delimiter that gives the most rows of one width."""
    lines, size = [], 0
    for line in islice(all_lines, SAMPLE_ROWS):
        if line.strip() and not _is_remark([line]):
            lines.append(line)
        if (size := size + len(line)) > _SAMPLE_SIZE and len(lines) > 3:
            break

    def steady_rows(delimiter: str) -> tuple[int, bool, int]:
        widths = []
        with suppress(RownetError):  # a wrong delimiter, or the sample's end, can break a quote
            for record in _records(lines, delimiter, 1):
                widths.append(len(record.cells))
        [(width, count)] = Counter(w for w in widths if w > 1).most_common(1) or [(0, 0)]
        if count and widths[0] == 1:  # a title, or the name of the only column?
            is_steady = 2 * count > len(widths) - widths.index(width) + 1
            if not is_steady or all(looks_numeric(line) or is_missing(line) for line in lines[1:]):
                count = 0
        return count, delimiter in "\t;", width  # in a tie, commas are likelier to be content

    scores = {delimiter: steady_rows(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else _NO_DELIMITER


def _joined(cells: pl.Series) -> str:
    return "".join(filter(None, cells.to_list()))


def _cast_plain(columns: dict[str, pl.Series], names: Iterable[str]) -> dict[str, pl.Series]:
    """Parse those of the named columns that hold nothing but plain numbers and blanks."""
    names = [name for name in names if columns[name].dtype == pl.String]
    if not names:
        return columns
    texts = pl.DataFrame({str(i): columns[name] for i, name in enumerate(names)})
    numbers = texts.cast(pl.Float64, strict=False)
    parsed = {}
    for name, text, number in zip(names, texts, numbers, strict=True):
        n_unread = number.null_count() - text.null_count()
        if n_unread and not (number.count() and n_unread == text.is_in(_COMMON_MARKERS).sum()):
            continue
        if not text.str.contains(CODE).any():
            parsed[name] = number
    return columns | parsed


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _count_empty_lines(data: bytes) -> int:
    is_break = np.frombuffer(b"\n" + data, np.uint8) == ord("\n")
    return int(np.count_nonzero(is_break[1:] & is_break[:-1]))


def _count_in_cells(texts: pl.DataFrame, character: str) -> pl.Series:
    counts = texts.select(pl.all().str.count_matches(character, literal=True))
    return counts.sum_horizontal() if texts.width else pl.Series([0])


def _has_long_codes(cells: pl.DataFrame, names: list[str], whole: Set[str]) -> bool:
    """Whether a column parsed as numbers holds one of 16 digits, which a float may have rounded."""
    largest = cells[:, [at for at, name in enumerate(names) if name in whole]].max()
    return bool((largest.to_numpy() >= 1e15).any())


def _has_zero_padding(data: bytes) -> bool:
    """Whether a cell may be a code such as 007, which parsing would spoil."""
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    is_digit = text - np.uint8(ord("0")) < 10
    starts = (text[1:-2] == ord("0")) & is_digit[2:-1] & ~is_digit[:-3]
    found = np.flatnonzero(starts & (text[:-3] != ord(".")))
    within_dates = np.frombuffer(b"-/:", np.uint8)
    return not (np.isin(text[found], within_dates) | np.isin(text[found + 3], within_dates)).all()
