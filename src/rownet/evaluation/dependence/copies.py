"""Copied rows, told apart from the repeats that coarse columns give by chance.

Where chance makes rows equal, it makes many more that differ in just one column. Copies stand out
from a table that has few such near misses.
"""

import numpy as np

from rownet.data.examples import Examples
from rownet.data.identity import input_cell_hashes, input_hashes
from rownet.evaluation.dependence.sample import Dependence, Sample, likeness

MIN_COPIED, MIN_COPIES = 0.03, 10
MIN_TWINS = 0.01
SAME_TARGET = 0.5
MAX_COLUMNS_VARIED = 40
LARGEST_GROUP = 0.01
"""A row with more copies than this fraction of the table would unbalance any split that kept them
together. They are split at random, and left out of the score where training has one."""


def copied_rows(sample: Sample) -> Dependence | None:
    hashes = input_hashes(sample.data.roles, sample.data.table)
    _, first, sets, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    n_copies, seen = len(sample) - len(first), len(sample) / len(sample.whole)
    if n_copies < max(MIN_COPIES, MIN_COPIED * seen * len(sample)):
        return None
    if _by_chance(sample, n_copies / len(sample)):
        return None
    copied = sizes[sets] > 1
    agree = not np.ptp(sample.target[copied], axis=0).any()
    if not agree and likeness(sets, sample.target) < SAME_TARGET:
        return None
    hashes = input_hashes(sample.whole.roles, sample.whole.table)
    _, groups, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    evidence = f"{len(groups) - len(sizes):,} of the {len(groups):,} rows are copies of another row"
    loose = sizes[groups] > max(MIN_COPIES * 2, LARGEST_GROUP * len(groups))
    if loose.mean() < 0.5:
        if np.count_nonzero(~loose & (sizes[groups] > 1)) < 2 * MIN_COPIES:
            return None
        groups[loose] = len(sizes) + np.arange(np.count_nonzero(loose))
    return Dependence("copies", evidence, groups=groups)


def twins_are_copies(train: Examples, fraction: float) -> bool:
    """Whether it is more than chance that this fraction of other rows equal a training row."""
    if fraction < MIN_TWINS:
        return False
    sample = Sample(train)
    return not _by_chance(sample, fraction * len(sample) / len(train))


def _by_chance(sample: Sample, repeated: float) -> bool:
    """Whether enough rows equal another in all columns but one, given the fraction `repeated`."""
    cells = list(input_cell_hashes(sample.data.roles, sample.data.table))
    hashes, first = np.unique(sum(cells), return_index=True)
    near = np.zeros(len(first), bool)
    for column in cells[:MAX_COLUMNS_VARIED]:
        _, sets, sizes = np.unique(hashes - column[first], return_inverse=True, return_counts=True)
        near |= sizes[sets] > 1
    return bool(len(first) < MIN_COPIES or near.mean() > 0.5 * repeated)
