"""The forward pass. It trains on jax.numpy, predicts on NumPy and exports on ndonnx."""

from collections.abc import Mapping
from dataclasses import dataclass

from rownet.features.inputs import Inputs, Namespace, Tensor
from rownet.network.activations import ACTIVATIONS
from rownet.network.monotone import monotone_layer, without_positions

Parameters = Mapping[str, Tensor]
"""Tensors by name. All may share a leading axis of members, which the outputs then have too."""

NORM_EPSILON = 1e-5
SOFTENING = 1e-3
LARGEST_LOG_RATIO = 16.0


@dataclass(frozen=True)
class Architecture:
    """One entry for each hidden layer."""

    hidden: tuple[int, ...]
    activation: tuple[str, ...]
    batch_norm: tuple[bool, ...]
    dropout: tuple[float, ...]


class Predicting:
    """The steps that differ in training, as they are when predicting."""

    def drop_levels(self, levels: Tensor) -> Tensor:
        return levels

    def drop_units(self, h: Tensor, layer: int) -> Tensor:
        return h

    def moments(self, parameters: Parameters, h: Tensor, layer: int) -> tuple[Tensor, Tensor]:
        return _row(parameters[f"norm{layer}.mean"]), _row(parameters[f"norm{layer}.variance"])


PREDICTING = Predicting()


def forward(
    xp: Namespace,
    architecture: Architecture,
    parameters: Parameters,
    inputs: Inputs,
    mode: Predicting = PREDICTING,
) -> Tensor:
    """Logits, or scaled targets: [..., rows, outputs]."""
    h = last_hidden_layer(xp, architecture, parameters, inputs, mode)
    outputs = _linear(xp, parameters, "output", h)
    if "monotone.units" in parameters:
        outputs = monotone_layer(xp, parameters, inputs, outputs)
    if "output.curvature" in parameters:
        return from_log_scale(xp, outputs, _row(parameters["output.curvature"]))
    return outputs


def last_hidden_layer(
    xp: Namespace,
    architecture: Architecture,
    parameters: Parameters,
    inputs: Inputs,
    mode: Predicting = PREDICTING,
) -> Tensor:
    """What the output layer takes: [..., rows, units]."""
    constrained = "monotone.units" in parameters
    free = without_positions(xp, parameters, inputs) if constrained else inputs
    h = first_layer_inputs(xp, parameters, free, mode)
    if "kernel.centres" in parameters:
        h = xp.exp(-distances(xp, h, parameters["kernel.centres"]))
    for layer, activation in enumerate(architecture.activation):
        h = _linear(xp, parameters, f"layer{layer}", h)
        if architecture.batch_norm[layer]:
            mean, variance = mode.moments(parameters, h, layer)
            gain = _row(parameters[f"norm{layer}.gain"]) / xp.sqrt(variance + NORM_EPSILON)
            h = (h - mean) * gain + _row(parameters[f"norm{layer}.bias"])
        h = mode.drop_units(ACTIVATIONS[activation](xp, h), layer)
    return h


def from_log_scale(xp: Namespace, z: Tensor, curvature: Tensor) -> Tensor:
    """The log link, scaled so that it is close to z where z is small."""
    return (xp.exp(xp.minimum(curvature * z, LARGEST_LOG_RATIO)) - 1) / curvature


def distances(xp: Namespace, rows: Tensor, centres: Tensor) -> Tensor:
    """[..., rows, centres]. They are rounded off near 0, where a root would magnify rounding."""
    squares = xp.matmul(rows, -2 * centres.mT)
    squares += xp.sum(rows * rows, axis=-1, keepdims=True)
    squares += _row(xp.sum(centres * centres, axis=-1) + SOFTENING)
    return xp.sqrt(xp.abs(squares))


def _row(vector: Tensor) -> Tensor:
    return vector[..., None, :]


def _linear(xp: Namespace, parameters: Parameters, name: str, h: Tensor) -> Tensor:
    return xp.matmul(h, parameters[f"{name}.weight"]) + _row(parameters[f"{name}.bias"])


def first_layer_inputs(
    xp: Namespace, parameters: Parameters, inputs: Inputs, mode: Predicting
) -> Tensor:
    """Side by side: waves of each number, numbers, direct inputs, target means, levels."""
    members = parameters["output.bias"].shape[:-1]

    def joined(parts: list[Tensor]) -> Tensor:
        if members and len(parts) > 1:
            parts = [xp.broadcast_to(part, (*members, *part.shape[-2:])) for part in parts]
        return xp.concat(parts, axis=-1) if len(parts) > 1 else parts[0]

    direct = inputs.direct
    if "keys.means" in parameters:
        direct = joined([direct, _look_up(xp, parameters["keys.means"], inputs.keys)])
    if "direct.scale" in parameters:
        direct = direct * _row(parameters["direct.scale"])
    parts = [direct] if direct.shape[-1] else []
    if "numbers.scale" in parameters:
        numbers = inputs.numbers * _row(parameters["numbers.scale"])
        waves = (
            [_periodic_embedding(xp, parameters, numbers)] if "numbers.mix" in parameters else []
        )
        parts = [*waves, numbers, *parts]
    if "levels.table" in parameters:
        parts.append(_look_up(xp, parameters["levels.table"], mode.drop_levels(inputs.levels)))
    return joined(parts)


def _look_up(xp: Namespace, table: Tensor, codes: Tensor) -> Tensor:
    """table [..., codes, width] at codes [rows, columns] -> [..., rows, columns * width]."""
    found = xp.take(table, xp.reshape(codes, (-1,)), axis=table.ndim - 2)
    return xp.reshape(found, (*table.shape[:-2], -1, codes.shape[1] * table.shape[-1]))


def _periodic_embedding(xp: Namespace, parameters: Parameters, numbers: Tensor) -> Tensor:
    """Periodic embeddings (Gorishniy et al., 2022): [..., rows, numbers * mixes].

    Rows lie along the last axis in between, which lets every step run on whole SIMD vectors.
    """
    mix = parameters["numbers.mix"]  # [..., numbers, mixes, waves]
    turns = _row(numbers.mT) * parameters["numbers.frequency"][..., None]
    turns = turns + parameters["numbers.phase"][..., None]
    turns = turns - xp.round(turns)
    # Two parabolas stand in for the sine, at a fraction of its cost.
    mixed = xp.matmul(mix, turns * (8 - 16 * xp.abs(turns)))
    return xp.reshape(mixed, (*mix.shape[:-3], mix.shape[-3] * mix.shape[-2], -1)).mT
