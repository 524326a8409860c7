"""What is to be predicted: its task, its names, its classes and its values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from rownet import scratch
from rownet.errors import RownetError, listed
from rownet.limits import MAX_CLASSES
from rownet.tables.evidence import parse_numbers
from rownet.tables.frames import as_column, as_table
from rownet.tables.table import (
    Array,
    Column,
    Dates,
    Locate,
    Numbers,
    Rows,
    Table,
    Text,
    data_row,
    distinct_values,
    mapped,
)

Task = Literal["binary", "multiclass", "multilabel", "regression"]

_NEGATIONS = {"no", "not", "non", "without"}
_EVENT = re.compile(
    "yes|positive|present|abnormal|anomal.*|attack|attrited|bad|cancell?ed|cancer|case|churn.*"
    "|dead|death|deceased|default.*|defect.*|died|diseased?|fail.*|fake|faulty?|fraud.*|ill"
    "|infected|malicious|malignant|phishing|sick|spam|tumou?r"
)
_ABSENCE = re.compile(
    "negative|absent|benign|clean|control|genuine|good|healthy|legit.*|none|normal|ok|regular"
    "|repaid|retained|safe|stayed|well|nein|nee"
)


@dataclass(frozen=True, eq=False)
class Targets:
    task: Task
    names: tuple[str, ...]
    classes: Array
    """The sorted labels: 0 and 1 for multi-label, none for regression."""
    values: Array
    """Class indexes [rows], 0 or 1 [rows, labels], or numbers [rows, targets]."""

    @classmethod
    def of(cls, y: Any, classify: bool, locate: Locate = data_row) -> Targets:
        if isinstance(y, Targets):
            return y
        if y is None:
            raise RownetError("Fitting requires y to be passed, but the target y is None.")
        columns = target_columns(y)
        for name, column in columns.items():
            _refuse_blanks(name, column, locate)
        names = tuple(columns)
        if not classify:
            values = [_numbers(name, column, locate) for name, column in columns.items()]
            return cls("regression", names, np.empty(0), _side_by_side(values, np.float64))
        if len(columns) > 1:
            flags = [_flags(name, column) for name, column in columns.items()]
            return cls("multilabel", names, np.array([0, 1]), _side_by_side(flags, np.int32))
        classes, indexes = _classes(names[0], _as_given(y, names[0], columns[names[0]]))
        return cls("binary" if len(classes) == 2 else "multiclass", names, classes, indexes)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_outputs(self) -> int:
        """How many numbers a network must put out for a row. Two classes need only one."""
        if self.task == "multiclass":
            return len(self.classes)
        return len(self.names)

    def take(self, rows: Rows) -> Self:
        return replace(self, values=scratch.take(self.values, rows))

    def like(self, y: Any) -> Self:
        """Other rows' targets, in these classes."""
        other = Targets.of(y, classify=self.task != "regression")
        order = self._places_among(other.names)
        if other.values.ndim == 2:
            is_in_order = order == list(range(len(other.names)))
            return replace(self, values=other.values if is_in_order else other.values[:, order])
        index = {label: position for position, label in enumerate(self.classes.tolist())}
        if unknown := [label for label in other.classes.tolist() if label not in index]:
            raise RownetError(f"The training rows have no class {listed(unknown)}.")
        positions = np.array([index[label] for label in other.classes.tolist()], np.int32)
        return replace(self, values=scratch.take(positions, other.values))

    def _places_among(self, names: Sequence[str]) -> list[int]:
        """Where each target is among `names`: by name or, if the names differ, by position."""
        if set(self.names) <= set(names) and (len(self.names) > 1 or self.task == "regression"):
            return [names.index(name) for name in self.names]
        if len(names) != len(self.names):
            raise RownetError(f"Expected {len(self.names)} target(s), but got {len(names)}.")
        pairs = zip(self.names, names, strict=True)
        if any(ours != theirs and theirs in self.names for ours, theirs in pairs):
            raise RownetError(
                f"The targets are {listed(self.names)}, but got {listed(names)}. Rename them."
            )
        return list(range(len(names)))


