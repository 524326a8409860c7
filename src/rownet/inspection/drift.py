"""Has a new table moved away from the one that a model was fitted on?

Every check compares the fraction of rows that meet one condition, then and now: being blank, being
above a quantile, holding a level. A column has drifted if one such gap is beyond chance, allowing
for the number of checks, and is also large enough to matter.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rownet.errors import RownetError
from rownet.features.roles import ColumnRole
from rownet.features.schema import Schema, quantity
from rownet.inspection.bins import Bins
from rownet.metrics.outputs import model_of
from rownet.model import Model
from rownet.model.explaining import explain, shown_responses
from rownet.model.summaries import (
    BLANK,
    N_BINS,
    UNSEEN,
    binned,
    measured,
    moments,
    some_responses,
    summaries_of,
    used,
)
from rownet.plain_data import Result
from rownet.tables.table import Array, Numbers, Table

FALSE_ALARMS_OF_COLUMNS, FALSE_ALARMS_OF_PREDICTIONS = 0.01, 0.002
MIN_DISTANCE = 0.05
"""A move from 50% to 58% of the rows, or from none to 0.6%."""
MIN_SHIFT = 0.25
"""In standard deviations. Predictions for training rows are a little unlike those for new rows."""


@dataclass(frozen=True)
class ColumnDrift(Result):
    """A column's clearest move: the fraction of rows that meet `condition`, at fit and now."""

    column: str
    drifted: bool
    condition: str
    at_fit: float
    now: float
    distance: float
    """Cohen's h between the two fractions, over pi: 0 if equal, 1 from no row to every row."""
    p_value: float
    """Allowing for the number of checks on all columns."""
    reliance: float
    """The column's fraction of all contributions to the predictions."""
    bins: Bins = field(repr=False, compare=False)


@dataclass(frozen=True)
class PredictionDrift(Result):
    """The mean prediction of one target, label or class."""

    output: str
    drifted: bool
    at_fit: float
    now: float
    shift: float
    """In standard deviations of the predictions."""


@dataclass(frozen=True)
class Drift(Result):
    """What `rownet.drift` found.

    Attributes
    ----------
    n_rows : int
        The rows of the new table.
    moved : bool
        Whether a column or the predictions drifted.
    drifted : list of str
        The columns that drifted, worst first: by distance times the model's reliance on them.
    later_dates : list of str
        Date columns that differ from training without lying before it. That is no alarm, and
        neither is any move in the predictions then.
    columns : list of ColumnDrift
        Every column in use, those that drifted first.
    predictions : list of PredictionDrift
        One for each target, label or class.
    """

    n_rows: int
    moved: bool
    drifted: list[str]
    later_dates: list[str]
    columns: list[ColumnDrift]
    predictions: list[PredictionDrift]

    @property
    def text(self) -> str:
        """The conclusion, as a sentence."""
        rows = f"In {self.n_rows:,} row{'s' * (self.n_rows != 1)}"
        if not self.moved:
            return f"{rows}, nothing has clearly moved since training."
        predictions = any(each.drifted for each in self.predictions)
        parts = [f"{len(self.drifted):,} of {len(self.columns):,} columns"] * bool(self.drifted)
        return f"{rows}, {' and '.join(parts + ['the predictions'] * predictions)} moved."


def drift(model: Any, X: Any) -> Drift:
    """Compare new rows with the summaries of the training table that a model holds.

    Parameters
    ----------
    model : fitted estimator or Model
    X : table
        Any table that `predict` takes. It needs no target.

    Returns
    -------
    Drift
        `drifted` names the columns that moved, worst first.

    Examples
    --------
    >>> rownet.drift(rownet.load("price.rownet"), new_rows).drifted  # doctest: +SKIP
    ['area', 'heating']
    """
    return drift_of_chunks(model_of(model), [X])


def drift_of_chunks(model: Model, chunks: Iterable[Any]) -> Drift:
    """`drift` for a table that comes a piece at a time."""
    schema, summaries = model.encoder.schema, summaries_of(model)
    counts, predicted = np.zeros(summaries.counts.shape, np.int64), []
    for table in filter(len, (_readable(schema, chunk) for chunk in chunks)):
        for at, (role, values) in enumerate(measured(schema, table)):
            bins = binned(role, values, summaries.quantiles[at])
            counts[at] += np.bincount(bins, minlength=BLANK + 1)
        predicted.append(_Sample.of(model, table))
    if not predicted:
        raise RownetError("The table has no rows to compare with training.")
    reliance = _reliance(model, table)
    found = [
        _compare(model, at, role, counts[at], reliance[role.name])
        for at, role in enumerate(used(schema))
    ]
    later_dates = [each.column for each, moved_on in found if moved_on]
    least = 0.1 / len(found)  # so that columns which the model ignores are still ranked
    columns = sorted(
        (each for each, _ in found),
        key=lambda each: (not each.drifted, -each.distance * (each.reliance + least)),
    )
    predictions = _compare_predictions(model, predicted, may_drift=not later_dates)
    drifted = [each.column for each in columns if each.drifted]
    moved = bool(drifted) or any(each.drifted for each in predictions)
    return Drift(int(counts[0].sum()), moved, drifted, later_dates, columns, predictions)


