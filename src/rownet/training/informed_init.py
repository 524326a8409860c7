"""Start the recipe's networks from what one glance at the training rows shows."""

import numpy as np

from rownet.data.encoded import EncodedData, standardised
from rownet.tables.table import Array
from rownet.training.target_encoding import TargetEncoding

MAX_CELLS = 1_000_000
MAX_OUTPUTS = 32
N_BINS = 6
CHANCE = 0.7
"""Noise explains 1 for each degree of freedom, on average. Most of that is taken off."""


def inform(
    tensors: dict[str, Array],
    dataset: EncodedData,
    rows: Array,
    means: TargetEncoding | None,
    floor: float,
) -> None:
    """Set the output bias to the prior. Scale each input by its association with the target."""
    tensors["output.bias"] = dataset.objective.start(
        dataset.encoded_targets[rows], dataset.weights[rows]
    )
    width = len(tensors.get("numbers.scale", ())) + len(tensors.get("direct.scale", ()))
    rows = rows[:: 1 + len(rows) // max(2000, MAX_CELLS // max(width, 1))]
    inputs, targets = dataset.take(rows), dataset.standardised_targets(rows, MAX_OUTPUTS)
    direct = (
        np.hstack([inputs.direct, means.for_training(rows, inputs.keys)])
        if means
        else inputs.direct
    )
    explained = np.concatenate(
        [explained_by_bins(inputs.numbers, targets), _by_line(direct, targets)]
    )
    strength = np.sqrt(np.maximum(explained, 0))
    scales = floor + (1 - floor) * strength / (strength.max(initial=0) + 1e-9)
    of_numbers, of_direct = np.split(scales.astype(np.float32), [inputs.numbers.shape[1]])
    if len(of_direct):
        tensors["direct.scale"] *= of_direct
    if len(of_numbers):
        tensors["numbers.scale"] *= of_numbers
        tensors["numbers.frequency"] /= of_numbers[:, None]
        tensors["numbers.mix"] *= of_numbers[:, None, None]


def _by_line(columns: Array, targets: Array) -> Array:
    """The sum of squares that a line in each column explains, less what chance would."""
    return np.asarray(
        ((standardised(columns).T @ targets) ** 2).mean(axis=1) / len(targets) - CHANCE
    )


def explained_by_bins(numbers: Array, targets: Array) -> Array:
    """The same for a few steps. Encoded numbers lie about evenly between -1.5 and 1.5."""
    bins = np.clip(np.floor((numbers + 1.5) * N_BINS / 3), 0, N_BINS - 1)
    explained = np.full(numbers.shape[1], CHANCE)
    for inside in (bins == each for each in range(N_BINS)):
        counts = inside.sum(axis=0)
        squares = ((inside.T.astype(np.float32) @ targets) ** 2).mean(axis=1)
        explained += squares / np.maximum(counts, 1) - CHANCE * (counts > 0)
    return explained
