"""A layer that never falls as the constrained columns' positions rise.

The positions are the first of the direct inputs, and the hidden layers never see them. Each unit
sums rising ramps of them, is shifted, bent by a rising function, and multiplied by a gain that is
never negative. The shifts and the gains are further outputs of the network, so the other columns
can change an effect freely, but not its direction.
"""

from collections.abc import Mapping

import numpy as np

from rownet.features.encoders.monotone import SPAN
from rownet.features.inputs import Inputs, Namespace, Tensor
from rownet.tables.table import Array

N_RAMPS, N_UNITS = 24, 16
"""For each column, and for each output."""
LARGEST_LOG = 8.0
GRID = 2.0**-24


def monotone_parameters(
    tensors: Mapping[str, Array], n_columns: int, rng: np.random.Generator
) -> dict[str, Array]:
    """The tensors to add to a network, and its widened output layer."""
    weight, bias = tensors["output.weight"], tensors["output.bias"]
    n_units = N_UNITS * len(bias)
    # Units start from unlike mixes of the columns, most of them led by one column.
    mix = np.exp(2 * rng.normal(size=(n_columns, 1, n_units)))
    added = {
        "monotone.gain": np.log(4 * mix / mix.sum(axis=0)),
        "monotone.units": np.zeros((n_columns, N_RAMPS, n_units)),
        "monotone.shared": np.zeros((n_columns, N_RAMPS, 1)),
        "monotone.tilt": rng.normal(0, 0.3, (n_columns, 1, n_units)),
        "output.weight": np.pad(weight, ((0, 0), (0, 2 * n_units))),
        "output.bias": np.concatenate([bias, rng.normal(0, 0.7, n_units), np.zeros(n_units)]),
    }
    return {name: each.astype(np.float32) for name, each in added.items()}


def without_positions(xp: Namespace, parameters: Mapping[str, Tensor], inputs: Inputs) -> Inputs:
    is_free = np.arange(inputs.direct.shape[-1]) >= parameters["monotone.units"].shape[-3]
    return inputs._replace(direct=inputs.direct * xp.asarray(is_free.astype(np.float32)))


def monotone_layer(
    xp: Namespace, parameters: Mapping[str, Tensor], inputs: Inputs, outputs: Tensor
) -> Tensor:
    """outputs: [..., rows, bases + shifts + gains]. Gives [..., rows, bases]."""
    n_columns, _, n_units = parameters["monotone.units"].shape[-3:]
    n_outputs = outputs.shape[-1] - 2 * n_units
    sums = xp.matmul(ramps(xp, inputs.direct[:, :n_columns]), heights(xp, parameters))
    units = bent(xp, sums + outputs[..., n_outputs : n_outputs + n_units])
    gained = gain(xp, outputs[..., n_outputs + n_units :]) * units
    pooled = xp.astype(_constant(xp, pooling(n_outputs)), units.dtype)
    return outputs[..., :n_outputs] + xp.matmul(gained, pooled)


def ramps(xp: Namespace, positions: Tensor) -> Tensor:
    """[rows, columns] -> [rows, columns * ramps]."""
    steps = (positions[:, :, None] / SPAN + 0.5) * N_RAMPS - _constant(xp, np.arange(N_RAMPS))
    risen = xp.minimum(xp.maximum(steps, 0.0), 1.0) - 0.5
    return xp.reshape(risen, (-1, positions.shape[1] * N_RAMPS))


def heights(xp: Namespace, parameters: Mapping[str, Tensor]) -> Tensor:
    """[..., columns * ramps, units]. Their logarithms share parts, so smooth curves come first."""
    *members, n_columns, _, n_units = parameters["monotone.units"].shape
    logs = parameters["monotone.tilt"] * _constant(xp, np.linspace(-2, 2, N_RAMPS)[:, None])
    for part in ("gain", "shared", "units"):
        logs = logs + parameters[f"monotone.{part}"]
    found = xp.exp(xp.minimum(logs, LARGEST_LOG)) / N_RAMPS
    return xp.reshape(found, (*members, n_columns * N_RAMPS, n_units))


def bent(xp: Namespace, sums: Tensor) -> Tensor:
    """Half the units saturate, a quarter are convex and a quarter concave."""
    bend = np.resize([0, 1, 0, -1], sums.shape[-1])
    hinges = 0.5 * (sums + _constant(xp, bend) * (xp.sqrt(sums * sums + 1) - 1))
    return _constant(xp, bend == 0) * xp.tanh(sums) + _constant(xp, bend != 0) * hinges


def gain(xp: Namespace, outputs: Tensor) -> Tensor:
    root = 0.5 * (outputs + xp.sqrt(outputs * outputs + 1))
    return root * root


def pooling(n_outputs: int) -> Array:
    """[units, outputs]: each output sums its own units."""
    return np.repeat(np.eye(n_outputs), N_UNITS, axis=0) / 4


def _constant(xp: Namespace, values: Array) -> Tensor:
    return xp.asarray(values.astype(np.float32))


def snapped(xp: Namespace, values: Tensor) -> Tensor:
    """Round float64 values to float32's precision.

    A matrix product rounds differently at each place in a batch, which could turn a flat stretch
    into a fall of 1e-16. This rounding keeps any order and takes that noise out.
    """
    return xp.astype(xp.astype(xp.round(values / GRID) * GRID, xp.float32), xp.float64)
