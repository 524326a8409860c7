"""A member without hidden layers. On a small table it is often the steadiest of all."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import Bounds, minimize

from rownet.data.encoded import EncodedData
from rownet.ensemble.blending import cost_on, pooled
from rownet.ensemble.calibration import OutOfFold, summed_entropy
from rownet.ensemble.closed_form import Candidate
from rownet.ensemble.folds import InnerFolds
from rownet.model.members import LinearMember
from rownet.network.forward import Architecture
from rownet.tables.table import Array

MAX_ITERATIONS = 60
MAX_OUTPUTS = 100
NO_LAYERS = Architecture((), (), (), ())


def fit_linear_member(folds: InnerFolds) -> Candidate | None:
    """Choose the penalty on the folds, and fit on every row."""
    dataset, settings = folds.dataset, folds.settings
    columns = dataset.take(np.arange(len(dataset)))[:2]
    splits = [split for split in folds.first_round() if len(split[1])]
    if (
        not splits
        or not any(part.size for part in columns)
        or dataset.targets.n_outputs > MAX_OUTPUTS
    ):
        return None
    design = np.hstack([*columns, np.ones((len(dataset.encoded_targets), 1))], dtype=np.float64)
    # Centred inputs leave the bias on its own, which is quicker to solve for.
    centre = design[:, :-1].mean(axis=0)
    design[:, :-1] -= centre
    row_sets = [*(train for train, _ in splits), np.arange(len(dataset.splitter.strata))]
    weights = np.zeros((design.shape[1], len(row_sets), dataset.targets.n_outputs))
    best: tuple[float, Array, OutOfFold] | None = None
    for penalty in settings.recipe.penalties:
        weights = _solve(dataset, design, row_sets, penalty, weights)
        parts = [OutOfFold(v, design[v] @ weights[:, at]) for at, (_, v) in enumerate(splits)]
        held = pooled(parts, np.ones(len(parts)))
        cost = cost_on(dataset, settings, held.rows)(held.outputs)
        if best and cost >= best[0]:
            break
        best = cost, weights[:, -1], held
    assert best is not None
    _, chosen, held = best
    tensors = {
        "numbers.scale": np.ones(dataset.encoder.widths.numbers),
        "output.weight": chosen[:-1],
        "output.bias": chosen[-1] - centre @ chosen[:-1],
    }
    tensors = {name: each.astype(np.float32) for name, each in tensors.items() if each.size}
    return Candidate(LinearMember(NO_LAYERS, tensors), held)


def _solve(
    dataset: EncodedData,
    design: Array,
    row_sets: Sequence[Array],
    penalty: float,
    start: Array,
) -> Array:
    """Ridge or logistic regression on all the sets of rows at once: [inputs, sets, outputs]."""
    summed_loss = _squares if dataset.head.task == "regression" else summed_entropy
    encoded_targets = np.repeat(dataset.encoded_targets, len(row_sets), axis=0)
    counted = np.zeros((len(design), len(row_sets)))
    for row_weights, rows in zip(counted.T, row_sets, strict=True):
        row_weights[rows] = dataset.weights[rows]
    is_penalised = np.append(np.ones(design.shape[1] - 1), 0)[:, None]

    def cost(point: Array) -> tuple[float, Array]:
        weights = point.reshape(len(start), -1)
        outputs = (design @ weights).reshape(len(encoded_targets), -1)
        total, slopes = summed_loss(outputs, encoded_targets, counted.ravel())
        pull = penalty * weights * is_penalised
        gradient = design.T @ slopes.reshape(len(design), -1) + pull
        return total + np.sum(pull * weights) / 2, gradient.ravel()

    limits = {"maxiter": MAX_ITERATIONS, "ftol": 1e-6}
    least, bounds = np.full(start.shape, -np.inf), None
    if monotone := dataset.encoder.monotone:
        least[dataset.encoder.widths.numbers :][: len(monotone.source)] = 0
        bounds = Bounds(least.ravel())
    found = minimize(
        cost, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=limits
    )
    return np.asarray(found.x.reshape(start.shape))


def _squares(outputs: Array, encoded_targets: Array, weights: Array) -> tuple[float, Array]:
    slopes = (outputs - encoded_targets) * weights[:, None]
    return float(np.sum(slopes * (outputs - encoded_targets)) / 2), slopes
