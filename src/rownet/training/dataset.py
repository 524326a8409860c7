"""The rows of one fit, encoded once and shared by all its members."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rownet.errors import RownetError, listed
from rownet.features.encoder import Encoder
from rownet.features.inputs import Inputs
from rownet.features.targets import Targets
from rownet.model.head import Head
from rownet.tables.frames import as_column
from rownet.tables.table import Array, Numbers
from rownet.training.losses import Poisson
from rownet.training.settings import Settings
from rownet.training.splits import Splitter


@dataclass(frozen=True, eq=False)
class Dataset:
    encoder: Encoder
    head: Head
    """Not yet calibrated."""
    inputs: Inputs
    targets: Targets
    goals: Array
    """What the loss compares outputs with: float32 [rows, outputs], or class indexes [rows]."""
    weights: Array
    """Sample weights times class weights, with a mean of 1."""
    sample_weights: Array
    splitter: Splitter
    """Covers the rows to train on. Any rows after those are the user's own validation rows."""

    @property
    def own_validation(self) -> Array:
        return np.arange(len(self.splitter.strata), len(self.goals))

    def standard_goals(self, rows: Array, most: int) -> Array:
        """The first targets, or flags of the commonest classes, standardised: [rows, most]."""
        goals = self.goals[rows]
        if goals.ndim == 1:
            counts = np.bincount(self.goals, minlength=self.targets.n_outputs)
            goals = goals[:, None] == np.argsort(-counts, kind="stable")[:most]
        return standardised(goals[:, :most], self.weights[rows])


def standardised(values: Array, weights: Array | None = None) -> Array:
    weights = np.ones(len(values)) if weights is None else weights.astype(np.float64) + 1e-12
    with np.errstate(all="ignore"):
        centred = values - weights @ values / weights.sum()
        return np.asarray(np.nan_to_num(centred / (centred.std(axis=0) + 1e-12)))


def checked_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    column = as_column(
        np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    )
    if len(column) != n_rows:
        raise RownetError(f"sample_weight has {len(column):,} values for {n_rows:,} rows.")
    if not isinstance(column, Numbers):
        raise RownetError("Weights must be numbers.")
    weights = column.values.astype(np.float64)
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise RownetError(
            f"Weights must be finite and at least 0, but data row {wrong.argmax() + 1} "
            f"has {weights[wrong.argmax()]}."
        )
    if not weights.any():
        raise RownetError("Every weight is zero. At least one must be above zero.")
    return np.asarray(weights / weights.max())


def class_weights(choice: str | Mapping[Any, float], targets: Targets, weights: Array) -> Array:
    """One weight for each class."""
    labels = targets.classes.tolist()
    if isinstance(choice, str):
        totals = np.bincount(targets.values, weights, len(labels))
        return np.asarray(totals.mean() / np.where(totals > 0, totals, totals.mean()))
    per_class = np.ones(len(labels))
    for label, weight in choice.items():
        per_class[class_index("class_weight", label, targets)] = weight
    if not per_class[targets.values].any():
        raise RownetError("class_weight gives every row a weight of zero.")
    return per_class


def class_index(setting: str, label: Any, targets: Targets) -> int:
    """Where a label stands among the classes. From the command line, it comes as text."""
    labels = targets.classes.tolist()
    for spellings in (labels, [str(each) for each in labels]):
        if label in spellings:
            return int(spellings.index(label))
    raise RownetError(f"{setting} names {label!r}, but the classes are {listed(labels, 10)}.")


def start_head(targets: Targets, settings: Settings) -> Head:
    """How outputs map to the target before any calibration."""
    ones, zeros = np.ones(targets.n_outputs), np.zeros(targets.n_outputs)
    names = targets.task, targets.names, targets.classes
    if targets.task != "regression":
        chosen = settings.positive
        return Head(
            *names,
            link="softmax" if targets.task == "multiclass" else "sigmoid",
            scale=ones,
            offset=zeros,
            positive=1 if chosen is None else class_index("positive", chosen, targets),
            threshold=0.5 if isinstance(settings.threshold, str) else settings.threshold,
        )
    size = np.abs(targets.values).max(axis=0)
    values = targets.values / np.where(size > 0, size, 1)  # so that squares cannot overflow
    centre, spread = values.mean(axis=0) * size, values.std(axis=0) * size
    if isinstance(settings.loss, Poisson):
        if (values < 0).any():
            raise RownetError("loss='poisson' is for counts, but the target has negative values.")
        offset = np.log(np.where(centre > 0, centre, 1)) if settings.scale_target else zeros
        return Head(*names, link="exp", scale=ones, offset=offset)
    if not settings.scale_target:
        return Head(*names, link="identity", scale=ones, offset=zeros)
    spread = np.where(spread > 0, spread, 1e-9 * (size + 1e-9))
    return Head(*names, link="identity", scale=spread, offset=centre)


def goals_of(targets: Targets, head: Head) -> Array:
    if targets.task == "multiclass":
        return targets.values.astype(np.int32)
    values = targets.values.reshape(len(targets), -1)
    if head.link == "exp":
        values = values / np.exp(head.offset)
    elif head.link == "identity":
        values = values / head.scale - head.offset / head.scale
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
