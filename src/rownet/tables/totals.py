"""Rows that summarise other rows: totals, subtotals, means and the like."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from rownet.errors import RownetError
from rownet.tables.shape import Row, Shape, kind_of
from rownet.tables.source import Block, Intent
from rownet.tables.spelling import COMMA, POINT, read_number
from rownet.tables.table import Array

Statistic = Callable[..., Any]

# A label only says which sum to check. It is the arithmetic that makes a row a summary.
_TOTAL = r"(?:sub-?)?tota(?:ls?|le|al)|sums?|summe|somme|suma|gesamt\w*|итого|всего|合計|合计|总计"
_MEAN = r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|media|promedio|среднее|平均|ø"
_STATISTICS: dict[str, list[Any]] = {
    f"{_TOTAL}|all|overall": [np.sum, np.mean],
    _MEAN: [np.mean],
    "median": [np.median],
    "min|minimum": [np.min],
    "max|maximum": [np.max],
    "sd|std|stdev|deviation": [np.std, partial(np.std, ddof=1)],
    "n|count": [np.size],
}
_PLAIN_LABEL = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.I)
_EDGE_ROWS = 8
_ROWS_SEARCHED = 20_000  # a table with subtotals has one among its first rows
_MAX_SUBTOTALS = 5_000
_MAX_CELLS = 1 << 24


class Totals:
    """Finds summary rows. The table is read an extra time only if some row may be one."""

    def __init__(
        self, blocks: Callable[[], Iterable[tuple[Block, bool]]], shape: Shape, intent: Intent
    ) -> None:
        """`blocks` gives the table's rows, and whether each block is among the last."""
        self._blocks, self._shape, self._intent = blocks, shape, intent
        self._columns = [at for at, kind in enumerate(shape.kinds) if kind == "number"]
        self._is_off = intent.options.totals == "keep" or len(shape.kinds) < 2
        self._is_suspected = bool(self._at_edge(shape.rows, first=True))

    def among(self, blocks: Sequence[Block], tail: Sequence[Row]) -> dict[int, Row]:
        """The summaries in these blocks, by row number. `tail` holds the table's last rows."""
        if self._is_off:
            return {}
        self._is_suspected = self._is_suspected or bool(self._at_edge(tail, first=False))
        for block in blocks:
            if not self._is_suspected and len(block.rows) and block.rows[0] < _ROWS_SEARCHED:
                self._is_suspected = any(self._labelled(block.slice(0, _ROWS_SEARCHED)))
        return self._summaries if self._is_suspected else {}

    def _labelled(self, block: Block) -> Iterator[Row]:
        """The rows that are called a total."""
        texts = [cells for cells in block.cells[:3] if cells.dtype == pl.String]
        found = [cells.str.contains(rf"(?i)\b(?:{_TOTAL})\b") for cells in texts]
        if found and (is_labelled := pl.select(pl.any_horizontal(found)).to_series()).any():
            yield from block.where(is_labelled).slice(0, _MAX_SUBTOTALS).text_rows()

    def _at_edge(self, rows: Sequence[Row], first: bool) -> list[Row]:
        """Those of the first or last rows that have a summary's label, or a sum's size."""
        rows = rows if first else rows[::-1]
        found = []
        for at, row in enumerate(rows[:_EDGE_ROWS]):
            is_outsize = self._is_outsize(row, rows[at + 1 : at + 20])
            if not (self._statistics(row) or is_outsize or self._may_hold_means(row)):
                break
            found.append(row)
        return found

    def _statistics(self, row: Row) -> list[Statistic]:
        """What the row's label says that it holds. A level such as "average" is no label."""
        for cell, column in zip(row.cells[:3], self._shape.columns, strict=False):
            if kind_of(cell) == "word" and column.count(cell) < 2:
                for words, statistics in _STATISTICS.items():
                    if len(cell) < 60 and re.search(rf"\b(?:{words})\b", cell, re.I):
                        return statistics
        return []

    def _is_outsize(self, row: Row, others: Sequence[Row]) -> bool:
        others = [each for each in others if not self._statistics(each)]
        n_outsize = n_filled = 0
        for at in self._columns[:10]:
            value, *rest = (_number("".join(r.cells[at : at + 1])) for r in (row, *others))
            n_filled += not math.isnan(value)
            n_outsize += len(rest) > 2 and abs(value) >= 0.999 * abs(float(np.nansum(rest))) > 0
        return 2 * n_outsize > n_filled

    def _may_hold_means(self, row: Row) -> bool:
        """Whether it lacks its label, has a fraction among whole numbers, or lies at the mean."""
        shape = self._shape
        if len(self._columns) < 2 or len(row.cells) < len(shape.kinds):
            return False
        for at in self._columns[:3]:
            others = [r.cells[at] for r in shape.rows if r.number != row.number and r.cells[at:]]
            if "." in row.cells[at] and "".join(others).isdigit():
                return True
        values = np.array([_number(cell) for cell in others])
        mean = np.nansum(values) / max(1, int(np.isfinite(values).sum()))
        return shape.lacks_its_label(row) or _is_near(_number(row.cells[at]), mean, True)

    @cached_property
    def _summaries(self) -> dict[int, Row]:
        numbers, values, labelled, tail = self._gather()
        at_edges = [*self._at_edge(self._shape.rows, True), *self._at_edge(tail, False)]
        edges = {row.number: row for row in at_edges}
        suspects = dict(sorted(({row.number: row for row in labelled} | edges).items()))
        suspects = {n: row for n, row in suspects.items() if n in numbers}
        places = np.searchsorted(numbers, list(suspects))
        is_suspect = np.isin(numbers, list(suspects))
        bounds = [-1, *places, len(numbers)]
        found: dict[int, Row] = {}
        for at, (number, row) in enumerate(suspects.items(), 1):
            place = bounds[at]
            pools = [values[bounds[at - 1] + 1 : place], values[place + 1 : bounds[at + 1]]]
            if number in edges or at == len(suspects):  # a suspect may be data, and so be counted
                pools += [values[~is_suspect], values[~np.isin(numbers, [*found, number])]]
            statistics: list[Statistic] = self._statistics(row) if number in edges else [np.sum]
            is_named = bool(statistics)
            if any(self._matches(values[place], pool, statistics) for pool in pools) or (
                is_named and number in edges and self._intent.options.totals == "drop"
            ):
                found[number] = row
        # Where most rows called Total do not add up, it is a level, and the rest do so by chance.
        inner = suspects.keys() - edges.keys()
        if 2 * len(inner & found.keys()) <= len(inner):
            found = {number: row for number, row in found.items() if number in edges}
        if len(tail) > 2 and tail[-1].number not in found and not self._intent.every_row:
            _refuse_unproven(tail[-1], [*self._shape.rows, *tail])
        return found

    def _gather(self) -> tuple[Array, Array, list[Row], list[Row]]:
        """The row numbers, the values [rows, columns], the rows called totals and the last rows."""
        numbers, tail = [], []
        labelled: list[Row] = []
        columns: dict[int, list[Array]] = {at: [] for at in self._columns}
        n_rows = 0
        for block, is_last in self._blocks():
            numbers.append(block.rows.to_numpy())
            n_rows += len(block.rows)
            while len(columns) > 1 and n_rows * len(columns) > _MAX_CELLS:
                del columns[next(iter(columns))]
            for at, pieces in columns.items():
                pieces.append(_numbers(block.cells[at]))
            labelled += self._labelled(block) if len(labelled) < _MAX_SUBTOTALS else []
            tail += block.last_rows() if is_last else []
        values = np.array([np.concat(pieces) for pieces in columns.values()])
        return np.concat(numbers), values.reshape(len(columns), n_rows).T, labelled, tail

    def _matches(self, stated: Array, pool: Array, statistics: list[Statistic]) -> bool:
        """Whether most of a row's numbers are the statistic of their columns in `pool`."""
        columns = [
            (value, column[np.isfinite(column)])
            for value, column in zip(stated, pool.T, strict=True)
        ]
        columns = [
            (v, parts) for v, parts in columns if math.isfinite(v) and np.count_nonzero(parts) > 1
        ]
        if not statistics:
            return _is_unlabelled_summary(columns)
        n_filled, hits = len(columns), []
        for value, parts in columns:
            hits += [each for each in statistics if _is_near(value, each(parts), True)][:1]
        if np.sum in hits and not self._intent.every_row:
            return True  # the other columns may hold ratios
        is_telling = np.sum in hits or len(hits) > 1 or statistics == [np.mean]
        return 2 * len(hits) > n_filled and is_telling


