"""Effect curves (partial dependence): the mean prediction as one column varies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rownet.data.examples import typed
from rownet.errors import RownetError, did_you_mean
from rownet.inspection.results import Effect
from rownet.inspection.substitution import substituted_responses
from rownet.metrics.outputs import model_of
from rownet.model import Model
from rownet.model.explaining import shown_responses
from rownet.tables.frames import number_text
from rownet.tables.table import Array, Column, Dates, Table, Text, sample_rows, sort_keys

MAX_LEVELS = 12
TAIL = 0.025
"""The share of rows left off each end of a curve, where the model has seen little."""


def effect_curves(
    model: Any,
    X: Any,
    columns: Sequence[str] | None = None,
    *,
    n_points: int = 20,
    max_rows: int = 300,
) -> tuple[Effect, ...]:
    """One curve for each column, in its own units. A category shows its commonest levels.

    Parameters
    ----------
    model : fitted estimator or Model
    X : table
        The rows to average over.
    columns : list of str, optional
        By default all that are in use.
    n_points : int
        The most values on a curve.
    max_rows : int
        A larger table is sampled.

    Examples
    --------
    >>> (effect,) = rownet.effect_curves(model, X, ["area"])  # doctest: +SKIP
    """
    if n_points < 2 or max_rows < 1:
        raise RownetError("Effect curves need n_points of 2 or more and max_rows of 1 or more.")
    fitted = model_of(model)
    table = fitted.encoder.schema.align(X)
    names = fitted.encoder.schema.needed if columns is None else columns
    found = (effect_of([(fitted, table)], name, n_points, max_rows) for name in names)
    return tuple(effect for effect in found if effect is not None)


def effect_of(
    held_out: Sequence[tuple[Model, Table]], name: str, n_points: int, max_rows: int
) -> Effect | None:
    """The mean over several models, each on its own rows. None for a column of blanks."""
    first, table = held_out[0]
    roles = [each for each in first.encoder.roles if each.name == name and each.role != "drop"]
    if not roles:
        hint = did_you_mean(name, first.encoder.schema.needed)
        raise RownetError(f"The model uses no column {name!r}. {hint}")
    role = roles[0].role
    grid = _grid(typed(table, roles)[name], role, n_points)
    if not len(grid):
        return None
    means = np.mean([_means(model, rows, name, grid, max_rows) for model, rows in held_out], axis=0)
    curves = {name: tuple(means[:, at].tolist()) for name, at in shown_responses(first).items()}
    return Effect(name, role, spelled(grid, role), curves)


def _grid(column: Column, role: str, n_points: int) -> Column:
    """Cells of the column itself, so that every point is a value that occurs."""
    keys = sort_keys(column)
    column = column.take(~column.blanks() & np.isfinite(keys))
    keys = sort_keys(column)
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    if role in ("category", "text"):
        return column.take(firsts[np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])])
    if len(firsts) > n_points:
        places = np.linspace(TAIL, 1 - TAIL, n_points) * len(keys)
        firsts = firsts[np.unique(np.searchsorted(counts.cumsum(), places))]
    return column.take(firsts)


def _means(model: Model, table: Table, name: str, grid: Column, max_rows: int) -> Array:
    table = table.take(sample_rows(len(table), max_rows))
    donors = table.take(np.zeros(len(grid), int)).with_column(name, grid)
    orders = np.repeat(np.arange(len(grid))[:, None], len(table), axis=1)
    responses = substituted_responses(model, table, donors, [name] * len(grid), orders)
    return np.asarray(responses.mean(axis=1))


def spelled(grid: Column, role: str) -> tuple[float, ...] | tuple[str, ...]:
    if isinstance(grid, Text):
        return tuple(grid.levels[code] for code in grid.codes)
    if isinstance(grid, Dates):
        return tuple(np.datetime_as_string(grid.seconds.astype("datetime64[s]"), "auto").tolist())
    if role in ("category", "text"):
        return tuple(map(number_text, grid.values))
    return tuple(grid.values.astype(np.float64).tolist())
