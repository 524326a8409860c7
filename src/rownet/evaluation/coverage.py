"""How prediction intervals and quantiles do on held-out rows."""

import math

import numpy as np

from rownet.data.examples import Examples
from rownet.evaluation.predictions import Predictions
from rownet.evaluation.results import Coverage, Fifth
from rownet.evaluation.scoring import standard_error
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.formulas import pinball
from rownet.model import Model
from rownet.tables.table import Array
from rownet.threads import one_thread

LEVELS = np.arange(1, 20) / 20
MIN_ROWS_IN_FIFTH = 10


def interval_parts(model: Model, held: Examples, coverage: float) -> tuple[Array | None, ...]:
    """Each row's bounds [rows, targets, 2], and its mean pinball loss over levels and targets.

    Either is None if the model is a classifier, or had too few validation rows for it.
    """
    ends = [0.5 - coverage / 2, 0.5 + coverage / 2]
    if not all(map(model.reaches, ends)):
        return None, None
    levels = LEVELS.tolist() if model.reaches(LEVELS[0]) and model.reaches(LEVELS[-1]) else []
    distinct, places = np.unique([*ends, *levels], return_inverse=True)
    with one_thread():
        quantiles = model.predict_quantiles(held.table, distinct.tolist())
    quantiles = quantiles.reshape(len(held), len(distinct), -1).swapaxes(1, 2)
    bounds = quantiles[..., places[:2]]
    if not levels:
        return bounds, None
    errors = held.targets.values[..., None] - quantiles[..., places[2:]]
    return bounds, pinball(errors, LEVELS).mean(axis=(1, 2))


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
