"""Regular delimited text, read by Polars with its plain numbers already parsed."""

import re
from collections.abc import Iterable, Sequence, Set
from typing import cast

import numpy as np
import polars as pl

from rownet.tables.dialect import Dialect
from rownet.tables.evidence import Evidence
from rownet.tables.options import ReadOptions
from rownet.tables.source import Block, numbered
from rownet.tables.spelling import CODE, COMMA, POINT, are_codes, read_number

_MARKERS = ["NA", "N/A", "?", "NULL", "null", "None"]
_PLAIN = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_LONG_CODE = 10**15
_CACHE_SIZE = 1 << 17  # NumPy is several times faster on pieces that fit the processor's cache


class RegularText:
    """Settles from a sample which columns hold plain numbers, and their decimal mark."""

    def __init__(
        self,
        names: Sequence[str],
        sample: Sequence[Sequence[str]],
        dialect: Dialect,
        options: ReadOptions,
    ) -> None:
        self._names, self._dialect = names, dialect
        self._types: dict[int, pl.DataType] = {}
        self._markers: dict[int, str] = {}
        has_commas, evidence = dialect.delimiter == ",", Evidence()
        for at, column in enumerate(sample):
            cells = [cell for cell in column if cell and cell not in _MARKERS]
            text = "".join(cells)
            if not (cells and all(map(_PLAIN.fullmatch, cells))) or (has_commas and "," in text):
                continue
            is_whole = text.replace("-", "").isdigit()
            if any(re.match(CODE, c) for c in cells) if is_whole else are_codes(cells):
                continue
            self._types[at] = pl.Int64() if is_whole else pl.Float64()
            if marker := next((cell for cell in column if cell in _MARKERS), None):
                self._markers[at] = marker
            for cell in () if is_whole else cells:
                if reading := read_number(cell):
                    evidence.add(cell, reading)
                    if reading.values.count(None):
                        break
        if has_commas and evidence.doubt:
            evidence.proven.add(POINT)  # a decimal comma would have needed quotes
        self.proven_marks = evidence.proven
        marks = evidence.proven or ({POINT} if has_commas else set())
        self._marks = {int(options.decimal == "comma")} if options.decimal else marks

    def plain_columns(self, data: bytes, as_text: Set[str]) -> dict[int, pl.DataType]:
        """The columns that may be parsed in this text. 1.234 needs its mark to be known.

        Where some cell is like 007, whole numbers are read as text and parsed after a closer look.
        """
        if self._marks != {POINT} and b"." in data:
            return {}
        plain = {at: dtype for at, dtype in self._types.items() if self._names[at] not in as_text}
        whole = [at for at, dtype in plain.items() if dtype == pl.Int64]
        if whole and _has_zero_padding(data):
            plain |= dict.fromkeys(whole, pl.String())
        return plain

    def block(self, data: bytes, line: int, plain: dict[int, pl.DataType]) -> Block | None:
        """The lines as one row each, or None if Polars would refuse or misread them."""
        delimiter, quote = self._dialect.delimiter.encode(), self._dialect.quote.encode()
        has_quotes = quote in data
        if has_quotes and (quote != b'"' or count(data, '"') % 2 or delimiter + b' "' in data):
            return None
        if (comment := self._dialect.comment) and comment.encode() in data:
            return None
        if delimiter == b" " and re.search(rb"  |^ | $", data, re.M):
            return None
        plain = {at: dtype for at, dtype in plain.items() if dtype != pl.String}
        cells = self._parse(data, plain)
        if plain and (cells is None or any(_has_long_codes(cells[:, at]) for at in plain)):
            cells = self._parse(data, {})
        if cells is None:
            return None
        rows, n_quoted = numbered(line, cells.height), 0
        texts = cells.select(pl.col(pl.String)) if has_quotes else None
        if texts is not None and cells.height != (n_lines := count(data, "\n")):
            breaks = _count_in_cells(texts, "\n")
            if cells.height + breaks.sum() != n_lines:
                return None
            # A stray quote swallows whole rows, with their delimiters.
            inside = _count_in_cells(texts, self._dialect.delimiter)
            if ((breaks > 0) & (inside >= breaks * (cells.width - 1))).any() and cells.width > 1:
                return None
            rows += breaks.cum_sum() - breaks
        if cells[:, -1].has_nulls():  # Polars fills a short row with blanks and says nothing
            if texts is not None:
                n_quoted = int(_count_in_cells(texts, self._dialect.delimiter).sum())
            n_found = count(data, self._dialect.delimiter) - n_quoted
            if n_lacking := (cells.width - 1) * cells.height - n_found:
                is_empty = rows.is_in(pl.Series(line + _empty_lines(data)).implode())
                if n_lacking != (cells.width - 1) * is_empty.sum():
                    return None
                return Block.of(self._names, cells, rows).where(~is_empty)
        return Block.of(self._names, cells, rows)

    def _parse(self, data: bytes, plain: dict[int, pl.DataType]) -> pl.DataFrame | None:
        delimiter = self._dialect.delimiter
        types = (plain.get(at, pl.String) for at in range(len(self._names)))
        schema = {str(at): dtype for at, dtype in enumerate(types)}
        # Polars takes the width from the first line, and some first bytes for a compressed stream.
        first = data[: data.index(b"\n")]
        is_safe = first.count(delimiter.encode()) == len(schema) - 1 and b'"' not in first
        is_safe &= first[:1] not in (b"", b"x", b"\xef")
        header = b"" if is_safe else delimiter.join(f'"{name}"' for name in schema).encode() + b"\n"
        try:
            return pl.read_csv(
                header + data if header else data,
                has_header=not is_safe,
                separator=delimiter,
                schema=schema,
                null_values={str(at): self._markers[at] for at in plain.keys() & self._markers},
                decimal_comma=self._marks == {COMMA} and delimiter != ",",
            )
        except pl.exceptions.PolarsError:
            return None


