"""A sheet of an Excel workbook as one block of rows."""

import logging
from collections.abc import Iterator, Set
from typing import Any

import fastexcel
import polars as pl

from rownet.errors import RownetError, did_you_mean, listed
from rownet.tables.layout import SAMPLE_ROWS, Block, Source, find_header, numbered, without_totals
from rownet.tables.options import ReadOptions
from rownet.tables.spelling import THOUSANDS_OR_DECIMALS

logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # it warns of each empty column


class Workbook(Source):
    """A workbook, with its sheet and header settled."""

    def __init__(self, content: bytes, options: ReadOptions) -> None:
        self._options = options
        try:
            self._book = fastexcel.read_excel(content)
            self._sheet = self._choose_sheet(options.sheet)
            given = options.header_row and options.header_row - 1
            sample = self._load(0, n_rows=(given or 0) + SAMPLE_ROWS, dtypes="string")
        except fastexcel.FastExcelError as error:
            raise RownetError(
                f"It is not a workbook that can be read ({str(error).splitlines()[0]}). "
                "Unpack it if it is an archive, or save it again without a password."
            ) from None
        self._header = find_header(sample.fill_null("").rows(), given)
        self._labels = dict(zip(self._header.names, sample.columns, strict=True))
        self.names, self.unnamed = self._header.names, self._header.unnamed
        self.form, self.notes = f"sheet {self._sheet!r}", []

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with the sheet's own types except in the columns named."""
        names, _, n_above = self._header
        texts = {label: "string" for name, label in self._labels.items() if name in as_text}
        cells = self._load(n_above, schema_sample_rows=None, dtypes=texts or None)
        if any(c.cast(pl.Float64, strict=False).count() for c in cells.select(pl.col(pl.String))):
            numbers = self._load(n_above, dtypes="float")
            # Asked for floats, fastexcel also parses text. Asked for booleans, it leaves text out.
            flags = self._load(n_above, dtypes="boolean")
            stored = (n.set(f.is_null(), None) for n, f in zip(numbers, flags, strict=True))
            cells = pl.DataFrame(list(map(_with_exact_numbers, cells, stored)))
        block = Block.of(names, cells, numbered(n_above + 1, cells.height))
        return without_totals([block.without_blank_rows()], self._options)

    def _load(self, skip_rows: int, **settings: Any) -> pl.DataFrame:
        sheet = self._book.load_sheet(self._sheet, header_row=None, skip_rows=skip_rows, **settings)
        return pl.DataFrame(sheet)

    def _choose_sheet(self, given: str | None) -> str:
        names = self._book.sheet_names
        if given is not None:
            positions = {str(position): name for position, name in enumerate(names, 1)}
            if given not in names and given not in positions:
                raise RownetError(f"It has no sheet {given!r}. {did_you_mean(given, names)}")
            return given if given in names else positions[given]
        if len(names) == 1:
            return names[0]
        sheets = [self._book.load_sheet(name, n_rows=1, dtypes="string") for name in names]
        filled = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.width]
        tables = [sheet for sheet in filled if sheet.width > 1] or filled or sheets
        if tables[0] is not max(tables, key=lambda sheet: sheet.width * sheet.total_height):
            raise RownetError(
                f"The table could be on any of the sheets {listed(s.name for s in tables)}. "
                "Choose one with --sheet."
            )
        return tables[0].name


def _with_exact_numbers(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """Mend numbers that share a column with text, which arrive rounded to nine decimals."""
    if cells.dtype != pl.String:
        return cells
    is_rounded = (cells.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    cells = numbers.cast(pl.String).zip_with(is_rounded, cells).alias(cells.name)
    if not cells.str.contains("[0-9],[0-9]").any():
        return cells
    # Beside typed decimal commas, the number 1.234 must not pass for a thousand.
    is_doubtful = cells.str.contains(THOUSANDS_OR_DECIMALS) & numbers.is_not_null()
    return (cells + "0").zip_with(is_doubtful.fill_null(False), cells)
