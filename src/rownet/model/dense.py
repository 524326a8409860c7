"""Members as features, each from one column, and a chain of dense layers on those.

This is all that explanations and importance know of a member's insides. They treat a member that
has no chain as a black box, which is as right but far slower.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rownet.features.inputs import Inputs
from rownet.model.members import Member, Network
from rownet.network.activations import ACTIVATIONS
from rownet.network.forward import NORM_EPSILON, PREDICTING, first_layer_inputs, from_log_scale
from rownet.tables.table import Array

NUMBERS_AT_ONCE = 65_536
KNOWN_TENSORS = re.compile(
    r"(layer\d+|output)\.(weight|bias)|norm\d+\..*|output\.curvature"
    r"|(numbers|direct|keys|levels)\..*"
)
"""A network with any other tensor does something that its chain would miss."""


class Dense(NamedTuple):
    """A layer with its batch norm folded in."""

    weight: Array
    bias: Array
    activation: Callable[[Any, Array], Array]
    """Elementwise. It takes the array library first."""

    def sums(self, h: Array) -> Array:
        return np.asarray(h @ self.weight + self.bias)

    def activate(self, sums: Array) -> Array:
        return np.asarray(self.activation(np, sums))


class Chain(NamedTuple):
    features: Callable[[Inputs], Array]
    """[rows, features]: what the first layer takes."""
    sources: Array
    """The column behind each feature."""
    layers: list[Dense]
    """The last has no activation."""


def chain_of(member: Member, sources: Inputs) -> Chain | None:
    """`sources` gives the column behind each input."""
    if not isinstance(member, Network) or not all(map(KNOWN_TENSORS.fullmatch, member.tensors)):
        return None
    return Chain(
        partial(_features, member), _feature_sources(member, sources), list(_dense_layers(member))
    )


def _features(network: Network, inputs: Inputs) -> Array:
    """A few rows at a time, so that the waves of many numbers stay in the processor's cache."""
    step = max(8, NUMBERS_AT_ONCE // max(1, inputs.numbers.shape[1]))
    pieces = (inputs.take(slice(at, at + step)) for at in range(0, len(inputs.direct), step))
    return np.concat([first_layer_inputs(np, network.tensors, p, PREDICTING) for p in pieces])


def _dense_layers(network: Network) -> Iterator[Dense]:
    tensors, shape = network.tensors, network.architecture
    for at, activation in enumerate(shape.activation):
        weight, bias = tensors[f"layer{at}.weight"], tensors[f"layer{at}.bias"]
        if shape.batch_norm[at]:
            gain = tensors[f"norm{at}.gain"] / np.sqrt(tensors[f"norm{at}.variance"] + NORM_EPSILON)
            bias = (bias - tensors[f"norm{at}.mean"]) * gain + tensors[f"norm{at}.bias"]
            weight = weight * gain
        yield Dense(weight, bias, ACTIVATIONS[activation])
    weight, bias = tensors["output.weight"], tensors["output.bias"]
    if "output.curvature" in tensors:
        yield Dense(weight, bias, partial(from_log_scale, curvature=tensors["output.curvature"]))
        weight, bias = np.eye(len(bias), dtype=np.float32), np.zeros_like(bias)
    yield Dense(weight, bias, ACTIVATIONS["none"])


def _feature_sources(network: Network, sources: Inputs) -> Array:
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
