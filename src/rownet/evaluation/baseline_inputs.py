"""The matrix that the baselines learn from, made as a careful user would make it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rownet.data.examples import Examples
from rownet.data.identity import level_keys
from rownet.ensemble.text import with_text
from rownet.features.encoder import Encoder
from rownet.features.encoders import Input
from rownet.metrics.formulas import spread
from rownet.tables.table import Array, Table

MANY_LEVELS = 16
"""From this many on, a category is also given as each level's mean target."""
MAX_OUTPUTS_AVERAGED = 8
N_FOLDS = 5


@dataclass(frozen=True, eq=False)
class _LevelMeans:
    column: str
    keys: Array
    means: Array
    """[levels, outputs], standardised. A new level gets 0."""

    def of(self, table: Table) -> Array:
        keys = level_keys(table[self.column])
        places = np.searchsorted(self.keys[:-1], keys)
        return np.asarray(self.means[places] * (self.keys[places] == keys)[:, None])


@dataclass(frozen=True, eq=False)
class Design:
    encoder: Encoder
    level_means: tuple[_LevelMeans, ...]

    @classmethod
    def fit(cls, train: Examples) -> tuple[Design, Array]:
        """The design, and the training rows in it. No row's means are made from its own target."""
        encoder, texts = with_text(Encoder.fit(train.table, train.roles), train)
        parts, level_means = [encoder.matrix(train.table, texts)], []
        for name in encoder.schema.levels:
            keys, codes = np.unique(level_keys(train.table[name]), return_inverse=True)
            if len(keys) >= MANY_LEVELS and train.splitter.n_units >= N_FOLDS:
                means, out_of_fold = _cross_fitted(codes, train)
                level_means.append(_LevelMeans(name, keys, means))
                parts.append(out_of_fold)
        return cls(encoder, tuple(level_means)), np.concatenate(parts, axis=1, dtype=np.float64)

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        means = (
            Input(f"{each.column} (mean target{f' {at + 1}' if at else ''})", each.column)
            for each in self.level_means
            for at in range(each.means.shape[1])
        )
        return (*self.encoder.inputs, *means)

    def matrix(self, table: Table) -> Array:
        parts = [self.encoder.matrix(table), *(each.of(table) for each in self.level_means)]
        return np.concatenate(parts, axis=1, dtype=np.float64)


def _cross_fitted(codes: Array, train: Examples) -> tuple[Array, Array]:
    """Each level's means on all rows, and each row's from the other folds."""
    values, weights = train.targets.values, train.weights_or_ones()
    if values.ndim == 1:
        commonest = np.argsort(-np.bincount(values), kind="stable")
        values = values[:, None] == commonest[: train.targets.n_outputs]
    values = values[:, :MAX_OUTPUTS_AVERAGED].astype(np.float64)
    values = values / spread(values)
    values, weights = values - values.mean(axis=0), weights / weights.mean()
    n_levels, out_of_fold = codes.max() + 1, np.zeros(values.shape)
    part_of_row, may_use = train.splitter.parts(N_FOLDS, seed=0)
    for part, usable in enumerate(may_use > 0):
        rest, own = usable[part_of_row], part_of_row == part
        means = _shrunk_means(codes[rest], values[rest], weights[rest], n_levels)
        out_of_fold[own] = means[codes[own]]
    size = spread(out_of_fold)
    return _shrunk_means(codes, values, weights, n_levels) / size, out_of_fold / size


def _shrunk_means(codes: Array, values: Array, weights: Array, n_levels: int) -> Array:
    """Empirical Bayes: the less that levels differ, the more rows it takes to believe a mean."""
    counts = np.bincount(codes, weights, n_levels)[:, None]
    sums = np.stack([np.bincount(codes, weights * each, n_levels) for each in values.T], axis=1)
    n_seen, total = np.count_nonzero(counts), max(counts.sum(), 1e-12)
    squares_between = (sums**2 / np.maximum(counts, 1e-12)).sum(axis=0)
    within = (weights @ values**2 - squares_between) / max(len(codes) - n_seen, 1)
    between = np.maximum((squares_between - n_seen * within) / total, 1e-3)
    return np.asarray(sums / (counts + np.maximum(within / between, 0.1)))
