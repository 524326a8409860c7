"""Fit what follows the blend, on outputs for rows that their members did not train on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from rownet.data.encoded import EncodedData
from rownet.ensemble.distribution import fit_distributions
from rownet.metrics.formulas import Scored
from rownet.metrics.thresholds import threshold_chooser
from rownet.model import Model
from rownet.model.head import Head
from rownet.objectives.losses import CrossEntropy
from rownet.settings.resolved import Settings
from rownet.tables.table import Array, Table, sample_rows
from rownet.training import log_link

ROWS_FOR_A_TOTAL = 200_000
MAX_CELLS = 1_000_000
PRIOR = 2.0
"""Holds calibration near no change where a few rows, all right or all wrong, would send it away."""


class OutOfFold(NamedTuple):
    rows: Array
    outputs: Array

    def thinned(self, most_cells: int) -> OutOfFold:
        """The same sample whenever the rows are the same."""
        if self.outputs.size <= most_cells:
            return self
        n_rows = max(1000, most_cells // self.outputs.shape[1])
        kept = np.random.default_rng(0).permutation(len(self.rows))[:n_rows]
        return OutOfFold(self.rows[kept], self.outputs[kept])


def calibrated_head(
    model: Model, table: Table, dataset: EncodedData, settings: Settings, held: OutOfFold
) -> Head:
    """`table` holds the rows that the model was trained on."""
    head, held = model.head, held.thinned(MAX_CELLS)
    if head.task == "regression":
        values = dataset.detrended[: len(table)]
        if settings.recipe.calibrates:
            head = _adding_up(model, dataset, settings, len(table))
        head = replace(head, bounds=dataset.objective.bounds(values, settings.recipe.reach))
        predictions = head.respond(np, held.outputs, dataset.course_of(held.rows))
        return replace(
            head, distributions=fit_distributions(dataset, table, held.rows, predictions)
        )
    if len(held.rows) and settings.calibrated:
        factor, shift = fit_temperature(dataset, held)
        head = replace(head, scale=head.scale * factor, offset=head.offset + shift)
    if len(held.rows) and not isinstance(settings.threshold, float):
        targets, weights = dataset.targets.take(held.rows), dataset.sample_weights[held.rows]
        scored = Scored.of(head, head.respond(np, held.outputs, None), targets, weights)
        head = replace(head, threshold=threshold_chooser(settings.threshold, head.task)(scored))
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


def _adding_up(model: Model, dataset: EncodedData, settings: Settings, n_rows: int) -> Head:
    """On a log link, early stopping and averaging bias the total of the predictions. Mend that."""
    head = model.head
    if head.link != "exp" and not log_link.curvature(dataset, settings):
        return head
    rows = sample_rows(n_rows, ROWS_FOR_A_TOTAL)
    pieces = [head.respond(np, model.outputs(each), None) for _, each in dataset.chunks(rows)]
    predicted = np.average(np.concatenate(pieces), 0, dataset.weights[rows])
    actual = np.average(dataset.detrended[:n_rows], 0, dataset.weights[:n_rows])
    factor = np.where((actual > 0) & (predicted > 0), actual / predicted, 1)
    if head.link == "exp":
        return replace(head, offset=head.offset + np.log(factor))
    return replace(head, scale=head.scale * factor, offset=head.offset * factor)
