"""Whether targets are classes or quantities, by their cells and by the settings given."""

import re
from collections.abc import Mapping
from typing import Literal

import numpy as np

from rownet.features.numbering import words_of
from rownet.features.roles import LEADING_ZERO
from rownet.tables.spelling import is_missing, looks_numeric
from rownet.tables.table import Array, Column, Dates, Numbers, Text, distinct_values, mapped

Kind = Literal["classification", "regression"]

MAX_CLASSES_GUESSED = 10
_CLASS_NAME = re.compile(r"\b(class|label|category|type|kind|code|id|digit|cluster|species)\b")
_COUNT_NAME = re.compile(
    r"^(n|num|nb|number of|no of) |\b(counts?|cnt|total|quantity|qty|times|days|visits|children"
    r"|kids|claims|goals|accidents|defects|errors|calls|orders|purchases|events|admissions)\b"
)


def choose_task(
    targets: Mapping[str, Column], implied: tuple[Kind, str] | None = None
) -> tuple[Kind, str]:
    """The task and why. Whole numbers could be either, so there a task that is `implied` stands.

    It comes with the metric or setting that implies it.
    """
    name, first = next(iter(targets.items()))
    numbers = [each.values for each in targets.values() if isinstance(each, Numbers)]
    whole = len(numbers) == len(targets) and all(map(_are_whole, numbers))
    if whole and implied:
        return implied[0], f"the target holds whole numbers, and {implied[1]} is for {implied[0]}"
    if len(targets) > 1 and whole and all(np.isin(each, (0, 1)).all() for each in numbers):
        return "classification", "every target holds 0 or 1"
    if len(targets) > 1 and numbers:
        return "regression", "the targets hold numbers other than 0 and 1"
    return guess_task(first, name)


def guess_task(column: Column, name: str = "") -> tuple[Kind, str]:
    """The task that a target column suggests, and why."""
    if isinstance(column, Text):
        return _task_of_text(column.compact())
    if isinstance(column, Dates):
        return "regression", "the target holds dates"
    if not _are_whole(column.values):
        return "regression", "the target holds fractions"
    distinct = distinct_values(column.values)
    distinct = distinct[~np.isnan(distinct)]
    reason = f"the target holds {len(distinct):,} different whole numbers"
    if len(distinct) <= 2:
        return "classification", reason
    if len(distinct) > min(MAX_CLASSES_GUESSED, len(column) / 2):
        return "regression", reason
    frequencies = np.array([np.count_nonzero(column.values == each) for each in distinct])
    if _are_counts(words_of(name), distinct, frequencies):
        return "regression", f"the target holds counts from {distinct[0]:.0f} to {distinct[-1]:.0f}"
    return "classification", reason


def _are_whole(values: Array) -> bool:
    return not mapped(lambda cells: cells > np.floor(cells), values).any()


def _task_of_text(text: Text) -> tuple[Kind, str]:
    if any(map(LEADING_ZERO.match, text.levels)):
        return "classification", "the target holds codes with leading zeros"
    counts = text.counts()
    numeric = np.array([*map(looks_numeric, text.levels)], bool)
    filled = ~np.array([*map(is_missing, text.levels)], bool)
    if numeric.sum() > MAX_CLASSES_GUESSED and counts[numeric].sum() > 0.9 * counts[filled].sum():
        return "regression", "the target holds mostly numbers"
    return "classification", f"the target is text with {len(text.levels):,} values"


def _are_counts(name: str, distinct: Array, frequencies: Array) -> bool:
    """By the name, or by the shape: counts start at 0, peak once, and tail off."""
    if distinct[0] < 0 or _CLASS_NAME.search(name):
        return False
    if _COUNT_NAME.search(name):
        return len(distinct) > 3
    if len(distinct) < 5 or distinct[0] > 0 or distinct[4] > 4:
        return False
    # The square root of a frequency varies by about 0.5 by chance, whatever its size.
    steps, peak = np.diff(np.sqrt(frequencies)), frequencies.argmax()
    peaks_once = (steps[:peak] > -2).all() and (steps[peak:] < 2).all()
    return bool(peaks_once and frequencies[-1] < frequencies[peak] / 3)
