"""One ridge regression on the words of all text columns, solved for every fold at once.

The penalty is always 1. A feature that is multiplied by s is penalised as if by 1 / s**2, so the
scales are what is chosen: one for all words, then one for each column, then one for each feature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from rownet.data.encoded import standardised
from rownet.ensemble.text.vocabulary import TfIdf
from rownet.tables.table import Array

PENALTIES = (20.0, 4.0, 1.2, 0.4, 0.12, 0.04)
"""Tried from the strongest, while that helps."""
EMPHASISED_SCALES = (0.8, 0.55, 0.38)
"""Emphasis calls for a stronger penalty. These factors are tried in turn, while that helps."""
EMPHASIS, MAX_EVIDENCE = 0.15, 200.0
MIN_GAIN = 0.004
MAX_STEPS, TOLERANCE = 20, 5e-3
COVARIATE_SIZE, COVARIATE_SCALE = 8.0, 0.2
TARGETS_TO_CHOOSE_BY, TARGETS_AT_ONCE = 2, 5


@dataclass(frozen=True, eq=False)
class Design:
    """Side by side: each column's TF-IDF vectors, then the covariates."""

    texts: Sequence[TfIdf]
    covariates: Array
    counted: Array
    """[rows, folds + 1]: each row's weight in each fit. The last fit has every row."""

    @cached_property
    def ends(self) -> Array:
        return np.cumsum([each.features.shape[1] for each in self.texts])

    def times(self, weights: Array) -> Array:
        """[inputs, fits, targets] -> [rows, fits, targets]."""
        *of_texts, of_covariates = np.split(weights.reshape(len(weights), -1), self.ends)
        values = self.covariates @ of_covariates
        for text, own in zip(self.texts, of_texts, strict=True):
            values += text.terms @ (text.features @ own)
        return np.reshape(values, (-1, *weights.shape[1:]))

    def transposed_times(self, values: Array) -> Array:
        """The other way, with each row weighted as each fit counts it."""
        values = self.counted[..., None] * values
        flat = values.reshape(len(values), -1)
        words = [text.features.T @ (text.terms.T @ flat) for text in self.texts]
        return np.concat([*words, self.covariates.T @ flat]).reshape(-1, *values.shape[1:])

    def solve(self, targets: Array, scales: Array, start: Array | None = None) -> Array:
        """By conjugate gradients: [inputs, fits, targets], the weights of the unscaled inputs."""
        wanted = self.transposed_times(targets[:, None])
        factors = np.ones_like(wanted)
        factors[: self.ends[-1]] = scales

        def normal(point: Array) -> Array:
            values = self.times(factors * point.reshape(factors.shape))
            return np.asarray((factors * self.transposed_times(values)).ravel() + point)

        system = LinearOperator((wanted.size,) * 2, normal, dtype=np.float32)
        guess = None if start is None else (start / (factors + 1e-20)).ravel()
        found = cg(system, (factors * wanted).ravel(), guess, rtol=TOLERANCE, maxiter=MAX_STEPS)[0]
        return np.asarray(factors * found.reshape(factors.shape))

    def column_emphasis(self, weights: Array) -> Array:
        """[features, fits, 1]: a step of multiple kernel learning, towards the useful columns."""
        parts = np.split(weights, self.ends)[:-1]
        squares = np.array([np.square(each).sum(axis=(0, 2)) for each in parts]) + 1e-20
        by_column = np.sqrt(squares / squares.mean(axis=0))
        return np.asarray(np.repeat(by_column, np.diff(self.ends, prepend=0), axis=0)[..., None])

    def word_emphasis(self, targets: Array) -> Array:
        """[features, fits, targets]: larger for a feature that goes with a target on its own.

        In most text a few words carry the meaning. This is the idea of NBSVM (Wang and Manning,
        2012), with a squared z-score that serves any kind of target.
        """
        explained = self.covariates @ np.linalg.lstsq(self.covariates, targets, rcond=0.01)[0]
        left = standardised(targets - explained).astype(np.float32)
        sums = self.transposed_times(left[:, None])[: self.ends[-1]]
        variances = 1 + EMPHASIS * np.minimum(sums**2 / self._chance, MAX_EVIDENCE)
        return np.asarray(np.sqrt(variances / variances.mean(axis=0)))

    @cached_property
    def _chance(self) -> Array:
        """The variance of each of those sums, were the targets noise."""
        squares = [
            each.features.power(2).T @ (each.terms.power(2).T @ self.counted**2)
            for each in self.texts
        ]
        return np.asarray(np.concat(squares)[..., None] + 1e-9)


