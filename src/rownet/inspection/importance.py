"""Permutation importance: the harm done by shuffling one of the table's own columns."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.errors import RownetError
from rownet.inspection.results import Importance
from rownet.inspection.substitution import substituted_responses
from rownet.metrics.formulas import row_losses
from rownet.metrics.outputs import model_of, widened
from rownet.model import Model
from rownet.tables.table import Array

MAX_COLUMNS_MEASURED = 256
COLUMNS_AFTER_SCREENING = 64
SCREENING_ROWS = 80
DEFAULT_CELLS, DEFAULT_ROWS = 600_000, (300, 5000)
CELLS_AT_ONCE, MIN_ROWS_AT_ONCE = 4_000_000, 50

HeldOut = Sequence[tuple[Model, Examples]]
Figures = dict[str, tuple[float, float]]
"""Each column's mean harm, and its standard error."""


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    columns: Sequence[str] | None = None,
    repeats: int = 3,
    max_rows: int | None = None,
) -> Importance:
    """Measure the harm of shuffling each column. A category or a text counts as one column.

    Parameters
    ----------
    model : fitted estimator or Model
    X, y : table and targets
        Rows that the model never saw.
    columns : list of str, optional
        The columns to measure. By default all that are in use; of more than 256, the 64 that
        move the predictions most are measured in full and the rest once, on 80 rows.
    repeats : int
        Shuffles of each column.
    max_rows : int, optional
        A larger table is sampled. By default 5,000, and fewer above 120 columns, down to 300.

    Returns
    -------
    Importance
        `columns`, `means` and `standard_errors`, the most important first.

    Examples
    --------
    >>> rownet.permutation_importance(model, X_test, y_test).columns[:2]  # doctest: +SKIP
    ('area', 'town')
    """
    if repeats < 1 or (max_rows is not None and max_rows < 2):
        raise RownetError("Importance needs repeats of 1 or more and max_rows of 2 or more.")
    fitted = model_of(model)
    affordable = np.clip(DEFAULT_CELLS // len(fitted.encoder.schema.needed), *DEFAULT_ROWS)
    data = Examples.for_model(fitted, X, y).sample(max_rows or int(affordable))
    if columns is not None:
        return importance_of([(fitted, data)], list(data.table.select(columns).columns), repeats)
    used, figures = list(fitted.encoder.schema.needed), Figures()
    if len(used) > MAX_COLUMNS_MEASURED:
        used, figures = _screening(fitted, data, used)
    return _ranked(fitted, figures | _measured([(fitted, data)], used, repeats), len(data))


def importance_of(held_out: HeldOut, names: Sequence[str], repeats: int) -> Importance:
    """Pooled over several models, each on its own rows."""
    n_rows = sum(len(data) for _, data in held_out)
    return _ranked(held_out[0][0], _measured(held_out, names, repeats), n_rows)


def screened(model: Model, data: Examples, names: Sequence[str]) -> list[str]:
    """The columns that are worth measuring in full."""
    return list(names) if len(names) <= MAX_COLUMNS_MEASURED else _screening(model, data, names)[0]


def _screening(model: Model, data: Examples, names: Sequence[str]) -> tuple[list[str], Figures]:
    """On a few rows: the columns that move predictions most, and rough figures for all."""
    few = data.sample(SCREENING_ROWS)
    harms, moves = _harms(model, few, names, repeats=1)
    kept = np.argsort(-moves, kind="stable")[:COLUMNS_AFTER_SCREENING]
    return [names[at] for at in kept], _figures(names, harms, [few])


def _ranked(model: Model, figures: Figures, n_rows: int) -> Importance:
    names = tuple(sorted(figures, key=lambda name: -figures[name][0]))
    measure = "fall in R²" if model.task == "regression" else "rise in log loss"
    means, errors = (tuple(figures[name][at] for name in names) for at in (0, 1))
    return Importance(measure, names, means, errors, n_rows)


def _measured(held_out: HeldOut, names: Sequence[str], repeats: int) -> Figures:
    harms = np.hstack([_harms(model, data, names, repeats)[0] for model, data in held_out])
    return _figures(names, harms, [data for _, data in held_out])


def _figures(names: Sequence[str], harms: Array, parts: Sequence[Examples]) -> Figures:
    means = harms.mean(axis=1)
    deviations = harms - means[:, None]
    groups = [data.splitter.groups for data in parts if data.splitter.groups is not None]
    if groups:  # a group's rows err together
        deviations = np.array([np.bincount(np.concatenate(groups), each) for each in deviations])
    errors = np.linalg.norm(deviations, axis=1) / harms.shape[1]
    return dict(zip(names, zip(means.tolist(), errors.tolist(), strict=True), strict=True))


def _harms(model: Model, data: Examples, names: Sequence[str], repeats: int) -> tuple[Array, Array]:
    """The rise in each row's loss [columns, rows], and how far the predictions moved [columns].

    Rows are shuffled within random batches, which bounds the memory.
    """
    rng, targets = np.random.default_rng(0), data.targets
    shuffled = [None, *[*names] * repeats]
    row_cost = len(model.encoder.schema.needed) + len(shuffled) * targets.n_outputs
    n_batches = math.ceil(len(data) / max(MIN_ROWS_AT_ONCE, CELLS_AT_ONCE // row_cost))
    harms, moves = np.zeros((len(names), len(data))), np.zeros(repeats * len(names))
    for rows in np.array_split(rng.permutation(len(data)), n_batches):
        table, truth = data.table.take(rows), targets.take(rows)
        orders = rng.permuted(np.tile(np.arange(len(rows)), (len(shuffled), 1)), axis=1)
        found = substituted_responses(model, table, table, shuffled, orders)
        losses = np.array([row_losses(truth, widened(each, targets)) for each in found])
        harms[:, rows] = (losses[1:] - losses[0]).reshape(repeats, -1, len(rows)).mean(axis=0)
        moves += np.abs(found[1:] - found[0]).sum(axis=(1, 2))
    weights = data.weights_or_ones()
    return harms * weights / weights.mean(), moves.reshape(repeats, -1).sum(axis=0)
