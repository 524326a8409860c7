"""The levels of a category, and how cells of any spelling or dtype find theirs."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rownet.tables.frames import as_text, number_text
from rownet.tables.spelling import cleaned
from rownet.tables.table import Array, Column, Text

UNKNOWN = 0
BLANK = ""
TRUTH = {"true": 1, "false": 0}

MIN_ROWS = 3
"""A rarer level is not kept: its name and what is learned for it would describe one person."""

_CONTACT = re.compile(
    r"[^\s@]@[^\s@]+\.\w"  # e-mail
    r"|://|\bwww\."
    r"|^\d{1,3}(\.\d{1,3}){3}$"
    r"|\+\d[\d ().-]{7,20}$|\b\d{3}\)?[ .-]\d{2,4}[ .-]\d{4}\b"  # phone
    r"|\b0\d{2,4}[ -]\d{3}[\d ]{3,6}$"
    r"|\b\d{1,5}[a-z]?,? (\S{1,30} ){1,4}"
    r"(st|street|rd|road|ave?|avenue|lane|ln|drive|dr|blvd|boulevard|court|ct|way|place|close)\b"
    r"|\b\d{1,5},? (rue|avenue|boulevard)\b|\b(via|viale|calle|rua|piazza) (\S{1,30} ){1,4}\d"
    r"|(strasse|straße|str\.|weg|straat|gatan) \d",
    re.I,
)
_PERSONAL_NAME = re.compile(
    r"address|e.?mail|(tele)?phone.?(no|num|$)|surname|ssn|iban"
    r"|(first|last|full|user|patient|customer|client|employee|student).?name",
    re.I,
)
_SENTENCE_WORDS, _SENTENCE_BYTES = 7, 80
_STOCK_PHRASE = 0.05
"""A sentence in this fraction of the rows, and in ten or more, is a form's own wording."""
_FEW_LEVELS = 5
_NEGLIGIBLE = 0.02
"""Private levels in fewer of the rows are left out, since a hash would bar the export to ONNX."""


@dataclass(frozen=True)
class Levels:
    """Levels from the commonest down, coded from 1. A blank is a level if training had one.

    A level that may name a person, such as an address or a sentence, is held as a salted hash.
    """

    names: tuple[str, ...]
    salt: str = ""
    """Empty unless some of the names are hashes."""
    missing: tuple[str, ...] = ()
    """Codes that stand for a blank."""

    @classmethod
    def of(cls, column: Column, name: str = "", is_prose: bool = False) -> Levels:
        """The levels of the column called `name` that have enough rows to be kept."""
        text = as_text(column).compact()
        counts: Counter[str] = Counter()
        for level, count in zip(merged_spellings(text), text.counts().tolist(), strict=True):
            counts[level] += count
        counts[BLANK] += int(np.count_nonzero(text.blanks()))
        kept = [level for level, count in counts.items() if count >= MIN_ROWS]
        kept.sort(key=lambda level: (-counts[level], level))
        is_personal = len(counts) > _FEW_LEVELS and _PERSONAL_NAME.search(name)
        stock = max(10, _STOCK_PHRASE * len(text))
        hidden = {
            level
            for level in filter(None, kept)
            if is_personal
            or _CONTACT.search(level)
            or (counts[level] < stock and (is_prose or _is_sentence(level)))
        }
        if not is_prose and sum(counts[level] for level in hidden) < _NEGLIGIBLE * len(text):
            return cls(tuple(level for level in kept if level not in hidden))
        # From the cells themselves, so that the same rows give the same file.
        salt = _hashed("\n".join(sorted(counts)), "") if hidden else ""
        return cls(tuple(_hashed(each, salt) if each in hidden else each for each in kept), salt)

    def codes(self, column: Column) -> Array:
        text = as_text(column)
        if len(text.levels) > len(text):
            text = text.compact()
        exact = self._exact
        per_level = [exact.get(level) or self.code(level) for level in text.levels]
        return text.spread(np.array(per_level, np.int32), blank=self.code(BLANK))

    def code(self, cell: str) -> int:
        cell = BLANK if cell.strip() in self.missing else cell
        code = self._exact.get(cleaned(cell)) or self._loose.get(_loose_key(cell), UNKNOWN)
        return code if code or not self.salt else self._exact.get(_hashed(cell, self.salt), UNKNOWN)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {cleaned(name): code for code, name in enumerate(self.names, start=1)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        """Where two levels share a loose key, the commoner takes it."""
        return {_loose_key(name): code for name, code in reversed(self._exact.items())}


def _is_sentence(level: str) -> bool:
    """Scripts without spaces take three bytes for a character."""
    return (
        len(level.split()) >= _SENTENCE_WORDS
        or len(level.encode(errors="replace")) > _SENTENCE_BYTES
    )


def _hashed(cell: str, salt: str) -> str:
    spelled = _folded(cell).encode(errors="replace")
    return "#" + hashlib.blake2b(spelled, digest_size=6, salt=salt.encode()).hexdigest()


def merged_spellings(text: Text) -> list[str]:
    """For each of the column's spellings, the level that it stands for."""
    spellings = list(map(cleaned, text.levels))
    keys = list(map(_folded, spellings))
    shared = {key for key, count in Counter(keys).items() if count > 1}
    families: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for spelling, key, count in zip(spellings, keys, text.counts().tolist(), strict=True):
        if key in shared:
            families[key][spelling] += count
    level_of: dict[str, str] = {}
    for family in families.values():
        commonest = min(family, key=lambda spelling: (-family[spelling], spelling))
        level_of |= dict.fromkeys(family.keys() - _meant_apart(family), commonest)
    return [level_of.get(spelling, spelling) for spelling in spellings]


def _meant_apart(family: Counter[str]) -> set[str]:
    """Case carries meaning in codes (a, A; aXk, AxK) or between two equally common words."""
    first = next(iter(family))
    as_typed = {first.lower(), first.upper(), first.title(), first.capitalize()}
    least = max(3, 0.1 * family.total())
    odd = [spelling for spelling in family.keys() - as_typed if family[spelling] >= least]
    if len(first) > 2 and len(odd) < 2:
        least = max(3, 0.35 * family.total()) if len(family) == 2 else np.inf
    return {spelling for spelling, count in family.items() if count >= least}


def _folded(cell: str) -> str:
    """Without case, padding, a final full stop, or the wide letters and spaces of pasted text."""
    cell = cleaned(cell)
    cell = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    cell = " ".join(cell.casefold().split())
    return cell[:-1] if cell.endswith(".") and cell[-2:-1].isalpha() else cell


def _loose_key(cell: str) -> str:
    """The same for "7", "007" and "7.0", for "TRUE" and "1", and for any case."""
    folded = _folded(cell)
    if folded.isdecimal():
        return folded.lstrip("0") or "0"  # not through float, which rounds long codes
    try:
        return number_text(float(TRUTH.get(folded, folded)))
    except ValueError:
        return folded
