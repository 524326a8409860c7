"""Tell text whose words carry meaning from plain labels and from identifiers."""

import re
from collections import Counter

import numpy as np

from rownet.features.words import split_words
from rownet.tables.table import Text, sample_rows

MIN_LEVELS = 20
SAMPLE_LEVELS, SAMPLE_CHARACTERS = 1000, 500
FEW_ROWS = 10
"""A level with fewer rows gains from what the levels that resemble it show."""
IN_RARE_LEVELS = 0.05
PROSE_WORDS = 6

_LONG_WORD = re.compile(r"(?<![A-Za-z\d])[A-Za-z]{3,}(?![A-Za-z\d])")


def why_text(text: Text) -> str | None:
    """Why a column with no unused levels should have the role `text`, if it should."""
    counts = text.counts()
    if len(counts) < MIN_LEVELS or counts[counts < FEW_ROWS].sum() < IN_RARE_LEVELS * counts.sum():
        return None
    cells = [text.levels[at][:SAMPLE_CHARACTERS] for at in sample_rows(len(counts), SAMPLE_LEVELS)]
    split = [[] if _is_code(cell) else split_words(cell) for cell in cells]
    if np.mean([len(each) > 1 for each in split]) < 0.5:
        return None
    words = [{word for word in each if not word[0].isdecimal()} for each in split]
    if np.mean([len(each) for each in words]) >= PROSE_WORDS:
        return "free text"
    n_numbers = np.mean([sum(word[0].isdecimal() for word in each) for each in split])
    n_words = np.mean([sum(map(str.isalpha, each)) for each in split])
    if n_numbers >= 1 and n_words >= 2 and n_numbers + n_words >= 4:
        return "numbers among words"
    # A word in nearly every level, as in "Town 12", tells none of them apart.
    levels_with = Counter(word for each in words for word in each)
    shared = {word for word, count in levels_with.items() if 3 <= count <= 0.7 * len(cells)}
    if np.mean([not shared.isdisjoint(each) for each in words]) >= 0.5:
        return f"{len(counts):,} different texts that share words"
    return None


def _is_code(cell: str) -> bool:
    """Such as AB-1234, a hash or an e-mail address, but not red_cotton_shirt or a web address."""
    if not cell.isascii() or " " in cell.strip():
        return False
    words = _LONG_WORD.findall(cell)
    return "@" in cell or len(words) < 2 or len("".join(words)) < 0.4 * len(cell)