def _is_unlabelled_summary(columns: Sequence[tuple[float, Array]]) -> bool:
    """With no label to go by, the match must be too good for chance."""
    sums = [parts for value, parts in columns if _is_near(value, parts.sum(), False)]
    if 2 * len(sums) > len(columns):
        return bool(max(map(np.count_nonzero, sums)) >= (3 if len(sums) > 1 else 5))
    # The centre of a designed experiment is at the mean too, but its values recur.
    is_mean = [_is_near(value, parts.mean(), value % 1 != 0) for value, parts in columns]
    is_new = any(len(parts) >= 5 and value % 1 and value not in parts for value, parts in columns)
    return len(columns) > 1 and all(is_mean) and is_new


def _is_near(stated: float, exact: float, may_be_rounded: bool) -> bool:
    decimals = len(f"{stated:.6f}".rstrip("0").partition(".")[2])
    rounding = min(0.501 * 10.0**-decimals, 0.02 * abs(exact)) if may_be_rounded else 0.0
    return math.isclose(stated, exact, rel_tol=1e-4 if may_be_rounded else 1e-9, abs_tol=rounding)


def _refuse_unproven(last: Row, others: Iterable[Row]) -> None:
    label = last.filled[0]
    if _PLAIN_LABEL.fullmatch(label) and not any(
        label in row.cells for row in others if row.number != last.number
    ):
        raise RownetError(
            f"The last row, {last.number:,}, is labelled {label!r} and may not be data. "
            "Give --totals drop or --totals keep."
        )


def _number(cell: str, mark: int = POINT) -> float:
    reading = read_number(cell) if kind_of(cell) == "number" else None
    return reading.value(mark) if reading else math.nan


def _numbers(cells: pl.Series) -> Array:
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    cells = cells.cast(pl.String).str.strip_chars()
    plain = cells.cast(pl.Float64, strict=False)
    spelled = cells.filter(plain.is_null()).drop_nulls().unique()
    if any((reading := read_number(cell)) and reading.values[POINT] is None for cell in spelled):
        spelled, plain, mark = cells.drop_nulls().unique(), plain.clear(len(plain)), COMMA
    else:
        mark = POINT
    values = pl.Series([_number(cell, mark) for cell in spelled], dtype=pl.Float64)
    rest = cells.replace_strict(spelled, values, default=None, return_dtype=pl.Float64)
    return plain.fill_null(rest).to_numpy()
