"""Numbers that measure nothing: row numbers, codes for categories and codes for a blank."""

import re
from typing import Literal

import numpy as np

from rownet.tables.frames import number_text
from rownet.tables.table import Array

MIN_ROWS_TO_JUDGE = 8
NEARLY_ALL = 0.95

Look = Literal["named as codes", "codes", "could be codes"]

_IDENTIFIER_NAME = re.compile(
    r"^(|index|idx|rows?|record|case|obs|observation|entry|no|nr|num|number|serial|key|unnamed.*"
    r"|participant|subject|patient|respondent|customer|sample)$|\b(uu|gu)?id$|^id\b"
    r"|^(row|record|case|line|obs|sample|serial|seq|s[rl]?|participant|subject|patient|customer"
    r"|order|invoice|account|ticket|employee|student) ?(no|nr|num|number|name)s?$"
)
_CODE_NAME = re.compile(r"\b(id|code|zip|zipcode|postcode|sku)$|^id\b")
_MEASURE_NAME = re.compile(
    r"^[tx]$|time|year|month|week|day|date|hour|minute|second|step|epoch|cycle|dos(e|age)|temp"
    r"|weight|height|length|width|depth|size|area|volume|distance|speed|pressure|angle|mass"
    r"|price|cost|amount|income|salary|score|percent|concentration|frequency|voltage|population"
    r"|thick|altitude|elevation|diameter|radius|duration|humidity|power|force|current|tenure"
    r"|\b(age|count|rank|level|rate|load|conc|pct|n|[mk]?g|[cmk]?m|ml|deg|degrees|rpm|hz)\b"
)
_BLANK_CODE = re.compile(r"-?9+[6-9](\.9+)?|-(1|9|([78])\3+|[1-9]0{2,})|(7{3,}|8{3,})")
_MAX_BLANK_CODES = 3
_LONG_RUN = 500


def words_of(name: str) -> str:
    """`userId` and `USER_ID` as "user id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_an_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(words_of(name)))


def identifies_rows(name: str, values: Array, distinct: Array, n_rows: int) -> str | None:
    """Why these whole numbers only name their rows, if they do.

    `values` are filled cells in their order, sampled from a table of `n_rows`.
    """
    if len(values) < MIN_ROWS_TO_JUDGE or len(distinct) < NEARLY_ALL * len(values):
        return None
    if names_an_identifier(name):
        return "an identifier: a different number in each row"
    if len(distinct) < max(len(values), 30) or _MEASURE_NAME.search(words_of(name)):
        return None
    first, gaps = distinct[0], np.diff(distinct)
    if first < 0 or distinct[-1] - first > 2.5 * n_rows or gaps.min() > 1:
        return None
    # An experiment with one row for each setting may show any one of these signs.
    starts_at_one = first <= (1 if gaps.max() == 1 else gaps.max() + 2)
    signs = starts_at_one, np.array_equal(values, distinct), len(values) >= _LONG_RUN
    return "a row number" if sum(map(bool, signs)) >= 2 else None


def look_of(name: str, distinct: Array, counts: Array) -> Look | None:
    """Whether recurring whole numbers are labels, by their name or by how they are spread.

    Neighbouring values of a measurement are about equally common, unless one is round. Codes are
    long, are handed out close together, and are common or rare whatever their neighbours are.
    """
    n_filled, words = counts.sum(), words_of(name)
    if len(distinct) <= 2 or distinct[0] < -1 or n_filled < MIN_ROWS_TO_JUDGE:
        return None
    recur = len(distinct) <= n_filled / 2
    if _CODE_NAME.search(words) and (recur or names_an_identifier(name)):
        return "named as codes" if len(distinct) < NEARLY_ALL * n_filled else None
    low, middle, high = distinct[np.searchsorted(counts.cumsum(), n_filled * np.arange(1, 4) / 4)]
    are_round = (distinct % 5 == 0).mean() > 0.4
    if not recur or len(distinct) <= 12 or middle < 10_000 or are_round:
        return None
    if _MEASURE_NAME.search(words):
        return None
    in_commonest_tenth = np.sort(counts)[-(len(counts) // 10) :].sum() / n_filled
    close = np.diff(distinct) <= 3
    left, right = counts[:-1][close], counts[1:][close]
    # The mean of these terms is 1 where neighbours differ only by chance.
    is_uneven = not close.any() or np.mean((left - right) ** 2 / (left + right)) > 2.5
    is_packed = close.mean() > 0.3 or high - low < 0.3 * middle
    if not is_uneven:
        return None
    return "codes" if in_commonest_tenth > 0.45 and is_packed else "could be codes"


def blank_codes(distinct: Array, counts: Array) -> tuple[str, ...]:
    """The values, such as -999, that look like codes and lie apart from all the others."""
    low = _apart(distinct, counts)
    return (*low, *_apart(distinct[len(low) :][::-1], counts[len(low) :][::-1]))


def _apart(inwards: Array, counts: Array) -> list[str]:
    """The codes at one end of a column's distinct values, which are sorted from that end."""
    found: list[str] = []
    codes: list[str] = []
    for at, value in enumerate(inwards[: min(_MAX_BLANK_CODES, max(0, len(inwards) - 2))]):
        code, rest = number_text(value), inwards[at + 1 :].astype(np.float64)
        if not _BLANK_CODE.fullmatch(code) or (counts[at] < 2 and "999" not in code):
            break
        if len(rest) < 4 and len(code) < 3:  # 99 beside 1 and 5 may be a third setting
            break
        codes.append(code)
        gap, steps = abs(rest[0] - float(value)), np.abs(np.diff(rest))
        # A code at the other end is no part of the measurements' range.
        ends_in_code = len(steps) > 4 and _BLANK_CODE.fullmatch(number_text(inwards[-1]))
        width = steps[: -1 if ends_in_code else None].sum()
        is_only_negative = value < 0 <= rest.min() and gap > 3 * np.median(steps[:10])
        if is_only_negative or gap > 2 * width or (value < -9 and gap > width):
            found = list(codes)
    return found
