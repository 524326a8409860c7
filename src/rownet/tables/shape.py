"""What the rows of a table have in common, and whether another row agrees with them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Literal, NamedTuple

from rownet.tables.spelling import is_missing, looks_numeric, read_boolean, read_date

CellKind = Literal["blank", "number", "date", "boolean", "word"]

# Polars runs these two patterns as well.
RULE = r"^[-=_+:|~*─═ ]*[-=_~*─═]{3}[-=_+:|~*─═ ]*$"
PROSE = r"^(?:[#*†‡%(\[©]|//|```|\w\) )|^[^:]{2,40}:(?: |$)|^\S+(?: \S+){3}"

_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DIGIT = re.compile(r"\d")
_MIN_ROWS_FOR_LEVELS = 8


class Row(NamedTuple):
    """A row's cells as stripped text, and its number as an editor or a spreadsheet shows it."""

    number: int
    cells: list[str]
    is_spaced: bool = False
    """Whether a space follows each delimiter, as in a sentence, though not in the rows of data."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def has_values(self) -> bool:
        return any(kind_of(cell) not in ("blank", "word") for cell in self.cells)

    @property
    def is_blank(self) -> bool:
        return all(kind_of(cell) == "blank" for cell in self.cells)

    @property
    def is_rule(self) -> bool:
        """Whether it is a line drawn with dashes or the like."""
        return bool(filled := self.filled) and all(re.match(RULE, cell) for cell in filled)

    def quoted(self) -> str:
        return repr(", ".join(self.filled)[:60])


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> CellKind:
    """A marker such as NA is a blank, and a limit such as <1 is a number."""
    if _PLAIN.fullmatch(cell):
        return "number"
    if is_missing(cell):
        return "blank"
    if not _DIGIT.search(cell):
        return "boolean" if read_boolean(cell) else "word"
    if looks_numeric(cell.lstrip("<>≤≥=~ ")):
        return "number"
    return "date" if read_date(cell) else "word"


class Shape:
    """Each column's kind of cell, from a sample of rows that are mostly data."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        with_values = [row for row in rows if row.has_values]
        self.rows = with_values if 3 * len(with_values) >= len(rows) else list(rows)
        self.columns = [*zip_longest(*(row.cells for row in self.rows), fillvalue="")][:width]
        self.columns += [()] * (width - len(self.columns))
        self.kinds = [_commonest_kind(cells) for cells in self.columns]
        self.value_columns = [
            at for at, kind in enumerate(self.kinds) if kind not in ("blank", "word")
        ]
        self._levels = {
            at: _levels(self.columns[at]) for at, kind in enumerate(self.kinds) if kind == "word"
        }

    def agreeing(self, row: Row) -> list[int]:
        """The positions of the cells that have their column's kind, or are one of its levels."""
        return [
            at
            for at, (cell, kind) in enumerate(zip(row.cells, self.kinds, strict=False))
            if (cell in self._levels[at] if kind == "word" else kind_of(cell) == kind != "blank")
        ]

    def disagreeing(self, row: Row) -> list[int]:
        """The positions of the cells that are unlike any other in their column.

        Blanks and the cells of a column of names or free text neither agree nor disagree.
        """
        return [
            at
            for at, (cell, kind) in enumerate(zip(row.cells, self.kinds, strict=False))
            if kind != "blank" and kind_of(cell) != "blank"
            if (self._levels[at] if kind == "word" else kind_of(cell) != kind)
            if self.columns[at].count(cell) < 2
        ]

    def fits(self, row: Row) -> bool:
        return len(self.agreeing(row)) > len(self.disagreeing(row))

    def is_heading(self, row: Row) -> bool:
        """Whether the row holds different words in several columns that hold data elsewhere."""
        words = {row.cells[at] for at in self.disagreeing(row)}
        return len(words) > 1 and not self.agreeing(row)

    def is_note(self, row: Row) -> bool:
        """Whether the row is a rule, or a remark that starts where the data has no prose."""
        if row.is_rule or not (filled := row.filled):
            return bool(row.filled)
        at = row.cells.index(filled[0])
        is_labelled = filled[0].endswith(":") and len(filled) == 2 < len(self.kinds)
        if kind_of(filled[0]) != "word" or (len(filled) > 1 and not is_labelled):
            return False
        fuller = ["".join(r.cells[at : at + 1]) for r in self.rows if len(r.filled) > len(filled)]
        if 2 * len(fuller) < len(self.rows) or not fuller:
            return False
        if " " in filled[0] and len(filled[0]) > max(2 * max(map(len, fuller)), 15):
            return True
        return bool(re.match(PROSE, filled[0])) and not any(re.match(PROSE, c) for c in fuller)

    def lacks_its_label(self, row: Row) -> bool:
        """Whether the row's first cell is blank, where every row of data has one."""
        return not row.cells[0] and self.columns[0].count("") <= (row in self.rows)


def _commonest_kind(cells: Sequence[str]) -> CellKind:
    counts = Counter(map(kind_of, cells))
    del counts["blank"]
    return max(counts, key=lambda kind: (counts[kind], kind != "word"), default="blank")


def _levels(cells: Sequence[str]) -> set[str]:
    """A column's few levels, or none if a new one would be no surprise."""
    counts = Counter(filter(None, cells))
    levels = {cell for cell, count in counts.items() if count > 1}
    is_closed = len(counts) - len(levels) <= 1 and 3 * len(levels) <= counts.total()
    return levels if is_closed and counts.total() >= _MIN_ROWS_FOR_LEVELS else set()
