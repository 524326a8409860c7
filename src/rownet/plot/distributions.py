"""Plots of how a column's values are spread."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.plot.canvas import MOST_PANELS, PANEL, WIDE, Panels, drawn, panels
from rownet.plot.data import (
    categories,
    columns_of,
    commonest,
    joined_categories,
    numbers,
    row_shares,
)
from rownet.plot.marks import bar_groups
from rownet.plot.style import BLUE, colour, date_axis, label, legend
from rownet.tables.table import Array, Column, Dates, Numbers, Text

MOST_BARS = 12


def histogram(
    y: Any, *, top: int = MOST_PANELS, ax: Panels | None = None, path: PathLike | None = None
) -> Panels:
    """How many rows hold each value of a target, or of each of a table's first `top` columns."""
    return _distributions({"": y}, top, ax, path)


def target_by_split(
    splits: Mapping[str, Any], *, ax: Panels | None = None, path: PathLike | None = None
) -> Panels:
    """The target's distribution in each split, from {"train": y_train, "test": y_test}."""
    return _distributions(splits, MOST_PANELS, ax, path)


def _distributions(
    splits: Mapping[str, Any], top: int, ax: Panels | None, path: PathLike | None
) -> Panels:
    tables = [columns_of(y) for y in splits.values()]
    if len({len(table) for table in tables}) != 1:
        raise RownetError("Pass at least one split, and the same targets in each.")
    names = list(tables[0])[: max(top, 1)]
    columns = [list(each) for each in zip(*(table.values() for table in tables), strict=True)]
    titles = [f"{name} ({len(each):,} rows)" for name, each in zip(splits, columns[0], strict=True)]
    most = 40 if len(names) == 1 else 10
    joined = [_joined(name, parts, most) for name, parts in zip(names, columns, strict=False)]
    size = PANEL if len(names) > 1 else WIDE
    if len(names) == 1 and isinstance(joined[0], Text):
        size = (WIDE[0], 1.4 + len(joined[0].levels) * (0.14 + 0.07 * min(len(splits), 4)))
    starts = np.cumsum([len(each) for each in columns[0]])[:-1]
    with panels(ax, path, len(names), size) as axes:
        for panel, name, column in zip(axes, names, joined, strict=True):
            level = isinstance(column, Text)
            edges = np.empty(0)
            if isinstance(column, Text):
                parts = np.split(column.codes, starts)
                counts = np.array([Text(each, column.levels).counts() for each in parts])
            else:
                values = numbers(name, column)
                edges = bin_edges(values)
                counts = np.array(
                    [np.histogram(each, edges)[0] for each in np.split(values, starts)]
                )
            series = dict(
                zip(titles, row_shares(counts) if len(splits) > 1 else counts, strict=True)
            )
            if isinstance(column, Text):
                entries = bar_groups(panel, column.levels, series) if column.levels else {}
                panel.locator_params("x", nbins=3 if len(names) > 1 else 5)
            else:
                entries = outlines(panel, edges, series)
            if isinstance(column, Dates):
                date_axis(panel.xaxis, np.ptp(edges))
            amount = "share of rows" if len(splits) > 1 else "rows"
            if len(splits) > 1:
                (panel.xaxis if level else panel.yaxis).set_major_formatter(PercentFormatter(1))
            else:
                panel.locator_params("x" if level else "y", integer=True)
            label(
                panel,
                *((amount, "") if level else ("", amount)),
                name,
                share=0.55 if level else 0.75,
            )
        legend(axes, entries if len(splits) > 1 else {})
    return drawn(axes)


def _joined(name: str, parts: list[Column], most: int) -> Column:
    """A column's splits end to end, as categories if it has few values."""
    if any(isinstance(part, Text) for part in parts):
        return commonest(joined_categories(parts), most)
    if isinstance(parts[0], Dates):
        return Dates(np.concatenate([part.seconds for part in parts if isinstance(part, Dates)]))
    column = Numbers(np.concatenate([part.values for part in parts if isinstance(part, Numbers)]))
    distinct = np.unique(numbers(name, column))
    few = len(distinct) <= min(MOST_BARS, most) and (distinct[~np.isnan(distinct)] % 1 == 0).all()
    return categories(column) if few else column


def bin_edges(values: Array, most: int = 40) -> Array:
    """Equal bins over the values. Those of whole numbers each hold equally many of them."""
    known = values[~np.isnan(values)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    count = int(np.clip(np.sqrt(len(known)), 8, most))
    if high - low <= abs(high) * 1e-12:
        return np.array([low, high]) + np.array([-1, 1]) * max(0.5, abs(high) / 100)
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
        look = {"color": colour(at) if at else fill, "alpha": alpha, "linewidth": 1.5 if at else 0}
        entries[name] = ax.stairs(heights, edges, fill=at == 0, **look)
    return entries
