"""Decide what each column is: a number, a category, a date, or nothing to learn from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from rownet.errors import RownetError, did_you_mean, listed
from rownet.features.levels import merged_spellings
from rownet.tables.spelling import (
    MISSING_MARKERS,
    looks_numeric,
    parse_dates,
    parse_numbers,
    read_date,
)
from rownet.tables.table import Array, Column, Dates, Numbers, Table, Text

Role = Literal["number", "category", "date", "drop"]
Decision = tuple[Role, str]

IDENTIFIER_NAME = re.compile(
    r"(?i:^(|#|index|idx|rows?|row.?(num|number|name)s?|no\.?|serial|key|uuid|unnamed.*)$"
    r"|(^|[\W_])(id|uuid)$|^id[\W_])|[a-z](ID|Id)$"
)
TIME_NAME = re.compile(r"(?i)^[tx]$|time|year|month|week|day|hour|minute|second|step|^age$")
LEADING_ZERO = re.compile(r"0\d+$")
WHOLE_NUMBER = re.compile(r"-?\d+$")

MIN_ROWS_TO_JUDGE = 8
NEARLY_ALL = 0.95
MOSTLY = 0.8


@dataclass(frozen=True)
class ColumnRole:
    name: str
    role: Role
    reason: str


def decide_roles(
    table: Table, overrides: Mapping[Any, str] | None = None
) -> tuple[ColumnRole, ...]:
    """A role and its reason for each column. `overrides` are keyed by name or by position."""
    chosen = _checked_overrides(table, overrides or {})
    roles = []
    for name, column in table.columns.items():
        column = column.compact() if isinstance(column, Text) else column
        if name in chosen:
            _check_fits(name, column, chosen[name])
            roles.append(ColumnRole(name, chosen[name], "as requested"))
        else:
            roles.append(ColumnRole(name, *_infer(name, column, alone=len(table.columns) == 1)))
    return tuple(roles)


def _checked_overrides(table: Table, overrides: Mapping[Any, Any]) -> dict[str, Role]:
    if not isinstance(overrides, Mapping):
        raise RownetError('columns must map names to roles, such as {"zip": "category"}.')
    by_position = dict(enumerate(table.columns))
    chosen = {}
    for key, role in overrides.items():
        name = str(key) if str(key) in table.columns else by_position.get(key, str(key))
        table.select([name])
        if role not in get_args(Role):
            raise RownetError(
                f"Column {name!r} cannot have the role {role!r}. "
                + did_you_mean(role, get_args(Role))
            )
        chosen[name] = role
    return chosen


def _check_fits(name: str, column: Column, role: Role) -> None:
    if role == "category" and isinstance(column, Dates):
        raise RownetError(f"Column {name!r} holds dates. Pass them as text to use them as levels.")
    if role == "date" and (
        isinstance(column, Numbers)
        or (isinstance(column, Text) and not any(map(read_date, column.levels)))
    ):
        raise RownetError(f"Column {name!r} does not hold dates. Write them as 2024-03-31.")
    if role == "number" and isinstance(column, Text) and not any(map(looks_numeric, column.levels)):
        raise RownetError(f"Column {name!r} holds no numbers, only {listed(column.levels, 3)}.")


def _infer(name: str, column: Column, alone: bool) -> Decision:
    if column.blanks().all():
        return "drop", "every cell is blank"
    if isinstance(column, Numbers):
        return _infer_numbers(name, column.values, alone)
    if isinstance(column, Dates):
        return ("drop", "the same in every row") if _constant(column.seconds) else ("date", "dates")
    return _infer_text(name, column, alone)


def _constant(values: Array) -> bool:
    return bool((values == values[0]).all())


def _infer_numbers(name: str, values: Array, alone: bool) -> Decision:
    if _constant(values):
        return "drop", "the same in every row"
    if not alone and (reason := _numeric_identifier(name, values)):
        return "drop", reason
    kind = "true or false" if values.dtype == bool else "numbers"
    blanks = len(values) - np.count_nonzero(np.isfinite(values))
    return "number", f"{kind}, {blanks:,} blank" if blanks else kind


def _numeric_identifier(name: str, values: Array) -> str | None:
    """Rows are often a shuffled part of a file, so row numbers may have gaps and any order."""
    head = values[:1000].astype(np.float64)
    if len(values) < MIN_ROWS_TO_JUDGE or (head != np.round(head)).any():
        return None
    if len(np.unique(values[:1000])) < NEARLY_ALL * len(head):
        return None
    n_distinct = len(np.unique(values))
    if IDENTIFIER_NAME.search(name) and n_distinct >= NEARLY_ALL * len(values):
        return "an identifier: a different number in each row"
    dense = values.min() >= 0 and values.max() <= 2.5 * len(values)
    if n_distinct == len(values) >= 30 and dense and not TIME_NAME.search(name):
        return "a row number"
    return None


def _infer_text(name: str, text: Text, alone: bool) -> Decision:
    counts = text.counts()
    n_filled, n_levels = int(counts.sum()), len(text.levels)
    if n_levels == 1 and n_filled == len(text):
        return "drop", "the same in every row"
    cells = [level.strip() for level in text.levels]
    marker = np.array([cell.lower() in MISSING_MARKERS for cell in cells])
    numeric = np.array([looks_numeric(cell) for cell in cells]) & ~marker
    unique = n_filled >= MIN_ROWS_TO_JUDGE and n_levels >= NEARLY_ALL * n_filled
    is_code = any(map(LEADING_ZERO.match, cells)) or (unique and IDENTIFIER_NAME.search(name))
    if numeric.any() and not is_code:
        if not (stray := ~numeric & ~marker).any():
            # Whole numbers that someone chose to store as text are codes, if they repeat.
            if n_levels > MOSTLY * n_filled or not all(map(WHOLE_NUMBER.match, cells)):
                values = text.spread(parse_numbers(text.levels, name), blank=np.nan)
                return _infer_numbers(name, values, alone)
            return "category", f"{n_levels:,} whole numbers stored as text"
        if counts[numeric].sum() >= MOSTLY * counts[~marker].sum():
            return _numbers_with_strays(name, text, numeric, stray)
    if not numeric.all() and parse_dates(text.levels, name) is not None:
        return "date", "dates"
    if strays := _strays_among_dates(text, marker):
        return "date", f"dates, with {listed(strays, 3)} read as blank"
    if unique:
        return "drop", "an identifier: different text in each row"
    return "category", _describe_levels(text)


def _numbers_with_strays(name: str, text: Text, numeric: Array, stray: Array) -> Decision:
    """A few grades such as 0, 1, 2, 3+ are a category. Measurements must be mended."""
    numbers = [text.levels[code].strip() for code in np.flatnonzero(numeric)]
    words = [text.levels[code] for code in np.flatnonzero(stray)]
    rows = np.flatnonzero(text.spread(stray, blank=False)) + 1
    graded = len(numbers) <= 10 and all(map(WHOLE_NUMBER.match, numbers))
    if graded and len(rows) >= len(words) * max(5, 0.01 * len(text)):
        return "category", f"{len(numbers)} whole numbers mixed with {listed(words, 3)}"
    raise RownetError(
        f"Column {name!r} holds numbers, except {listed(words, 3)} in data row(s) "
        f"{listed(rows.tolist())}. Correct those cells, or read them as blanks with "
        f"--number (in Python: columns={{{name!r}: 'number'}}), or use --category or --drop."
    )


def _strays_among_dates(text: Text, marker: Array) -> list[str]:
    """The cells, such as "unknown", that are no dates in a column that mostly holds them."""
    if not any(map(read_date, text.levels[:MIN_ROWS_TO_JUDGE])):
        return []
    dated, counts = np.array([bool(read_date(level)) for level in text.levels]), text.counts()
    if counts[dated].sum() < MOSTLY * counts[~marker].sum():
        return []
    return [text.levels[code] for code in np.flatnonzero(~dated & ~marker)]


def _describe_levels(text: Text) -> str:
    merged = merged_spellings(text)
    description = f"{len(set(merged)):,} levels"
    for spelling, level in zip(text.levels, merged, strict=True):
        if spelling != level:
            return f"{description}, with spellings merged ({spelling!r} into {level!r})"
    return description