def target_columns(y: Any) -> dict[str, Column]:
    """The columns of y by name. Unnamed ones are called y, or y0, y1, ..."""
    if isinstance(y, Column):
        return {"y": y}
    if isinstance(y, str):
        raise RownetError(f"y holds the target's values, not its name. Pass X[{y!r}].")
    if not hasattr(y, "shape") and not isinstance(y, Table | Mapping):
        y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if isinstance(y, Table | Mapping) or len(y.shape) > 1:
        table = as_table(y)
        if table.named:
            return table.columns
        single = len(table.columns) == 1
        return {"y" if single else f"y{at}": each for at, each in enumerate(table.columns.values())}
    return {str(getattr(y, "name", None) or "y"): as_column(y)}


def default_positive(classes: Array) -> int:
    """Of two classes, the index of the one to detect: by their words, or else the later one."""
    if len(classes) != 2:
        return 1
    first, second = (re.findall(r"[^\W\d_]+", str(label).casefold()) for label in classes)
    for one, other, index in ((first, second, 0), (second, first, 1)):
        if _NEGATIONS.intersection(other) - set(one):
            return int(index if _sign(one) >= 0 else not index)
    return int(_sign(first) <= _sign(second))


def _sign(words: Sequence[str]) -> int:
    """1 for the name of an event, -1 for that of its absence, and else 0."""
    return any(map(_EVENT.fullmatch, words)) or -any(map(_ABSENCE.fullmatch, words))


def _side_by_side(columns: Sequence[Array], dtype: type) -> Array:
    matrix = scratch.empty((len(columns[0]), len(columns)), dtype)
    for at, column in enumerate(columns):
        matrix[:, at] = column
    return matrix


def _refuse_blanks(name: str, column: Column, locate: Locate) -> None:
    if isinstance(column, Dates):
        raise RownetError(
            f"The target {name!r} holds dates. Turn them into numbers of days or, to use them as "
            "classes, into text (--category)."
        )
    blanks = column.blanks()
    if isinstance(column, Numbers):
        blanks = blanks | np.isinf(column.values)
    if blanks.any():
        raise RownetError(
            f"The target {name!r} is blank, NaN or infinite in {blanks.sum():,} row(s), first in "
            f"{locate(int(blanks.argmax()))}. A target is never filled in: leave those rows out."
        )


def _numbers(name: str, column: Column, locate: Locate) -> Array:
    if isinstance(column, Numbers):
        return column.values
    assert isinstance(column, Text)
    column = column.compact()
    values = column.spread(parse_numbers(column.levels, name, column.notation), blank=np.nan)
    if (unread := ~np.isfinite(values)).any():
        raise RownetError(
            f"Regression needs numbers, but the target {name!r} holds "
            f"{column.levels[column.codes[unread.argmax()]]!r} in {locate(int(unread.argmax()))}. "
            "Correct that cell or, if these are classes, classify instead."
        )
    return values


def _flags(name: str, column: Column) -> Array:
    if not isinstance(column, Numbers) or not np.isin(column.values, (0, 1)).all():
        raise RownetError(
            f"Several class targets must each hold 0 or 1, but {name!r} holds other values. "
            "Fit one model for each such target."
        )
    return column.values


def _as_given(y: Any, name: str, column: Column) -> Column:
    """Among features, numbers may count as text, as in a pandas category. Labels may not."""
    if not isinstance(column, Text) or isinstance(y, Column | Table | Mapping):
        return column
    labels = np.asarray(y, dtype=object).ravel().tolist()
    kinds = {issubclass(kind, str | bytes) for kind in set(map(type, labels))}
    if len(kinds) > 1:
        raise RownetError(
            f"The target {name!r} mixes text with other values. Make every label text, "
            "as with y.astype(str)."
        )
    return column if True in kinds else as_column(labels)


def _classes(name: str, column: Column) -> tuple[Array, Array]:
    if isinstance(column, Text):
        text = column.compact()
        classes, ranks = np.unique(np.array(text.levels, dtype=object), return_inverse=True)
        indexes = text.spread(ranks.astype(np.int32), blank=-1)
    else:
        assert isinstance(column, Numbers)
        classes = distinct_values(column.values)
        indexes = mapped(lambda cells: classes.searchsorted(cells).astype(np.int32), column.values)
        if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
            raise RownetError(
                f"Unknown label type: the target {name!r} holds continuous numbers, not classes. "
                "Use NetRegressor or --task regression."
            )
    if len(classes) > MAX_CLASSES:
        raise RownetError(
            f"The target {name!r} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "If it is a quantity, use NetRegressor or --task regression."
        )
    return classes, indexes
