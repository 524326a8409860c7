"""One ridge regression on the words of all text columns, solved for every fold at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from rownet.data.encoded import standardised
from rownet.ensemble.text.vocabulary import TfIdf
from rownet.tables.table import Array

PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
"""Tried from the strongest, while that helps."""
MAX_STEPS, TOLERANCE = 25, 3e-3
MIN_GAIN = 0.005
COVARIATE_SIZE, COVARIATE_SCALE = 8.0, 0.2
TARGETS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Design:
    """Side by side: each column's TF-IDF vectors times `scale`, then the covariates.

    The penalty is always 1, so a scale of s acts on the words alone as a penalty of 1 / s**2.
    """

    texts: Sequence[TfIdf]
    covariates: Array
    scale: float

    @cached_property
    def ends(self) -> Array:
        return np.cumsum([each.features.shape[1] for each in self.texts])

    def times(self, weights: Array) -> Array:
        *of_texts, of_covariates = np.split(weights, self.ends)
        pairs = zip(self.texts, of_texts, strict=True)
        words = sum(text.terms @ (text.features @ own) for text, own in pairs)
        return np.asarray(self.scale * words + self.covariates @ of_covariates)

    def transposed_times(self, values: Array) -> Array:
        scaled = self.scale * values
        words = [text.features.T @ (text.terms.T @ scaled) for text in self.texts]
        return np.concat([*words, self.covariates.T @ values])


class Folds(NamedTuple):
    counted: Array
    """[rows, folds + 1]: each row's weight in each fit. The last fit has every row."""
    held_by: Array
    """[rows]: the fit that a row's own target has no share in."""


def fit_words(
    texts: Sequence[TfIdf], covariates: Array, targets: Array, folds: Folds
) -> list[Array]:
    """For each column, [features, folds + 1, targets].

    The covariates take what the other columns explain, so that words get only what they add.
    """
    basis = _basis(covariates)
    targets = targets.astype(np.float32)
    first, *others = np.split(targets, range(TARGETS_AT_ONCE, targets.shape[1], TARGETS_AT_ONCE), 1)
    design, weights = _with_best_penalty(Design(texts, basis, 0.0), first, folds)
    weights = np.concat([weights, *(solve(design, each, folds.counted) for each in others)], axis=2)
    return np.split(design.scale * weights, design.ends)[:-1]


def _basis(covariates: Array) -> Array:
    """With singular values capped at one size, they add about one step to each solution."""
    columns = COVARIATE_SCALE * standardised(covariates).clip(-4, 4)
    squares, directions = np.linalg.eigh(columns.T @ columns)
    factors = COVARIATE_SIZE / np.sqrt(np.maximum(squares, COVARIATE_SIZE**2))
    intercept = np.full((len(columns), 1), COVARIATE_SIZE / np.sqrt(len(columns)))
    return np.hstack([columns @ (directions * factors), intercept], dtype=np.float32)


def _with_best_penalty(design: Design, targets: Array, folds: Folds) -> tuple[Design, Array]:
    def error(design: Design, weights: Array) -> float:
        values = design.times(weights.reshape(len(weights), -1))
        held_out = values.reshape(-1, *weights.shape[1:])[np.arange(len(values)), folds.held_by]
        return float(folds.counted[:, -1] @ np.square(held_out - targets).sum(axis=1))

    best = design, solve(design, targets, folds.counted)
    lowest = error(*best)
    for penalty in PENALTIES:
        design, start = Design(design.texts, design.covariates, penalty**-0.5), best[1].copy()
        start[: design.ends[-1]] *= best[0].scale / design.scale
        weights = solve(design, targets, folds.counted, start)
        previous, found = lowest, error(design, weights)
        if found < lowest:
            best, lowest = (design, weights), found
        if found > previous * (1 - MIN_GAIN * (penalty < 3)):
            break
    return best


def solve(design: Design, targets: Array, counted: Array, start: Array | None = None) -> Array:
    """Conjugate gradients on the normal equations: [inputs, folds + 1, targets]."""
    shape = design.ends[-1] + design.covariates.shape[1], counted.shape[1], targets.shape[1]
    counted = counted.repeat(targets.shape[1], axis=1)

    def normal(point: Array) -> Array:
        values = design.times(point.reshape(shape[0], -1))
        return design.transposed_times(counted * values).ravel() + point

    wanted = design.transposed_times(counted * np.tile(targets, shape[1])).ravel()
    system = LinearOperator((len(wanted),) * 2, normal, dtype=np.float32)
    guess = None if start is None else start.ravel()
    return np.reshape(cg(system, wanted, guess, rtol=TOLERANCE, maxiter=MAX_STEPS)[0], shape)
