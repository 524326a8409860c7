"""Where the table lies in a file or sheet: under titles and units, above a row of totals."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

import polars as pl

from rownet.errors import RownetError, listed
from rownet.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from rownet.tables.evidence import parse_numbers
from rownet.tables.options import ReadOptions
from rownet.tables.spelling import MISSING_MARKERS, looks_numeric, read_date
from rownet.tables.units import UNIT

SAMPLE_ROWS = 100
BLOCK_SIZE = 1 << 24
"""The characters of text that are held at once."""

_UNIT = re.compile(rf"{UNIT}|\[.+\]|\(.+\)|years?|days?")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.I)


class Block(NamedTuple):
    """Consecutive rows. Columns are text, except where the source already knows better."""

    columns: dict[str, pl.Series]
    rows: pl.Series  # as an editor or spreadsheet numbers them

    @classmethod
    def of(cls, names: Iterable[str], columns: Iterable[pl.Series], rows: pl.Series) -> "Block":
        """The series lose their names, since Polars would take `*` or `^a$` for a pattern."""
        return cls(dict(zip(names, (column.alias("") for column in columns), strict=True)), rows)

    def where(self, keep: pl.Series) -> "Block":
        columns = {name: column.filter(keep) for name, column in self.columns.items()}
        return Block(columns, self.rows.filter(keep))

    def without_blank_rows(self) -> "Block":
        """In a table of one column a blank row is a blank cell, and stays."""
        if len(self.columns) == 1:
            return self
        blank = pl.repeat(True, len(self.rows), eager=True)
        for column in self.columns.values():
            if column.dtype == pl.String:
                column = column.str.strip_chars().replace("", None)
            blank &= column.is_null()
            if not blank.any():
                return self
        return self.where(~blank)


class Intent(NamedTuple):
    """What a file is opened for."""

    options: ReadOptions
    known: frozenset[str] = frozenset()  # the `name_key` of each column that the caller named
    every_row: bool = False
    in_memory: bool = False


class Source(ABC):
    """A table in any format, which can be read more than once."""

    form: str
    """The format, in words for the user."""
    names: list[str]
    """Empty where only the rows tell."""
    notes: list[str]
    """What was left out or assumed. It is complete once all blocks have been read."""
    unnamed: frozenset[str] = frozenset()
    """The names that were made up, for columns with no header."""
    repeated: frozenset[str] = frozenset()
    """The names that the header gives to several columns. Blocks hold only one of those."""
    is_typed: bool = True
    """Whether the file tells numbers from text."""
    proven_marks: Set[int] = frozenset()
    """The decimal marks in the numbers that the source has parsed itself."""
    points_are_usual: bool = True

    @abstractmethod
    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """One or more blocks, with no number parsed from text in the columns `as_text`.

        The columns `unread` may be left out.
        """


def name_key(name: str) -> str:
    """What the spellings of one column name have in common."""
    return unicodedata.normalize("NFC", name).strip().casefold()


class Header(NamedTuple):
    """The column names, and how many rows come before the first row of data."""

    names: list[str]
    unnamed: frozenset[str]  # the names made up for blank header cells
    n_above: int


def numbered(first: int, count: int) -> pl.Series:
    """Row numbers for a block with nothing between its rows."""
    return pl.int_range(first, first + count, eager=True)


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise RownetError(
            f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Each row must be one case, and each column one thing known about it."
        )


def cell_too_long(where: str) -> RownetError:
    return RownetError(
        f"{where} has a cell of over {MAX_CELL_LENGTH:,} characters, which is the limit. "
        "Look there for a quote that is not closed, or remove the column."
    )


def find_header(sample: Sequence[Sequence[str]], given: int | None) -> Header:
    """Find the header among the first rows, unless its position (from 0) is given."""
    rows = [[cell.strip() for cell in row] for row in sample]
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise RownetError("It is empty. A table needs a row of column names.")
    check_width(max(map(len, rows)))
    if given is not None and given not in filled:
        raise RownetError("--header-row names a row that is empty.")
    index = filled[_count_titles([rows[i] for i in filled])] if given is None else given
    names = [name or f"column_{position}" for position, name in enumerate(rows[index], 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise RownetError(
            f"The header repeats {listed(repeated)}. Give each column its own name or, "
            "if the names are in another row, give --header-row."
        )
    unnamed = frozenset(name for name, cell in zip(names, rows[index], strict=True) if not cell)
    return Header(names, unnamed, index + 1 + _starts_with_units(rows[index + 1 : index + 7]))


def _count_titles(rows: list[list[str]]) -> int:
    """How many rows of titles, notes or group names come before the header."""
    counts = [sum(map(bool, row)) for row in rows]
    [(usual, _)] = Counter(len(row) for row in rows if row[1:]).most_common(1) or [(1, 0)]
    width = max(count for count, row in zip(counts, rows, strict=True) if len(row) <= usual)
    fullest = next(index for index, count in enumerate(counts) if count >= width)
    for index, row in enumerate(rows[:fullest]):
        if 2 * counts[index] < width:
            continue
        # A header with blank cells is told from a title by whether better names follow it.
        better = next(i for i in range(index + 1, fullest + 1) if counts[i] > counts[index])
        data_follows = any(map(_has_values, rows[better + 1 : better + 3]))
        is_lone_title = counts[index] == 1 and bool(row[0])
        is_groups = counts[index] < width - 1 and data_follows
        if _has_values(rows[better]) or not (is_lone_title or is_groups):
            return index
    return fullest


def _has_values(row: list[str]) -> bool:
    return any(looks_numeric(cell) or read_date(cell) for cell in row)


def _starts_with_units(rows: list[list[str]]) -> bool:
    """Whether the first row holds nothing but units, one of them on top of numbers."""
    if len(rows) < 3 or _has_values(rows[0]):
        return False
    columns = zip(*filter(None, rows), strict=False)
    for top, *below in columns:
        is_text = not all(map(looks_numeric, filter(None, below)))
        if is_text and top.lower() not in MISSING_MARKERS and top and not _UNIT.fullmatch(top):
            return False
    return any(
        _UNIT.fullmatch(top) and any(below) and all(map(looks_numeric, filter(None, below)))
        for top, *below in zip(*filter(None, rows), strict=False)
    )


def without_totals(blocks: Iterable[Block], options: ReadOptions) -> Iterator[Block]:
    """The blocks, less a last row that adds up the others."""
    last, n_rows = None, 0
    for block in blocks:
        n_rows += len(block.rows)
        if last is not None and len(block.rows):
            yield last
        if last is None or len(block.rows):
            last = block
    if last is not None:
        may_be_totals = options.totals != "keep" and n_rows > 2 and len(last.columns) > 1
        drop = may_be_totals and _ends_in_totals(last, options.totals == "drop")
        yield last.where(last.rows != last.rows[-1]) if drop else last


def _ends_in_totals(block: Block, is_confirmed: bool) -> bool:
    column = next(column for column in block.columns.values() if column[-1] is not None)
    label = column[-1]
    if not _TOTAL.fullmatch(str(label).strip()) or (column == label).sum() > 1:
        return False
    if is_confirmed or any(map(_adds_up, block.columns.values())):
        return True
    raise RownetError(
        f"The last row, {block.rows[-1]:,}, is labelled {label!r} and may not be data. "
        "Give --totals drop or --totals keep."
    )


def _adds_up(column: pl.Series) -> bool:
    try:
        *parts, total = parse_numbers(column.cast(pl.String).fill_null("").to_list(), "")
    except RownetError:
        return False
    parts = [part for part in parts if math.isfinite(part) and part]
    return len(parts) > 1 and math.isclose(sum(parts), total, rel_tol=1e-6)
