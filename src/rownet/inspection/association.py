"""How well one column alone tells the target, whatever the shape of the relation.

Rows are sorted by the column. If it tells the target, neighbours agree on the target far more
often than chance allows. This is the idea of Chatterjee's (2021) correlation; nothing is fitted.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from rownet.data.examples import Examples, typed
from rownet.features.roles import ColumnRole
from rownet.inspection.results import Leak
from rownet.tables.table import Array, Column, Text, sort_keys

LEAK_STRENGTH = 0.95
MAX_CELLS = 4_000_000
MIN_ROWS_SAMPLED, MAX_ROWS_SAMPLED = 2000, 20_000
MIN_PAIRS = 20
MIN_CHANCE_DISAGREEMENTS = 8


def find_leaks(data: Examples, roles: Iterable[ColumnRole]) -> tuple[Leak, ...]:
    found = strengths(data, roles, reach=1)
    return tuple(Leak(name, value) for name, value in found.items() if value >= LEAK_STRENGTH)


def strengths(data: Examples, roles: Iterable[ColumnRole], reach: int) -> Mapping[str, float]:
    """From 0 to 1, strongest first. A longer `reach` asks more neighbours: steadier, coarser."""
    data = replace(data, table=typed(data.table, roles))
    most = MAX_CELLS // max(1, len(data.table.columns))
    data = data.sample(int(np.clip(most, MIN_ROWS_SAMPLED, MAX_ROWS_SAMPLED)))
    # Ties must fall in random order: a file sorted by its label would otherwise show a pattern.
    data = data.take(np.random.default_rng(0).permutation(len(data)))
    are_ranks = data.targets.task == "regression"
    values = data.targets.values.reshape(len(data), -1).T
    targets = [_Target(rankdata(y) if are_ranks else y, are_ranks, reach) for y in values]
    found = {}
    for name, column in data.table.columns.items():
        left, right = _neighbours(column, data.splitter.groups, reach)
        enough = len(left) >= max(MIN_PAIRS, len(data) / 10)
        found[name] = max(target.strength(left, right) for target in targets) if enough else 0.0
    return dict(sorted(found.items(), key=lambda item: -item[1]))


class _Target:
    def __init__(self, values: Array, are_ranks: bool, reach: int) -> None:
        self.values, self.are_ranks = values, are_ranks
        self.perfect = self._disagreement(*_pairs(np.argsort(values), reach))

    def strength(self, left: Array, right: Array) -> float:
        paired = self.values[left]
        if self.are_ranks:
            chance = paired.var() + self.values[right].var()
        else:
            chance = 1 - np.square(np.bincount(paired) / len(paired)).sum()
        attainable = chance - self.perfect
        if attainable * len(left) < MIN_CHANCE_DISAGREEMENTS:
            return 0.0
        return float(np.clip((chance - self._disagreement(left, right)) / attainable, 0, 1))

    def _disagreement(self, left: Array, right: Array) -> float:
        gaps = self.values[left] - self.values[right]
        return float((gaps**2 if self.are_ranks else gaps != 0).sum() / max(1, len(gaps)))


def _neighbours(column: Column, groups: Array | None, reach: int) -> tuple[Array, Array]:
    keys = sort_keys(column)
    left, right = _pairs(np.argsort(keys, kind="stable"), reach)
    comparable = keys[left] == keys[right] if isinstance(column, Text) else np.ones(len(left), bool)
    if groups is not None:  # a person's visits agree with each other, which is no leak
        comparable &= groups[left] != groups[right]
    return left[comparable], right[comparable]


def _pairs(order: Array, reach: int) -> tuple[Array, Array]:
    steps = range(1, reach + 1)
    return np.concatenate([order[:-n] for n in steps]), np.concatenate([order[n:] for n in steps])
