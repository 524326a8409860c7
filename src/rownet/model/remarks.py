"""Columns to set beside predictions: why each row got its answer, and what is odd about it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from rownet.errors import RownetError
from rownet.features.surprises import odd_cells
from rownet.model.contributions import Contributions, cell_texts
from rownet.model.explaining import contributions, shown_responses
from rownet.model.model import Model
from rownet.model.telling_words import telling_words
from rownet.tables.table import Array, Table


def reason_columns(model: Model, table: Table, responses: Array, top: int) -> dict[str, Any]:
    """`reason_1_column`, `reason_1_value`, `reason_1_effect` and so on, the largest effect first.

    They explain the predicted class of many or, under its name, each of several targets or labels.
    """
    if top < 1:
        raise RownetError(f"The number of reasons must be 1 or more, not {top}.")
    names, shown = np.array(model.encoder.schema.needed, object), shown_responses(model)
    if model.task == "multiclass":
        suffixes, wanted = [""], model.decide(responses)[:, None]
    else:
        suffixes = [f"_{name}" * (len(shown) > 1) for name in shown]
        wanted = np.tile(list(shown.values()), (len(table), 1))
    _, parts = contributions(model, table, responses, wanted)
    columns: dict[str, Any] = {}
    for suffix, effects, outputs in zip(suffixes, parts.swapaxes(0, 1), wanted.T, strict=True):
        largest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :top]
        for rank, places in enumerate(largest.T, start=1):
            values = np.empty(len(table), object)
            for at in np.unique(places):
                rows = places == at
                values[rows] = _values(
                    model, names[at], table.select([names[at]]).take(rows), outputs[rows]
                )
            effect = effects[np.arange(len(table)), places]
            found = {"column": _texts(names[places]), "value": _texts(values), "effect": effect}
            columns |= {f"reason_{rank}_{part}{suffix}": each for part, each in found.items()}
    return columns


def _values(model: Model, name: str, table: Table, outputs: Array) -> list[str | None]:
    """A column's cells. A text is given by the words that mattered, if any did."""
    cells = cell_texts(table[name])
    if name not in model.encoder.texts:
        return cells
    words = telling_words(model, name, table, outputs)
    return [", ".join(each) or cell for each, cell in zip(words, cells, strict=True)]


def effect_columns(found: Contributions) -> dict[str, Any]:
    """`prediction`, `base` and `effect_<column>`, each ending in its output's name if several."""
    columns: dict[str, Any] = {}
    for output in found.outputs:
        one, suffix = found.of(output), f"_{output}" * (len(found.outputs) > 1)
        parts = {"prediction": one.predictions, "base": np.full(len(one), one.base)}
        parts |= zip((f"effect_{name}" for name in one.columns), one.values.T, strict=True)
        columns |= {name + suffix: each for name, each in parts.items()}
    for name, words in found.words.items():
        columns[f"words_{name}"] = _texts(", ".join(each) or None for each in words)
    return columns


def flag_column(model: Model, table: Table) -> pl.Series:
    """For each row, such as "age: out of range; town: unseen level". None if nothing is odd."""
    flags = np.full(len(table), "", object)
    for name, kind, rows in odd_cells(model.encoder, table):
        flags[rows] += f"; {name}: {kind}"
    return _texts(each.removeprefix("; ") or None for each in flags)


def _texts(cells: Iterable[str | None]) -> pl.Series:
    """Of one type, even in a chunk where every cell is blank."""
    return pl.Series(list(cells), dtype=pl.String)
