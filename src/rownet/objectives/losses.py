"""Losses, as functions of outputs [rows, outputs] and targets that give one value for each row.

Targets have the shape of the outputs, except that many classes come as indexes [rows].
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from rownet.errors import RownetError
from rownet.features.inputs import Namespace, Tensor
from rownet.plain_data import Spelled


@runtime_checkable
class Loss(Protocol):
    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class CrossEntropy(Spelled):
    name = "cross_entropy"

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        if targets.ndim == 2:
            return xp.mean(xp.logaddexp(outputs, 0.0) - outputs * targets, axis=1)
        # With rows along the last axis, sums over a few classes run on whole SIMD vectors.
        logits = outputs.mT - xp.max(outputs.mT, axis=0)
        is_true = xp.arange(logits.shape[0])[:, None] == targets
        return xp.log(xp.sum(xp.exp(logits), axis=0)) - xp.sum(logits * is_true, axis=0)


@dataclass(frozen=True)
class Squared(Spelled):
    name = "squared"

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        return xp.mean((outputs - targets) ** 2, axis=1)


@dataclass(frozen=True)
class Absolute(Spelled):
    name = "absolute"

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        return xp.mean(xp.abs(outputs - targets), axis=1)


@dataclass(frozen=True)
class Huber(Spelled):
    """Squared within `delta` of the (scaled) target, absolute beyond."""

    name = "huber"
    delta: float = 1.0

    def __post_init__(self) -> None:
        if not self.delta > 0:
            raise RownetError(f"The huber loss needs a delta above 0, not {self.delta}.")

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        error = xp.abs(outputs - targets)
        near = xp.clip(error, max=self.delta)
        return xp.mean(near * (error - 0.5 * near), axis=1)


@dataclass(frozen=True)
class Quantile(Spelled):
    """The pinball loss: the share `level` of true values falls below the prediction."""

    name = "quantile"
    level: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise RownetError(f"The quantile loss needs a level within 0 and 1, not {self.level}.")

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        error = targets - outputs
        return xp.mean(xp.maximum(self.level * error, (self.level - 1) * error), axis=1)


@dataclass(frozen=True)
class Poisson(Spelled):
    """For counts. The network puts out the logarithm of the mean."""

    name = "poisson"

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        return xp.mean(xp.exp(outputs) - targets * outputs, axis=1)


LOSSES: dict[str, type[Loss]] = {
    "cross_entropy": CrossEntropy,
    "squared": Squared,
    "absolute": Absolute,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Poisson,
}
