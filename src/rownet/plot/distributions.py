"""Plots of how a column's values are spread."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.plot.canvas import MAX_PANELS, PANEL, WIDE, Panels, drawn, panels, record
from rownet.plot.data import (
    SECONDS_IN_A_DAY,
    columns_of,
    commonest,
    joined_categories,
    numbers,
    row_shares,
)
from rownet.plot.marks import bar_groups
from rownet.plot.style import BLUE, colour, date_axis, legend, name_panel, percent
from rownet.tables.table import Array, Column, Dates, Numbers, Text

MAX_BARS = 12
MAX_BARS_ALONE = 100


def histogram(
    y: Any, *, top: int = MAX_PANELS, ax: Panels | None = None, path: PathLike | None = None
) -> Panels:
    """How many rows hold each value of a target, or of each column of a table.

    Parameters
    ----------
    y : one column or a table
    top : int
        How many columns to show, from the first.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.histogram(y)  # doctest: +SKIP
    """
    return _distributions({"": y}, top, ax, path)


def target_by_split(
    splits: Mapping[str, Any], *, ax: Panels | None = None, path: PathLike | None = None
) -> Panels:
    """The target's distribution in each split.

    Parameters
    ----------
    splits : mapping
        From each split's name to its targets.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.target_by_split({"train": y_train, "test": y_test})  # doctest: +SKIP
    """
    return _distributions(splits, MAX_PANELS, ax, path)


def _distributions(
    splits: Mapping[str, Any], top: int, ax: Panels | None, path: PathLike | None
) -> Panels:
    tables = [columns_of(y) for y in splits.values()]
    if len({len(table) for table in tables}) != 1:
        raise RownetError("Pass at least one split, and the same targets in each.")
    names = list(tables[0])[: max(top, 1)]
    columns = [list(each) for each in zip(*(table.values() for table in tables), strict=True)]
    sizes = {
        f"{name} ({len(each):,} rows)": len(each)
        for name, each in zip(splits, columns[0], strict=True)
    }
    joined = [
        _joined(parts, MAX_BARS if len(names) > 1 else MAX_BARS_ALONE)
        for parts in columns[: len(names)]
    ]
    size = PANEL if len(names) > 1 else WIDE
    if len(names) == 1 and isinstance(joined[0], Text):
        size = (WIDE[0], min(1.2 + len(joined[0].levels) * (0.14 + 0.07 * len(splits)), 11.5))
    with panels(ax, path, len(names), size) as axes:
        for panel, name, column in zip(axes, names, joined, strict=True):
            entries = _distribution(panel, name, column, sizes)
            sideways = isinstance(column, Text)
            if len(splits) > 1:
                (panel.xaxis if sideways else panel.yaxis).set_major_formatter(percent)
            else:
                panel.locator_params("x" if sideways else "y", integer=True)
            name_panel(panel, name, "share of rows" if len(splits) > 1 else "rows", sideways)
        legend(axes, entries if len(splits) > 1 else {})
    return drawn(axes)


def _distribution(ax: Axes, name: str, column: Column, sizes: dict[str, int]) -> dict[str, Artist]:
    """Draw a column that holds splits of these sizes end to end: counts of one, shares of more."""
    starts = np.cumsum(list(sizes.values()))[:-1]

    def series(counts: list[Array], **bins: Any) -> dict[str, Array]:
        for split, each in zip(sizes, counts, strict=True):
            record(ax, column=name, split=split if starts.size else None, **bins, rows=each)
        return dict(
            zip(sizes, row_shares(np.array(counts)) if starts.size else counts, strict=True)
        )

    if isinstance(column, Text):
        counts = [Text(codes, column.levels).counts() for codes in np.split(column.codes, starts)]
        return bar_groups(ax, column.levels, series(counts, value=column.levels))
    values = numbers("", column)
    edges = bin_edges(values)
    if isinstance(column, Dates):
        date_axis(ax.xaxis, np.ptp(edges))
    counts = [np.histogram(part, edges)[0] for part in np.split(values, starts)]
    ends = Dates(edges * SECONDS_IN_A_DAY) if isinstance(column, Dates) else Numbers(edges)
    bins = {"start": ends.take(slice(-1)), "end": ends.take(slice(1, None))}
    return outlines(ax, edges, series(counts, **bins))


def _joined(parts: list[Column], most: int) -> Column:
    """A column's splits end to end, as categories if it holds text or a few whole numbers."""
    if not any(isinstance(part, Text) for part in parts):
        values = np.concatenate([numbers("", part) for part in parts])
        distinct = np.unique(values[~np.isnan(values)])
        if isinstance(parts[0], Dates) and len(distinct):
            return Dates(values * SECONDS_IN_A_DAY)
        if len(distinct) > MAX_BARS or (distinct % 1).any():
            return Numbers(values)
    text = commonest(joined_categories(parts), most)
    if not text.blanks().any():
        return text
    return Text(np.where(text.blanks(), len(text.levels), text.codes), (*text.levels, "(blank)"))


def bin_edges(values: Array, most: int = 40) -> Array:
    """Equal bins over the values. Those of whole numbers each hold equally many of them."""
    known = values[~np.isnan(values)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    count = int(np.clip(np.sqrt(len(known)), 8, most))
    if high - low <= abs(high) * 1e-12:
        reach = max(0.5, abs(high) / 100)
        return np.array([low - reach, high + reach])
    if high - low < 1000 and (known % 1 == 0).all():
        step = np.ceil((high - low + 1) / count)
        return np.asarray(low - 0.5 + np.arange(0, high - low + 1 + step, step))
    return np.linspace(low, high, count + 1)


def outlines(
    ax: Axes, edges: Array, series: Mapping[str, Array], fill: str = BLUE
) -> dict[str, Artist]:
    """Histograms: the first filled, the others as outlines over it."""
    entries: dict[str, Artist] = {}
    for at, (name, heights) in enumerate(series.items()):
        alpha = 1 if at else 0.4 if len(series) > 1 else 0.85
        look: dict[str, Any] = {
            "color": colour(at) if at else fill,
            "alpha": alpha,
            "linewidth": 1.5 if at else 0,
        }
        entries[name] = ax.stairs(heights, edges, fill=at == 0, **look)
    return entries
