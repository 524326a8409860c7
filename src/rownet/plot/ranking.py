"""Which columns tell most about a target, judged by the target's means over their bins."""

import numpy as np

from rownet.plot.data import commonest, numbers
from rownet.tables.table import Array, Column, Table, Text, sample_rows

ROWS_TO_JUDGE = 5000


def ranked(table: Table, targets: dict[str, Column]) -> list[tuple[str, str]]:
    """Pairs of a column and a target, by how much of the target's variance the column explains."""
    strengths = {}
    rows = sample_rows(len(table), ROWS_TO_JUDGE)
    outcomes = {name: _indicators(each.take(rows)) for name, each in targets.items()}
    outcomes = {name: outcome for name, outcome in outcomes.items() if outcome.any()}
    for name, column in table.take(rows).columns.items():
        bins = (
            commonest(column.compact(), 30)
            if isinstance(column, Text)
            else binned(numbers(name, column), 10)
        )
        counts = np.bincount(bins.codes + 1)
        if np.count_nonzero(counts[1:]) < 2:
            continue
        for target, outcome in outcomes.items():
            sums = np.array([np.bincount(bins.codes + 1, each) for each in outcome])
            # Chance alone explains one row's worth for each bin after the first.
            explained = (sums**2 / np.maximum(counts, 1)).sum() / len(outcome)
            strengths[name, target] = explained - np.count_nonzero(counts)
    return sorted(strengths, key=lambda pair: -strengths[pair])


def _indicators(target: Column) -> Array:
    """The target as standardised rows [1 or classes, rows], with 0 for a blank."""
    if isinstance(target, Text):
        values = (target.codes == np.arange(max(len(target.levels), 1))[:, None]).astype(np.float64)
    else:
        values = numbers("y", target)[None]
    masked = np.ma.masked_invalid(values)
    masked = masked / np.abs(masked).max()
    return np.asarray(
        ((masked - masked.mean(1, keepdims=True)) / masked.std(1, keepdims=True)).filled(0)
    )


def binned(values: Array, count: int) -> Text:
    """Bins of about equally many rows, or one for each value if there are few."""
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known)
    if len(edges) > count:
        edges, spans = np.unique(known[np.arange(count) * len(known) // count], return_counts=True)
        # A value that spans several bins gets one to itself.
        edges = np.union1d(edges, np.nextafter(edges[spans > 1], np.inf))
    codes = np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right") - 1)
    return Text(codes, ("",) * len(edges))


def bin_means(bins: Text, values: Array) -> Array:
    known = (bins.codes >= 0) & ~np.isnan(values)
    counts = bins.take(known).counts()
    sums = np.bincount(bins.codes[known], values[known], len(counts))
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