class _Trial(NamedTuple):
    error: float
    weights: Array
    scales: Array
    is_emphasised: bool


def fit_words(
    texts: Sequence[TfIdf], covariates: Array, targets: Array, counted: Array, held_by: Array
) -> list[Array]:
    """For each column, [features, fits, targets]. `held_by` is the fit that each row is not in.

    The covariates take what the other columns explain, so that words get only what they add.
    """
    design, targets = Design(texts, _basis(covariates), counted), targets.astype(np.float32)
    if not design.ends[-1]:
        return [np.empty((0, counted.shape[1], targets.shape[1]))] * len(texts)
    if targets.shape[1] <= TARGETS_TO_CHOOSE_BY:
        return np.split(_best_trial(design, targets, held_by).weights, design.ends)[:-1]
    mix = np.random.default_rng(0).normal(size=(targets.shape[1], TARGETS_TO_CHOOSE_BY))
    best = _best_trial(design, standardised(targets @ mix).astype(np.float32), held_by)
    weights = [
        design.solve(each, best.scales * (design.word_emphasis(each) if best.is_emphasised else 1))
        for each in np.array_split(targets, -(-targets.shape[1] // TARGETS_AT_ONCE), axis=1)
    ]
    return np.split(np.concat(weights, axis=2), design.ends)[:-1]


def _basis(covariates: Array) -> Array:
    """With singular values capped at one size, they add about one step to each solution."""
    columns = COVARIATE_SCALE * standardised(covariates).clip(-4, 4)
    squares, directions = np.linalg.eigh(columns.T @ columns)
    factors = COVARIATE_SIZE / np.sqrt(np.maximum(squares, COVARIATE_SIZE**2))
    intercept = np.full((len(columns), 1), COVARIATE_SIZE / np.sqrt(len(columns)))
    return np.hstack([columns @ (directions * factors), intercept], dtype=np.float32)


def _best_trial(design: Design, targets: Array, held_by: Array) -> _Trial:
    """Words that do not lower the error out of fold keep weights of 0."""

    def tried(scales: Array, start: Array | None, emphasis: Array | None = None) -> _Trial:
        weights = design.solve(targets, scales if emphasis is None else scales * emphasis, start)
        held_out = design.times(weights)[np.arange(len(targets)), held_by]
        error = design.counted[:, -1] @ np.square(held_out - targets).sum(axis=1)
        return _Trial(float(error), weights, scales, emphasis is not None)

    def better(trial: _Trial) -> _Trial:
        return trial if trial.error < best.error else best

    best = tried(np.array(0.0), None)
    for penalty in PENALTIES:
        before, best = best, better(tried(np.array(penalty**-0.5), best.weights))
        if best is before or (penalty < 2 and best.error > (1 - MIN_GAIN) * before.error):
            break
    if not best.scales.any():
        return best
    if len(design.texts) > 1:
        best = better(tried(best.scales * design.column_emphasis(best.weights), best.weights))
    scales, emphasis = best.scales, design.word_emphasis(targets)
    for factor in EMPHASISED_SCALES:
        before, best = best, better(tried(factor * scales, best.weights, emphasis))
        if best.error > (1 - 5 * MIN_GAIN) * before.error:
            break
    return best
