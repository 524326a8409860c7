"""What is to be predicted: its task, its names, its classes and its values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from rownet.errors import RownetError, listed
from rownet.limits import MAX_CLASSES
from rownet.tables.frames import as_column, as_table
from rownet.tables.spelling import looks_numeric, parse_numbers
from rownet.tables.table import Array, Column, Dates, Numbers, Rows, Table, Text

Task = Literal["binary", "multiclass", "multilabel", "regression"]

MAX_CLASSES_GUESSED = 10


@dataclass(frozen=True, eq=False)
class Targets:
    task: Task
    names: tuple[str, ...]
    classes: Array
    """The sorted labels: 0 and 1 for multi-label, none for regression."""
    values: Array
    """Class indexes [rows], 0 or 1 [rows, labels], or numbers [rows, targets]."""

    @classmethod
    def of(cls, y: Any, classify: bool) -> "Targets":
        if isinstance(y, Targets):
            return y
        if y is None:
            raise RownetError("Fitting requires y to be passed, but the target y is None.")
        columns = target_columns(y)
        for name, column in columns.items():
            _refuse_blanks(name, column)
        names = tuple(columns)
        if not classify:
            values = [_numbers(name, column) for name, column in columns.items()]
            return cls("regression", names, np.empty(0), np.stack(values, axis=1))
        if len(columns) > 1:
            flags = [_flags(name, column) for name, column in columns.items()]
            return cls("multilabel", names, np.array([0, 1]), np.stack(flags, axis=1))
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
        return replace(self, values=self.values[rows])

    def like(self, y: Any) -> Self:
        """Other rows' targets, in these classes."""
        other = Targets.of(y, classify=self.task != "regression")
        if len(other.names) != len(self.names):
            raise RownetError(f"Expected {len(self.names)} target(s), but got {len(other.names)}.")
        if other.values.ndim == 2:
            return replace(self, values=other.values)
        index = {label: position for position, label in enumerate(self.classes.tolist())}
        if unknown := [label for label in other.classes.tolist() if label not in index]:
            raise RownetError(f"The training rows have no class {listed(unknown)}.")
        positions = np.array([index[label] for label in other.classes.tolist()], np.int32)
        return replace(self, values=positions[other.values])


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


def guess_task(column: Column) -> tuple[Literal["classification", "regression"], str]:
    """The task that a target column suggests, and why."""
    if isinstance(column, Text):
        text = column.compact()
        numeric = np.array([looks_numeric(level) for level in text.levels], bool)
        if numeric.sum() > MAX_CLASSES_GUESSED and text.counts()[numeric].sum() > 0.9 * len(text):
            return "regression", "the target holds mostly numbers"
        return "classification", f"the target is text with {len(text.levels):,} values"
    if isinstance(column, Dates):
        return "regression", "the target holds dates"
    distinct = np.unique(column.values[~column.blanks()]).astype(np.float64)
    if (distinct != np.round(distinct)).any():
        return "regression", "the target holds fractions"
    few = len(distinct) <= 2 or len(distinct) <= min(MAX_CLASSES_GUESSED, len(column) / 2)
    reason = f"the target holds {len(distinct):,} different whole numbers"
    return "classification" if few else "regression", reason


def _refuse_blanks(name: str, column: Column) -> None:
    if isinstance(column, Dates):
        raise RownetError(f"The target {name!r} holds dates. Turn them into numbers of days first.")
    blanks = column.blanks()
    if isinstance(column, Numbers):
        blanks = blanks | np.isinf(column.values)
    if blanks.any():
        raise RownetError(
            f"The target {name!r} is blank, NaN or infinite in {blanks.sum():,} row(s), first in "
            f"data row {blanks.argmax() + 1}. A target is never filled in: leave those rows out."
        )


def _numbers(name: str, column: Column) -> Array:
    if isinstance(column, Numbers):
        return column.values.astype(np.float64)
    assert isinstance(column, Text)
    values = column.spread(parse_numbers(column.levels, name), blank=np.nan)
    if (unread := ~np.isfinite(values)).any():
        raise RownetError(
            f"Regression needs numbers, but the target {name!r} holds "
            f"{column.levels[column.codes[unread.argmax()]]!r} in data row {unread.argmax() + 1}. "
            "Correct that cell or, if these are classes, classify instead."
        )
    return values


def _flags(name: str, column: Column) -> Array:
    if not isinstance(column, Numbers) or not np.isin(column.values, (0, 1)).all():
        raise RownetError(
            f"Several class targets must each hold 0 or 1, but {name!r} holds other values. "
            "Fit one model for each such target."
        )
    return column.values.astype(np.int32)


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
        indexes = ranks[text.codes]
    else:
        assert isinstance(column, Numbers)
        classes, indexes = np.unique(column.values, return_inverse=True)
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
    return classes, indexes.astype(np.int32)
