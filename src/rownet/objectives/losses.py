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
    """A loss that is squared near the target and absolute further off, to resist outliers.

    Parameters
    ----------
    delta : float
        Where it turns, in standard deviations of the target unless `scale_target=False`.

    Examples
    --------
    >>> Huber(0.5).spelled()
    'huber:delta=0.5'
    """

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
    """The pinball loss, which makes a model predict a quantile instead of the mean.

    Parameters
    ----------
    level : float
        The fraction of true values that should fall below the prediction.

    Examples
    --------
    >>> Quantile(0.9).spelled()
    'quantile:level=0.9'
    """

    name = "quantile"
    level: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise RownetError(f"The quantile loss needs a level within 0 and 1, not {self.level}.")

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        error = targets - outputs
        return xp.mean(xp.maximum(self.level * error, (self.level - 1) * error), axis=1)


class TweedieFamily(Spelled):
    """Losses for amounts whose variance grows as their mean to the `power`.

    The network puts out the logarithm of the mean.
    """

    power: float

    def rows(self, xp: Namespace, outputs: Tensor, targets: Tensor) -> Tensor:
        def integral(exponent: float) -> Tensor:
            return xp.exp(exponent * outputs) / exponent if exponent else outputs

        return xp.mean(integral(2 - self.power) - targets * integral(1 - self.power), axis=1)


@dataclass(frozen=True)
class Poisson(TweedieFamily):
    """For counts."""

    name = "poisson"
    power = 1.0


@dataclass(frozen=True)
class Tweedie(TweedieFamily):
    """The loss for amounts that are often exactly zero, such as claims or rainfall.

    Parameters
    ----------
    power : float
        From 1 (Poisson) to 2 (gamma): the variance grows as the mean to this power.

    Examples
    --------
    >>> Tweedie(1.3).spelled()
    'tweedie:power=1.3'
    """

    name = "tweedie"
    power: float = 1.5

    def __post_init__(self) -> None:
        if not 1 <= self.power <= 2:
            raise RownetError(f"The tweedie loss needs a power from 1 to 2, not {self.power}.")


@dataclass(frozen=True)
class Gamma(TweedieFamily):
    """For amounts above zero whose errors are proportional to them."""

    name = "gamma"
    power = 2.0


LOSSES: dict[str, type[Loss]] = {
    "cross_entropy": CrossEntropy,
    "squared": Squared,
    "absolute": Absolute,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Poisson,
    "tweedie": Tweedie,
    "gamma": Gamma,
}
