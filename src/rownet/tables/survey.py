"""One column of a file: look at every block, settle its type once, then convert each block."""

import math
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from rownet.errors import RownetError
from rownet.limits import MAX_CELL_LENGTH
from rownet.tables import spelling
from rownet.tables.layout import cell_too_long
from rownet.tables.options import ReadOptions
from rownet.tables.spelling import CODE, COMMA, POINT, THOUSANDS_OR_DECIMALS, Evidence, Reader

Kind = Literal["number", "date", "boolean", "text"]

_DATETIME = pl.Datetime("us")
_EXACT_FLOATS = 2**53
_TRAITS = [r"\.", ",", THOUSANDS_OR_DECIMALS, CODE]  # simple numbers alike in these read alike
_ISO_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f%#z"]


@dataclass
class Survey:
    """What has been seen of a column, and how it is to be read."""

    name: str
    options: ReadOptions
    expected: Kind | None = None
    kinds: set[Kind] = field(default_factory=set)  # of the values seen
    dtypes: set[pl.DataType] = field(default_factory=set)  # of the blocks that held values
    evidence: Evidence = field(default_factory=Evidence)
    doubt_row: int = 0
    fractional: set[int] = field(default_factory=set)  # the conventions that give fractions
    convention: int = 0

    @property
    def kind(self) -> Kind:
        """The one kind that every value has, or else text."""
        if self.expected == "text" or len(self.kinds) > 1 or self.evidence.mixes_units:
            return "text"
        return next(iter(self.kinds), self.expected or "text")

    @property
    def read_as(self) -> Kind:
        """The kind of the cells that get parsed. An expected kind survives a few bad cells."""
        return (self.expected or "text") if self.kind == "text" else self.kind

    @property
    def has_values(self) -> bool:
        return bool(self.kinds or (self.expected and self.dtypes))

    @property
    def needs_its_text(self) -> bool:
        """Whether a source parsed as numbers what has turned out to need its spelling."""
        is_parsed = any(dtype.is_numeric() for dtype in self.dtypes)
        return is_parsed and self.kind == "text"

    def add(self, cells: pl.Series, rows: pl.Series) -> None:
        """Take note of one block's cells."""
        if cells.null_count() == len(cells):
            return
        if cells.dtype in (pl.Categorical, pl.Enum) and self.expected is None:
            self.kinds.add("text")
        cells = self._standard(cells)
        dtype = cells.dtype
        self.dtypes.add(dtype)
        if dtype == pl.String:
            self._add_text(cells, rows)
        elif dtype.is_numeric():
            self.kinds.add("number")
            if len(self.fractional) < 2 and not _is_whole(cells.cast(pl.Float64).to_numpy()):
                self.fractional = {POINT, COMMA}
        else:
            self.kinds.add("boolean" if dtype == pl.Boolean else "date")

    def _add_text(self, cells: pl.Series, rows: pl.Series) -> None:
        if (cells.str.len_bytes() > MAX_CELL_LENGTH).any():
            too_long = rows.filter(cells.str.len_chars() > MAX_CELL_LENGTH)
            if len(too_long):
                raise cell_too_long(f"Column {self.name!r}, row {too_long[0]:,},")
        if self.expected == "text" or (self.kinds and self.read_as == "text"):
            return
        cells, doubt = cells.str.strip_chars(), self.evidence.doubt
        for cell in self._witnesses(cells):
            if not spelling.is_missing(cell):
                self._add_cell(cell)
                if self.read_as == "text":
                    return
        if self.evidence.doubt != doubt:
            self.doubt_row = rows.filter(cells == self.evidence.doubt)[0]

    def _witnesses(self, cells: pl.Series) -> Iterator[str]:
        """Cells that between them show all there is to see, with text found at a glance."""
        yield from cells.drop_nulls().head(5)
        if self.read_as == "date":
            is_iso = _iso_dates(cells).is_not_null()
            yield from cells.filter(is_iso).head(1)
            yield from cells.filter(~is_iso).drop_nulls().unique(maintain_order=True)
            return
        numbers = _simple_numbers(cells)
        traits = [cells.str.contains(pattern) for pattern in _TRAITS]
        traits += [numbers == 0, numbers != numbers.floor(), numbers.abs() >= _EXACT_FLOATS]
        form = np.packbits([trait.fill_null(False).to_numpy() for trait in traits], axis=0)[0]
        is_simple = numbers.is_not_null()
        yield from cells.filter(is_simple).filter(
            pl.Series(form).filter(is_simple).is_first_distinct()
        )
        yield from cells.filter(numbers.is_null()).drop_nulls().unique(maintain_order=True)

    def _add_cell(self, cell: str) -> None:
        kinds: list[Kind] = ["date"] if self.expected == "date" else ["number", "date", "boolean"]
        if self.expected is None and re.match(CODE, cell):
            kinds = []
        for kind in kinds:
            if reading := self._reader(kind)(cell):
                self.kinds.add(kind)
                if kind == self.read_as:
                    self.evidence.add(cell, reading)
                for mark in {POINT, COMMA} - self.fractional:
                    if not _is_whole(np.float64(reading.value(mark))):
                        self.fractional.add(mark)
                return
        self.kinds.add("text")

    def settle(self, proven_nearby: Set[int], points_are_usual: bool) -> None:
        """Choose the decimal mark or date order, given what the file's other columns prove."""
        options, evidence = self.options, self.evidence
        if self.read_as == "number":
            given = options.decimal and int(options.decimal == "comma")
            evidence.first_is_usual &= points_are_usual
            doubt = "have decimals or thousands. Give --decimal point or --decimal comma"
        elif self.read_as == "date":
            given = options.date_order and int(options.date_order == "mdy")
            doubt = "have the day or the month first. Give --date-order dmy or --date-order mdy"
        else:
            return
        convention = evidence.convention(proven_nearby) if given is None else given
        if convention is None:
            raise RownetError(
                f"Column {self.name!r} holds {evidence.doubt!r} in row {self.doubt_row:,}, "
                f"which could {doubt}."
            )
        self.convention = convention

    def convert(self, cells: pl.Series) -> pl.Series:
        """One block's cells in the column's settled type."""
        cells, kind = self._standard(cells), self.kind
        if kind == "text":
            cells = _as_text(cells)
            if self.read_as == "text" or self.evidence.mixes_units:
                return cells
            # The bad cells stay for the model to count; the good ones lose their ambiguity.
            return _as_text(self._parse(cells)).fill_null(cells)
        if cells.dtype == pl.String:
            cells = self._parse(cells.str.strip_chars())
        if kind != "number":
            return cells.cast(pl.Boolean if kind == "boolean" else _DATETIME)
        if len(self.dtypes) == 1 and self.dtypes.isdisjoint({pl.String(), pl.Float64()}):
            return cells.cast(next(iter(self.dtypes)))
        cells = cells.cast(pl.Float64)
        cells = cells.fill_nan(None) if math.isnan(cells.sum()) else cells
        return cells if self.convention in self.fractional else cells.cast(pl.Int64)

    def _parse(self, cells: pl.Series) -> pl.Series:
        """Polars parses the simple spellings, and `spelling` each distinct cell of the rest."""
        if self.read_as == "date":
            simple = _iso_dates(cells)
        else:
            group = r"\." if self.convention == COMMA else ","
            if self.evidence.doubt:
                cells = cells.str.replace(rf"^([+-]?[1-9][0-9]{{0,2}}){group}([0-9]{{3}})$", "$1$2")
            simple = _simple_numbers(cells)
        if simple.null_count() == cells.null_count():
            return simple
        rest = cells.filter(simple.is_null()).drop_nulls().unique()
        read = self._reader(self.read_as)
        values = pl.Series(
            [r.value(self.convention) if (r := read(cell)) else None for cell in rest],
            dtype=pl.Float64,
        )
        if self.read_as == "date":
            values = (values * 1e6).round().cast(pl.Int64).cast(_DATETIME)
        return simple.fill_null(cells.replace_strict(rest, values, default=None))

    def _reader(self, kind: Kind) -> Reader:
        if kind != "date":
            return spelling.read_number if kind == "number" else spelling.read_boolean
        read = spelling.read_date_or_serial if self.expected == "date" else spelling.read_date
        return partial(read, year_first=self.options.date_order == "ymd")

    def _standard(self, cells: pl.Series) -> pl.Series:
        """Cells of any type as text, numbers, booleans or times in UTC."""
        dtype = cells.dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise RownetError(
                f"Column {self.name!r} holds values of type {dtype.base_type()}, not single "
                "numbers, dates or text. Split it into columns, or leave it out with --drop."
            )
        if dtype.is_numeric():
            cells = cells.cast(pl.Float64) if dtype.is_decimal() else cells
            return _as_text(cells) if self.expected == "date" else cells
        if isinstance(dtype, pl.Datetime) and dtype.time_zone:
            return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if dtype == pl.Duration:
            return cells.dt.total_microseconds() / 1e6
        return cells if dtype in (pl.Boolean, pl.Date, pl.Datetime) else cells.cast(pl.String)


