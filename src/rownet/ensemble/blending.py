"""Weigh several sets of outputs for the same validation rows."""

from collections.abc import Callable, Sequence

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.ensemble.calibration import OutOfFold, fit_temperature
from rownet.settings.resolved import Settings
from rownet.tables.table import Array
from rownet.training import log_link
from rownet.training.scoring import weighted_mean

N_PICKS = 20
N_WEIGHTS = 14
DEGREES_OF_FREEDOM = 10


def pooled(parts: Sequence[OutOfFold], shares: Sequence[float] | Array) -> OutOfFold:
    """For each row, the weighted mean output of the members that validated on it."""
    rows = np.concatenate([part.rows for part in parts])
    outputs = np.concatenate([part.outputs for part in parts])
    weights = np.repeat(shares, [len(part.rows) for part in parts])
    distinct, position = np.unique(rows, return_inverse=True)
    weights = weights / np.bincount(position, weights)[position]
    means = [np.bincount(position, weights * column, len(distinct)) for column in outputs.T]
    return OutOfFold(distinct, np.stack(means, axis=1).astype(np.float32))


def temperature_scaled(dataset: EncodedData, settings: Settings, held: OutOfFold) -> Array:
    """The outputs as calibration would leave them."""
    factor, shift = fit_temperature(dataset, held) if settings.calibrated else (1.0, 0.0)
    return np.asarray(held.outputs * factor + shift, np.float32)


def cost_on(dataset: EncodedData, settings: Settings, rows: Array) -> Callable[[Array], float]:
    """The loss of outputs for these rows."""
    loss = log_link.judging(dataset.objective.judge, log_link.curvature(dataset, settings))
    encoded_targets, weights = dataset.encoded_targets[rows], dataset.weights[rows]
    return lambda outputs: weighted_mean(loss(outputs, encoded_targets), weights)


def greedy_weights(cost: Callable[[Array], float], outputs: Sequence[Array], start: Array) -> Array:
    """Add, again and again, whichever helps the mean most (Caruana et al., 2004).

    The counts in `start` are a prior, which keeps a few noisy rows from deciding everything.
    """
    counts = start.astype(np.float64)
    total = np.tensordot(counts, outputs, axes=1).astype(np.float32)
    for _ in range(N_PICKS):
        share = 1 / float(counts.sum() + 1)
        pick = int(np.argmin([cost((total + each) * share) for each in outputs]))
        counts[pick] += 1
        total += outputs[pick]
    return np.asarray(counts / counts.sum())


def posterior_weight(
    dataset: EncodedData, settings: Settings, held: OutOfFold, other: Array, scepticism: float
) -> float:
    """The weight to give `other` outputs for the same rows, as its posterior mean.

    The best-fitting weight would leap between 0 and 1 on a few noisy rows. The prior leans to 0,
    or to 1 if `scepticism` is negative.
    """
    shares = np.linspace(0.005, 0.995, N_WEIGHTS)
    mixes = [held._replace(outputs=(1 - share) * held.outputs + share * other) for share in shares]
    if dataset.head.task == "regression":
        errors = np.array([mix.outputs for mix in mixes]) - dataset.encoded_targets[held.rows]
        losses = _student_losses(errors, dataset.weights[held.rows])
    else:
        cost = cost_on(dataset, settings, held.rows)
        losses = np.array([cost(temperature_scaled(dataset, settings, mix)) for mix in mixes])
    prior = (1 - shares if scepticism > 0 else shares) ** abs(scepticism)
    posterior = np.exp(len(held.rows) * (losses.min() - losses)) * prior
    return float(posterior @ shares / posterior.sum())


def _student_losses(errors: Array, weights: Array) -> Array:
    """[mixes, rows, targets] -> each mix's mean negative log-likelihood under Student's t.

    Under normal errors, one mansion among the validation rows would decide the weight alone.
    """
    squares, nu = np.square(errors, dtype=np.float64).mean(axis=2) + 1e-12, DEGREES_OF_FREEDOM
    least = squares[np.sqrt(squares).sum(axis=1).argmin()]
    variance = weighted_mean(least, weights)
    for _ in range(5):  # expectation-maximisation
        variance = weighted_mean(least * (nu + 1) / (nu + least / variance), weights)
    losses = (nu + 1) / 2 * np.log1p(squares / (nu * variance))
    return np.array([weighted_mean(each, weights) for each in losses])
