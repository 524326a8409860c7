"""Numbers that measure nothing: row numbers, codes for categories and codes for a blank."""

import re

import numpy as np

from rownet.tables.frames import number_text
from rownet.tables.table import Array

MIN_ROWS_TO_JUDGE = 8
NEARLY_ALL = 0.95

_IDENTIFIER_NAME = re.compile(
    r"^(|index|idx|rows?|(row|record|case|line|obs|sample|serial|seq) ?(no|nr|num|number|name)s?"
    r"|record|case|obs|no|nr|number|serial|s ?no|key|unnamed.*)$|\b(uu|gu)?id$|^id\b"
)
_CODE_NAME = re.compile(r"\b(id|code|zip|zipcode|postcode|sku)$|^id\b")
_MEASURE_NAME = re.compile(
    r"^[tx]$|time|year|month|week|day|date|hour|minute|second|step|epoch|cycle|dos(e|age)|temp"
    r"|weight|height|length|width|depth|size|area|volume|distance|speed|pressure|angle|mass"
    r"|price|cost|amount|income|salary|score|percent|concentration|frequency|voltage|population"
    r"|\b(age|count|rank|level|rate|load|conc|pct|n|mg|kg|cm|mm|km|ml|deg|degrees)\b"
)
_BLANK_CODE = re.compile(r"-?9{2,}[789]?(\.9+)?|-(1|9|([78])\3+|[1-9]0{2,})|(7{3,}|8{3,})")
_MAX_BLANK_CODES = 3


def words_of(name: str) -> str:
    """`userId` and `USER_ID` as "user id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_an_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(words_of(name)))


def identifies_rows(name: str, distinct: Array, n_filled: int, n_rows: int) -> str | None:
    """Why these whole numbers only name their rows, if they do.

    `distinct` are the sorted values of `n_filled` cells, sampled from a table of `n_rows`.
    Rows are often a shuffled part of a file, so row numbers may have gaps and any order.
    """
    if n_filled < MIN_ROWS_TO_JUDGE or len(distinct) < NEARLY_ALL * n_filled:
        return None
    if names_an_identifier(name):
        return "an identifier: a different number in each row"
    if len(distinct) < max(n_filled, 30) or _MEASURE_NAME.search(words_of(name)):
        return None
    first, gaps = distinct[0], np.diff(distinct)
    is_dense = first >= 0 and distinct[-1] - first <= 2.5 * n_rows and gaps.min() == 1
    # A short run from 20 or 150 may be ages or temperatures; no measurement gives a long one.
    counts_from_one = first <= (1 if gaps.max() == 1 else gaps.max() + 2)
    return "a row number" if is_dense and (counts_from_one or n_filled >= 500) else None


def are_category_codes(name: str, distinct: Array, counts: Array) -> bool:
    """Whether recurring whole numbers are labels, by their name or by how they are spread.

    Neighbouring values of a measurement are about equally common, unless one is round. Codes are
    long, are handed out close together, and are common or rare whatever their neighbours are.
    """
    n_filled = counts.sum()
    if not 12 < len(distinct) <= n_filled / 2 or distinct[0] < 0:
        return False
    if _CODE_NAME.search(words_of(name)):
        return True
    low, middle, high = distinct[np.searchsorted(counts.cumsum(), n_filled * np.arange(1, 4) / 4)]
    if middle < 10_000 or _MEASURE_NAME.search(words_of(name)) or (distinct % 5 == 0).mean() > 0.4:
        return False
    in_commonest_tenth = np.sort(counts)[-(len(counts) // 10) :].sum() / n_filled
    close = np.diff(distinct) <= 3
    left, right = counts[:-1][close], counts[1:][close]
    is_uneven = (
        not close.any() or np.mean((left - right) ** 2 / (left + right)) > 2.5
    )  # 1 by chance
    is_packed = close.mean() > 0.3 or high - low < 0.3 * middle
    return bool(in_commonest_tenth > 0.45 and is_uneven and is_packed)


def blank_codes(distinct: Array, counts: Array) -> tuple[str, ...]:
    """The values, such as -999, that look like codes and lie apart from all the others."""
    low = _apart(distinct, counts)
    high = _apart(distinct[len(low) :][::-1], counts[len(low) :][::-1])
    return (*low, *high)


def _apart(inwards: Array, counts: Array) -> list[str]:
    """The codes at one end of a column's distinct values, which are sorted from that end."""
    found: list[str] = []
    codes: list[str] = []
    for at, value in enumerate(inwards[: min(_MAX_BLANK_CODES, max(0, len(inwards) - 4))]):
        code, rest = number_text(value), inwards[at + 1 :].astype(np.float64)
        if not _BLANK_CODE.fullmatch(code) or (counts[at] < 2 and "999" not in code):
            break
        codes.append(code)
        gap, steps = abs(rest[0] - float(value)), np.abs(np.diff(rest))
        is_only_negative = value < 0 <= rest.min() and gap > 3 * np.median(steps[:10])
        if is_only_negative or gap > 2 * steps.sum() or (value < -9 and gap > steps.sum()):
            found = list(codes)
    return found