def _is_whole(values: np.ndarray | np.float64) -> bool:
    """Whether integers hold these values exactly, blanks aside."""
    return not np.any((np.floor(values) < values) | (np.abs(values) >= _EXACT_FLOATS))


def _simple_numbers(cells: pl.Series) -> pl.Series:
    """Numbers with at most one mark, taken as the decimal mark; null for every other cell."""
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)


def _iso_dates(cells: pl.Series) -> pl.Series:
    """ISO 8601 dates and times in UTC; null for every other cell."""
    is_iso = pl.first().str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}")
    cells = cells.to_frame().select(pl.when(is_iso).then(pl.first())).to_series()
    cells = cells.str.replace("T", " ", literal=True)
    dates = pl.repeat(None, len(cells), dtype=_DATETIME, eager=True).alias(cells.name)
    for layout in _ISO_FORMATS:
        if dates.null_count() > cells.null_count():
            parsed = cells.str.to_datetime(layout, time_unit="us", strict=False)
            dates = dates.fill_null(parsed.dt.replace_time_zone(None))
    return dates


def _as_text(cells: pl.Series) -> pl.Series:
    """Cells as a clean CSV file would spell them: unpadded, composed, 12 and not 12.0."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    cells = cells.cast(pl.String).str.strip_chars().str.normalize("NFC")
    return cells.replace("", None) if (cells == "").any() else cells