def with_plain_numbers(block: Block, columns: Iterable[int]) -> Block:
    """Parse those of the columns that are still text, and hold only plain numbers and blanks."""
    cells = list(block.cells)
    for at in filter(block.is_text, columns):
        text, numbers = cells[at], cells[at].cast(pl.Float64, strict=False)
        n_unread = numbers.null_count() - text.null_count()
        if n_unread and not (numbers.count() and n_unread == text.is_in(_MARKERS).sum()):
            continue
        if not text.str.contains(CODE).any():
            cells[at] = numbers
    return block._replace(cells=cells)


def count(data: bytes, character: str) -> int:
    text, byte = np.frombuffer(data, np.uint8), ord(character)
    starts = range(0, len(text), _CACHE_SIZE)
    return sum(int(np.count_nonzero(text[at : at + _CACHE_SIZE] == byte)) for at in starts)


def _empty_lines(data: bytes) -> np.ndarray:
    """Their positions among the lines, from 0."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    return np.flatnonzero(np.diff(ends, prepend=-1) == 1)


def _count_in_cells(texts: pl.DataFrame, character: str) -> pl.Series:
    counts = texts.select(pl.all().str.count_matches(character, literal=True))
    return counts.sum_horizontal() if texts.width else pl.Series([0])


def _has_long_codes(cells: pl.Series) -> bool:
    return cells.dtype == pl.Int64 and cast(int, cells.max() or 0) >= _LONG_CODE


def _has_zero_padding(data: bytes) -> bool:
    """Whether a cell may be a code such as 007, which parsing would spoil."""
    if re.match(rb"0[0-9]+[^-/:.0-9]", data):
        return True
    whole = np.frombuffer(data, np.uint8)
    within_values = np.zeros(256, bool)
    within_values[list(b"-/:.")] = True
    for start in range(0, len(whole), _CACHE_SIZE):
        text = whole[start : start + _CACHE_SIZE + 3]
        is_digit = text - np.uint8(ord("0")) < 10
        # Digits and the marks within numbers and dates are the run of ASCII from "-" to ":".
        is_outside = text[:-3] - np.uint8(ord("-")) > ord(":") - ord("-")
        starts = (text[1:-2] == ord("0")) & is_digit[2:-1] & is_outside
        if starts.any() and not within_values[text[np.flatnonzero(starts) + 3]].all():
            return True
    return False
