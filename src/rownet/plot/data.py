"""What users pass to a plot, turned into columns, numbers and categories."""

from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from rownet.errors import RownetError
from rownet.features.targets import Targets, target_columns
from rownet.tables.frames import as_column, as_table, number_text
from rownet.tables.table import Array, Column, Dates, Numbers, Text, sort_keys

SECONDS_IN_A_DAY = 86_400
MAX_STEPS = 300


def columns_of(y: Any) -> dict[str, Column]:
    """The columns of a series, an array, a table or Targets, by name."""
    if not isinstance(y, Targets):
        columns = target_columns(y)
    elif y.values.ndim == 1:
        columns = {y.names[0]: as_column(y.classes).take(y.values)}
    else:
        columns = dict(zip(y.names, map(Numbers, y.values.T), strict=True))
    if not any(map(len, columns.values())):
        raise RownetError("There are no rows to plot.")
    return columns


def only_column(values: Any, argument: str) -> tuple[str, Column]:
    """The name and the cells of a single column. An unnamed one is called as its argument."""
    (name, column), *others = columns_of(values).items()
    if others:
        raise RownetError(f"This plot takes one column as {argument}, not {len(others) + 1}.")
    return argument if name == "y" else name, column


def same_length(**arguments: Sized) -> None:
    if len({len(each) for each in arguments.values()}) > 1:
        counts = " and ".join(f"{name} has {len(each):,}" for name, each in arguments.items())
        raise RownetError(f"The numbers of rows must match, but {counts}.")


def numbers(name: str, column: Column) -> Array:
    """Floats, with NaN for blanks and infinities. Dates become days since 1970, as Matplotlib's."""
    if isinstance(column, Text):
        raise RownetError(f"This plot needs numbers, but {name!r} holds text.")
    if isinstance(column, Dates):
        return column.seconds / SECONDS_IN_A_DAY
    return np.where(np.isfinite(column.values), column.values.astype(np.float64), np.nan)


def spelled(value: Any) -> str:
    """The name of a class."""
    return str(value) if isinstance(value, str | bool | np.bool_) else number_text(value)


def categories(column: Column) -> Text:
    """The column as categories, in scikit-learn's order of classes."""
    if isinstance(column, Text):
        text = column.compact()
        levels, ranks = np.unique(np.array(text.levels, dtype=object), return_inverse=True)
        return Text(text.spread(ranks, blank=-1), tuple(levels))
    values = sort_keys(column)
    distinct = np.unique(values[~column.blanks()])
    codes = np.where(column.blanks(), -1, np.searchsorted(distinct, values))
    return Text(codes, tuple(map(spelled, distinct)))


def joined_categories(columns: Sequence[Column]) -> Text:
    """Columns end to end, as categories with one set of levels."""
    numeric = [column.values for column in columns if isinstance(column, Numbers)]
    if len(numeric) == len(columns):
        return categories(Numbers(np.concatenate(numeric)))  # so that True meets 1
    texts = [categories(column) for column in columns]
    names = dict.fromkeys(name for text in texts for name in text.levels)
    codes = {name: code for code, name in enumerate(names)}
    parts = [
        text.spread(np.array([codes[name] for name in text.levels], int), -1) for text in texts
    ]
    return Text(np.concatenate(parts), tuple(names))


def commonest(text: Text, most: int) -> Text:
    """At most `most` levels, in their order, the rarest merged into a last one."""
    if len(text.levels) <= most:
        return text
    kept = np.sort(np.argsort(-text.counts(), kind="stable")[: most - 1])
    codes = np.full(len(text.levels), most - 1)
    codes[kept] = np.arange(most - 1)
    names = (*(text.levels[code] for code in kept), f"({len(text.levels) - most + 1:,} others)")
    return Text(text.spread(codes, blank=-1), names)


def crosstab(down: Text, across: Text) -> Array:
    """How many rows hold each pair of levels."""
    shape = (len(down.levels), len(across.levels))
    known = (down.codes >= 0) & (across.codes >= 0)
    cells = down.codes[known].astype(np.int64) * shape[1] + across.codes[known]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def row_shares(counts: Array) -> Array:
    return np.asarray(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1))


def steps(count: int) -> Array:
    """Steps to draw: evenly spread, and denser at the start, where most happens."""
    spread = np.r_[np.linspace(1, count, MAX_STEPS), np.geomspace(1, count, MAX_STEPS // 2)]
    return np.unique(np.rint(spread - 1).astype(int))


def predict(model: Any, X: Any, inputs: dict[str, Array]) -> Any:
    """Predict for other numbers in the columns of X, passed in the form that X has."""
    matrix = np.column_stack(list(inputs.values()))
    if hasattr(X, "columns") and hasattr(X, "dtypes"):  # a pandas or Polars frame
        return model.predict(type(X)(dict(zip(X.columns, matrix.T, strict=True))))
    return model.predict(inputs if len(inputs) > 1 and as_table(X).named else matrix)
