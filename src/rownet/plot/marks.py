"""Marks that several plots share, each of bounded cost however many rows there are."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import Formatter

from rownet.plot.data import sample
from rownet.plot.style import (
    BLUE,
    GREY,
    LABEL_POINTS,
    TICK_POINTS,
    category_axis,
    colour,
    marker,
    room,
    swatch,
)
from rownet.tables.table import Array, Text

MOST_POINTS = 4000
MOST_VECTOR_POINTS = 600
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}


def thinned(*coordinates: Array, most: int = MOST_POINTS) -> Array:
    """Rows to draw: a sample of those without blanks, and the extremes, which a sample misses."""
    rows = np.flatnonzero(np.all(np.isfinite(coordinates), axis=0))
    if len(rows) <= most:
        return rows
    ends = [np.argpartition(each[rows], (5, -5))[np.r_[:5, -5:0]] for each in coordinates]
    return np.asarray(rows[np.union1d(sample(len(rows), most), np.concatenate(ends))])


def noting_sample(name: str, n_shown: int, n_rows: int) -> str:
    return name if n_shown == n_rows else f"{name} ({n_shown:,} of {n_rows:,} rows)"


def dots(ax: Axes, x: Array, y: Array, groups: Text | None = None, **look: Any) -> None:
    """A scatter plot, with a colour and a shape for each group."""
    crowding = len(x) / (np.prod(room(ax)) / 1e5)
    look = {
        "linestyle": "",
        "markersize": float(np.clip(14 / (crowding + 1) ** 0.2, 2.2, 5.5)),
        "markeredgewidth": 0,
        "alpha": float(np.clip(16 / (crowding + 1) ** 0.5, 0.35, 0.85)),
        "rasterized": len(x) > MOST_VECTOR_POINTS,
        **look,
    }
    if groups is None:
        ax.plot(x, y, marker="o", color=BLUE, **look)
        return
    # Groups that look alike are drawn together; the largest go first, so as to hide no small one.
    looks = np.where(groups.codes < 0, -1, groups.codes % 35)
    kinds, counts = np.unique(looks, return_counts=True)
    for kind in kinds[np.argsort(-counts, kind="stable")]:
        rows, shade = looks == kind, GREY if kind < 0 else colour(kind)
        ax.plot(x[rows], y[rows], marker=marker(kind), color=shade, **look)


def dot_entries(groups: Text | None) -> dict[str, Artist]:
    """The legend that goes with `dots`."""
    names = groups.levels[:1000] if groups is not None else ()
    return {
        name: swatch(colour(at), marker=marker(at), markersize=5) for at, name in enumerate(names)
    }


def bars(ax: Axes, at: Array, ends: Array, thickness: float, shade: str, starts: Any = 0) -> Artist:
    """Level bars as one artist, which costs far less than one for each bar."""
    starts = np.broadcast_to(starts, len(at))
    low, high = at - thickness / 2, at + thickness / 2
    corners = np.array([[starts, low], [ends, low], [ends, high], [starts, high]]).transpose(
        2, 0, 1
    )
    shapes = PolyCollection(list(corners[np.isfinite(ends)]), facecolors=shade, linewidths=0)
    shapes.sticky_edges.x.append(0)  # type: ignore[union-attr]
    ax.add_collection(shapes)
    ax.autoscale_view(scaley=False)
    return swatch(shade, marker="s", markersize=7)


def bar_groups(ax: Axes, names: Sequence[str], series: Mapping[str, Array]) -> dict[str, Artist]:
    """For each name, a bar from each series. Returns the legend, if one is needed."""
    thickness = 0.75 / len(series)
    first = np.arange(len(names)) - (0.75 - thickness) / 2
    entries = {
        name: bars(ax, first + at * thickness, values, thickness, colour(at))
        for at, (name, values) in enumerate(series.items())
    }
    category_axis(ax, "y", names)
    return entries if len(series) > 1 else {}


def heatmap(
    ax: Axes,
    shades: Array,
    cells: Array,
    names: tuple[Sequence[str], Sequence[str]],
    scale: str,
    ticks: Formatter | str,
    **look: Any,
) -> None:
    """Shaded cells with row and column names, and the text of `cells` where that fits."""
    image = ax.imshow(shades, aspect="auto", interpolation="none", **look)
    ax.spines[:].set_visible(False)
    category_axis(ax, "y", names[0], share=0.24, taken=0.2)
    category_axis(ax, "x", names[1], share=0.24, taken=0.3)
    key = ax.figure.colorbar(image, ax=ax, format=ticks, shrink=0.7, aspect=28, pad=0.03)
    key.set_label(scale, fontsize=LABEL_POINTS)
    key.ax.tick_params(labelsize=TICK_POINTS, length=0)
    key.ax.spines[:].set_visible(False)
    if cells.size > 400:
        return
    width, height = np.array(room(ax)) * 0.58 / shades.shape[::-1]
    size = min(11, height / 1.3, width / (0.64 * max(map(len, cells.flat)) + 0.3))
    if size < 5.5:
        return
    dark = image.to_rgba(shades)[..., :3] @ (0.3, 0.6, 0.1) < 0.55
    for (row, column), text in np.ndenumerate(cells):
        if text:
            ink = "white" if dark[row, column] else "black"
            ax.text(column, row, text, ha="center", va="center", size=size, c=ink, in_layout=False)


def heatmap_size(names: Sequence[str]) -> tuple[float, float]:
    side = min(2.8 + 0.26 * len(names), 6.5 + 0.05 * len(names), 12)
    margin = min(max(map(len, names)), 24) * 0.05
    return side + margin + 0.9, side + margin
