"""Split text in any script into words, and hash the words, their pairs and their pieces.

Model files hold these hashes, so a change to any of them needs a new file format.
"""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from rownet.tables.table import Array

CHARACTERS_PER_CHUNK = 1_000_000
PIECE_LENGTHS = (3, 4)
PIECE_WEIGHT, PAIR_WEIGHT = 0.5, 0.7
"""Beside 1 for a whole word."""

# Chinese characters and hiragana are written without spaces, so each is a word of its own.
_SINGLES = r"\u3041-\u3096\u3400-\u9fff\U00020000-\U0003ffff"
_KATAKANA = r"\u30a1-\u30fa\u30fc"
_SIGNS = r"!?%+$£¥\u20a0-\u20cf\u2600-\u27bf\U0001f300-\U0001faff"
_PUNCTUATION = r"\x00-@\[-`{-\xbf\xd7\xf7\u060c\u061f\u0964\u2000-\u2bff\u3000-\u33ff\ufe00-\ufeff"
# Letters are what is left, since \w would break Indic and Thai words at their vowel signs.
_WORD = re.compile(
    rf"[^\s\d{_PUNCTUATION}{_SINGLES}{_SIGNS}\ud800-\udfff]+"
    rf"|\d+(?:[.,]\d+)*|[{_KATAKANA}]+|[{_SINGLES}{_SIGNS}]"
)
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?")
_MAX_NUMBER_LENGTH = 16

# What sets one kind of hash apart from another.
_PAIR, _PIECE, _AFTER, _TWO_AFTER, _BEFORE, _FIRST, _LARGEST, _LENGTH = np.arange(
    1, 9, dtype=np.uint32
)[:, None]


def split_words(cell: str) -> list[str]:
    """Without case or accents. A number is a word, so "8GB" and "8 gb" are the same two words."""
    if not cell.isascii():
        plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", cell))
        cell = unicodedata.normalize("NFC", plain)
    return _WORD.findall(cell.casefold())


def in_chunks(cells: Sequence[str]) -> Iterator[Terms]:
    """Some cells at a time, so that memory stays bounded. No cells give one empty chunk."""
    start, size = 0, 0
    for at, cell in enumerate(cells):
        if size > CHARACTERS_PER_CHUNK:
            yield Terms.of(cells[start:at])
            start, size = at, 0
        size += len(cell) + 10
    yield Terms.of(cells[start:])


