"""Whether targets are classes or quantities, by their cells and by the settings given."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from rownet.features.roles import LEADING_ZERO
from rownet.features.targets import guess_task
from rownet.tables.table import Column, Numbers, Text

Kind = Literal["classification", "regression"]

CLASS_SETTINGS = ("class_weight", "threshold", "positive")
REGRESSION_SETTINGS = ("scale_target", "interval")
SETTINGS_THAT_MEASURE = ("monitor", "metrics", "metric", "loss")
# Words in the names of metrics and losses.
CLASS_WORDS = (
    *("accuracy", "f1", "precision", "recall", "auc", "jaccard", "brier", "matthews"),
    *("log_loss", "entropy"),
)
REGRESSION_WORDS = (
    *("r2", "mae", "mse", "error", "deviance", "variance"),
    *("squared", "absolute", "huber", "quantile", "poisson"),
)


def choose_task(columns: Sequence[Column], settings: Mapping[str, Any]) -> tuple[Kind, str]:
    """The task and why. Whole numbers could be either, so there a metric or setting settles it."""
    numbers = [each.values for each in columns if isinstance(each, Numbers)]
    whole = len(numbers) == len(columns) and all((np.floor(each) == each).all() for each in numbers)
    if whole and (implied := next(_implied(settings), None)):
        return implied[0], f"the target holds whole numbers, and {implied[1]} is for {implied[0]}"
    if len(columns) > 1 and whole and all(np.isin(each, (0, 1)).all() for each in numbers):
        return "classification", "every target holds 0 or 1"
    if len(columns) > 1 and numbers:
        return "regression", "the targets hold numbers other than 0 and 1"
    if isinstance(columns[0], Text) and any(map(LEADING_ZERO.match, columns[0].levels)):
        return "classification", "the target holds codes with leading zeros"
    return guess_task(columns[0])


def _implied(settings: Mapping[str, Any]) -> Iterator[tuple[Kind, str]]:
    for setting in SETTINGS_THAT_MEASURE:
        given = settings.get(setting)
        for name in map(str, given if isinstance(given, list | tuple) else [given]):
            if any(word in name.lower() for word in CLASS_WORDS):
                yield "classification", name
            elif any(word in name.lower() for word in REGRESSION_WORDS):
                yield "regression", name
    given = [name for name, value in settings.items() if value is not None]
    yield from (("classification", name) for name in CLASS_SETTINGS if name in given)
    yield from (("regression", name) for name in REGRESSION_SETTINGS if name in given)
