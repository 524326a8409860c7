"""Learn from the validation rows how errors vary from row to row.

`objectives/distribution.py` describes the model. It is fitted after the members, so it serves any
kind of them and leaves their predictions as they are.
"""

from functools import partial

import numpy as np

from rownet.data.encoded import EncodedData, standardised
from rownet.ensemble.ridge import CrossFit
from rownet.features.encoder import Encoder
from rownet.objectives.distribution import MAX_SKEW, Distribution, evidence, hats
from rownet.tables.table import Array, Table, sample_rows

MAX_ROWS, MAX_CELLS = 20_000, 4_000_000
MAX_RAMPS, ROWS_PER_RAMP = 128, 5
N_FOLDS = 4
PREDICTION_EDGES = (0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 0.99)
INPUT_EDGES = (0.01, 0.25, 0.5, 0.75, 0.99)
PENALTIES = ((10.0, 60.0), (10.0, 600.0), (30.0, 6000.0), (1e5, 1e6))
"""Pairs to choose from: on the ramps of the prediction, and on those of the inputs."""
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
PRIOR_ROWS = 200
"""The quantiles at a knot are pulled towards those of all rows as if by this many more rows."""
DOUBT_IN_A_TREND = 0.2
"""Where a trend goes on, its error is taken to be this fraction of that of levelling off."""
LEVELS = 1 / (1 + np.exp(-np.sinh(np.linspace(-3.2, 3.2, 81))))
"""Dense in the middle, and reaching 5e-6 in the tails."""


