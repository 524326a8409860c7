"""Permutation importance: the harm done by shuffling one of the table's own columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.errors import RownetError
from rownet.inspection.results import Importance
from rownet.metrics.formulas import row_losses
from rownet.metrics.outputs import model_of, predict_values, widened
from rownet.model import Model
from rownet.tables.table import Array

MAX_COLUMNS_MEASURED = 256
COLUMNS_AFTER_SCREENING = 64
SCREENING_BLOCKS = 32
SCREENING_ROWS = 200

HeldOut = Sequence[tuple[Model, Examples]]


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    columns: Sequence[str] | None = None,
    repeats: int = 3,
    max_rows: int = 5000,
) -> Importance:
    """Shuffle each column of rows that `model` never saw. A category counts as one column."""
    if repeats < 1 or max_rows < 2:
        raise RownetError("Importance needs repeats of 1 or more and max_rows of 2 or more.")
    fitted = model_of(model)
    data = Examples.for_model(fitted, X, y).sample(max_rows)
    names = fitted.encoder.schema.needed if columns is None else columns
    return importance_of([(fitted, data)], list(data.table.select(names).columns), repeats)


def importance_of(held_out: HeldOut, names: Sequence[str], repeats: int) -> Importance:
    harms = np.concatenate(
        [_harms(model, data, names, repeats) for model, data in held_out], axis=1
    )
    n_rows, means = harms.shape[1], harms.mean(axis=1)
    deviations = harms - means[:, None]
    groups = [data.splitter.groups for _, data in held_out if data.splitter.groups is not None]
    if groups:  # a group's rows err together
        deviations = np.array([np.bincount(np.concatenate(groups), each) for each in deviations])
    errors = np.linalg.norm(deviations, axis=1) / n_rows
    order = np.argsort(-means, kind="stable")
    return Importance(
        "fall in R²" if held_out[0][0].task == "regression" else "rise in log loss",
        tuple(names[at] for at in order),
        tuple(means[order].tolist()),
        tuple(errors[order].tolist()),
        n_rows,
    )


def screened(model: Model, data: Examples, names: Sequence[str]) -> list[str]:
    """Thin out very many columns: shuffle them in blocks, and keep those that move predictions."""
    if len(names) <= MAX_COLUMNS_MEASURED:
        return list(names)
    data, rng, kept = data.sample(SCREENING_ROWS), np.random.default_rng(0), np.array(names, object)
    before = predict_values(model, data.table)
    while len(kept) > COLUMNS_AFTER_SCREENING:
        blocks = np.array_split(rng.permutation(kept), SCREENING_BLOCKS)
        moved = [
            np.abs(_shuffled_values(model, data, block, rng) - before).mean() for block in blocks
        ]
        kept = np.concatenate([blocks[at] for at in np.argsort(moved)[SCREENING_BLOCKS // 2 :]])
    return list(kept)


def _harms(model: Model, data: Examples, names: Sequence[str], repeats: int) -> Array:
    """The rise in each row's loss: [columns, rows]."""

    def losses(values: Array) -> Array:
        return row_losses(data.targets, widened(values, data.targets))

    rng, harms = np.random.default_rng(0), np.zeros((len(names), len(data)))
    for at, name in enumerate(names):
        for _ in range(repeats):
            harms[at] += losses(_shuffled_values(model, data, [name], rng)) / repeats
    weights = data.weights_or_ones()
    return np.asarray(
        (harms - losses(predict_values(model, data.table))) * weights / weights.mean()
    )


def _shuffled_values(
    model: Model, data: Examples, names: Sequence[str] | Array, rng: np.random.Generator
) -> Array:
    shuffled = data.table.select(names).take(rng.permutation(len(data)))
    return predict_values(model, replace(data.table, columns=data.table.columns | shuffled.columns))
