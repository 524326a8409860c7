"""Plots of what `explain` gives: a waterfall for one row, and a summary of many."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.model.contributions import Contributions
from rownet.plot.canvas import WIDE, canvas, notice, record
from rownet.plot.marks import GUIDE, MAX_VECTOR_POINTS, bars, colour_key, noting_sample
from rownet.plot.style import BLUE, GREY, INK, RED, TICK_POINTS, category_axis, name_axes
from rownet.tables.table import Array, Column, Text, sample_rows, sort_keys

MAX_ROWS = 1000
SWARM_BINS = 60
LOW_TO_HIGH = LinearSegmentedColormap.from_list("", [BLUE, "#B9A7B4", RED]).with_extremes(bad=GREY)


def waterfall(
    contributions: Contributions,
    row: int = 0,
    *,
    top: int = 10,
    output: Any = None,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """The steps from the average prediction to one row's, the largest first.

    Parameters
    ----------
    contributions : Contributions
        What `explain` gave.
    row : int
        Its position, from 0.
    top : int
        How many columns get a step of their own.
    output : str or label, optional
        By default the row's likeliest class or label, or the first target.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.waterfall(model.explain(X), row=3, path="why.svg")  # doctest: +SKIP
    """
    leading = _checked(contributions).leading_output(row)
    one = contributions.of(leading if output is None else output)
    labelled = one.steps(row, max(top, 1))
    names, effects = [label for label, _ in labelled], [effect for _, effect in labelled]
    levels = one.base + np.r_[0, np.cumsum(effects)]
    steps, at = np.diff(levels), np.arange(1, len(levels))
    names = [f"average: {one.spelled(levels[0])}", *names, f"this row: {one.spelled(levels[-1])}"]
    with canvas(ax, path, (WIDE[0] + 0.5, 0.8 + 0.26 * len(names))) as ax:
        record(ax, step=names, effect=np.r_[np.nan, steps, np.nan], total=np.r_[levels, levels[-1]])
        for shade, side in ((RED, steps > 0), (BLUE, steps < 0)):
            bars(ax, at[side], levels[1:][side], 0.65, shade, levels[:-1][side])
        ax.vlines(levels, np.r_[0, at], np.r_[at, len(levels)], color=GREY, linewidth=0.8)
        ax.plot(levels[[0, -1]], [0, len(levels)], "o", color=INK, markersize=5)
        for height, step, end in zip(at, steps, np.maximum(levels[1:], levels[:-1]), strict=True):
            look: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
            ax.annotate(one.spelled(step, "+"), (end, height), (3, 0), size=TICK_POINTS, **look)
        reach = np.ptp(levels) or abs(levels[0]) or 1
        ax.set_xlim(levels.min() - 0.05 * reach, levels.max() + 0.25 * reach)
        ax.spines["left"].set_visible(False)
        category_axis(ax, "y", names, share=0.45)
        name_axes(ax, one.quantity, share=0.55)
    return ax


def summary(
    contributions: Contributions,
    *,
    top: int = 15,
    output: Any = None,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """A dot for each row's contribution from each column, coloured by how high its cell is.

    Parameters
    ----------
    contributions : Contributions
        What `explain` gave.
    top : int
        How many columns to show, those that contribute most first.
    output : str or label, optional
        By default each row's likeliest class or label, or the first target.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.summary(model.explain(X), path="summary.svg")  # doctest: +SKIP
    """
    one = _checked(contributions).leading() if output is None else contributions.of(output)
    if not len(one):
        return notice(ax, path, "There are no rows to show.")
    names = [name for name in one.sizes() if name in one.table.columns][: max(top, 1)]
    rows = sample_rows(len(one), MAX_ROWS)
    with canvas(ax, path, (WIDE[0] + 0.5, 1.1 + 0.3 * len(names))) as ax:
        ax.axvline(0, **GUIDE)
        effects = one.values[:, [one.columns.index(name) for name in names]].T
        edges = np.linspace(effects[:, rows].min(), effects[:, rows].max(), SWARM_BINS)
        for at, (name, each) in enumerate(zip(names, effects, strict=True)):
            record(ax, row=np.arange(len(one)), column=name, value=one.table[name], effect=each)
            ax.scatter(
                each[rows],
                at + _swarm(np.searchsorted(edges, each[rows])),
                c=LOW_TO_HIGH(_ranks(one.table[name].take(rows))),
                s=7 if len(rows) > 100 else 14,
                linewidths=0,
                rasterized=len(rows) * len(names) > MAX_VECTOR_POINTS,
            )
        key = ScalarMappable(cmap=LOW_TO_HIGH)
        colour_key(ax, key, "the cell's value (levels are grey)", {0: "low", 1: "high"})
        ax.spines["left"].set_visible(False)
        category_axis(ax, "y", names, share=0.3)
        ax.locator_params("x", nbins=4)
        name_axes(ax, noting_sample(f"effect on {one.quantity}", len(rows), len(one)))
    return ax


def _checked(contributions: Any) -> Contributions:
    if not isinstance(contributions, Contributions):
        kind = type(contributions).__name__
        raise RownetError(f"This plot takes what model.explain(X) gives, not a {kind}.")
    return contributions


def _swarm(bins: Array) -> Array:
    """Offsets that spread the dots of each bin to either side, the fullest bin the widest."""
    order = np.argsort(bins, kind="stable")
    places = np.empty(len(bins))
    places[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    offsets = np.ceil(places / 2) * np.where(places % 2, 1, -1)
    return np.asarray(0.4 * offsets / max(np.abs(offsets).max(), 4))


def _ranks(column: Column) -> Array:
    """From 0 for the lowest cell to 1 for the highest. NaN for a blank or a level."""
    if isinstance(column, Text):
        return np.full(len(column), np.nan)
    values = sort_keys(column).astype(np.float64)
    known = np.sort(values[~column.blanks()])
    ranks = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
    ranks = np.where(column.blanks(), np.nan, ranks)
    low, high = np.fmin.reduce(ranks), np.fmax.reduce(ranks)
    return np.asarray((ranks - low) / (high - low) if high > low else ranks * 0 + 0.5)
