"""Fit what follows the blend, on outputs for rows that their members did not train on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from rownet.data.encoded import EncodedData
from rownet.metrics.scorers import metric_of
from rownet.model.head import Head
from rownet.objectives.losses import CrossEntropy
from rownet.settings.resolved import Settings
from rownet.tables.table import Array

N_COVERAGES = 201
N_THRESHOLDS = 100
MAX_CELLS = 1_000_000
PRIOR = 2.0
"""Holds calibration near no change where a few rows, all right or all wrong, would send it away."""


class OutOfFold(NamedTuple):
    rows: Array
    outputs: Array

    def thinned(self, most_cells: int) -> "OutOfFold":
        """The same sample whenever the rows are the same."""
        if self.outputs.size <= most_cells:
            return self
        n_rows = max(1000, most_cells // self.outputs.shape[1])
        kept = np.random.default_rng(0).permutation(len(self.rows))[:n_rows]
        return OutOfFold(self.rows[kept], self.outputs[kept])


def calibrated_head(dataset: EncodedData, settings: Settings, held: OutOfFold) -> Head:
    head = dataset.head
    held = held.thinned(MAX_CELLS)
    if head.task == "regression" and not settings.textbook:
        head = replace(head, bounds=_bounds(dataset))
    if not len(held.rows):
        return head
    if head.task == "regression":
        return replace(head, error_quantiles=_error_quantiles(dataset, head, held))
    if settings.calibrated:
        factor, shift = fit_temperature(dataset, held)
        head = replace(head, scale=head.scale * factor, offset=head.offset + shift)
    if isinstance(settings.threshold, str):
        head = replace(head, threshold=_best_threshold(dataset, head, held, settings.threshold))
    return head


def fit_temperature(dataset: EncodedData, held: OutOfFold) -> tuple[float, Array]:
    """One factor on the logits and, for yes-or-no targets, a shift for each (Platt, 1999).

    Both are fitted under the class weights, so that they cannot undo them.
    """
    encoded_targets, logits = dataset.encoded_targets[held.rows], held.outputs.astype(np.float64)
    weights, shifted = dataset.weights[held.rows], encoded_targets.ndim == 2

    def cost(point: Array) -> tuple[float, Array]:
        scaled = logits * np.exp(point[0])
        total, slopes = summed_entropy(scaled + point[1:], encoded_targets, weights)
        gradient = np.append(np.sum(slopes * scaled), slopes.sum(axis=0) * shifted)
        return total + PRIOR * float(point @ point), gradient + 2 * PRIOR * point

    start = np.zeros(1 + logits.shape[1])
    found = minimize(cost, start, jac=True, bounds=[(-4, 4)] * len(start), tol=1e-5).x
    return float(np.exp(found[0])), found[1:]


def summed_entropy(logits: Array, encoded_targets: Array, weights: Array) -> tuple[float, Array]:
    """The cross-entropy of all rows and labels, and its slope in each logit."""
    total = float(weights @ CrossEntropy().rows(np, logits, encoded_targets))
    if encoded_targets.ndim == 2:
        return total * logits.shape[1], (expit(logits) - encoded_targets) * weights[:, None]
    truth = encoded_targets[:, None] == np.arange(logits.shape[1])
    return total, (softmax(logits, axis=1) - truth) * weights[:, None]


def _bounds(dataset: EncodedData) -> Array:
    values = dataset.targets.values[: len(dataset.splitter.strata)]
    return np.stack([values.min(axis=0), values.max(axis=0)])


def _error_quantiles(dataset: EncodedData, head: Head, held: OutOfFold) -> Array:
    errors = np.abs(head.respond(np, held.outputs) - dataset.targets.values[held.rows])
    # Split conformal prediction's correction: few rows make for wider intervals.
    coverages = np.minimum(1, np.linspace(0, 1, N_COVERAGES) * (1 + 1 / len(errors)))
    return np.asarray(np.quantile(errors, coverages, axis=0))


def _best_threshold(dataset: EncodedData, head: Head, held: OutOfFold, name: str) -> float:
    """Of equally good thresholds, the one nearest a half."""
    metric, chances = metric_of(name, head), head.respond(np, held.outputs)
    targets, weights = dataset.targets.take(held.rows), dataset.sample_weights[held.rows]
    shares = np.arange(1, N_THRESHOLDS) / N_THRESHOLDS
    scored = chances[:, head.positive] if head.task == "binary" else chances
    candidates = sorted({*shares, *np.quantile(scored, shares[::3])}, key=lambda t: abs(t - 0.5))

    def merit(threshold: float) -> float:
        trial = replace(head, threshold=threshold)
        return metric.sign * metric.measure(trial, chances, targets, weights)

    return float(max(candidates, key=merit))
