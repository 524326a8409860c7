"""Tell text whose words carry meaning from plain labels and from identifiers."""

import re
from collections import Counter

import numpy as np

from rownet.tables.table import Text, sample_rows

MIN_LEVELS = 20
SAMPLE_LEVELS = 2000
FEW_ROWS = 10
"""A level with fewer rows gains from what the levels that resemble it show."""

# Scripts without spaces are taken two characters at a time.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]{2,}")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def why_text(text: Text) -> str | None:
    """Why a column with no unused levels should have the role `text`, if it should."""
    counts = text.counts()
    if len(counts) < MIN_LEVELS or counts[counts < FEW_ROWS].sum() < 0.15 * counts.sum():
        return None
    cells = [text.levels[at][:1000] for at in sample_rows(len(counts), SAMPLE_LEVELS)]
    if np.mean([" " in cell.strip() or bool(_UNSPACED.search(cell)) for cell in cells]) < 0.5:
        return None
    words = [set(_WORD.findall(cell.casefold())) for cell in cells]
    if np.mean([len(each) for each in words]) >= 6:
        return "free text"
    # A word in nearly every level, as in "Town 12", tells none of them apart.
    levels_with = Counter(word for each in words for word in each)
    shared = {word for word, count in levels_with.items() if 3 <= count <= 0.7 * len(cells)}
    if np.mean([not shared.isdisjoint(each) for each in words]) >= 0.5:
        return f"{len(counts):,} different texts that share words"
    return None