class Entries(NamedTuple):
    """A sparse matrix, in the order of its rows."""

    row: Array
    column: Array
    value: Array


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of some cells: first their distinct words, then their distinct pairs of words.

    As in fastText (Bojanowski et al., 2017), a word's features are itself and its pieces, so a new
    or mistyped word resembles those that it shares pieces with.
    """

    words: list[str]
    """Word 0 is empty, and stands for the edge of a cell."""
    sequence: Array
    """The words of all cells in order, with 0 before each cell and twice at the end."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> Terms:
        position = defaultdict(count(1).__next__, {"": 0})
        words = chain.from_iterable(("", *split_words(cell)) for cell in cells)
        sequence = np.fromiter(map(position.__getitem__, chain(words, ("", ""))), np.int64)
        return cls(list(position), sequence)

    @cached_property
    def n_cells(self) -> int:
        return int(self._cell[-1]) - 1

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The first and the second word of each pair. A cell's opening word pairs with word 0."""
        return np.divmod(self._pairs[0], len(self.words))

    @cached_property
    def hashes(self) -> Array:
        """[terms] uint32."""
        words, (first, second) = self._word_hashes, self.pairs
        return np.concat([words, _mixed(_PAIR, words[first], words[second])])

    @cached_property
    def counts(self) -> Entries:
        """[cells, terms]: 1 + the logarithm of how often a cell has a term."""
        n_terms, cells = len(self.hashes), self._cell[self._places]
        terms = np.stack([self.sequence[self._places], len(self.words) + self._pairs[1]])
        found, counts = np.unique(cells * n_terms + terms, return_counts=True)
        rows, terms = np.divmod(found, n_terms)
        return Entries(rows, terms, 1 + np.log(counts, dtype=np.float32))

    @cached_property
    def features(self) -> Entries:
        """[terms, hashes]: each term itself, and each word's pieces."""
        n_words, n_terms = len(self.words), len(self.hashes)
        padded = " ".join([*self.words, ""]).encode("utf-32-le")
        characters = np.frombuffer(padded, "<u4")
        word = np.cumsum(characters == ord(" "))  # a space belongs to the word after it
        rows, hashes = [np.arange(n_terms)], [self.hashes]
        for length in PIECE_LENGTHS:
            starts = np.flatnonzero(word[: 1 - length] == word[length - 2 : -1])
            rows.append(word[starts])
            hashes.append(_mixed(_PIECE, *(characters[starts + at] for at in range(length))))
        row = np.concat(rows)
        weights = np.full(len(row), PIECE_WEIGHT, np.float32)
        weights[:n_words], weights[n_words:n_terms] = 1, PAIR_WEIGHT
        order = np.argsort(row, kind="stable")
        return Entries(row[order], np.concat(hashes)[order], weights[order])

    @cached_property
    def amounts(self) -> Entries:
        """[cells, hashes], on a logarithmic scale: the numbers in each cell.

        A number is listed under the words around it, as "the number before gb" is. So are a
        cell's first number, its largest, and its count of words.
        """
        cells = np.arange(self.n_cells)
        lengths = np.bincount(self._cell[self._places], minlength=self.n_cells)
        values = np.array([_number(each) if each[:1].isdecimal() else -1 for each in self.words])
        places = np.flatnonzero(values[self.sequence] >= 0)
        cell, value = self._cell[places], values[self.sequence[places]]
        before, after, next_after = (
            self._word_hashes[self.sequence[places + step]] for step in (-1, 1, 2)
        )
        next_after[self.sequence[places + 1] == 0] = 0  # it would be the next cell's
        descending = np.argsort(-value, kind="stable")
        listings = [
            (cells, _LENGTH.repeat(len(cells)), lengths),
            (cell, _FIRST.repeat(len(cell)), value),
            (cell[descending], _LARGEST.repeat(len(cell)), value[descending]),
            (cell, _mixed(_AFTER, after), value),
            (cell, _mixed(_TWO_AFTER, after, next_after), value),
            (cell, _mixed(_BEFORE, before), value),
        ]
        row, column, value = map(np.concat, zip(*listings, strict=True))
        first = np.unique(row << 32 | column, return_index=True)[1]
        return Entries(row[first], column[first], np.arcsinh(value[first]))

    @cached_property
    def _cell(self) -> Array:
        return np.asarray(np.cumsum(self.sequence == 0) - 1)

    @cached_property
    def _places(self) -> Array:
        return np.flatnonzero(self.sequence)

    @cached_property
    def _pairs(self) -> tuple[Array, Array]:
        """The distinct pairs, each as one number, and which of them ends at each word."""
        first, second = self.sequence[self._places - 1], self.sequence[self._places]
        return np.unique(first * len(self.words) + second, return_inverse=True)

    @cached_property
    def _word_hashes(self) -> Array:
        return np.fromiter(map(zlib.crc32, map(str.encode, self.words)), np.uint32)


def _mixed(hashed: Array, *parts: Array) -> Array:
    for part in parts:
        hashed = (hashed * np.uint32(0x9E3779B1) ^ part) * np.uint32(0x85EBCA6B)
        hashed ^= hashed >> 15
    return hashed


def _number(word: str) -> float:
    """-1 for what is no amount, such as 1.2.3 or a serial number."""
    plain = word.replace(",", "" if _GROUPED.fullmatch(word) else ".")
    return float(plain) if plain.count(".") < 2 and len(plain) <= _MAX_NUMBER_LENGTH else -1
