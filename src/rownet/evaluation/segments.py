"""Scores for parts of the rows: each value of a column, and each subject."""

from dataclasses import replace
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.data.splits import Splitter
from rownet.errors import RownetError
from rownet.evaluation.results import Breakdown, Segments, Subjects
from rownet.evaluation.scoring import Scorer
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.outputs import Outputs
from rownet.model import Model
from rownet.tables.frames import as_column, as_table, number_text
from rownet.tables.table import Array, Column, Dates, Table, Text, sort_keys

MAX_SEGMENTS = 30
N_RANGES = 5
BLANK, OTHERS = "(blank)", "(all others)"


def segment_column(by: Any, X: Any, n_rows: int) -> Table:
    """`by` is the name of one of X's columns, or a value for each row."""
    if isinstance(by, str):
        return as_table(X).select([by])
    name = str(getattr(by, "name", None) or "by")
    table = by if isinstance(by, Table) else Table({name: as_column(by)}, len(by))
    if len(table) != n_rows:
        raise RownetError(f"by has {len(table):,} values for {n_rows:,} rows.")
    return table


def cell_values(column: Column) -> Array:
    """Cells that are not blank, as the user knows them: text, numbers, or dates in ISO 8601."""
    if isinstance(column, Text):
        return np.asarray(np.array(column.levels, dtype=object)[column.codes])
    if isinstance(column, Dates):
        instants = column.seconds.astype("datetime64[s]")
        return np.datetime_as_string(instants, unit="auto").astype(object)
    return column.values


def by_segment(scored: Examples, outputs: Outputs, scorer: Scorer) -> Segments | None:
    """`scored` are the scorer's rows, and `outputs` holds one for each."""
    if scored.by is None:
        return None
    ((name, column),) = scored.by.columns.items()
    found = {}
    for label, rows in _segments(column).items():
        if scored.weights_or_ones()[rows].any():
            part = Scorer.of(scored, [rows], scorer.positive, scorer.metrics)
            scores = part.score([outputs.take(rows)])
            found[label] = Breakdown(len(rows), scores.values, scores.intervals)
    return Segments(name, found)


def by_subject(scored: Examples, outputs: Outputs, scorer: Scorer, model: Model) -> Subjects | None:
    if scored.splitter.groups is None or scored.groups_are_copies:
        return None
    _, first, subjects = np.unique(scored.splitter.groups, return_index=True, return_inverse=True)
    weights, truth = scored.weights_or_ones(), scored.targets.values
    totals = np.bincount(subjects, weights)
    fractions = weights / np.where(totals > 0, totals, 1)[subjects]
    averaged = bool((truth == truth[first][subjects]).all())
    if averaged:
        means = np.stack([np.bincount(subjects, fractions * v) for v in outputs.values.T], axis=1)
        outputs = Outputs(means, means if model.task == "regression" else model.decide(means))
        targets = scored.targets.take(first)
        bootstrap = Bootstrap.of(1.0 * (totals > 0), Splitter(first))
    else:
        targets, bootstrap = scored.targets, replace(scorer.bootstrap, weights=fractions)
    each = replace(scorer, targets=targets, bootstrap=bootstrap, folds=[np.arange(len(targets))])
    scores = each.score([outputs])
    return Subjects(len(first), averaged, scores.values, scores.intervals)


def _segments(column: Column) -> dict[str, Array]:
    """The rows of each value. Of too many, text keeps the commonest, and numbers become ranges."""
    filled = np.flatnonzero(~column.blanks())
    keys = sort_keys(column)[filled]
    _, first, codes, sizes = np.unique(keys, True, True, True)

    def label(row: int) -> str:
        value = cell_values(column.take(filled[[row]]))[0]
        return value if isinstance(value, str) else number_text(value)

    if len(sizes) > MAX_SEGMENTS and not isinstance(column, Text):
        ranges = (np.cumsum(sizes) - sizes) * N_RANGES // len(keys)
        ends = [first[ranges == at][[0, -1]] for at in np.unique(ranges)]
        names = [f"{label(low)} to {label(high)}" for low, high in ends]
        parts = {n: ranges[codes] == at for n, at in zip(names, np.unique(ranges), strict=True)}
    else:
        kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_SEGMENTS])
        parts = {label(int(first[at])): codes == at for at in kept}
        parts = dict(sorted(parts.items())) if isinstance(column, Text) else parts
        parts[OTHERS] = ~np.isin(codes, kept)
    rows = {name: filled[mask] for name, mask in parts.items()}
    rows[BLANK] = np.flatnonzero(column.blanks())
    return {name: each for name, each in rows.items() if len(each)}
