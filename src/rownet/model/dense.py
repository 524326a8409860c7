"""Members as features, each from one input, and a chain of dense layers on those.

This is all that explanations and importance know of a member's insides. They treat a member that
has no chain as a black box, which is as right but far slower.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rownet.features.inputs import Inputs
from rownet.model.members import Member, Network
from rownet.network import monotone
from rownet.network.activations import ACTIVATIONS
from rownet.network.forward import (
    NORM_EPSILON,
    PREDICTING,
    SOFTENING,
    first_layer_inputs,
    from_log_scale,
)
from rownet.tables.table import Array

Activation = Callable[[Any, Array], Array]
"""Elementwise. It takes the array library first."""
Features = Callable[[Inputs], Array]
Tensors = Mapping[str, Array]

NUMBERS_AT_ONCE = 65_536
IDENTITY: Activation = ACTIVATIONS["none"]
KNOWN_TENSORS = re.compile(
    r"(layer\d+|output)\.(weight|bias)|norm\d+\..*|output\.curvature"
    r"|(numbers|direct|keys|levels|monotone|kernel)\..*"
)
"""A network with any other tensor does something that its chain would miss."""


class Dense(NamedTuple):
    weight: Array
    bias: Array
    activation: Activation = IDENTITY

    def sums(self, h: Array) -> Array:
        return np.asarray(h @ self.weight + self.bias)

    def activate(self, sums: Array) -> Array:
        return np.asarray(self.activation(np, sums))


class Chain(NamedTuple):
    features: Features
    """[rows, features]: what the first layer takes."""
    spread: Features
    """From a value for each input, such as its column, to that value for each feature."""
    only: Callable[[Inputs], Features]
    """From a mask of the inputs, to `features` for those inputs alone."""
    layers: list[Dense]
    """The last has no activation."""
    precision: type[np.floating[Any]] = np.float32


def chain_of(member: Member) -> Chain | None:
    if not isinstance(member, Network) or not all(map(KNOWN_TENSORS.fullmatch, member.tensors)):
        return None
    tensors, layers = member.tensors, list(_dense_layers(member))
    chain = Chain(
        partial(_features, tensors), partial(_spread, tensors), partial(_only, tensors), layers
    )
    if "monotone.units" in tensors:
        chain = _constrained(chain, tensors)
    if "kernel.centres" in tensors:
        chain = _by_nearness(chain, tensors["kernel.centres"].astype(np.float64))
    if "output.curvature" in tensors:
        *hidden, last = chain.layers
        curved = partial(from_log_scale, curvature=tensors["output.curvature"])
        same = _linear(np.eye(len(last.bias)))
        chain = chain._replace(layers=[*hidden, last._replace(activation=curved), same])
    return chain


def _dense_layers(network: Network) -> Iterator[Dense]:
    """With batch norm folded into the weights."""
    tensors, shape = network.tensors, network.architecture
    for at, activation in enumerate(shape.activation):
        weight, bias = tensors[f"layer{at}.weight"], tensors[f"layer{at}.bias"]
        if shape.batch_norm[at]:
            gain = tensors[f"norm{at}.gain"] / np.sqrt(tensors[f"norm{at}.variance"] + NORM_EPSILON)
            bias = (bias - tensors[f"norm{at}.mean"]) * gain + tensors[f"norm{at}.bias"]
            weight = weight * gain
        yield Dense(weight, bias, ACTIVATIONS[activation])
    yield Dense(tensors["output.weight"], tensors["output.bias"])


def _features(tensors: Tensors, inputs: Inputs) -> Array:
    """A few rows at a time, so that the waves of many numbers stay in the processor's cache."""
    step = max(8, NUMBERS_AT_ONCE // max(1, inputs.numbers.shape[1]))
    pieces = (inputs.take(slice(at, at + step)) for at in range(0, len(inputs.direct), step))
    return np.concat([first_layer_inputs(np, tensors, each, PREDICTING) for each in pieces])


def _spread(tensors: Tensors, values: Inputs) -> Array:
    parts = []
    if "numbers.mix" in tensors:
        parts.append(np.repeat(values.numbers, tensors["numbers.mix"].shape[1]))
    if "numbers.scale" in tensors:
        parts.append(values.numbers)
    parts.append(values.direct)
    for name, codes in (("keys.means", values.keys), ("levels.table", values.levels)):
        if name in tensors:
            parts.append(np.repeat(codes, tensors[name].shape[1]))
    return np.concatenate(parts)


def _only(tensors: Tensors, mask: Inputs) -> Features:
    masks = mask._asdict()
    kept = {"output.bias": tensors["output.bias"]}
    for name, tensor in tensors.items():
        part = name.partition(".")[0]
        if part == "direct":  # it scales the target means too
            means = {n: each for n, each in tensors.items() if n == "keys.means"}
            kept[name] = tensor[_spread(means, mask)]
        elif part in masks and masks[part].any():
            kept[name] = tensor[mask.numbers] if part == "numbers" else tensor
    return partial(_features, kept)


def _by_nearness(chain: Chain, centres: Array) -> Chain:
    """The kernel as a dense layer: a squared distance is linear in features and their squares."""

    def with_squares(features: Features) -> Features:
        def both(inputs: Inputs) -> Array:
            wide = features(inputs).astype(np.float64)
            return np.hstack([wide, wide * wide])

        return both

    nearness = Dense(
        np.vstack([-2 * centres.T, np.ones_like(centres.T)]),
        np.sum(centres * centres, axis=1) + SOFTENING,
        lambda _, squares: np.exp(-np.sqrt(np.abs(squares))),
    )
    return Chain(
        with_squares(chain.features),
        lambda values: np.tile(chain.spread(values), 2),
        lambda mask: with_squares(chain.only(mask)),
        [nearness, *chain.layers],
        np.float64,  # as in KernelMember.outputs
    )


def _constrained(chain: Chain, tensors: Tensors) -> Chain:
    """The monotone layer as dense ones. Its ramps' sums travel beside the hidden units."""
    n_columns, n_ramps, n_units = tensors["monotone.units"].shape
    n_outputs = len(chain.layers[-1].bias) - 2 * n_units

    def features(inputs: Inputs) -> Array:
        free = chain.features(monotone.without_positions(np, tensors, inputs))
        return np.hstack([free, monotone.ramps(np, inputs.direct[:, :n_columns])])

    def spread(values: Inputs) -> Array:
        return np.append(chain.spread(values), np.repeat(values.direct[:n_columns], n_ramps))

    unit, layers = np.eye(n_units), list[Dense]()
    for layer in chain.layers:
        beside = _linear(unit if layers else monotone.heights(np, tensors))
        layers.append(_side_by_side([layer, beside]))
    # From bases, shifts, gains and sums, to bases, bent units and gains.
    parts = [_linear(np.eye(n_outputs)), _linear(unit, monotone.bent), _linear(unit, monotone.gain)]
    bends, last = _side_by_side(parts), layers.pop()
    merged = np.vstack([bends.weight, bends.weight[n_outputs : n_outputs + n_units]])
    layers.append(Dense(last.weight @ merged, last.bias @ merged, bends.activation))
    # A product is a difference of squares: 4 x y = (x + y)² - (x - y)².
    squares = _linear(np.block([[unit, unit], [unit, -unit]]), lambda _, sums: sums * sums)
    pooled = monotone.pooling(n_outputs) / 4
    layers.append(_side_by_side([parts[0], squares]))
    layers.append(_linear(np.vstack([np.eye(n_outputs), pooled, -pooled])))
    return Chain(features, spread, chain.only, layers)


def _linear(weight: Array, activation: Activation = IDENTITY) -> Dense:
    return Dense(weight.astype(np.float32), np.zeros(weight.shape[1], np.float32), activation)


def _side_by_side(layers: Sequence[Dense]) -> Dense:
    """Layers that each take their own part of the inputs, as one."""
    ends = np.cumsum([(0, 0), *(each.weight.shape for each in layers)], axis=0)
    weight = np.zeros(ends[-1], np.float32)
    for layer, (top, left), (bottom, right) in zip(layers, ends, ends[1:], strict=False):
        weight[top:bottom, left:right] = layer.weight

    def activation(_: Any, sums: Array) -> Array:
        parts = np.split(sums, ends[1:-1, 1], axis=1)
        return np.hstack([each.activate(part) for each, part in zip(layers, parts, strict=True)])

    return Dense(weight, np.concatenate([each.bias for each in layers]), activation)
