"""The built-in network as features, each from one column, and a chain of dense layers on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rownet.features.inputs import Inputs
from rownet.model.members import Network
from rownet.network.activations import ACTIVATIONS
from rownet.network.forward import NORM_EPSILON, PREDICTING, first_layer_inputs
from rownet.tables.table import Array


class Dense(NamedTuple):
    """A layer with its batch norm folded in."""

    weight: Array
    bias: Array
    activation: str

    def sums(self, h: Array) -> Array:
        return np.asarray(h @ self.weight + self.bias)

    def activate(self, sums: Array) -> Array:
        return np.asarray(ACTIVATIONS[self.activation](np, sums))


def dense_layers(network: Network) -> Iterator[Dense]:
    tensors, shape = network.tensors, network.architecture
    for at, activation in enumerate(shape.activation):
        weight, bias = tensors[f"layer{at}.weight"], tensors[f"layer{at}.bias"]
        if shape.batch_norm[at]:
            gain = tensors[f"norm{at}.gain"] / np.sqrt(tensors[f"norm{at}.variance"] + NORM_EPSILON)
            bias = (bias - tensors[f"norm{at}.mean"]) * gain + tensors[f"norm{at}.bias"]
            weight = weight * gain
        yield Dense(weight, bias, activation)
    yield Dense(tensors["output.weight"], tensors["output.bias"], "none")


def features_of(network: Network, inputs: Inputs) -> Array:
    """What the first layer takes: [rows, features]."""
    return np.asarray(first_layer_inputs(np, network.tensors, inputs, PREDICTING))


def feature_sources(network: Network, sources: Inputs) -> Array:
    """The column behind each feature, from the column behind each input."""
    tensors, parts = network.tensors, []
    if "numbers.mix" in tensors:
        parts.append(np.repeat(sources.numbers, tensors["numbers.mix"].shape[1]))
    if "numbers.scale" in tensors:
        parts.append(sources.numbers)
    parts.append(sources.direct)
    for name, codes in (("keys.means", sources.keys), ("levels.table", sources.levels)):
        if name in tensors:
            parts.append(np.repeat(codes, tensors[name].shape[1]))
    return np.concatenate(parts)
