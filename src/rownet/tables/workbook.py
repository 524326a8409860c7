"""A sheet of a workbook as one block of rows."""

from collections.abc import Iterator, Sequence, Set
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any, BinaryIO

import polars as pl
import python_calamine as calamine

from rownet.errors import RownetError, did_you_mean, listed
from rownet.tables.body import Body
from rownet.tables.frames import LARGEST_EXACT
from rownet.tables.header import find_header
from rownet.tables.shape import Row
from rownet.tables.source import SAMPLE_ROWS, Block, Intent, Source, cell_text, name_key, numbered
from rownet.tables.spelling import THOUSANDS_OR_DECIMALS

Merge = tuple[tuple[int, int], tuple[int, int]]

_TYPES: dict[type, Any] = {
    float: pl.Float64,
    int: pl.Float64,
    bool: pl.Boolean,
    date: pl.Date,
    datetime: pl.Datetime,
    str: pl.String,
    time: pl.Time,
}
_SECONDS_IN_A_DAY = 86_400


class Workbook(Source):
    """A workbook, with its sheet and header settled."""

    def __init__(self, stream: BinaryIO, intent: Intent) -> None:
        try:
            book = calamine.CalamineWorkbook.from_filelike(stream)
            sheet = _choose_sheet(book, intent.options.sheet)
        except calamine.CalamineError as error:
            raise RownetError(
                f"It is not a workbook that can be read ({str(error).splitlines()[0]}). "
                "Save it again, without a password."
            ) from None
        top, left = sheet.start or (0, 0)
        self._grid: list[list[Any]] = [[""] * sheet.width for _ in range(top)]
        self._grid += sheet.to_python()
        merges = [((r0, c0 - left), (r1, c1 - left)) for (r0, c0), (r1, c1) in _merges(sheet)]
        self._fill(merges, across_from=None)
        self._side_notes = self._cut_side_notes(intent.known)
        first = (intent.options.header_row or top + 1) - 1
        sample = enumerate(self._grid[first : first + SAMPLE_ROWS], first + 1)
        header = find_header([Row(at, list(map(cell_text, row))) for at, row in sample], intent)
        self._fill(merges, across_from=header.last_row)
        self._last_header_row = header.last_row
        self.names, self.unnamed, self.repeated = header.names, header.unnamed, header.repeated
        self.form = f"sheet {sheet.name!r}"
        self._body = Body(header, intent, lambda: [self._everything])

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with the sheet's own types."""
        yield self._data

    @cached_property
    def _data(self) -> Block:
        """Notes and totals go first, so that they have no say in the types of the columns."""
        [block] = self._body.data([self._everything])
        self.notes = self._side_notes + self._body.notes
        if len(block.rows) == len(self._everything.rows):
            return block
        return self._block(block.rows)

    @cached_property
    def _everything(self) -> Block:
        first = self._last_header_row
        return self._block(numbered(first + 1, len(self._grid) - first))

    def _block(self, rows: pl.Series) -> Block:
        cells = [self._grid[number - 1] for number in rows.to_list()]
        columns = zip(*cells, strict=True) if cells else [()] * len(self.names)
        return Block(self.names, list(map(_column, columns)), rows)

    def _cut_side_notes(self, known: frozenset[str]) -> list[str]:
        """Leave out the few cells that an empty column sets apart, to the right of the table."""
        counts = [len(column) - column.count("") for column in zip(*self._grid, strict=True)]
        if not counts or 0 not in counts[(fullest := counts.index(max(counts))) :]:
            return []
        end = counts.index(0, fullest)
        aside = [cell_text(cell) for row in self._grid for cell in row[end:] if cell != ""]
        if 4 * max(counts[end:]) > counts[fullest] or known.intersection(map(name_key, aside)):
            return []
        self._grid = [row[:end] for row in self._grid]
        return [f"Left out the cells beside the table: {listed(aside, most=2)}."] * bool(aside)

    def _fill(self, merges: Sequence[Merge], across_from: int | None) -> None:
        """Give a merged range's value to each of its rows, or to each column in rows of data."""
        for (top, left), (bottom, right) in merges:
            if not (top < len(self._grid) and 0 <= left < len(self._grid[top])):
                continue
            value = self._grid[top][left]
            for row in self._grid[top : bottom + 1]:
                row[left] = value
                is_alone = row.count("") >= len(row) - 1  # a title or a note
                if across_from is not None and top >= across_from and not is_alone:
                    row[left : right + 1] = [value] * len(row[left : right + 1])


def _load(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merges(sheet: calamine.CalamineSheet) -> list[Merge]:
    try:
        return sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        return []


def _choose_sheet(book: calamine.CalamineWorkbook, given: str | None) -> calamine.CalamineSheet:
    names = book.sheet_names
    if given is not None:
        positions = {str(position): name for position, name in enumerate(names, 1)}
        if given not in names and given not in positions:
            raise RownetError(f"It has no sheet {given!r}. {did_you_mean(given, names)}")
        return _load(book, given if given in names else positions[given])
    shown = [
        each.name
        for each in book.sheets_metadata
        if each.visible == calamine.SheetVisibleEnum.Visible
        and each.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    sheets = [_load(book, name) for name in shown or names]
    filled = [sheet for sheet in sheets if sheet.width]
    if not (tables := [sheet for sheet in filled if sheet.width > 1] or filled or sheets):
        raise RownetError("It has no sheets.")
    if tables[0] is not max(tables, key=lambda sheet: sheet.width * sheet.height):
        raise RownetError(
            f"The table could be on any of the sheets {listed(s.name for s in tables)}. "
            "Choose one with --sheet."
        )
    return tables[0]


def _column(values: Sequence[Any]) -> pl.Series:
    """The cells in their one type or, if they have several, as text. An error is a blank."""
    cells = [None if value == "" else value for value in values]
    kinds = set(map(type, cells)) - {type(None)}
    if timedelta in kinds or (time in kinds and len(kinds) > 1 and date not in kinds):
        # A sheet stores each of these as a number of days, and may lack the format for some.
        cells = [_seconds(cell) for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    dtypes = {_TYPES[kind] for kind in kinds}
    if dtypes == {pl.Float64}:
        numbers = pl.Series(cells, dtype=pl.Float64, strict=False)
        are_whole = ((numbers == numbers.floor()) & (numbers.abs() < LARGEST_EXACT)).all()
        return numbers.cast(pl.Int64) if are_whole else numbers
    if len(dtypes) == 1:
        return pl.Series(cells, dtype=dtypes.pop())
    if kinds == {date, datetime}:
        cells = [datetime(c.year, c.month, c.day) if type(c) is date else c for c in cells]
        return pl.Series(cells, dtype=pl.Datetime)
    return _text(cells)


def _text(cells: Sequence[Any]) -> pl.Series:
    text = pl.Series([None if cell is None else cell_text(cell) for cell in cells], dtype=pl.String)
    if not text.str.contains("[0-9],[0-9]").any():
        return text
    # Beside typed decimal commas, the number 1.234 must not pass for a thousand.
    is_stored = pl.Series([type(cell) is float for cell in cells])
    is_doubtful = text.str.contains(THOUSANDS_OR_DECIMALS) & is_stored
    return (text + "0").zip_with(is_doubtful.fill_null(False), text)


def _seconds(cell: object) -> object:
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return float(cell * _SECONDS_IN_A_DAY) if type(cell) in (int, float) else cell  # type: ignore[operator]
