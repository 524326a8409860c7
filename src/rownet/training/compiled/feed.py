"""Gather the rows of each stretch into buffers of one fixed shape."""

import math

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.features.inputs import Inputs
from rownet.network.initial import Widths
from rownet.tables.table import Array
from rownet.training.compiled.padding import round_up
from rownet.training.compiled.step import Batches
from rownet.training.learner import NO_ROW, Job, Stretch
from rownet.training.target_encoding import TargetEncoding

BUFFER_CELLS = 2_000_000
"""Large enough to spread the cost of a call, small enough to stay in the processor's cache."""
PRODUCTS_PER_CALL = 4e9
MAX_STEPS = 512
ALIGNMENT = 64
"""JAX reads a buffer in place, without copying it, if its address is a multiple of this."""


class Feed:
    def __init__(
        self,
        dataset: EncodedData,
        job: Job,
        means: TargetEncoding | None,
        widths: Widths,
        n_weights: int,
    ) -> None:
        self.dataset, self.means = dataset, means
        self.shift = _smoothing_shift(dataset, job) if job.settings.recipe.smoothing else None
        size = job.settings.batch_size
        if size == "full" or size > len(job.train):
            size = round_up(len(job.train), 64, steps_per_doubling=2)
        cells = size * (widths.numbers + widths.direct + widths.level_columns + 2)
        products = size * 2 ** n_weights.bit_length()
        self.n_steps = int(
            max(1, min(MAX_STEPS, BUFFER_CELLS / cells, PRODUCTS_PER_CALL / products))
        )
        shape = (self.n_steps, size)
        self.buffers = Batches(
            Inputs(
                numbers=_buffer((*shape, widths.numbers), np.float32),
                direct=_buffer((*shape, widths.direct), np.float32),
                levels=_buffer((*shape, widths.level_columns), np.int32),
                keys=None,  # their means go into `direct`
            ),
            encoded_targets=_buffer(
                (*shape, *dataset.encoded_targets.shape[1:]), dataset.encoded_targets.dtype.type
            ),
            weights=_buffer(shape, np.float32),
            rates=_buffer(shape[:1], np.float32),
        )
        self.buffers.weights[:] = -1

    def gather(self, stretch: Stretch) -> tuple[Batches, Array]:
        """The buffers, and the span of steps that they hold."""
        n_steps, size = stretch.batches.shape
        # Padding repeats a row of its batch, so that its loss is as finite as that row's.
        padded = stretch.batches == NO_ROW
        rows = np.where(padded, stretch.batches[:, :1], stretch.batches)
        source, buffers = self.dataset.take(rows), self.buffers

        def put(buffer: Array, values: Array, start: int = 0) -> None:
            buffer[:n_steps, :size, start : start + values.shape[-1]] = values

        for buffer, part in zip(buffers.inputs[:3], source[:3], strict=True):
            if part.shape[-1]:
                put(buffer, part)
        if self.means and n_steps:
            means = self.means.for_training(rows, source.keys)
            put(buffers.inputs.direct, means, start=source.direct.shape[-1])
        targets = self.dataset.encoded_targets.take(rows, axis=0)
        if self.shift is not None:
            targets += self.shift * (1 - 2 * targets)
        buffers.encoded_targets[:n_steps, :size] = targets
        buffers.weights[:n_steps, :size] = np.where(padded, -1, self.dataset.weights[rows])
        buffers.rates[:n_steps] = stretch.rates
        return buffers, np.array([stretch.first_step, n_steps], np.int32)


def _smoothing_shift(dataset: EncodedData, job: Job) -> Array:
    """How far 0 and 1 move inwards. Without that, the order of unlikely rows is left to chance."""
    recipe = job.settings.recipe
    prior = np.average(dataset.encoded_targets[job.train], 0, dataset.weights[job.train] + 1e-12)
    shift = np.minimum(recipe.max_smoothing, recipe.smoothing * np.minimum(prior, 1 - prior))
    return np.asarray(shift, np.float32)


def _buffer(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)
