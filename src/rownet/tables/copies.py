"""A column that is copied from a file to the output, without being interpreted."""

from dataclasses import dataclass, field

import polars as pl

_TYPES: list[pl.DataType] = [pl.Int64(), pl.Float64(), pl.Date(), pl.Datetime("us"), pl.Boolean()]


@dataclass
class Copy:
    """Finds one type for all the blocks of a column, so that no cell changes."""

    is_typed: bool
    """Whether the file stores types, so that its text is meant as text."""
    _stored: set[pl.DataType] = field(default_factory=set)
    _lossless: list[pl.DataType] = field(default_factory=_TYPES.copy)

    def add(self, cells: pl.Series) -> None:
        """Take note of one block's cells."""
        if not cells.count():
            return
        self._stored.add(cells.dtype)
        if not self.is_typed:
            text = cells.cast(pl.String)
            for part in (text.drop_nulls().head(1), text):  # one cell rules out most types
                self._lossless = [each for each in self._lossless if _spells(part, each)]

    def convert(self, cells: pl.Series, typed: bool) -> pl.Series:
        """One block's cells. With `typed`, a text file's get a type that spells them alike."""
        if typed and self._stored and self._lossless and not self.is_typed:
            return _parsed(cells.cast(pl.String), self._lossless[0])
        if len(self._stored) == 1:
            return cells.cast(next(iter(self._stored)))
        are_numbers = self._stored and all(each.is_numeric() for each in self._stored)
        return cells.cast(pl.Float64 if are_numbers else pl.String)


def _parsed(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Boolean:
        return text == "true"
    if dtype == pl.Date:
        return text.str.to_date("%Y-%m-%d", strict=False)
    if dtype == pl.Datetime:
        return text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    return text.cast(dtype, strict=False)


def _spells(text: pl.Series, dtype: pl.DataType) -> bool:
    """Whether values of this type, written out again, give the same text. 2 may become 2.0."""
    again = _parsed(text, dtype).cast(pl.String).str.strip_suffix(".000000")
    return (again.eq_missing(text) | again.str.strip_suffix(".0").eq_missing(text)).all()
