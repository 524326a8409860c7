"""Copied rows, told apart from the repeats that coarse columns give by chance.

Where chance makes rows equal, it makes many more that differ in just one column. Copies stand out
from a table that has few such near misses.
"""

import numpy as np

from rownet.data.examples import typed
from rownet.data.identity import cell_hashes, row_hashes
from rownet.evaluation.dependence.sample import Dependence, Sample, likeness
from rownet.tables.table import Array, Table

MIN_COPIED, MIN_COPIES = 0.03, 10
SAME_TARGET = 0.5
MAX_COLUMNS_VARIED = 40
LARGEST_GROUP = 0.01
"""A row with more copies than this fraction of the table would unbalance any split that kept them
together. They are split at random, and left out of the score where training has one."""


def copied_rows(sample: Sample) -> Dependence | None:
    hashes = row_hashes(sample.features)
    _, first, sets, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    n_copies, seen = len(sample) - len(first), len(sample) / len(sample.whole)
    if n_copies < max(MIN_COPIES, MIN_COPIED * seen * len(sample)):
        return None
    near_misses = _near_misses(sample.features.take(first), hashes[first])
    if near_misses.mean() > 0.5 * n_copies / len(sample):
        return None
    copied = sizes[sets] > 1
    agree = not np.ptp(sample.target[copied], axis=0).any()
    if not agree and likeness(sets, sample.target) < SAME_TARGET:
        return None
    hashes = row_hashes(typed(sample.whole.table, sample.whole.roles))
    _, groups, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    evidence = f"{len(groups) - len(sizes):,} of the {len(groups):,} rows are copies of another row"
    loose = sizes[groups] > max(MIN_COPIES * 2, LARGEST_GROUP * len(groups))
    if loose.mean() < 0.5:
        groups[loose] = len(sizes) + np.arange(np.count_nonzero(loose))
    return Dependence("copies", evidence, groups=groups)


def _near_misses(distinct: Table, hashes: Array) -> Array:
    """Which of these distinct rows equal another in all columns but one."""
    near = np.zeros(len(distinct), bool)
    for place, column in list(enumerate(distinct.columns.values()))[:MAX_COLUMNS_VARIED]:
        rest = hashes - cell_hashes(column, place)
        _, sets, sizes = np.unique(rest, return_inverse=True, return_counts=True)
        near |= sizes[sets] > 1
    return near
