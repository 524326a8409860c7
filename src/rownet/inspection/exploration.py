"""A look at a table before any model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rownet.data.examples import Examples, typed
from rownet.data.identity import data_hash, row_hashes, versions
from rownet.data.task import guess_task
from rownet.errors import RownetError, did_you_mean, listed
from rownet.features.roles import ColumnRole, decide_roles
from rownet.features.targets import Targets, Task, target_columns
from rownet.inspection import notes
from rownet.inspection.association import find_leaks, strengths
from rownet.inspection.correlation import correlated_pairs, correlations
from rownet.inspection.effects import spelled
from rownet.inspection.results import Leak, Note, Provenance
from rownet.metrics.formulas import spread
from rownet.plain_data import Result
from rownet.tables.frames import as_column, as_table
from rownet.tables.table import Array, Column, Numbers, Table, Text, sample_rows, sort_keys

TASKS = ("classification", "regression")
MAX_LEVELS_LISTED = 5
MAX_CELLS_SAMPLED, ROWS_SAMPLED = 5_000_000, (2500, 50_000)
MAX_COLUMNS_SAMPLED = 2000
HISTOGRAM_BARS = 16
NEIGHBOURS = 10
STRONG_CORRELATION, MAX_PAIRS_LISTED = 0.8, 50
MOSTLY_BLANK, RARE_CLASS_ROWS = 0.5, 10


@dataclass(frozen=True)
class ColumnSummary(Result):
    name: str
    role: str
    reason: str
    n_blank: int
    n_distinct: int
    statistics: dict[str, Any]
    """min, median and max of numbers and dates; mean and sd of numbers."""
    commonest: dict[str, int]
    """Of a category, with the rows of each."""
    histogram: tuple[int, ...]
    """Equal bars from min to max, or the commonest levels."""
    strength: float | None = None
    """How well this column alone tells the target: 0 by chance, 1 without error."""


@dataclass(frozen=True)
class CorrelatedPair(Result):
    first: str
    second: str
    r: float


@dataclass(frozen=True, eq=False)
class Exploration(Result):
    n_rows: int
    n_repeated_rows: int
    task: Task | None
    task_reason: str | None
    targets: tuple[ColumnSummary, ...]
    columns: tuple[ColumnSummary, ...]
    correlated: tuple[CorrelatedPair, ...]
    leaks: tuple[Leak, ...]
    notes: tuple[Note, ...]
    provenance: Provenance
    sample: Table = field(repr=False)
    """The rows on which correlations were measured, for plots."""
    sample_targets: Targets | None = field(repr=False)


def explore(
    X: Any,
    y: Any = None,
    *,
    task: str | None = None,
    columns: Mapping[str, str] | None = None,
    groups: Any = None,
) -> Exploration:
    """Each column's role and spread, repeats and correlations and, given `y`, what tells it.

    Parameters
    ----------
    X : table
        The table to describe.
    y : array, optional
        The target.
    task : {"classification", "regression"}, optional
        By default, what the target suggests.
    columns : mapping, optional
        Roles for some columns, as in the estimators.
    groups : array, optional
        Each row's subject or other group.

    Returns
    -------
    Exploration

    Examples
    --------
    >>> rownet.report.write(explore(X, y), "table.html")  # doctest: +SKIP
    """
    table = as_table(X)
    if not len(table):
        raise RownetError("The table has no rows.")
    roles = decide_roles(table, columns)
    used = typed(table, roles)
    data, reason, target_summaries = None, None, ()
    if y is not None:
        data, reason, target_summaries = _with_target(table, roles, y, task, groups)
    strength = strengths(data, roles, NEIGHBOURS) if data else {}
    leaks = find_leaks(data, roles) if data else ()
    cells = table.columns | used.columns
    summaries = tuple(_summary(cells[each.name], each, strength.get(each.name)) for each in roles)
    sampled = [each for each in roles if each.role != "drop"][:MAX_COLUMNS_SAMPLED]
    most = np.clip(MAX_CELLS_SAMPLED // max(1, len(sampled)), *ROWS_SAMPLED)
    rows = sample_rows(len(table), int(most))
    sample = used.take(rows)
    names, matrix = correlations(sample.select(e.name for e in sampled if e.role == "number"))
    pairs = correlated_pairs(matrix, STRONG_CORRELATION)
    n_repeated = len(table) - len(np.unique(row_hashes(used))) if used.columns else 0
    return Exploration(
        n_rows=len(table),
        n_repeated_rows=n_repeated,
        task=data.targets.task if data else None,
        task_reason=reason,
        targets=target_summaries,
        columns=summaries,
        correlated=tuple(
            CorrelatedPair(names[first], names[second], float(matrix[first, second]))
            for first, second in pairs[:MAX_PAIRS_LISTED]
        ),
        leaks=leaks,
        notes=(
            *notes.about_leaks(leaks),
            *_about_table(summaries, len(table), n_repeated, len(pairs)),
            *_about_sample(len(sample), len(table), len(sampled), len(used.columns)),
            *(_about_classes(data.targets) if data else ()),
        ),
        provenance=Provenance(
            {}, {"task": task, "columns": columns}, versions(), data_hash(data or table)
        ),
        sample=sample,
        sample_targets=data.targets.take(rows) if data else None,
    )


def _with_target(
    table: Table, roles: tuple[ColumnRole, ...], y: Any, task: str | None, groups: Any
) -> tuple[Examples, str, Any]:
    if task is not None and task not in TASKS:
        raise RownetError(f"task cannot be {task!r}. {did_you_mean(task, TASKS)}")
    given = target_columns(y)
    guesses = [guess_task(column, name) for name, column in given.items()]
    guess, reason = max(guesses, key=lambda each: each[0] == "regression")
    classify = (task or guess) == "classification"
    data = Examples.of(table, Targets.of(y, classify), groups, roles=roles)
    if not classify:
        given = dict(zip(given, map(as_column, data.targets.values.T), strict=True))
    role: Any = "category" if classify else "number"
    summaries = tuple(_summary(given[name], ColumnRole(name, role, "the target")) for name in given)
    return data, "as asked" if task else reason, summaries


def _summary(column: Column, role: ColumnRole, strength: float | None = None) -> ColumnSummary:
    filled = column.take(~column.blanks())
    distinct, counts = np.unique(sort_keys(filled), return_counts=True)
    statistics, commonest, bars = {}, {}, np.zeros(0, int)
    if role.role == "category" or isinstance(column, Text):
        order = np.argsort(-counts, kind="stable")[:HISTOGRAM_BARS]
        top = distinct[order[:MAX_LEVELS_LISTED]]
        cells = Text(top, column.levels) if isinstance(column, Text) else type(column)(top)
        bars = counts[order]
        commonest = dict(zip(map(str, spelled(cells, "category")), bars.tolist(), strict=False))
    elif (finite := np.isfinite(distinct)).any():
        values = np.repeat(distinct[finite].astype(np.float64), counts[finite])
        statistics, bars = _statistics(values, column), _histogram(values)
    return ColumnSummary(
        role.name,
        role.role,
        role.reason,
        len(column) - len(filled),
        len(distinct),
        statistics,
        commonest,
        tuple(bars.tolist()),
        strength,
    )


def _statistics(ascending: Array, column: Column) -> dict[str, Any]:
    middle = ascending[[(len(ascending) - 1) // 2, len(ascending) // 2]]
    marks = np.array([ascending[0], (middle / 2).sum(), ascending[-1]])
    assert not isinstance(column, Text)
    found: dict[str, Any] = dict(
        zip(("min", "median", "max"), spelled(type(column)(marks), "number"), strict=True)
    )
    if isinstance(column, Numbers):
        deviation = float(spread(ascending)) if ascending[0] < ascending[-1] else 0.0
        found |= {"mean": float((ascending / len(ascending)).sum()), "sd": deviation}
    return found


def _histogram(ascending: Array) -> Array:
    edges = np.linspace(ascending[0] / 2, ascending[-1] / 2, HISTOGRAM_BARS + 1)[:-1] * 2
    return np.asarray(np.diff(np.searchsorted(ascending, edges), append=len(ascending)))


def _about_table(
    columns: tuple[ColumnSummary, ...], n_rows: int, n_repeated: int, n_pairs: int
) -> Iterator[Note]:
    if n_repeated >= notes.NOTABLE_SHARE_OF_TWINS * n_rows:
        yield Note(
            "twins",
            f"{n_repeated:,} rows ({n_repeated / n_rows:.0%}) repeat an earlier row in every "
            "column used. A random split puts such twins on both sides, which can flatter a score.",
        )
    if sparse := [each.name for each in columns if each.n_blank > MOSTLY_BLANK * n_rows]:
        yield Note("blanks", f"Blank in more than half of the rows: {listed(sparse)}.")
    if n_pairs:
        yield Note(
            "correlation",
            f"{n_pairs:,} pair(s) of columns have a correlation of {STRONG_CORRELATION} or more in "
            "size. They will share their importance; max_correlation keeps one of each pair.",
        )


def _about_sample(rows: int, n_rows: int, columns: int, n_columns: int) -> Iterator[Note]:
    if rows < n_rows or columns < n_columns:
        first = f" and the first {columns:,} columns" if columns < n_columns else ""
        yield Note("sample", f"Correlations and plots use {rows:,} of the rows{first}.")


def _about_classes(targets: Targets) -> Iterator[Note]:
    if targets.values.ndim == 2:
        return
    if rare := targets.classes[np.bincount(targets.values) < RARE_CLASS_ROWS].tolist():
        yield Note(
            "classes",
            f"With under {RARE_CLASS_ROWS} rows each, these classes can be neither learned nor "
            f"scored well: {listed(rare)}.",
        )
