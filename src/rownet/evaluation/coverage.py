"""How prediction intervals and quantiles do on held-out rows."""

import math

import numpy as np

from rownet.data.examples import Examples
from rownet.errors import RownetError
from rownet.evaluation.predictions import Predictions
from rownet.evaluation.results import Coverage, Fifth
from rownet.evaluation.scoring import standard_error
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.formulas import pinball
from rownet.model import Model
from rownet.tables.table import Array, Table
from rownet.threads import one_thread

LEVELS = np.arange(1, 20) / 20
MIN_ROWS_IN_FIFTH = 10


def bounds_of(model: Model, table: Table, coverage: float) -> Array | None:
    """[rows, targets, 2], or None if the model gives no such interval."""
    try:
        with one_thread():
            bounds = np.stack(model.predict_interval(table, coverage), axis=-1)
    except RownetError:  # a classifier, or too few validation rows
        return None
    return bounds.reshape(len(table), -1, 2)


def pinball_losses(model: Model, held: Examples) -> Array | None:
    """Each row's mean over the levels and the targets."""
    try:
        with one_thread():
            quantiles = model.predict_quantiles(held.table, LEVELS.tolist())
    except (RownetError, AttributeError):
        return None
    errors = held.targets.values[..., None] - quantiles.reshape(len(held), -1, len(LEVELS))
    return np.asarray(pinball(errors, LEVELS).mean(axis=(1, 2)))


def coverage_of(
    predictions: Predictions, losses: Array | None, bootstrap: Bootstrap, asked: float
) -> Coverage | None:
    lower, upper, truth = predictions.lower, predictions.upper, predictions.truth.values
    if lower is None or upper is None:
        return None
    held, widths = ((lower <= truth) & (truth <= upper)).mean(axis=1), (upper - lower).mean(axis=1)
    weights, values = bootstrap.weights, predictions.outputs.values

    def mean(each: Array, rows: Array | slice = slice(None)) -> float:
        return float(np.average(each[rows], weights=weights[rows]))

    fifths = []
    counted = np.flatnonzero(weights)
    if values.shape[1] == 1 and len(counted) >= 5 * MIN_ROWS_IN_FIFTH:
        for rows in np.array_split(counted[np.argsort(values[counted, 0], kind="stable")], 5):
            low, high = values[rows[[0, -1]], 0].tolist()
            fifths.append(Fifth(low, high, mean(held, rows), mean(widths, rows)))
    with np.errstate(invalid="ignore"):
        resampled = bootstrap.mean(held)
    error = standard_error(resampled)
    return Coverage(
        asked=asked,
        measured=mean(held),
        interval=bootstrap.interval(resampled),
        standard_error=error if math.isfinite(error) else None,
        mean_width=mean(widths),
        pinball_loss=None if losses is None else mean(losses),
        fifths=tuple(fifths),
    )
