"""One column of a file: look at every block, settle its type once, then convert each block."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass, field, replace
from typing import Literal, cast

import numpy as np
import polars as pl

from rownet.errors import RownetError
from rownet.limits import MAX_CELL_LENGTH
from rownet.tables import spelling
from rownet.tables.evidence import Evidence, Quantity, code_values, reader, value_of
from rownet.tables.frames import LARGEST_EXACT, as_column, zone_of
from rownet.tables.notation import UNSETTLED, Notation
from rownet.tables.options import ReadOptions
from rownet.tables.periods import are_periods, period_starts
from rownet.tables.series import (
    DATETIME,
    as_text,
    by_distinct,
    distinct_if_few,
    from_seconds,
    iso_dates,
    simple_numbers,
    text_column,
)
from rownet.tables.source import cell_too_long
from rownet.tables.spelling import CODE, COMMA, POINT, THOUSANDS_OR_DECIMALS, Reading
from rownet.tables.table import Array, Column, Text

Kind = Literal["number", "date", "boolean", "text"]

_TRAITS = [r"\.", ",", THOUSANDS_OR_DECIMALS, CODE]  # simple numbers alike in these read alike
_ZONED = r":[0-9.]+(Z|[+-][0-9:]+)$"
_SAMPLE_CELLS = 200
_MIN_PROOFS = 3  # fewer cells in another form may be slips


@dataclass
class Survey:
    """What has been seen of a column, and how it is to be read."""

    name: str
    options: ReadOptions
    expected: Kind | None = None
    saved: Notation | None = None
    """How a model's training table wrote the column."""
    notation: Notation = field(init=False)
    kinds: set[Kind] = field(default_factory=set)  # of the values seen
    dtypes: set[pl.DataType] = field(default_factory=set)  # of the blocks that held values
    evidence: Evidence = field(default_factory=Evidence)
    doubt_row: int = 0
    fractional: set[int] = field(default_factory=set)  # the conventions that give fractions
    sample: set[str] = field(default_factory=set)  # of the numbers that came as text
    is_category: bool = False

    def __post_init__(self) -> None:
        options, saved = self.options, self.saved or UNSETTLED
        self.notation = replace(
            saved,
            decimal=options.decimal or saved.decimal,
            date_order=options.date_order or saved.date_order,
            missing=tuple(dict.fromkeys([*saved.missing, *(options.missing or ())])),
        )

    @property
    def kind(self) -> Kind:
        """The one kind that every value has, or else text."""
        if self.expected == "text" or len(self.kinds) > 1:
            return "text"
        if self.kinds == {"number"} and self.evidence.mixes_units and not self.saved:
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
        return is_parsed and self.read_as == "text"

    @property
    def _quantity(self) -> Quantity:
        return "date" if self.read_as == "date" else "number"

    def add(self, cells: pl.Series, rows: pl.Series) -> None:
        """Take note of one block's cells."""
        if cells.null_count() == len(cells):
            return
        if cells.dtype in (pl.Categorical, pl.Enum) and self.expected is None:
            self.kinds.add("text")
            self.is_category = True
        zone = zone_of(getattr(cells.dtype, "time_zone", None))
        cells = self._standard(cells)
        dtype = cells.dtype
        self.dtypes.add(dtype)
        if dtype == pl.String:
            self._add_text(cells, rows)
        elif dtype.is_numeric():
            self.kinds.add("number")
            self._add_bare(cells)
            if (
                dtype.is_float()
                and len(self.fractional) < 2
                and not all(_is_whole(part.to_numpy()) for part in (cells.head(100), cells))
            ):
                self.fractional = {POINT, COMMA}
        elif dtype == pl.Boolean:
            self.kinds.add("boolean")
        else:
            self.kinds.add("date")
            self.evidence.units[zone] += 1

    def _add_bare(self, numbers: pl.Series) -> None:
        if self.notation.max_fraction is not None:
            largest = np.nanmax(np.abs(numbers.to_numpy()), initial=self.evidence.largest_bare)
            self.evidence.largest_bare = float(largest)

    def _add_text(self, cells: pl.Series, rows: pl.Series) -> None:
        if cast(int, cells.str.len_bytes().max() or 0) > MAX_CELL_LENGTH:
            too_long = rows.filter(cells.str.len_chars() > MAX_CELL_LENGTH)
            if len(too_long):
                raise cell_too_long(f"Column {self.name!r}, row {too_long[0]:,},")
        if self.expected == "text" or (self.kinds and self.read_as == "text"):
            return
        doubt = self.evidence.doubt
        for cell in self._witnesses(cells):
            if not spelling.is_missing(cell):
                self._add_cell(cell)
                if self.read_as == "text":
                    return
        if self.evidence.doubt != doubt:
            self.doubt_row = rows.filter(cells.str.strip_chars() == self.evidence.doubt)[0]
        if self.read_as == "number" and len(self.sample) < _SAMPLE_CELLS:
            first = cells.head(20 * _SAMPLE_CELLS).drop_nulls().str.strip_chars()
            self.sample.update(first.unique(maintain_order=True).head(_SAMPLE_CELLS))

    def _witnesses(self, cells: pl.Series) -> Iterator[str]:
        """Cells that between them show all there is to see, with text found at a glance."""
        yield from cells.head(5).drop_nulls().str.strip_chars()
        cells = distinct_if_few(cells).str.strip_chars()
        if not self.kinds:
            yield from cells.drop_nulls().head(5)
        if self.read_as == "date":
            is_simple = iso_dates(cells).is_not_null()
            form = cells.str.extract(_ZONED)
        else:
            numbers = simple_numbers(cells)
            self._add_bare(numbers)
            traits = [cells.str.contains(pattern) for pattern in _TRAITS]
            traits += [numbers == 0, numbers != numbers.floor(), numbers.abs() >= LARGEST_EXACT]
            bits = np.packbits([trait.fill_null(False).to_numpy() for trait in traits], axis=0)
            is_simple, form = numbers.is_not_null(), pl.Series(bits[0])
        yield from cells.filter(is_simple).filter(form.filter(is_simple).is_first_distinct())
        yield from cells.filter(~is_simple).drop_nulls().unique(maintain_order=True)

    def _add_cell(self, cell: str) -> None:
        kinds: list[Kind] = ["date"] if self.expected == "date" else ["number", "date", "boolean"]
        if self.expected is None and re.match(CODE, spelling.cleaned(cell)):
            kinds = []
        for kind in kinds:
            if reading := self._read(cell, kind):
                self.kinds.add(kind)
                if kind == self.read_as:
                    self.evidence.add(cell, reading)
                for mark in {POINT, COMMA} - self.fractional:
                    if not _is_whole(np.array(reading.value(mark))):
                        self.fractional.add(mark)
                return
        self.kinds.add("text")

    def _read(self, cell: str, kind: Kind) -> Reading | None:
        if kind == self.expected and kind in ("number", "date"):
            return reader("date" if kind == "date" else "number", self.notation)(cell)
        if kind == "date":
            return spelling.read_date(cell, self.notation)
        return spelling.read_number(cell) if kind == "number" else spelling.read_boolean(cell)

    def _settle(self, marks: Set[int], orders: Set[int], points_are_usual: bool) -> None:
        """Choose the notation, given the decimal marks and date orders that the file proves."""
        evidence, known = self.evidence, self.notation
        if self.read_as == "text":  # a few words may stand among numbers or dates
            known = Evidence().settle("number", self.name, known, marks)
            self.notation = Evidence().settle("date", self.name, known, orders)
        if self.read_as not in ("number", "date"):
            return
        if self.saved:
            given = self.options.date_order if self.read_as == "date" else self.options.decimal
            unproven = replace(evidence, doubt=None) if given else evidence
            unproven.check(self._quantity, self.name, known)
        evidence.first_is_usual &= points_are_usual or self.read_as == "date"
        nearby, where = orders if self.read_as == "date" else marks, f" in row {self.doubt_row:,}"
        self.notation = evidence.settle(self._quantity, self.name, known, nearby, where)
        if evidence.mixes_units:
            self.fractional = {POINT, COMMA}

    def convert(self, cells: pl.Series) -> pl.Series:
        """One block's cells in the column's settled type."""
        cells = self._standard(cells)
        return (
            by_distinct(self._convert, cells) if cells.dtype == pl.String else self._convert(cells)
        )

    def _convert(self, cells: pl.Series) -> pl.Series:
        if (kind := self.kind) == "text":
            cells = as_text(cells)
            if self.read_as == "text" or self.evidence.mixes_units or self.saved:
                return cells
            # The bad cells stay for the model to count; the good ones lose their ambiguity.
            return as_text(self._parse(cells)).fill_null(cells)
        if cells.dtype == pl.String:
            cells = self._without_codes(self._parse(cells.str.strip_chars()))
        if kind != "number":
            cells = cells.cast(pl.Boolean if kind == "boolean" else DATETIME)
            has_zone = kind == "date" and self.notation.zone
            return cells.dt.replace_time_zone("UTC") if has_zone else cells
        if len(self.dtypes) == 1 and self.dtypes.isdisjoint({pl.String(), pl.Float64()}):
            return cells.cast(next(iter(self.dtypes)))
        cells = cells.cast(pl.Float64)
        cells = cells.fill_nan(None) if math.isnan(cells.sum()) else cells
        is_fractional = (self.notation.decimal == "comma") in self.fractional
        return cells if is_fractional or (self.saved and self.saved.unit) else cells.cast(pl.Int64)

    def column(self, cells: pl.Series) -> Column:
        """As `convert`, with what a frame cannot hold: the notation, and the unreadable cells."""
        if self.read_as == "text":
            text = text_column(self.convert(cells))
            return replace(text, notation=self.notation, is_category=self.is_category)
        cells, unread = self._standard(cells), None
        if cells.dtype == pl.String and self.read_as == self.expected:
            parsed = by_distinct(self._parse, cells := cells.str.strip_chars())
            if parsed.null_count() > cells.null_count():
                is_marker = cells.str.to_lowercase().is_in(list(spelling.MISSING_MARKERS))
                unread = (parsed.is_null() & ~is_marker.fill_null(True)).to_numpy()
            cells = self._without_codes(parsed)
        elif self.kind != "text":
            cells = self.convert(cells)
        column = as_column(cells)
        if isinstance(column, Text):  # whole numbers too long for a float, beside blanks
            return column
        return replace(column, notation=self.notation, unread=unread)

    def without_blanks(self, values: Array) -> Array:
        """The column's numbers, none of them blank, in the dtype that blanks had denied them."""
        if self.kind == "boolean":
            return values.astype(bool)
        return values.astype(np.int64) if _is_whole(values) else values

    def _parse(self, cells: pl.Series) -> pl.Series:
        """Polars parses the simple spellings, and `spelling` each distinct cell of the rest."""
        if self.read_as == "date":
            simple = iso_dates(cells)
        else:
            group = r"\." if self.notation.decimal == "comma" else ","
            if self.evidence.doubt:
                cells = cells.str.replace(rf"^([+-]?[1-9][0-9]{{0,2}}){group}([0-9]{{3}})$", "$1$2")
            simple = simple_numbers(cells)
        if simple.null_count() == cells.null_count():
            return simple
        rest = cells.filter(simple.is_null()).drop_nulls().unique()
        readings = (self._read(cell, self.read_as) for cell in rest)
        values = pl.Series(
            [value_of(each, self._quantity, self.notation) for each in readings], dtype=pl.Float64
        ).fill_nan(None)
        if self.read_as == "date":
            values = from_seconds(values)
        return simple.fill_null(cells.replace_strict(rest, values, default=None))

    def _standard(self, cells: pl.Series) -> pl.Series:
        """Cells of any type as text, numbers, booleans or times in UTC."""
        dtype = cells.dtype
        if are_periods(dtype):
            return from_seconds(pl.Series(period_starts(cells), nan_to_null=True))
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise RownetError(
                f"Column {self.name!r} holds values of type {dtype.base_type()}, not single "
                "numbers, dates or text. Split it into columns, or leave it out with --drop."
            )
        if dtype.is_decimal() and not (cells.cast(pl.Float64).abs() >= LARGEST_EXACT).any():
            cells = cells.cast(pl.Float64)
        if cells.dtype.is_float() or dtype.is_integer():
            cells = self._without_codes(cells)
            return as_text(cells) if self.expected == "date" else cells
        if isinstance(dtype, pl.Datetime) and dtype.time_zone:
            return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if dtype in (pl.Duration, pl.Time):
            return (
                cells.cast(pl.Duration("ns") if dtype == pl.Time else dtype).dt.total_microseconds()
                / 1e6
            )
        if dtype in (pl.Boolean, pl.Date, pl.Datetime):
            return cells
        return self._without_codes(cells.cast(pl.String))

    def _without_codes(self, cells: pl.Series) -> pl.Series:
        """Blanks in place of the missing-value codes."""
        if not self.notation.missing or cells.dtype.is_temporal():
            return cells
        if cells.dtype == pl.String:
            is_code = cells.str.strip_chars().is_in(list(self.notation.missing))
        else:
            precision = cells.dtype if cells.dtype.is_float() else pl.Float64
            codes = pl.Series(code_values(self.notation), dtype=precision)
            is_code = cells.cast(precision).is_in(codes.implode())
        return cells.set(is_code.fill_null(False), None)


