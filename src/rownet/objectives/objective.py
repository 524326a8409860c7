"""What a fit aims at: a loss with its link, its width, its start and its bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rownet.errors import RownetError
from rownet.features.targets import Targets, Task
from rownet.objectives.links import LINKS, LinkName
from rownet.objectives.losses import CrossEntropy, Loss, Squared, TweedieFamily
from rownet.tables.table import Array, sample_rows

LossFunction = Callable[[Any, Any], Any]

ROWS_TO_MEASURE = 1_000_000
MIN_ROWS_AT_A_LIMIT, FRACTION_AT_A_LIMIT = 5, 0.01
"""A least or greatest value that this many rows share is taken for a floor or a cap."""


@dataclass(frozen=True)
class Objective:
    task: Task
    loss: Loss | LossFunction
    width: int
    """How many numbers a member puts out for a row."""

    @classmethod
    def of(cls, targets: Targets, loss: Loss | LossFunction) -> Objective:
        if isinstance(loss, TweedieFamily):
            for name, values in zip(targets.names, targets.values.T, strict=True):
                _require_support(loss, name, values)
        return cls(targets.task, loss, targets.n_outputs)

    @property
    def link(self) -> LinkName:
        if self.task != "regression":
            return "softmax" if self.task == "multiclass" else "sigmoid"
        return "exp" if isinstance(self.loss, TweedieFamily) else "identity"

    @property
    def judge(self) -> Loss:
        """The loss by which outputs are blended. A user's own function cannot run on NumPy."""
        if isinstance(self.loss, Loss):
            return self.loss
        return Squared() if self.task == "regression" else CrossEntropy()

    def scaling(self, values: Array, standardise: bool) -> tuple[Array, Array]:
        """The scale and the offset of each output."""
        values = values[sample_rows(len(values), ROWS_TO_MEASURE)]
        scale, offset = LINKS[self.link].scaling(values) if standardise else (1.0, 0.0)
        return np.ones(self.width) * scale, np.zeros(self.width) + offset

    def encode(self, values: Array, scale: Array, offset: Array) -> Array:
        """Float32 [rows, outputs], or class indexes [rows]."""
        return LINKS[self.link].encode(values, scale, offset)

    def start(self, encoded: Array, weights: Array) -> Array:
        """The output bias to begin with."""
        return LINKS[self.link].prior(encoded, weights, self.width).astype(np.float32)

    def support(self, values: Array) -> Array:
        """[2, targets]: what true values cannot pass. That is zero, or a floor or cap in sight."""
        low, high = values.min(axis=0), values.max(axis=0)
        values = values[sample_rows(len(values), ROWS_TO_MEASURE)]
        least = max(MIN_ROWS_AT_A_LIMIT, FRACTION_AT_A_LIMIT * len(values))
        by_sign = np.where(low >= 0, 0, -np.inf), np.where(high <= 0, 0, np.inf)
        limits = [
            np.where(_is_limit(values, end, least), end, otherwise)
            for end, otherwise in zip((low, high), by_sign, strict=True)
        ]
        return np.stack(limits)

    def bounds(self, values: Array, reach: float) -> Array:
        """[2, targets] for predictions: the training range, and `reach` times it on each side.

        They are rounded outwards, so that a model file does not hold any one row's target.
        """
        low, high = values.min(axis=0), values.max(axis=0)
        with np.errstate(all="ignore"):
            margin, step = reach * (high - low), 2 ** np.ceil(np.log2(high / 8 - low / 8))
            rounded = np.stack([np.floor((low - margin) / step), np.ceil((high + margin) / step)])
            wide = np.where(high > low, rounded * step, low)
        return np.asarray(
            np.clip(np.where(np.isnan(wide), [low, high], wide), *self.support(values))
        )


def _is_limit(values: Array, end: Array, least: float) -> Array:
    """Rows pile up at a floor or a cap. The last few values of a count merely thin out."""
    n_at_end = (values == end).sum(axis=0)
    distance = np.abs(values / 2 - end / 2)
    nearest = np.where(distance > 0, distance, np.inf).min(axis=0)
    return np.asarray((n_at_end >= least) & (n_at_end >= (distance == nearest).sum(axis=0) / 4))


def _require_support(loss: TweedieFamily, name: str, values: Array) -> None:
    wrong = values <= 0 if loss.power >= 2 else values < 0
    if wrong.any():
        allowed = "above 0" if loss.power >= 2 else "that are never negative"
        remedy = "loss='tweedie' allows zeros" if values.min() == 0 else "Use another loss"
        raise RownetError(
            f"loss={loss.name!r} is for amounts {allowed}, but the target {name!r} holds "
            f"{values[wrong.argmax()]:g} in data row {wrong.argmax() + 1}. {remedy}."
        )
