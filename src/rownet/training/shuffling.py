"""The order of the rows in an epoch."""

import numpy as np

from rownet import scratch
from rownet.tables.table import Array

ROWS_PER_RUN = 32
RUNS_PER_WINDOW = 16_384


def shuffled(rows: Array, rng: np.random.Generator, most: float) -> Array:
    """At most about `most` of the rows, in random order.

    Rows on disk are drawn in short runs of neighbours, which are then mixed within a window that
    the system can cache. Each window spans the whole table, so a sorted file trains as well.
    """
    if len(rows) <= scratch.MAX_ROWS_IN_MEMORY:
        return rng.permutation(rows)[: int(min(most, len(rows)))]
    n_runs = -(-len(rows) // ROWS_PER_RUN)
    starts = rng.permutation(n_runs)[: int(min(most / ROWS_PER_RUN + 1, n_runs))] * ROWS_PER_RUN
    windows = []
    for first in range(0, len(starts), RUNS_PER_WINDOW):
        positions = (starts[first:][:RUNS_PER_WINDOW, None] + np.arange(ROWS_PER_RUN)).ravel()
        windows.append(rng.permutation(rows[positions[positions < len(rows)]]))
    return np.concatenate(windows)
