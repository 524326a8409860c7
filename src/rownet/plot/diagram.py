"""A drawing of a network's layers."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.plot.canvas import canvas, record
from rownet.plot.style import BLUE, GREEN, GREY, ORANGE, TICK_POINTS, axes_size, plain
from rownet.tables.table import Array

MAX_UNITS = 8
MAX_COLUMNS = 9


def network_diagram(model: Any, *, ax: Axes | None = None, path: PathLike | None = None) -> Axes:
    """The layers of a fitted estimator or a loaded model: sizes, activations and the rest.

    Parameters
    ----------
    model : fitted estimator or Model
        Its first member is drawn.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.network_diagram(model)  # doctest: +SKIP
    """
    model = getattr(model, "model_", model)
    if not hasattr(model, "layers"):
        raise RownetError(f"This {type(model).__name__} has no layers to draw. Fit it first.")
    layers = list(model.layers())
    columns = _columns(model, layers)
    with canvas(ax, path, (max(4.5, 1.45 * len(columns)), 4.0)) as ax:
        for each in layers:
            record(ax, **each._asdict())
        width, height = axes_size(ax)
        pitch = (width - 10) / len(columns)
        size = min(TICK_POINTS, pitch / 12.5)
        heights = [_heights(count) for count, _, _ in columns]
        links = [
            [(at, start), (at + 1, end)]
            for at, (starts, ends) in enumerate(pairwise(heights))
            for start in starts
            for end in ends
        ]
        ax.add_collection(LineCollection(links, colors=GREY, linewidths=0.5, alpha=0.45, zorder=1))
        for at, (count, name, details) in enumerate(columns):
            shade = GREEN if at == 0 else ORANGE if at == len(columns) - 1 else BLUE
            look: dict[str, Any] = {"markersize": min(13, height / 24), "markeredgecolor": "white"}
            ax.plot(np.full(len(heights[at]), at), heights[at], "o", color=shade, **look)
            if not 0 < count <= MAX_UNITS:
                ax.plot([at] * 3, [-0.35, 0, 0.35], ".", color=shade, markersize=4)
            top = MAX_UNITS / 2 + 0.8
            ax.text(at, top, plain(name, pitch * 0.8, size), ha="center", size=size, weight="bold")
            caption = "\n".join(plain(line, pitch * 0.96, size) for line in details)
            ax.text(at, -top, caption, ha="center", va="top", size=size, linespacing=1.4)
        ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(-top, top))
        ax.set_axis_off()
        total = _counted(sum(each.n_parameters for each in layers), "parameter")
        members = f" in the first of {model.n_members:,} members" if model.n_members > 1 else ""
        ax.set_title(total + members, fontsize=TICK_POINTS + 1, pad=22)
    return ax


def _columns(model: Any, layers: list[Any]) -> list[tuple[int, str, list[str]]]:
    """For each column of the drawing: its number of units, its heading and its caption."""
    embeddings = [each for each in layers if each.embeds]
    stacked = layers[len(embeddings) :]
    width = stacked[0].n_inputs
    if embeddings:  # these work side by side, so they share a column
        n_used = sum(each.role != "drop" for each in model.encoder.roles)
        size = _counted(sum(each.n_parameters for each in embeddings), "parameter")
        columns = [
            (n_used, "input", [_counted(n_used, "column")]),
            (width, "embedding", [_counted(width, "unit"), size]),
        ]
    else:
        columns = [(width, "input", [_counted(width, "unit")])]
    columns += [(each.n_outputs, each.name, _details(each)) for each in stacked]
    if len(columns) > MAX_COLUMNS:
        columns[MAX_COLUMNS - 3 : -2] = [(0, f"{len(columns) - MAX_COLUMNS + 1} more layers", [])]
    return columns


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _details(layer: Any) -> list[str]:
    lines = [
        _counted(layer.n_outputs, "unit"),
        _counted(layer.n_parameters, "parameter"),
        "batch norm" if layer.batch_norm else "",
        "" if layer.activation == "none" else layer.activation,
        f"dropout {layer.dropout:g}" if layer.dropout else "",
    ]
    return [line for line in lines if line]


def _heights(count: int) -> Array:
    """Where a layer's units are drawn. A wide layer leaves a gap for an ellipsis."""
    heights = np.arange(min(count, MAX_UNITS)) - (min(count, MAX_UNITS) - 1) / 2
    return np.asarray(heights + 0.5 * np.sign(heights) * (count > MAX_UNITS))
