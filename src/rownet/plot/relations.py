"""Plots of how a table's columns relate to each other and to the target."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from rownet.atomic import PathLike
from rownet.data.task import guess_task
from rownet.features.targets import Targets
from rownet.plot.canvas import (
    MAX_PANELS,
    PANEL,
    WIDE,
    Panels,
    canvas,
    drawn,
    grid,
    notice,
    panels,
    record,
)
from rownet.plot.data import (
    categories,
    columns_of,
    commonest,
    crosstab,
    numbers,
    row_shares,
    same_length,
)
from rownet.plot.distributions import bin_edges, outlines
from rownet.plot.marks import bars, colour_key, dot_entries, dots, heatmap, heatmap_size, thinned
from rownet.plot.ranking import bin_means, binned, ranked
from rownet.plot.style import (
    BLUE,
    COLOURS,
    GREY,
    PALE_BLUE,
    RED,
    category_axis,
    colour,
    date_axis,
    legend,
    name_axes,
    name_panel,
    percent,
    swatch,
)
from rownet.tables.frames import as_table
from rownet.tables.table import Array, Column, Dates, Numbers, Table, Text, sample_rows

MAX_ROWS = 50_000
MAX_CELLS = 4_000_000
MAX_LEVELS = 8
PANEL_POINTS = 1200


def correlations(
    X: Any, *, top: int = 30, ax: Axes | None = None, path: PathLike | None = None
) -> Axes:
    """Pearson's r between the columns of numbers.

    Parameters
    ----------
    X : table
    top : int
        How many columns to show: those with the strongest partners.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.correlations(X)  # doctest: +SKIP
    """
    # Imported here, so that a loaded model's plots do without scikit-learn.
    from rownet.inspection.correlation import correlations as pearson

    table = as_table(X)
    columns = _varying_numbers(table.take(_rows(table)))
    if len(columns) < 2:
        return notice(ax, path, "Correlations need two columns of numbers that vary.")
    _, r = pearson(as_table(columns))
    strongest = np.nan_to_num(np.abs(r) - np.eye(len(r))).max(axis=0)
    shown = np.sort(np.argsort(-strongest, kind="stable")[: max(top, 2)])
    names, r = [list(columns)[at] for at in shown], r[np.ix_(shown, shown)]
    cells = np.char.replace(np.char.mod("%.2f", r.round(2) + 0.0), "0.", ".")
    cells[np.isnan(r) | np.eye(len(r), dtype=bool)] = ""
    with canvas(ax, path, heatmap_size(names)) as ax:
        image = heatmap(ax, r, cells, names, names, cmap="RdBu_r", vmin=-1, vmax=1)
        for name, row in zip(names, r, strict=True):
            record(ax, first=name, second=names, r=row)
        colour_key(ax, image, "correlation", "{x:g}")
        if len(names) < len(columns):
            name_axes(
                ax, f"the {len(names):,} most correlated of {len(columns):,} columns", share=0.6
            )
    return ax


def pairs(
    X: Any,
    y: Any = None,
    *,
    top: int = 5,
    classify: bool | None = None,
    ax: Panels | None = None,
    path: PathLike | None = None,
) -> Panels:
    """Columns of numbers against each other, two at a time.

    Parameters
    ----------
    X : table
    y : targets, optional
        Classes colour the points.
    top : int
        How many columns to show: the first or, given `y`, the most telling.
    classify : bool, optional
        Whether `y` holds classes, if the guess is wrong.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.pairs(X, y)  # doctest: +SKIP
    """
    table, targets = _sampled(X, y, classify)
    columns = _varying_numbers(table)
    if len(columns) < 2:
        return notice(ax, path, "Pairs need two columns of numbers that vary.")
    telling = [name for name, _ in ranked(table.select(columns), targets)] if targets else []
    names = list(dict.fromkeys([*telling, *columns]))[: max(top, 2)]
    groups = next((each for each in targets.values() if isinstance(each, Text)), None)
    slots = [(row, column) for row in range(len(names)) for column in range(row + 1)]
    side = max(5.0, 1.6 * len(names))
    with grid(ax, path, slots, (side, side)) as axes:
        for name in names:
            record(axes[0], row=np.arange(len(table)), column=name, value=columns[name])
        for panel, (row, column) in zip(axes, slots, strict=True):
            x, height = columns[names[column]], columns[names[row]]
            edges = bin_edges(x, 24)
            if row == column:
                outlines(panel, edges, {"": np.histogram(x, edges)[0]}, GREY if groups else BLUE)
                panel.set_yticks([])
            else:
                rows = thinned(x, height, most=PANEL_POINTS)
                dots(
                    panel,
                    x[rows],
                    height[rows],
                    groups.take(rows) if groups else None,
                    rasterized=True,
                )
            margin = np.ptp(edges) * 0.04
            panel.set_xlim(edges[0] - margin, edges[-1] + margin)
            lowest, leftmost = row == len(names) - 1, column == 0
            panel.grid(False)
            if not lowest:
                panel.set_xticks([])
            if not leftmost:
                panel.set_yticks([])
            name_axes(panel, names[column] if lowest else "", names[row] if leftmost else "")
        legend(axes, dot_entries(groups))
    return drawn(axes)


def features_against_target(
    X: Any,
    y: Any,
    *,
    top: int = MAX_PANELS,
    classify: bool | None = None,
    ax: Panels | None = None,
    path: PathLike | None = None,
) -> Panels:
    """The target against each of the columns that tell most about it, strongest first.

    Parameters
    ----------
    X, y : table and targets
    top : int
        How many columns to show.
    classify : bool, optional
        Whether `y` holds classes, if the guess is wrong.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.features_against_target(X, y)  # doctest: +SKIP
    """
    table, targets = _sampled(X, y, classify)
    shown = ranked(table, targets)[: max(top, 1)]
    if not shown:
        return notice(ax, path, "No column varies along with the target.")
    with panels(ax, path, len(shown), PANEL if len(shown) > 1 else WIDE) as axes:
        entries: dict[str, Artist] = {}
        for panel, (name, target) in zip(axes, shown, strict=True):
            column, outcome = table[name], targets[target]
            record(panel, column=name, value=column, target=target, outcome=outcome)
            sideways = isinstance(column, Text) or len(np.unique(numbers(name, column))) <= 2
            if sideways:
                entries |= _by_level(panel, commonest(categories(column), MAX_LEVELS), outcome)
            else:
                entries |= _along(panel, numbers(name, column), outcome)
                if isinstance(column, Dates):
                    date_axis(panel.xaxis, np.ptp(panel.get_xlim()))
            amount = "share of rows" if isinstance(outcome, Text) else target
            name_panel(panel, name, amount, sideways)
        legend(axes, entries)
    return drawn(axes)


def _by_level(ax: Axes, levels: Text, target: Column) -> dict[str, Artist]:
    at = np.arange(len(levels.levels))
    category_axis(ax, "y", levels.levels)
    if isinstance(target, Text):
        shares = row_shares(crosstab(levels, target)).T
        ends = shares.cumsum(axis=0)
        ax.set_xlim(0, 1)
        ax.xaxis.set_major_formatter(percent)
        return {
            name: bars(ax, at, ends[kind], 0.8, colour(kind), ends[kind] - shares[kind])
            for kind, name in enumerate(target.levels)
        }
    values = numbers("y", target)
    groups = [values[(levels.codes == code) & ~np.isnan(values)] for code in at]
    groups = [each if len(each) else np.array([np.nan]) for each in groups]
    low, high = np.array([np.percentile(each, (25, 75)) for each in groups]).T
    box = bars(ax, at, high, 0.55, PALE_BLUE, low)
    (means,) = ax.plot([each.mean() for each in groups], at, ".", color=RED, markersize=8)
    ax.use_sticky_edges = False
    return {"mean": means, "middle half of rows": box}


def _along(ax: Axes, x: Array, target: Column) -> dict[str, Artist]:
    bins = binned(x, int(np.clip(len(x) // 40, 3, 15)))
    if isinstance(target, Text):
        counts = crosstab(bins, target)
        centres, filled = bin_means(bins, x), counts.any(axis=1)
        shades = [colour(kind) for kind in range(len(target.levels))]
        ax.stackplot(centres[filled], row_shares(counts[filled]).T, colors=shades, linewidth=0)
        ax.margins(0)
        ax.yaxis.set_major_formatter(percent)
        return {
            name: swatch(shade, marker="s", markersize=7)
            for name, shade in zip(target.levels, shades, strict=True)
        }
    values = numbers("y", target)
    rows = thinned(x, values, most=PANEL_POINTS)
    dots(ax, x[rows], values[rows], rasterized=True)
    (means,) = ax.plot(bin_means(bins, x), bin_means(bins, values), ".-", color=RED, linewidth=1.5)
    return {"mean": means}


def _rows(table: Table) -> Array:
    return sample_rows(len(table), min(MAX_ROWS, MAX_CELLS // max(len(table.columns), 1)))


def _sampled(X: Any, y: Any, classify: bool | None) -> tuple[Table, dict[str, Column]]:
    """Enough rows of the table and of its targets. A single target of classes becomes Text."""
    table = as_table(X)
    rows = _rows(table)
    targets: dict[str, Column] = {}
    columns = {} if y is None else columns_of(y)
    if classify is None and isinstance(y, Targets):
        classify = y.task != "regression"
    for name, column in list(columns.items())[:MAX_PANELS]:
        same_length(X=table, y=column)
        column = column.take(rows)
        classes = guess_task(column)[0] == "classification" if classify is None else classify
        if len(columns) == 1 and (classes or isinstance(column, Text)):
            targets[name] = commonest(categories(column), len(COLOURS))
        else:
            targets[name] = Numbers(numbers(name, column))
    return table.take(rows), targets


def _varying_numbers(table: Table) -> dict[str, Array]:
    found = {
        name: numbers(name, each)
        for name, each in table.columns.items()
        if isinstance(each, Numbers)
    }
    return {
        name: each
        for name, each in found.items()
        if np.fmin.reduce(each, initial=np.inf) < np.fmax.reduce(each, initial=-np.inf)
    }
