"""The levels of a category, and how cells of any spelling or dtype find theirs."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rownet.tables.frames import number_text
from rownet.tables.table import Array, Column, Numbers, Text

UNKNOWN = 0
BLANK = ""
TRUTH = {"true": 1, "false": 0}


@dataclass(frozen=True)
class Levels:
    """Levels from the commonest down, coded from 1. A blank is a level if training had one."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, column: Column) -> "Levels":
        text = _as_text(column).compact()
        counts: Counter[str] = Counter()
        for level, count in zip(merged_spellings(text), text.counts().tolist(), strict=True):
            counts[level] += count
        if n_blank := int(text.blanks().sum()):
            counts[BLANK] = n_blank
        return cls(tuple(sorted(counts, key=lambda level: (-counts[level], level))))

    def codes(self, column: Column) -> Array:
        text = _as_text(column)
        if len(text.levels) > len(text):
            text = text.compact()
        per_level = [*map(self.code, text.levels), self.code(BLANK)]
        return np.asarray(np.array(per_level, np.int32)[text.codes])

    def code(self, cell: str) -> int:
        exact = self._exact.get(cell.strip())
        return exact or self._loose.get(_loose_key(cell), UNKNOWN)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names, start=1)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        """Where two levels share a loose key, the commoner takes it."""
        return {_loose_key(name): code for name, code in reversed(self._exact.items())}


def merged_spellings(text: Text) -> list[str]:
    """For each of the column's spellings, the level that it stands for."""
    families: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in zip(text.levels, text.counts().tolist(), strict=True):
        families[_folded(spelling)][spelling.strip()] += count
    level_of: dict[str, str] = {}
    for family in families.values():
        commonest = min(family, key=lambda spelling: (-family[spelling], spelling))
        meant = _meant_apart(family)
        level_of |= {spelling: spelling if spelling in meant else commonest for spelling in family}
    return [level_of[spelling.strip()] for spelling in text.levels]


def _meant_apart(family: Counter[str]) -> set[str]:
    """Case carries meaning in short codes (a, A; aa, Aa) or between two equally common words."""
    short = len(next(iter(family))) <= 2
    if len(family) == 1 or (len(family) > 2 and not short):
        return set()
    common = max(3, family.total() * (0.1 if short else 0.35))
    return {spelling for spelling, count in family.items() if count >= common}


def _folded(cell: str) -> str:
    """Without case, padding or the no-break spaces that pasting from a page brings."""
    return cell.strip().casefold().replace("\xa0", " ")


def _loose_key(cell: str) -> str:
    """The same for "7", "007" and "7.0", for "TRUE" and "1", and for any case."""
    folded = _folded(cell)
    if folded.isdecimal():
        return folded.lstrip("0") or "0"  # not through float, which rounds long codes
    try:
        return number_text(float(TRUTH.get(folded, folded)))
    except ValueError:
        return folded


def _as_text(column: Column) -> Text:
    if isinstance(column, Text):
        return column
    values = column.values if isinstance(column, Numbers) else column.seconds
    distinct, codes = np.unique(values, return_inverse=True)
    if isinstance(column, Numbers):
        names = tuple(map(number_text, distinct))
    else:  # 2024-03-31, as such a level is best written
        names = tuple(np.datetime_as_string(distinct.astype("M8[s]"), unit="auto").tolist())
    return Text(np.where(column.blanks(), -1, codes), names)
