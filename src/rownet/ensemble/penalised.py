"""Ridge, logistic and log-link regression on any design, with the penalty chosen on folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import Bounds, minimize

from rownet.data.encoded import EncodedData
from rownet.data.splits import Split
from rownet.ensemble.blending import cost_on, pooled
from rownet.ensemble.calibration import OutOfFold, summed_entropy
from rownet.ensemble.folds import InnerFolds
from rownet.network.forward import from_log_scale
from rownet.tables.table import Array
from rownet.training import log_link
from rownet.training.learner import Job
from rownet.training.target_encoding import fit_target_encoding

MAX_ITERATIONS = 30


@dataclass(frozen=True)
class Problem:
    """What a member without hidden layers is fitted to."""

    dataset: EncodedData
    job: Job
    """For every row."""
    splits: Sequence[Split]
    curvature: float
    """Of the log link, or 0."""
    columns: Array
    """[rows, inputs]: numbers, direct inputs, and target means that leave each row out."""
    tensors: dict[str, Array]
    """Those that give a member such columns, and its link."""

    @classmethod
    def of(cls, folds: InnerFolds, n_folds: int | None = None) -> Self | None:
        dataset = folds.dataset
        splits = [split for split in folds.first_round()[:n_folds] if len(split[1])]
        rows, inputs = np.arange(len(dataset)), dataset.take(np.arange(len(dataset)))
        job = Job(1, folds.settings, rows[: len(dataset.splitter.strata)], rows[:0])
        curvature = log_link.curvature(dataset, folds.settings)
        parts = [inputs.numbers, inputs.direct]
        tensors = {"numbers.scale": np.ones(inputs.numbers.shape[1])}
        tensors |= {"output.curvature": np.array([curvature])} if curvature else {}
        if splits and inputs.keys.shape[1]:
            as_learned = log_link.on_log_scale(dataset, curvature)
            encoding = fit_target_encoding(as_learned, job, folds.settings.random_state)
            means, own = encoding.for_training(rows, inputs.keys), dataset.own_validation
            means[own] = encoding.table[inputs.keys[own]].reshape(means[own].shape)
            parts.append(means)
            tensors["keys.means"] = encoding.table
        columns = np.hstack(parts)
        return (
            cls(dataset, job, splits, curvature, columns, tensors)
            if splits and columns.size
            else None
        )

    @property
    def information(self) -> float:
        """The loss's second derivative for a typical row, before anything is learned."""
        targets = self.dataset.encoded_targets
        if self.dataset.head.task == "regression":
            return 1.0
        chances = targets.mean(axis=0) if targets.ndim == 2 else np.bincount(targets) / len(targets)
        return float(np.mean(chances * (1 - chances)) + 1e-3)

    def outputs(self, z: Array) -> Array:
        return np.asarray(from_log_scale(np, z, self.curvature)) if self.curvature else z

    def summed_loss(self, z: Array, targets: Array, weights: Array) -> tuple[float, Array]:
        """With its slope in each z. On a log link the loss is Poisson's, as it is for networks."""
        if self.dataset.head.task != "regression":
            return summed_entropy(z, targets, weights)
        outputs = self.outputs(z)
        errors = outputs - targets
        losses = (outputs - z) / self.curvature - targets * z if self.curvature else errors**2 / 2
        return float(weights @ losses.sum(axis=1)), errors * weights[:, None]


class Solution(NamedTuple):
    tensors: dict[str, Array]
    """The output layer, fitted on every row."""
    held: OutOfFold


def solve(
    problem: Problem,
    design: Array,
    penalties: Sequence[float],
    norm: Array | None = None,
    rising: slice | None = None,
) -> Solution:
    """The penalty is on `w @ norm @ w`. The weights of the columns in `rising` are not negative.

    Penalties are tried from the strongest, while that helps. All folds are solved at once.
    """
    dataset, splits = problem.dataset, problem.splits
    centre = design.mean(axis=0)
    design = design - centre
    axes = None if rising else _principal_axes(design, norm)
    design = design if axes is None else design @ axes.astype(np.float32)
    design = np.hstack([design, np.ones((len(design), 1), np.float32)])
    row_sets = [*(train for train, _ in splits), problem.job.train]
    weights = np.zeros((design.shape[1], len(row_sets), dataset.objective.width))
    as_learned = log_link.on_log_scale(dataset, problem.curvature)
    weights[-1] = dataset.objective.start(as_learned.encoded_targets, dataset.weights)
    best: tuple[float, Array, OutOfFold] | None = None
    for penalty in penalties:
        weights = _minimise(problem, design, row_sets, penalty, weights, rising)
        parts = [
            OutOfFold(rows, problem.outputs(design[rows] @ weights[:, at]))
            for at, (_, rows) in enumerate(splits)
        ]
        held = pooled(parts, np.ones(len(parts)))
        cost = cost_on(dataset, problem.job.settings, held.rows)(held.outputs)
        if best and not cost < best[0] * (1 + 1e-3):
            break
        if not best or cost < best[0]:
            best = cost, weights[:, -1], held
    assert best is not None
    _, chosen, held = best
    slopes = chosen[:-1] if axes is None else axes @ chosen[:-1]
    return Solution({"output.weight": slopes, "output.bias": chosen[-1] - centre @ slopes}, held)


def _principal_axes(design: Array, norm: Array | None) -> Array:
    """Along these the columns are uncorrelated, and there are no more of them than of rows."""
    if norm is None and design.shape[1] > len(design):
        return np.asarray(np.linalg.svd(design, full_matrices=False)[2].T, np.float64)
    return np.asarray(eigh((design.T @ design).astype(np.float64), norm)[1])


def _minimise(
    problem: Problem,
    design: Array,
    row_sets: Sequence[Array],
    penalty: float,
    start: Array,
    rising: slice | None,
) -> Array:
    """The weights [columns and bias, sets of rows, outputs]."""
    dataset = problem.dataset
    targets = np.repeat(dataset.encoded_targets, len(row_sets), axis=0)
    counted = np.zeros((len(design), len(row_sets)))
    for row_weights, rows in zip(counted.T, row_sets, strict=True):
        row_weights[rows] = dataset.weights[rows]
    penalties = np.append(np.full(design.shape[1] - 1, penalty), 0)[:, None]
    # In these units the loss is about as steep along each column, so few iterations are needed.
    squares = np.einsum("rc,rc->c", design, design)[:, None]
    units = (problem.information * squares + penalties) ** -0.5

    def cost(point: Array) -> tuple[float, Array]:
        weights = point.reshape(len(start), -1) * units
        z = (design @ weights.astype(np.float32)).reshape(len(targets), -1).astype(np.float64)
        total, slopes = problem.summed_loss(z, targets, counted.ravel())
        pull = penalties * weights
        gradient = design.T @ slopes.reshape(len(design), -1).astype(np.float32) + pull
        return total + np.sum(pull * weights) / 2, (gradient * units).ravel()

    bounds = None
    if rising:
        least = np.full(start.shape, -np.inf)
        least[rising] = 0
        bounds = Bounds(least.ravel())
    limits = {"maxiter": MAX_ITERATIONS, "ftol": 1e-5}
    first = (start / units[..., None]).ravel()
    found = minimize(cost, first, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
    return np.asarray(found.x.reshape(start.shape) * units[..., None])
