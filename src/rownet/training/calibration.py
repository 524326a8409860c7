"""Fit what follows the blend, on outputs for rows that their members did not train on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from rownet.model.head import Head
from rownet.tables.table import Array
from rownet.training.dataset import Dataset
from rownet.training.losses import CrossEntropy
from rownet.training.metrics import metric_of
from rownet.training.scoring import weighted_mean
from rownet.training.settings import Settings

N_COVERAGES = 201
N_THRESHOLDS = 100
MOST_ROWS = 100_000
TEMPERATURE_PRIOR = 2.0
"""Holds the temperature near 1 where a few rows, all right or all wrong, would send it away."""


class OutOfFold(NamedTuple):
    rows: Array
    outputs: Array


def calibrated_head(dataset: Dataset, settings: Settings, held: OutOfFold) -> Head:
    head = dataset.head
    held = OutOfFold(*(each[:: 1 + len(each) // MOST_ROWS] for each in held))
    if head.task == "regression" and not settings.textbook:
        head = replace(head, bounds=_bounds(dataset))
    if not len(held.rows):
        return head
    if head.task == "regression":
        return replace(head, error_quantiles=_error_quantiles(dataset, head, held))
    if settings.calibrated:
        head = replace(head, scale=head.scale * inverse_temperature(dataset, held))
    if isinstance(settings.threshold, str):
        head = replace(head, threshold=_best_threshold(dataset, head, held, settings.threshold))
    return head


def inverse_temperature(dataset: Dataset, held: OutOfFold) -> float:
    """One factor on the logits, fitted under the class weights, so that it cannot undo them."""
    goals, weights = dataset.goals[held.rows], dataset.weights[held.rows]

    def cost(log_factor: float) -> float:
        losses = CrossEntropy().rows(np, held.outputs * np.float32(np.exp(log_factor)), goals)
        return weighted_mean(losses, weights) + TEMPERATURE_PRIOR * log_factor**2 / len(goals)

    return float(np.exp(minimize_scalar(cost, bounds=(-3, 1.5), options={"xatol": 0.01}).x))


def _bounds(dataset: Dataset) -> Array:
    values = dataset.targets.values[: len(dataset.splitter.strata)]
    return np.stack([values.min(axis=0), values.max(axis=0)])


def _error_quantiles(dataset: Dataset, head: Head, held: OutOfFold) -> Array:
    errors = np.abs(head.respond(np, held.outputs) - dataset.targets.values[held.rows])
    # Split conformal prediction's correction: few rows make for wider intervals.
    coverages = np.minimum(1, np.linspace(0, 1, N_COVERAGES) * (1 + 1 / len(errors)))
    return np.asarray(np.quantile(errors, coverages, axis=0))


def _best_threshold(dataset: Dataset, head: Head, held: OutOfFold, name: str) -> float:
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
