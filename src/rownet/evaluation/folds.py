"""The folds of a cross-validation: a number, a column or a splitter, held to one rule."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.data.splits import Split, Splitter, complete
from rownet.errors import RownetError
from rownet.evaluation.segments import cell_values
from rownet.evaluation.split_choice import split_rule
from rownet.tables.table import Array

MIN_FOLDS_AS_GROUPS = 3


@dataclass(frozen=True, eq=False)
class Folds:
    splits: list[Split]
    inner: Splitter
    """Governs every split inside a fold's training rows."""
    text: str
    labels: Array | None = None
    """What the fold column calls each split."""


def folds_of(data: Examples, folds: Any, repeats: int, seed: int) -> Folds:
    splitter, counted = data.splitter, isinstance(folds, Integral)
    if repeats < 1:
        raise RownetError(f"repeats must be 1 or more, not {repeats!r}.")
    if repeats > 1 and (not counted or splitter.times is not None):
        raise RownetError(
            "Folds by time, from a column or from a splitter come out the same each time, so they "
            "cannot be repeated. Leave repeats at 1."
        )
    if counted:
        splits = [split for at in range(repeats) for split in splitter.folds(folds, seed + at)]
        again = f", {repeats} times over" if repeats > 1 else ""
        return Folds(splits, splitter, f"{folds} folds{again}, split {split_rule(data)}")
    if isinstance(folds, str | float):
        raise RownetError(
            "folds must be a whole number, a column's values or a scikit-learn splitter, "
            f"not {folds!r}."
        )
    given = _from_splitter(data, folds) if hasattr(folds, "split") else _from_column(data, folds)
    for number, (train, held) in enumerate(given.splits, 1):
        _check(number, train, held, splitter)
    return given


def _from_column(data: Examples, column: Any) -> Folds:
    cells = complete(column, "fold", len(data))
    codes = Splitter.of(data.targets, cells).groups
    assert codes is not None
    distinct, first = np.unique(codes, return_index=True)
    splits = [(np.flatnonzero(codes != at), np.flatnonzero(codes == at)) for at in distinct]
    if len(splits) < 2:
        raise RownetError("The fold column holds one value. Cross-validation needs 2 or more.")
    inner = data.splitter
    # Folds may be sites or batches, which the inner splits must keep whole too.
    if inner.groups is None and inner.times is None and len(splits) >= MIN_FOLDS_AS_GROUPS:
        inner = replace(inner, groups=codes)
    return Folds(
        splits,
        inner,
        f"{len(splits)} folds, as the fold column gives them",
        cell_values(cells.take(first)),
    )


def _from_splitter(data: Examples, splitter: Any) -> Folds:
    inner, name = data.splitter, type(splitter).__name__
    order = np.arange(len(data)) if inner.times is None else np.argsort(inner.times, kind="stable")
    groups = None if inner.groups is None else inner.groups[order]
    try:
        with warnings.catch_warnings():  # a splitter that ignores the groups is refused later
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            parts = list(splitter.split(np.empty((len(data), 1)), inner.strata[order], groups))
    except ValueError as error:
        raise RownetError(f"{name} cannot split these rows: {error}") from None
    splits = [(np.sort(order[train]), np.sort(order[held])) for train, held in parts]
    forward = all(len(train) and len(held) and train[-1] < held[0] for train, held in splits)
    if inner.times is None and forward:  # such as TimeSeriesSplit: the rows' order is their time
        inner = replace(inner, times=np.arange(len(data), dtype=np.float64))
    return Folds(splits, inner, f"{len(splits)} fold(s) from {name}")


def _check(number: int, train: Array, held: Array, splitter: Splitter) -> None:
    if not len(train) or not len(held) or np.isin(held, train).any():
        raise RownetError(f"Fold {number} needs training rows, and held-out rows apart from them.")
    if splitter.groups is not None and np.isin(splitter.groups[held], splitter.groups[train]).any():
        raise RownetError(
            f"Fold {number} has rows of one group on both sides. Give the number of folds, or "
            "folds that keep each group whole, such as GroupKFold's."
        )
    if splitter.times is not None and splitter.times[train].max() > splitter.times[held].min():
        raise RownetError(
            f"Fold {number} trains on rows later than those it scores. Give the number of folds, "
            "or folds that look forward, such as TimeSeriesSplit's."
        )
