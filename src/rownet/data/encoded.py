"""The rows of one fit, encoded once and shared by all its members."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rownet.data.splits import Splitter
from rownet.errors import RownetError, listed
from rownet.features.encoder import Encoder
from rownet.features.inputs import Inputs
from rownet.features.targets import Targets
from rownet.model.head import Head
from rownet.objectives.objective import Objective
from rownet.tables.frames import as_column
from rownet.tables.table import Array, Numbers

CELLS_PER_CHUNK = 2_000_000


@dataclass(frozen=True, eq=False)
class EncodedData:
    encoder: Encoder
    objective: Objective
    head: Head
    """Not yet calibrated."""
    _inputs: Inputs
    """On disk if they are large, so they are reached only through `take` and `chunks`."""
    targets: Targets
    encoded_targets: Array
    """What the loss compares outputs with: float32 [rows, outputs], or class indexes [rows]."""
    weights: Array
    """Sample weights times class weights, with a mean of 1."""
    sample_weights: Array
    splitter: Splitter
    """Covers the rows to train on. Any rows after those are the user's own validation rows."""
    course: Array | None = None
    """As `Head.course` gives it. It is taken out of `encoded_targets`."""

    def __len__(self) -> int:
        return len(self.encoded_targets)

    def take(self, rows: Array) -> Inputs:
        """The inputs of some rows. `rows` may have several axes."""
        return self._inputs.take(rows)

    def chunks(self, rows: Array) -> Iterator[tuple[slice, Inputs]]:
        """The inputs of any number of rows, piece by piece, each with its place among `rows`."""
        step = max(1, CELLS_PER_CHUNK // max(1, sum(self.encoder.widths)))
        for start in range(0, len(rows), step):
            yield slice(start, start + step), self.take(rows[start : start + step])

    def course_of(self, rows: Array) -> Array | None:
        return None if self.course is None else self.course[rows]

    @cached_property
    def detrended(self) -> Array:
        """The targets of a regression in their own units, less any trend."""
        return self.head.without_trends(self.targets.values, self.course)

    @property
    def own_validation(self) -> Array:
        return np.arange(len(self.splitter.strata), len(self.encoded_targets))

    def standardised_targets(self, rows: Array, most: int) -> Array:
        """The first targets, or flags of the commonest classes, standardised: [rows, most]."""
        encoded_targets = self.encoded_targets[rows]
        if encoded_targets.ndim == 1:
            counts = np.bincount(self.encoded_targets, minlength=self.targets.n_outputs)
            encoded_targets = encoded_targets[:, None] == np.argsort(-counts, kind="stable")[:most]
        return standardised(encoded_targets[:, :most], self.weights[rows])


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
