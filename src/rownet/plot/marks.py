"""Marks that several plots share, each of bounded cost however many rows there are."""

from collections.abc import Mapping, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection

from rownet.plot.style import (
    BLUE,
    GREY,
    LABEL_POINTS,
    LONGEST_NAME_POINTS,
    N_LOOKS,
    TICK_POINTS,
    axes_size,
    category_axis,
    colour,
    marker,
    swatch,
)
from rownet.tables.table import Array, Text, sample_rows

MAX_POINTS = 4000
MAX_VECTOR_POINTS = 600
MAX_CELL_TEXTS = 400
KEY_POINTS = 75
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}


def thinned(*coordinates: Array, most: int = MAX_POINTS) -> Array:
    """Rows to draw: a sample of those without blanks, and the extremes, which a sample misses."""
    rows = np.flatnonzero(np.isfinite(np.stack(coordinates)).all(axis=0))
    if len(rows) <= most:
        return rows
    ends = [np.argpartition(each[rows], (5, -5))[np.r_[:5, -5:0]] for each in coordinates]
    return np.asarray(rows[np.union1d(sample_rows(len(rows), most), np.concatenate(ends))])


def noting_sample(name: str, n_shown: int, n_rows: int) -> str:
    return name if n_shown == n_rows else f"{name} ({n_shown:,} of {n_rows:,} rows)"


def dots(ax: Axes, x: Array, y: Array, groups: Text | None = None, **look: Any) -> None:
    """A scatter plot, with a colour and a shape for each group."""
    crowding = len(x) / (np.prod(axes_size(ax)) / 1e5)
    look = {
        "linestyle": "",
        "markersize": float(np.clip(14 / (crowding + 1) ** 0.2, 2.2, 5.5)),
        "markeredgewidth": 0,
        "alpha": float(np.clip(16 / (crowding + 1) ** 0.5, 0.35, 0.85)),
        "rasterized": len(x) > MAX_VECTOR_POINTS,
        **look,
    }
    if groups is None:
        ax.plot(x, y, marker="o", color=BLUE, **look)
        return
    # Groups that look alike are drawn together. The largest go first, and a crowd is drawn in
    # several rounds, so that no group buries another.
    kinds = np.where(groups.codes < 0, -1, groups.codes % N_LOOKS)
    distinct, counts = np.unique(kinds, return_counts=True)
    n_rounds = 1 + len(x) // 1300
    for turn, kind in product(range(n_rounds), distinct[np.argsort(-counts, kind="stable")]):
        rows = np.flatnonzero(kinds == kind)[turn::n_rounds]
        shade = GREY if kind < 0 else colour(kind)
        ax.plot(x[rows], y[rows], marker=marker(kind), color=shade, **look)


def dot_entries(groups: Text | None) -> dict[str, Artist]:
    """The legend that goes with `dots`."""
    names = groups.levels if groups is not None else ()
    samples = [swatch(colour(at), marker=marker(at), markersize=5) for at in range(N_LOOKS)]
    return dict(zip(names, cycle(samples)))


def bars(ax: Axes, at: Array, ends: Array, thickness: float, shade: str, starts: Any = 0) -> Artist:
    """Level bars as one artist, which costs far less than one for each bar."""
    starts = np.broadcast_to(starts, len(at))
    low, high = at - thickness / 2, at + thickness / 2
    corners = np.array([[starts, low], [ends, low], [ends, high], [starts, high]]).transpose(
        2, 0, 1
    )
    shapes = PolyCollection(list(corners[np.isfinite(ends)]), facecolors=shade, linewidths=0)
    shapes.sticky_edges.x.append(0)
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


def colour_key(ax: Axes, shading: ScalarMappable, name: str, ticks: Any) -> None:
    """`ticks` is a format for their numbers, or a mapping from their places to words."""
    key = ax.figure.colorbar(shading, ax=ax, shrink=0.8, aspect=30, pad=0.03)
    if isinstance(ticks, Mapping):
        key.set_ticks(list(ticks), labels=list(ticks.values()))
    else:
        key.ax.yaxis.set_major_formatter(ticks)
    key.set_label(name, fontsize=LABEL_POINTS)
    key.ax.tick_params(labelsize=TICK_POINTS, length=0)
    key.ax.spines[:].set_visible(False)


def heatmap(
    ax: Axes, shades: Array, cells: Array, down: Sequence[str], across: Sequence[str], **look: Any
) -> ScalarMappable:
    """Shaded cells with row and column names, and the text of `cells` where that fits."""
    image = ax.imshow(shades, aspect="auto", interpolation="none", **look)
    ax.spines[:].set_visible(False)
    width, height = axes_size(ax)
    beside = min(_margin(down), width * 0.27) + KEY_POINTS
    beneath = min(_margin(across), height * 0.27)
    category_axis(ax, "y", down, share=0.27, taken=beneath)
    category_axis(ax, "x", across, share=0.27, taken=beside)
    cell_width, cell_height = (
        (width - beside - 30) / len(across),
        (height - beneath - 30) / len(down),
    )
    size = min(11, cell_height / 1.3, cell_width / (0.64 * np.char.str_len(cells).max() + 0.4))
    if size >= 5.5 and np.count_nonzero(cells) <= MAX_CELL_TEXTS:
        dark = image.to_rgba(shades)[..., :3] @ (0.3, 0.6, 0.1) < 0.55
        for row, column in np.argwhere(cells).tolist():
            ink = "white" if dark[row, column] else "black"
            text = cells[row, column]
            ax.text(column, row, text, ha="center", va="center", size=size, c=ink, in_layout=False)
    return image


def heatmap_size(names: Sequence[str]) -> tuple[float, float]:
    side = min(2.6 + 0.24 * len(names), 5.5 + 0.06 * len(names), 11.5) + _margin(names) / 72
    return side + KEY_POINTS / 72, side


def _margin(names: Sequence[str]) -> float:
    """About how many points the longest name takes."""
    return min(max(map(len, names)) * 5.5, LONGEST_NAME_POINTS)