def _readable(schema: Schema, chunk: Any) -> Table:
    """A column that `predict` would refuse, such as dates for numbers, counts as unreadable."""
    table = schema.align(chunk)
    for role in schema.quantities:
        try:
            quantity(role, table[role.name])
        except RownetError:
            table = table.with_column(role.name, Numbers(np.full(len(table), np.nan)))
    return table


def _reliance(model: Model, new: Table) -> dict[str, float]:
    """By the contributions to the made-up rows. These have no text, so they borrow some."""
    rows = summaries_of(model).background_table(model.encoder.schema)
    for name in model.encoder.texts:
        rows = rows.with_column(name, new[name].take(np.arange(len(rows)) % len(new)))
    sizes = explain(model, rows).sizes()
    total = sum(sizes.values()) or 1.0
    return {name: size / total for name, size in sizes.items()}


def _compare(
    model: Model, at: int, role: ColumnRole, now: Array, reliance: float
) -> tuple[ColumnDrift, bool]:
    """The column's clearest move, and whether it is a date that moved on."""
    summaries, levels = summaries_of(model), model.encoder.schema.levels.get(role.name)
    names = levels.names if levels and role.role == "category" else ()
    bins = Bins(role.role, summaries.quantiles[at], names, summaries.counts[at], now)
    hits, totals = np.stack([bins.checks(bins.at_fit), bins.checks(bins.now)], axis=1)
    hits[0, UNSEEN] += summaries.rarest[at]
    fractions = hits / np.maximum(totals, 1)
    distances = np.abs(np.diff(np.arcsin(np.sqrt(fractions)), axis=0)[0]) * 2 / np.pi
    distances[totals.min(axis=0) == 0] = 0
    design_effects = summaries.design_effects[at][[0] * BLANK + [1]]
    statistics = _g_statistics(hits, totals) / design_effects
    n_checks = max(1, len(np.unique(statistics[statistics > 0]))) * len(summaries.counts)
    p_values = np.array([math.erfc(math.sqrt(each / 2)) for each in statistics]) * n_checks
    clear = (p_values < FALSE_ALARMS_OF_COLUMNS) & (distances >= MIN_DISTANCE)

    # Fewer unseen levels are no harm, and dates may go anywhere but before the training table's.
    counted = np.ones(BLANK + 1, bool)
    counted[UNSEEN] = fractions[1, UNSEEN] > fractions[0, UNSEEN]
    if role.role == "date":
        counted[:N_BINS] = False
        counted[0] = fractions[1, 0] < fractions[0, 0]
    alarms = clear & counted
    worst = int(np.argmax(distances * alarms if alarms.any() else (statistics + 1) * counted))
    if not statistics[worst]:
        worst = BLANK
    found = ColumnDrift(
        role.name,
        bool(alarms.any()),
        bins.condition(worst),
        float(fractions[0, worst]),
        float(fractions[1, worst]),
        float(distances[worst]),
        min(1.0, float(p_values[worst])),
        reliance,
        bins,
    )
    return found, bool(role.role == "date" and clear[:N_BINS].any() and not alarms[0])


def _g_statistics(hits: Array, totals: Array) -> Array:
    """The likelihood-ratio statistic of each two-by-two table, from [then and now, checks]."""
    observed = np.array([hits, totals - hits])
    expected = observed.sum(axis=1, keepdims=True) * totals / np.maximum(totals.sum(axis=0), 1)
    ratios = np.divide(observed, expected, out=np.ones(observed.shape), where=observed > 0)
    return np.asarray(np.maximum(2 * (observed * np.log(ratios)).sum(axis=(0, 1)), 0))


class _Sample(NamedTuple):
    """The predictions for some rows of a chunk."""

    n_rows: int
    n_predicted: int
    mean: Array
    deviation: Array

    @classmethod
    def of(cls, model: Model, table: Table) -> _Sample:
        rows, responses = some_responses(model, table)
        return cls(len(table), len(rows), *moments(responses))


def _compare_predictions(
    model: Model, samples: list[_Sample], may_drift: bool
) -> list[PredictionDrift]:
    summaries, shown = summaries_of(model), shown_responses(model)
    at_fit, deviation_at_fit, n_at_fit = summaries.predictions
    n_rows, n_predicted, means, deviations = map(np.array, zip(*samples, strict=True))
    weights = n_rows / n_rows.sum()
    now = weights @ means
    deviation = np.maximum(deviation_at_fit, weights @ deviations)
    shifts = (now - at_fit) / np.where(deviation > 1e-6 * np.abs(now), deviation, np.inf)
    rows_per_draw = summaries.design_effects.max()
    variance = max(1 / n_at_fit[0], rows_per_draw / summaries.counts[0].sum())
    variance += max((weights**2 / n_predicted).sum(), rows_per_draw / n_rows.sum())
    found = []
    for name, at in shown.items():
        p_value = math.erfc(abs(shifts[at]) / math.sqrt(2 * variance)) * len(shown)
        clear = p_value < FALSE_ALARMS_OF_PREDICTIONS and abs(shifts[at]) >= MIN_SHIFT
        figures = (float(each[at]) for each in (at_fit, now, shifts))
        found.append(PredictionDrift(name, bool(clear and may_drift), *figures))
    return found
