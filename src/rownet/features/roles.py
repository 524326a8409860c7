"""Decide what each column is: a number, a category, a date, text, or nothing to learn from."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from rownet.errors import RownetError, did_you_mean, listed
from rownet.features import numbering
from rownet.features.levels import MIN_ROWS, merged_spellings
from rownet.features.numbering import MIN_ROWS_TO_JUDGE, NEARLY_ALL
from rownet.features.prose import why_text
from rownet.tables.evidence import Quantity
from rownet.tables.notation import UNSETTLED, Notation
from rownet.tables.quantities import learned_notation, read_quantity
from rownet.tables.spelling import (
    are_codes,
    is_missing,
    looks_numeric,
    read_date,
    read_measurement,
)
from rownet.tables.table import Array, Column, Dates, Table, Text, sample_rows, sort_keys

Role = Literal["number", "category", "date", "text", "drop"]

LEADING_ZERO = re.compile(r"0\d+$")
WHOLE_NUMBER = re.compile(r"-?\d+$")
LETTERED_CODE = re.compile(r"[A-Za-z]{1,4}[-. ]?\d[\w.]*$|\d+-?[A-Z]{1,2}\d*$")
SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")

CODES = "whole numbers that look like codes"
MOSTLY = 0.8
MAX_GRADES = 10
SAMPLE_ROWS = 200_000
SAMPLE_LEVELS = 200


@dataclass(frozen=True)
class ColumnRole:
    """What a column is to a model, why, and how its cells are read.

    Parameters
    ----------
    name : str
        The column's name.
    role : {"number", "category", "date", "text", "drop"}
        What the column is.
    reason : str
        Why, in words.
    notation : Notation
        How the training table wrote the cells. Later rows are read the same way.
    quotes : str
        The end of `reason`, if that quotes cells. A model file leaves it out.

    Examples
    --------
    >>> ColumnRole("weight", "number", "numbers in kg", Notation(unit="kg")).notation.unit
    'kg'
    """

    name: str
    role: Role
    reason: str = field(compare=False)
    notation: Notation = UNSETTLED
    quotes: str = field(default="", compare=False, repr=False)

    def as_json(self) -> dict[str, Any]:
        plain = {
            "name": self.name,
            "role": self.role,
            "reason": self.reason.removesuffix(self.quotes),
        }
        return plain | {"notation": self.notation.as_json()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> ColumnRole:
        return cls(**{**saved, "notation": Notation.from_json(saved.get("notation", {}))})


def decide_roles(
    table: Table, overrides: Mapping[Any, str] | None = None
) -> tuple[ColumnRole, ...]:
    """A role and its reason for each column. `overrides` are keyed by name or by position."""
    chosen = _checked_overrides(table, overrides or {})
    sample = sample_rows(len(table), SAMPLE_ROWS)
    roles, looks = [], {}
    for name, column in table.columns.items():
        column = column.compact() if isinstance(column, Text) else column
        case = _Case(name, column, sample, alone=len(table.columns) == 1)
        roles.append(case.as_requested(chosen[name]) if name in chosen else case.inferred())
        looks[name] = case.look
    if sum(look == "codes" for look in looks.values()) >= 3:  # a table of codes has more of them
        for at, each in enumerate(roles):
            if looks[each.name] == "could be codes":
                roles[at] = _as(each.name, table[each.name], "category", CODES)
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


def _as(name: str, column: Column, role: Role, reason: str, quotes: str = "") -> ColumnRole:
    return ColumnRole(
        name, role, reason + quotes, Notation(missing=column.notation.missing), quotes
    )


@dataclass
class _Case:
    """One column to be judged. What needs sorting is judged on the `sample` of its rows."""

    name: str
    column: Column
    sample: Array
    alone: bool
    look: numbering.Look | None = None

    def _as(self, role: Role, reason: str, quotes: str = "") -> ColumnRole:
        return _as(self.name, self.column, role, reason, quotes)

    def as_requested(self, role: Role) -> ColumnRole:
        name, column = self.name, self.column
        levels = column.levels if isinstance(column, Text) else ()
        if role in ("category", "text") and isinstance(column, Dates):
            raise RownetError(
                f"Column {name!r} holds dates. Pass them as text to use them as levels."
            )
        if role == "date" and not (isinstance(column, Dates) or any(map(read_date, levels))):
            raise RownetError(f"Column {name!r} does not hold dates. Write them as 2024-03-31.")
        if role == "number" and isinstance(column, Text) and not any(map(read_measurement, levels)):
            raise RownetError(f"Column {name!r} holds no numbers, only {listed(levels, 3)}.")
        if role in ("number", "date"):
            return self._quantity("date" if role == "date" else "number", requested=True)
        return self._as(role, "as requested")

    def inferred(self) -> ColumnRole:
        column = self.column
        blanks = column.blanks()
        if (n_blank := np.count_nonzero(blanks)) == len(column):
            return self._as("drop", "every cell is blank")
        if n_blank < min(MIN_ROWS, len(column) / 10) and _is_constant(sort_keys(column), blanks):
            return self._as("drop", "the same in every row" + " that is not blank" * bool(n_blank))
        if isinstance(column, Text):
            return self._of_text(column)
        return self._quantity("date" if isinstance(column, Dates) else "number")

    def _quantity(self, kind: Quantity, requested: bool = False) -> ColumnRole:
        """The role of a column that holds numbers or dates, in any form."""
        notation = learned_notation(self.name, self.column, kind)
        values, unread = read_quantity(self.name, self.column, kind, notation)
        reason = (
            "as requested" if requested else "true or false" if values.dtype == bool else f"{kind}s"
        )
        if notation.unit and ":" not in notation.unit:
            reason += f" in {notation.unit}"
        blanks = ~np.isfinite(values)
        if kind == "number" and values.dtype != bool:
            sampled = values[self.sample][~blanks[self.sample]]
            distinct, counts = np.unique(sampled, return_counts=True)
            is_whole = not notation.unit and (distinct == np.round(distinct)).all()
            if is_whole and not requested and (other := self._of_whole(sampled, distinct, counts)):
                return other
            if codes := numbering.blank_codes(distinct, counts):
                notation = replace(notation, missing=(*notation.missing, *codes))
                reason += f", with {' and '.join(codes)} read as blank"
                blanks = ~np.isfinite(read_quantity(self.name, self.column, kind, notation)[0])
        if kind == "number" and blanks.any():
            reason += f", {blanks.sum():,} blank"
        quotes = ""
        if unread is not None and unread.any():
            reason += f", {unread.sum():,} unreadable"
            if isinstance(self.column, Text):
                quotes = f": {listed(self.column.take(unread).compact().levels, 3)} read as blank"
        return ColumnRole(self.name, kind, reason + quotes, notation, quotes)

    def _of_whole(self, values: Array, distinct: Array, counts: Array) -> ColumnRole | None:
        reason = numbering.identifies_rows(self.name, values, distinct, len(self.column))
        if reason and not self.alone:
            return self._as("drop", reason)
        self.look = numbering.look_of(self.name, distinct, counts)
        return self._as("category", CODES) if self.look in ("codes", "named as codes") else None

    def _of_text(self, text: Text) -> ColumnRole:
        counts = text.counts()
        n_filled, n_levels = int(counts.sum()), len(text.levels)
        unique = n_filled >= MIN_ROWS_TO_JUDGE and n_levels >= NEARLY_ALL * n_filled
        # The commonest levels and a spread of the others show what most rows hold.
        spread = sample_rows(n_levels, SAMPLE_LEVELS)
        glance = [text.levels[at] for at in {*np.argsort(-counts)[:10], *spread}]
        is_label = text.is_category or (unique and numbering.names_an_identifier(self.name))
        if not is_label and any(map(looks_numeric, glance)) and (role := self._of_digits(text)):
            return role
        if any(read_date(cell, text.notation) for cell in glance) and not _are_seasons(glance):
            filled = ~np.array(list(map(is_missing, text.levels)))
            dated = np.array([bool(read_date(cell, text.notation)) for cell in text.levels])
            if counts[dated].sum() >= MOSTLY * counts[filled].sum():
                return self._quantity("date")
        if reason := why_text(text):
            return self._as("text", reason)
        if unique:
            return self._as("drop", "an identifier: different text in each row")
        merged, rows_with = merged_spellings(text), Counter[str]()
        for level, count in zip(merged, counts.tolist(), strict=True):
            rows_with[level] += count
        reason = f"{len(rows_with):,} levels"
        if n_rare := sum(count < MIN_ROWS for count in rows_with.values()):
            reason += f", {n_rare:,} too rare to keep"
        for spelling, level in zip(text.levels, merged, strict=True):
            if spelling != level:
                quotes = f" ({spelling!r} into {level!r})"
                return self._as("category", f"{reason}, with spellings merged", quotes)
        return self._as("category", reason)

    def _of_digits(self, text: Text) -> ColumnRole | None:
        """The role of text that is numbers, perhaps among a few words. None for other text."""
        filled = {
            cell.strip(): count
            for cell, count in zip(text.levels, text.counts().tolist(), strict=True)
            if not is_missing(cell)
        }
        numbers = {cell: count for cell, count in filled.items() if looks_numeric(cell)}
        others = {cell: count for cell, count in filled.items() if cell not in numbers}
        words = {cell: count for cell, count in others.items() if not read_measurement(cell)}
        n_filled, repeats = sum(filled.values()), len(filled) <= MOSTLY * sum(filled.values())
        if any(map(LEADING_ZERO.match, numbers)) or are_codes(numbers):
            return None
        are_whole = all(map(WHOLE_NUMBER.match, numbers))
        if are_whole and repeats and len(filled) == len(text.levels) and not others:
            return self._as("category", f"{len(filled):,} whole numbers stored as text")
        codes = [count for cell, count in words.items() if LETTERED_CODE.match(cell)]
        is_common = sum(codes) >= max(3, (0.01 if repeats else 0.05) * n_filled)
        if (repeats and len(codes) >= 3) or (is_common and (repeats or len(codes) >= 3)):
            return None
        are_grades = others and sum(others.values()) >= len(others) * max(5, 0.01 * len(text))
        if are_grades and len(numbers) <= MAX_GRADES:  # such as 0, 1, 2, 3+
            return None
        few_words = len(words) <= 3 and len(numbers) > 2 * MAX_GRADES
        if few_words or sum(words.values()) <= (1 - MOSTLY) * n_filled:
            return self._quantity("number")
        return None


def _are_seasons(cells: list[str]) -> bool:
    """Such as 2011-12 and 2012-13, some of which could be months."""
    found = [parts for parts in map(SEASON.fullmatch, cells) if parts]
    return len(found) > 1 and all((int(each[1]) + 1) % 100 == int(each[2]) for each in found)


def _is_constant(values: Array, blanks: Array) -> bool:
    first = values[blanks.argmin()]
    parts = slice(1000), slice(None)  # most columns differ early
    return all(((values[rows] == first) | blanks[rows]).all() for rows in parts)
