"""Penalised linear models whose penalty is chosen, and whose values are given, out of fold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rownet.tables.table import Array

Criterion = Callable[[Array], tuple[Array, Array]]
"""From values [rows, models], each one's loss and minus its slope. The curvature must average 1."""


class Line(NamedTuple):
    slopes: Array
    intercept: float
    held_out: Array
    """Each row's value from the folds that it is not in."""


class CrossFit:
    """Solves for every fold and penalty at once, by Fisher scoring with one fixed curvature.

    So the matrices are inverted once, and serve any number of criteria on the same columns.
    """

    def __init__(self, columns: Array, weights: Array, fold: Array, penalties: Array) -> None:
        """penalties: [choices, columns], on standardised columns. The last fold is all rows."""
        self.centre, self.spread = columns.mean(axis=0), columns.std(axis=0) + 1e-9
        design = np.column_stack([(columns - self.centre) / self.spread, np.ones(len(columns))])
        self.design, self.weights, self.fold = design.astype(np.float32), weights, fold
        self.shape = len(penalties), int(fold.max()) + 2
        inside = (fold[:, None] == np.arange(self.shape[1])).T
        grams = np.array([(self.design[r].T * weights[r]) @ self.design[r] for r in inside])
        self.penalties = np.pad(penalties, ((0, 0), (0, 1)), constant_values=0.1)[:, None, :]
        ridges = self.penalties[..., None] * np.eye(design.shape[1])
        self.inverses = np.linalg.inv((grams.sum(axis=0) - grams + ridges).astype(np.float32))
        self.counted = np.tile(weights * ~inside, (len(penalties), 1)).T.astype(np.float32)

    def fit(self, criterion: Criterion, n_steps: int) -> Line:
        solutions = np.zeros((*self.shape, self.design.shape[1]), np.float32)
        values = np.zeros_like(self.counted)
        for _ in range(n_steps):
            pulls = (criterion(values)[1] * self.counted).T @ self.design
            gradients = pulls.reshape(solutions.shape) - self.penalties * solutions
            solutions += (self.inverses @ gradients.astype(np.float32)[..., None])[..., 0]
            values = self.design @ solutions.reshape(values.shape[1], -1).T
        held_out = values.reshape(-1, *self.shape)[np.arange(len(values)), :, self.fold]
        best = int(np.nanargmin(self.weights @ criterion(held_out)[0]))
        slopes = solutions[best, -1, :-1] / self.spread
        return Line(slopes, solutions[best, -1, -1] - slopes @ self.centre, held_out[:, best])