def settle(surveys: Collection[Survey], marks: Set[int], points_are_usual: bool) -> None:
    """Settle each column's notation, with the other columns of its kind as witnesses.

    `marks` are the decimal marks of the numbers that the source parsed itself.
    """
    proven: dict[Kind, set[int]] = {"number": set(marks), "date": set()}
    for survey in surveys:
        if survey.kind == "number" and not survey.expected and survey.dtypes == {pl.String()}:
            survey.kinds |= {"text"} if spelling.are_codes(survey.sample) else set()
        proven.setdefault(survey.read_as, set()).update(survey.evidence.proven)
    _compare_with_training([each for each in surveys if each.saved], marks, points_are_usual)
    for survey in surveys:
        survey._settle(proven["number"], proven["date"], points_are_usual)


def _compare_with_training(
    surveys: Collection[Survey], marks: Set[int], points_are_usual: bool
) -> None:
    """Follow a file that is all in the other decimal mark. Anything less puts cells in doubt."""
    readings = (spelling.read_number(cell) for each in surveys for cell in each.sample)
    proofs = [each.values.index(None) ^ 1 for each in readings if each and None in each.values]
    is_continental = not points_are_usual and {*marks, *proofs} == {COMMA}
    if is_continental or (len(set(proofs)) == 1 and len(proofs) >= _MIN_PROOFS):
        mark: Literal["point", "comma"] = "comma" if is_continental or proofs[0] else "point"
        for each in surveys:
            each.notation = replace(each.notation, decimal=each.options.decimal or mark)
    alike: defaultdict[object, set[int]] = defaultdict(set)
    keys = [(each.read_as, each.notation.decimal, each.notation.date_order) for each in surveys]
    for each, key in zip(surveys, keys, strict=True):
        alike[key] |= each.evidence.proven
    for each, key in zip(surveys, keys, strict=True):
        if each.notation.decimal or each.notation.date_order:
            each.evidence.proven = each.evidence.proven or alike[key]


def _is_whole(values: Array) -> bool:
    """Whether integers hold these values exactly, blanks aside."""
    return not np.any((np.floor(values) < values) | (np.abs(values) >= LARGEST_EXACT))
