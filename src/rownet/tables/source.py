"""What every format has in common: a source of blocks of numbered rows."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

import polars as pl

from rownet.errors import RownetError
from rownet.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from rownet.tables.options import ReadOptions
from rownet.tables.shape import Row

SAMPLE_ROWS = 200
"""The header is looked for in this many rows."""
TAIL_ROWS = 40
"""Notes under a table are looked for in this many rows."""
BLOCK_SIZE = 1 << 24
"""The bytes of text that are held at once."""


class Block(NamedTuple):
    """Consecutive rows. Columns are text, except where the source already knows better."""

    names: Sequence[str]
    cells: list[pl.Series]
    rows: pl.Series  # as an editor or spreadsheet numbers them
    ragged: Sequence[Row] = ()
    """The rows of a text file that have too few or too many cells to be among `cells`."""

    @classmethod
    def of(cls, names: Sequence[str], columns: Iterable[pl.Series], rows: pl.Series) -> Block:
        """The series lose their names, since Polars would take `*` or `^a$` for a pattern."""
        return cls(names, [column.alias("") for column in columns], rows)

    @property
    def columns(self) -> dict[str, pl.Series]:
        return dict(zip(self.names, self.cells, strict=True))

    def is_text(self, at: int) -> bool:
        return self.cells[at].dtype == pl.String

    def where(self, keep: pl.Series) -> Block:
        cells = [column.filter(keep) for column in self.cells]
        return self._replace(cells=cells, rows=self.rows.filter(keep))

    def slice(self, start: int, length: int | None = None) -> Block:
        cells = [column.slice(start, length) for column in self.cells]
        return self._replace(cells=cells, rows=self.rows.slice(start, length))

    def without(self, numbers: Collection[int]) -> Block:
        return self.where(~self.rows.is_in(list(numbers))) if numbers else self

    def without_blank_rows(self) -> Block:
        """In a table of one column a blank row is a blank cell, and stays."""
        if len(self.cells) == 1 or any(
            c.dtype != pl.String and not c.has_nulls() for c in self.cells
        ):
            return self
        blank = pl.repeat(True, len(self.rows), eager=True)
        for column in sorted(self.cells, key=lambda column: column.dtype == pl.String):
            if column.dtype == pl.String:
                column = column.str.strip_chars().replace("", None)
            blank &= column.is_null()
            if not blank.any():
                return self
        return self.where(~blank)

    def text_rows(self) -> Iterator[Row]:
        columns = (column.to_list() for column in self.cells)
        for number, *cells in zip(self.rows.to_list(), *columns, strict=True):
            yield Row(number, [cell_text(cell) for cell in cells])

    def last_rows(self) -> list[Row]:
        return list(self.slice(max(0, len(self.rows) - TAIL_ROWS)).text_rows())


def cell_text(value: object) -> str:
    """A stored value as it would be typed."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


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
    notes: Sequence[str] = ()
    """What was left out or assumed. It is complete once all blocks have been read."""
    unnamed: frozenset[str] = frozenset()
    """The names that were made up, for columns with no header."""
    repeated: frozenset[str] = frozenset()
    """The names that the header gives to several columns. None of those can be read."""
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


def rows_in_words(numbers: Sequence[int]) -> str:
    """Such as "row 3", or "rows 3, 9, 12 and 20 more"."""
    shown = [f"{number:,}" for number in numbers[:3]]
    *first, last = shown + [f"{len(numbers) - 3:,} more"] * (len(numbers) > 3)
    return f"rows {', '.join(first)} and {last}" if first else f"row {last}"
