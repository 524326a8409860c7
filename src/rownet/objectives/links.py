"""Links: how a network's outputs stand to the target, in both directions."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from rownet.features.inputs import Namespace, Tensor
from rownet.network.activations import sigmoid
from rownet.tables.table import Array

LinkName = Literal["identity", "exp", "sigmoid", "softmax"]

LARGEST_LOG = 60.0
SMALLEST_PROBABILITY = 1e-15


class Link(ABC):
    """Outputs are first multiplied by a scale and added to an offset, which gives z."""

    @abstractmethod
    def respond(self, xp: Namespace, z: Tensor) -> Tensor:
        """Values or probabilities."""

    def scaling(self, values: Array) -> tuple[Array | float, Array | float]:
        """The scale and the offset under which outputs of about 1 suit these targets."""
        return 1.0, 0.0

    @abstractmethod
    def encode(self, values: Array, scale: Array, offset: Array) -> Array:
        """What the loss compares outputs with."""

    @abstractmethod
    def prior(self, encoded: Array, weights: Array, width: int) -> Array:
        """The outputs of a model that knows only the mean, or how common each class is."""


class Identity(Link):
    def respond(self, xp: Namespace, z: Tensor) -> Tensor:
        return z

    def scaling(self, values: Array) -> tuple[Array, Array]:
        size = np.abs(values).max(axis=0)
        small = values / np.where(size > 0, size, 1)  # so that squares cannot overflow
        spread = small.std(axis=0) * size
        return np.where(spread > 0, spread, 1e-9 * (size + 1e-9)), small.mean(axis=0) * size

    @np.errstate(over="ignore")
    def encode(self, values: Array, scale: Array, offset: Array) -> Array:
        return np.asarray(values / scale - offset / scale, np.float32)

    def prior(self, encoded: Array, weights: Array, width: int) -> Array:
        return np.asarray(np.average(encoded, 0, weights + 1e-12))


class Exp(Identity):
    def respond(self, xp: Namespace, z: Tensor) -> Tensor:
        return xp.exp(xp.minimum(z, LARGEST_LOG))

    def scaling(self, values: Array) -> tuple[Array, Array]:
        _, mean = super().scaling(values)
        return np.ones_like(mean), np.log(np.where(mean > 0, mean, 1))

    def encode(self, values: Array, scale: Array, offset: Array) -> Array:
        return super().encode(values, np.exp(offset), np.zeros(1))

    def prior(self, encoded: Array, weights: Array, width: int) -> Array:
        return np.asarray(np.log(super().prior(encoded, weights, width) + 1e-6))


class Sigmoid(Link):
    def respond(self, xp: Namespace, z: Tensor) -> Tensor:
        return xp.maximum(sigmoid(xp, z), SMALLEST_PROBABILITY)

    def encode(self, values: Array, scale: Array, offset: Array) -> Array:
        return values.reshape(len(values), -1).astype(np.float32)

    def prior(self, encoded: Array, weights: Array, width: int) -> Array:
        return np.asarray(np.log((weights @ encoded + 0.5) / (weights @ (1 - encoded) + 0.5)))


class Softmax(Link):
    def respond(self, xp: Namespace, z: Tensor) -> Tensor:
        odds = xp.exp(z - xp.max(z, axis=1, keepdims=True))
        return odds / xp.sum(odds, axis=1, keepdims=True)

    def encode(self, values: Array, scale: Array, offset: Array) -> Array:
        return values.astype(np.int32)

    def prior(self, encoded: Array, weights: Array, width: int) -> Array:
        counts = np.bincount(encoded, weights, width) + 0.5
        return np.asarray(np.log(counts / counts.mean()))


LINKS: dict[LinkName, Link] = {
    "identity": Identity(),
    "exp": Exp(),
    "sigmoid": Sigmoid(),
    "softmax": Softmax(),
}
