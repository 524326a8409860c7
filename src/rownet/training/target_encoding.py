"""Target encoding: each level's mean target, from one member's training rows alone."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import ridge_regression

from rownet import scratch
from rownet.data.encoded import EncodedData, standardised
from rownet.tables.table import Array, sample_rows
from rownet.training.learner import Job

N_PARTS = 5
MAX_ROWS = 2_000_000
"""On a larger table each member takes its means from a sample of its own, to spare memory."""
MIN_ROWS, FEW_ROWS, COARSE_STEP = 3, 30, 0.125
"""No one row's target may be read from a model file, even by comparing members. So a mean of fewer
than MIN_ROWS rows is left out, and one of fewer than FEW_ROWS is rounded to this step."""
MAX_DIRECTIONS = 4
"""With more outputs than this, only the first target or the commonest class is encoded."""

CELLS_FOR_A_LINE = 500_000
MIN_ROWS_FOR_A_LINE = 1000


class TargetEncoding(NamedTuple):
    table: Array
    """[keys, directions]: from all training rows. This one goes into the model."""
    held_out: Array
    """[parts * keys, directions]: for each part of the training rows, from the other parts."""
    part_start: Array
    """[rows]: where a training row's part begins in `held_out`."""

    def for_training(self, rows: Array, keys: Array) -> Array:
        """Means that the rows' own targets had no share in: [..., columns * directions]."""
        found = self.held_out.take(keys + self.part_start[rows][..., None], axis=0)
        return np.asarray(found.reshape(*rows.shape, -1))


def fit_target_encoding(dataset: EncodedData, job: Job, seed: int) -> TargetEncoding:
    part_start, sources = _parts(dataset, job.train, seed)
    rows, n_keys = job.train[sample_rows(len(job.train), MAX_ROWS, seed)], dataset.encoder.n_keys
    weights = dataset.weights[rows]
    few_outputs = dataset.targets.n_outputs <= MAX_DIRECTIONS
    directions = dataset.standardised_targets(
        rows, most=dataset.targets.n_outputs if few_outputs else 1
    )
    if job.index % 2 == 0:  # even members encode residuals, odd ones the target, for variety
        directions = _ridge_residuals(dataset, rows, directions)
    n_parts = len(sources)
    sums = np.zeros((1 + directions.shape[1], n_parts * n_keys))
    summed = (weights.astype(np.float64), *(weights * directions.T))
    counts = np.zeros(n_keys, np.int64)
    for piece, inputs in dataset.chunks(rows):
        counts += np.bincount(inputs.keys.ravel(), minlength=n_keys)
        for keys in inputs.keys.T:
            cells = part_start[rows[piece]] + keys
            for total, values in zip(sums, summed, strict=True):
                np.add.at(total, cells, values[piece])
    sums = sums.reshape(-1, n_parts, n_keys)
    sums[:, :, 0] = 0  # the unknown key says nothing
    totals = np.concatenate([sources, np.ones((1, n_parts))]) @ sums
    means = np.moveaxis(totals[1:] / (totals[0] + job.settings.recipe.prior_rows), 0, -1)
    means *= _gains(dataset, means[-1], totals[0, -1])
    means = means.astype(np.float32, order="C")
    coarse = np.round(means[-1] / COARSE_STEP) * COARSE_STEP * (counts >= MIN_ROWS)[:, None]
    table = np.where((counts < FEW_ROWS)[:, None], coarse, means[-1])
    return TargetEncoding(table, means[:-1].reshape(n_parts * n_keys, -1), part_start)


def _parts(dataset: EncodedData, rows: Array, seed: int) -> tuple[Array, Array]:
    """`TargetEncoding.part_start`, and which parts each part may learn from."""
    part_of_row, sources = dataset.splitter.take(rows).parts(N_PARTS, seed)
    part_start = scratch.empty(len(dataset), np.int32)
    part_start[:] = 0
    part_start[rows] = part_of_row
    part_start *= dataset.encoder.n_keys
    return part_start, sources


def _ridge_residuals(dataset: EncodedData, rows: Array, targets: Array) -> Array:
    """What a linear model leaves over: a strong trend would drown each level's own effect."""
    n_numbers = dataset.encoder.widths.numbers
    width = n_numbers + dataset.encoder.widths.direct
    if not width:
        return targets
    sample = sample_rows(len(rows), max(MIN_ROWS_FOR_A_LINE, CELLS_FOR_A_LINE // width))
    columns = np.hstack(dataset.take(rows[sample])[:2], dtype=np.float64)
    slopes = ridge_regression(columns - columns.mean(axis=0), targets[sample], alpha=width)
    slopes = slopes.reshape(-1, width).T.astype(np.float32)
    with np.errstate(invalid="ignore"):  # as in Network.outputs
        line = [
            each.numbers @ slopes[:n_numbers] + each.direct @ slopes[n_numbers:]
            for _, each in dataset.chunks(rows)
        ]
    return standardised(targets - np.concatenate(line), dataset.weights[rows])


def _gains(dataset: EncodedData, means: Array, counts: Array) -> Array:
    """Bring each column's means to a like spread, without blowing up those that are noise."""
    gains = np.ones_like(means)
    for start, end in pairwise(dataset.encoder.offsets.keys):
        keys = slice(1 + start, 1 + end)
        spread = np.sqrt(counts[keys] @ means[keys] ** 2 / max(counts[keys].sum(), 1e-12))
        gains[keys] = 0.7 / (spread + 0.05)
    return gains