def fit_distributions(
    dataset: EncodedData, table: Table, rows: Array, predictions: Array
) -> tuple[Distribution, ...]:
    """From out-of-fold `predictions` [rows, targets]. `table` holds the training rows."""
    if not len(rows):
        return ()
    width = predictions.shape[1] * MAX_RAMPS + sum(dataset.encoder.widths)
    kept = sample_rows(len(rows), int(np.clip(MAX_CELLS // width, 500, MAX_ROWS)))
    rows, predictions = rows[kept], predictions[kept]
    inputs, truth = dataset.take(rows), dataset.targets.values[rows]
    weights = dataset.sample_weights[rows] / dataset.sample_weights[rows].mean()
    units, fold = _units_and_folds(dataset, rows)
    supports = dataset.objective.support(dataset.targets.values).T
    widenings = _widenings(dataset, table).T
    distributions = []
    for predicted, actual, support, widening in zip(
        predictions.T, truth.T, supports, widenings, strict=True
    ):
        origin, unit = _origin_and_unit(predicted, actual)
        centre, errors = predicted / unit - origin / unit, actual / unit - predicted / unit
        columns = evidence(np, centre[:, None], inputs)
        column, start, end = _ramps(columns)
        ramps = np.clip(columns[:, column], start, end)
        penalties = np.array([np.where(column < 2, *pair) for pair in PENALTIES])
        slopes, intercepts, z = _shape(CrossFit(ramps, weights, fold, penalties), errors)
        n_rows = _independent_rows(z, weights, units)
        knots = np.unique(np.quantile(centre, KNOTS))
        distribution = Distribution(
            origin=np.array(origin),
            unit=np.array(unit),
            ramp_column=column,
            ramp_start=start,
            ramp_end=end,
            slopes=slopes,
            intercepts=intercepts,
            knots=knots,
            levels=LEVELS,
            table=_table(z, weights, hats(np, centre, knots), n_rows),
            widening=widening / unit,
            support=support,
            n_rows=np.array(n_rows),
        )
        distributions.append(distribution)
    return tuple(distributions)


def _units_and_folds(dataset: EncodedData, rows: Array) -> tuple[Array, Array]:
    """Rows of one group or one stretch of time share a fold, since their errors go together."""
    splitter, units = dataset.splitter, np.arange(len(rows))
    if not len(dataset.own_validation):
        if splitter.groups is not None:
            units = np.unique(splitter.groups[rows], return_inverse=True)[1]
        elif splitter.times is not None:
            return units, splitter.times[rows].argsort().argsort() * N_FOLDS // len(rows)
    return units, np.random.default_rng(0).permutation(units.max() + 1)[units] % N_FOLDS


def _origin_and_unit(predicted: Array, actual: Array) -> tuple[float, float]:
    low, middle = np.quantile(predicted, [0.01, 0.3])
    typical_error = np.mean(np.abs(actual / 2 - predicted / 2) / len(actual)) * len(actual)
    return low, max(middle - low, typical_error / 10) or abs(low) or 1.0


def _ramps(columns: Array) -> tuple[Array, Array, Array]:
    """The column, the start and the end of each ramp."""
    centre, inputs = columns[:, 0], columns[:, 2:]
    edges = np.unique(np.quantile(centre, PREDICTION_EDGES))
    ramps = [(1, 0.0, columns[:, 1].max() + 1), *zip([0] * 9, edges, edges[1:], strict=False)]
    most = min(MAX_RAMPS, len(columns) // ROWS_PER_RAMP)
    # Where there are too many, those that move the prediction. Choosing by the errors would leak.
    relevance = np.abs(standardised(centre) @ standardised(inputs))
    order = np.argsort(-relevance, kind="stable")[:most]
    quantiles = np.quantile(inputs[:, order], INPUT_EDGES, axis=0, method="nearest").T
    for at, edges in zip(order, map(np.unique, quantiles), strict=True):
        ramps += zip([2 + at] * 9, edges, edges[1:], strict=False)
    column, start, end = np.reshape(ramps[:most], (-1, 3)).T
    return column.astype(np.int32), start, end


def _shape(solver: CrossFit, errors: Array) -> tuple[Array, Array, Array]:
    """Fit the scale, the shift and the skew in turn. Also gives what is left of each error: z."""
    typical = np.average(np.abs(errors), weights=solver.weights) + 1e-12
    z = (errors / typical).astype(np.float32)
    scale = solver.fit(partial(_gamma, np.abs(z)[:, None], 1), n_steps=7)
    z = z / np.exp(scale.held_out)
    shift = solver.fit(partial(_smooth_absolute, z[:, None]), n_steps=3)
    z = z - shift.held_out
    sizes = np.abs(z) / (np.abs(z).mean() + 1e-12)
    skew = solver.fit(partial(_gamma, sizes[:, None], np.sign(z)[:, None]), n_steps=3)
    z = z / np.exp(np.sign(z) * skew.held_out.clip(-MAX_SKEW, MAX_SKEW))
    lines = scale._replace(intercept=scale.intercept + np.log(typical)), shift, skew
    slopes = np.stack([each.slopes for each in lines], axis=1, dtype=np.float64)
    return slopes, np.array([each.intercept for each in lines], np.float64), z


def _gamma(sizes: Array, sign: Array | int, values: Array) -> tuple[Array, Array]:
    """For sizes whose mean is exp(sign * value). No one size may pull too hard."""
    ratios = sizes * np.exp(np.clip(-sign * values, -20, 20))
    return np.minimum(ratios, 8) + sign * values, sign * (np.minimum(ratios, 5) - 1)


def _smooth_absolute(z: Array, values: Array) -> tuple[Array, Array]:
    distances = np.sqrt((z - values) ** 2 + 0.25)
    return distances, (z - values) / distances


def _independent_rows(z: Array, weights: Array, units: Array) -> float:
    """Kish's effective sample size, for unequal weights and for groups whose errors agree."""
    centred = np.clip(z, -3, 3) - np.clip(z, -3, 3).mean()
    design_effect = np.square(np.bincount(units, centred)).sum() / (centred @ centred or 1)
    return float(weights.sum() ** 2 / (weights @ weights) / max(1, design_effect))


def _table(z: Array, weights: Array, by_knot: list[Array], n_rows: float) -> Array:
    order = np.argsort(z)
    overall, rows = _conformal_quantiles(z[order], weights[order], n_rows), []
    for hat in by_knot:
        near = order[hat[order] > 0]
        n_near = n_rows * (hat @ weights) ** 2 / (weights.sum() * (hat**2 @ weights) + 1e-12)
        local = _conformal_quantiles(z[near], (weights * hat)[near], n_near) if n_near else overall
        # The further out a level, the fewer rows speak for it.
        trust = n_near * np.minimum(1, 20 * np.minimum(LEVELS, 1 - LEVELS))
        rows.append(overall + trust / (trust + PRIOR_ROWS) * (local - overall))
    return np.maximum.accumulate(rows, axis=1)


def _conformal_quantiles(ordered: Array, weights: Array, n_rows: float) -> Array:
    """A new value falls below the k-th of n with the chance k / (n + 1).

    Beyond the outermost values, each tail is continued as an exponential one.
    """
    chances = ((weights.cumsum() - weights / 2) / weights.sum() * n_rows + 0.5) / (n_rows + 1)
    quantiles, n_outer = np.interp(LEVELS, chances, ordered), max(4, len(ordered) // 20)
    below, above = ordered[:n_outer], ordered[-n_outer:]
    quantiles -= (below[-1] - below.mean()) * np.log(np.maximum(chances[0] / LEVELS, 1))
    quantiles += (above.mean() - above[0]) * np.log(np.maximum((1 - chances[-1]) / (1 - LEVELS), 1))
    return np.asarray(quantiles)


def _widenings(dataset: EncodedData, table: Table) -> Array:
    """[quantities + categories, targets]: how much each column alone moves the target.

    That is about the error to expect where its effect is not known. Unknown levels that training
    often met need none of it, since the validation rows already hold them.
    """
    encoder: Encoder = dataset.encoder.with_texts([])
    rows = sample_rows(len(table), int(np.clip(MAX_CELLS // 8 // len(encoder.roles), 100, 4000)))
    quantities, codes, *_ = encoder.all_cells(
        table if len(rows) == len(table) else table.take(rows)
    )
    values = dataset.targets.values[rows]
    size = np.abs(values).max(axis=0) + 1e-300  # so that squares cannot overflow
    targets, spread = standardised(values / size), (values / size).std(axis=0) * size
    ranks = quantities.argsort(axis=0).argsort(axis=0)
    slopes = 2 * np.abs(standardised(ranks).T @ targets) / len(rows)
    factors = np.ones_like(slopes)
    for own, trend in zip(factors.T, dataset.head.trends, strict=False):
        own[trend.source[np.split(trend.slopes, 3, axis=1)[2].any(axis=0)]] = DOUBT_IN_A_TREND
    if dataset.splitter.times is not None:
        # The validation rows lay ahead in time, so their errors already hold most of this.
        times = standardised(dataset.splitter.times[rows].argsort().argsort())
        factors[np.abs(times @ standardised(ranks)) > 0.9 * len(rows)] = 0.1
    effects = []
    for column in codes.T:
        counts = np.bincount(column)
        sums = np.array([np.bincount(column, each) for each in targets.T])
        explained = (sums**2 / np.maximum(counts, 1)).sum(axis=1) / len(rows)
        effects.append(np.sqrt(explained) * 5 / (5 + counts[0]))
    return np.asarray(np.vstack([slopes * factors, *effects]) * spread)
