"""A network's parameters before training."""

from typing import NamedTuple

import numpy as np

from rownet.network.forward import Architecture
from rownet.tables.table import Array

N_WAVES = 8
N_OCTAVES = 6
N_MIXES = 4
LEVEL_WIDTH = 8


class Widths(NamedTuple):
    """The sizes that the data gives a network."""

    numbers: int
    direct: int
    level_columns: int
    levels: int
    outputs: int

    @property
    def blocks(self) -> tuple[int, int, int, int]:
        """The first layer's inputs, in the order in which the forward pass joins them."""
        return self.numbers * N_MIXES, self.numbers, self.direct, self.level_columns * LEVEL_WIDTH


def linear_layers(architecture: Architecture) -> list[str]:
    return [*(f"layer{layer}" for layer in range(len(architecture.hidden))), "output"]


def is_trained(name: str) -> bool:
    """Whether gradients change this tensor. The others are statistics of the data."""
    return not name.endswith((".mean", ".variance", ".means", ".curvature"))


def init_parameters(
    architecture: Architecture,
    widths: Widths,
    rng: np.random.Generator,
    frequency: float | None,
    loudness: float = 0.3,
) -> dict[str, Array]:
    """PyTorch's start for a textbook network or, given a `frequency`, the default recipe's."""
    parameters: dict[str, Array] = {}
    sizes = (sum(widths.blocks), *architecture.hidden, widths.outputs)
    for name, fan_in, fan_out in zip(linear_layers(architecture), sizes, sizes[1:], strict=False):
        bound = fan_in**-0.5
        # The recipe starts at the constant model, which is all that some noisy tables support.
        gain = 1 if frequency is None else 0 if name == "output" else 3**0.5
        parameters[f"{name}.weight"] = rng.uniform(-bound, bound, (fan_in, fan_out)) * gain
        parameters[f"{name}.bias"] = rng.uniform(-bound, bound, fan_out)
    for layer in np.flatnonzero(architecture.batch_norm):
        for part, value in {"gain": 1, "bias": 0, "mean": 0, "variance": 1}.items():
            parameters[f"norm{layer}.{part}"] = np.full(architecture.hidden[layer], value)
    if widths.level_columns:
        # Zeros, so that a level that training never reaches equals the unknown one.
        parameters["levels.table"] = np.zeros((widths.levels, LEVEL_WIDTH))
    if frequency is not None and widths.direct:
        parameters["direct.scale"] = np.ones(widths.direct)
    if frequency is not None and widths.numbers:
        waves = (widths.numbers, N_WAVES)
        octaves = N_OCTAVES * (np.arange(N_WAVES) + rng.random(waves)) / N_WAVES
        parameters["numbers.scale"] = np.ones(widths.numbers)
        parameters["numbers.frequency"] = frequency * 2**-octaves
        parameters["numbers.phase"] = rng.random(waves)
        parameters["numbers.mix"] = rng.normal(0, loudness, (widths.numbers, N_MIXES, N_WAVES))
    return {name: tensor.astype(np.float32) for name, tensor in parameters.items()}
