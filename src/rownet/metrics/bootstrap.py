"""A bootstrap whose cost does not grow with the number of resamples times the number of rows.

Every metric is a function of a few sums. Rows are dealt into at most a few hundred independent
blocks and summed once within each; a resample is then a count for each block, and all resamples
together are one matrix product.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, stdtrit

from rownet.data.splits import Splitter
from rownet.tables.table import Array

CONFIDENCE = 0.95
N_RESAMPLES = 1000
MAX_BLOCKS = 400
MIN_BLOCKS = 5

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Weighted sums over rows. Entry 0 is the rows as they are; the others are resamples."""

    weights: Array
    blocks: Array
    draws: Array
    """How often each block is drawn: [1 + resamples, blocks]."""
    n_units: int = 1
    """How many independent rows, groups or runs of time the blocks hold."""

    @classmethod
    def plain(cls, weights: Array) -> Bootstrap:
        return cls(weights, np.zeros(len(weights), np.intp), np.ones((1, 1)))

    @classmethod
    def of(cls, weights: Array, splitter: Splitter) -> Bootstrap:
        """Resample whole groups, else runs of rows in time, else rows."""
        rng = np.random.default_rng(0)
        units = _units(splitter)
        n_units = int(units.max()) + 1
        blocks = rng.permutation(n_units)[units] % MAX_BLOCKS
        n_blocks = min(n_units, MAX_BLOCKS)
        if n_blocks < MIN_BLOCKS:
            return cls.plain(weights)
        draws = rng.multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), N_RESAMPLES)
        return cls(weights, blocks, np.vstack([np.ones(n_blocks), draws]), n_units)

    @property
    def resamples(self) -> bool:
        return len(self.draws) > 1

    def take(self, rows: Array) -> Bootstrap:
        return replace(self, weights=self.weights[rows], blocks=self.blocks[rows])

    def sums(self, slots: Array | int, n_slots: int, values: Array | float = 1.0) -> Array:
        """Add each row's value to its slot: [1 + resamples, slots]."""
        n_blocks = self.draws.shape[1]
        flat = np.bincount(self.blocks * n_slots + slots, self.weights * values, n_blocks * n_slots)
        return np.asarray(self.draws @ flat.reshape(n_blocks, n_slots))

    def mean(self, values: Array) -> Array:
        return np.asarray(self.sums(0, 1, values)[:, 0] / self.sums(0, 1)[:, 0])

    def interval(self, figures: Array) -> Interval | None:
        """The range of a figure over the resamples in which it is defined."""
        defined = figures[1:][np.isfinite(figures[1:])]
        if len(defined) < N_RESAMPLES / 2:
            return None
        # Plain percentiles are too narrow for few blocks. Hesterberg (2015) expands them so.
        n = self.draws.shape[1]
        tail = ndtr(math.sqrt(n / (n - 1)) * stdtrit(n - 1, (1 - CONFIDENCE) / 2))
        low, high = np.quantile(defined, [tail, 1 - tail])
        return float(min(low, figures[0])), float(max(high, figures[0]))


def _units(splitter: Splitter) -> Array:
    if splitter.groups is not None:
        return np.unique(splitter.groups, return_inverse=True)[1]
    if splitter.times is None:
        return np.arange(len(splitter.strata))
    # Neighbours in time are alike, so they are drawn together.
    instants, instant_of_row = np.unique(splitter.times, return_inverse=True)
    n_runs = min(len(instants), 2 * math.isqrt(len(instants)))
    return instant_of_row * n_runs // len(instants)
