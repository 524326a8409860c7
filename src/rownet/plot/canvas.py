"""Where a plot is drawn, and how it is saved."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rownet.atomic import PathLike, check_writable, replacing
from rownet.errors import RownetError
from rownet.plot.style import dress
from rownet.tables.table import Array

Panels = Axes | Array
Size = tuple[float, float]

WIDE: Size = (6.0, 3.7)
SQUARE: Size = (4.8, 4.4)
PANEL: Size = (3.0, 2.5)
MAX_PANELS = 12
MAX_SQUEEZE = 0.7
"""Panels keep this much of their width, or else go on to the next line."""
DOTS_PER_INCH = 150


class _Fitted(Figure):
    """A figure that takes the size of the plot drawn on it, and keeps the numbers behind it."""

    def __init__(self, *arguments: Any, max_width: float = math.inf, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.max_width = max_width
        self.numbers: list[dict[str, Any]] = []


def offscreen(max_width: float = math.inf) -> Axes:
    """Axes to pass as `ax`, on a figure that the plot sizes and pyplot never holds on to.

    Parameters
    ----------
    max_width : float
        In inches. A wider plot is narrowed, and puts fewer panels side by side.
    """
    return _Fitted(layout="constrained", dpi=DOTS_PER_INCH, max_width=max_width).add_subplot()


def record(ax: Axes, **columns: Any) -> None:
    """Keep some of a plot's numbers as rows of a table. A single value stands for every row."""
    if isinstance(figure := ax.get_figure(root=True), _Fitted):
        figure.numbers.append(columns)


@contextmanager
def canvas(ax: Axes | None, path: PathLike | None, size: Size = WIDE) -> Iterator[Axes]:
    """Yield the Axes to draw on, then save its figure."""
    with panels(ax, path, 1, size) as (only,):
        yield only


@contextmanager
def panels(
    ax: Panels | None, path: PathLike | None, count: int, size: Size, across: int | None = None
) -> Iterator[list[Axes]]:
    """Yield `count` Axes of `size` inches each, then save their figure."""
    across = across or (2 if count == 4 else min(count, 3 if count < 10 else 4))
    if isinstance(ax, Axes) and isinstance(figure := ax.get_figure(root=True), _Fitted):
        across = int(np.clip(figure.max_width / (MAX_SQUEEZE * size[0]), 1, across))
    down = math.ceil(count / across)
    slots = [divmod(panel, across) for panel in range(count)]
    with grid(ax, path, slots, (size[0] * across, size[1] * down)) as axes:
        yield axes


@contextmanager
def grid(
    ax: Panels | None, path: PathLike | None, slots: Sequence[tuple[int, int]], size: Size
) -> Iterator[list[Axes]]:
    """Yield an Axes for each (row, column) in `slots`, `size` inches in all, then save them."""
    if path is not None:
        if Path(path).suffix.lower() not in (".svg", ".png"):
            raise RownetError(f"Cannot write a plot to {path}: end the name in .svg or .png.")
        check_writable(path)
    if ax is None:
        ax = offscreen() if path is not None else _onscreen()
    axes: list[Axes] = list(np.ravel(np.asarray(ax, dtype=object)))
    figure: Any = axes[0].get_figure(root=True)
    if isinstance(figure, _Fitted):
        size = min(size[0], figure.max_width), size[1]
        figure.set_size_inches(size)
    if len(axes) == 1 < len(slots):
        axes = _divide(axes[0], slots)
    if len(axes) < len(slots):
        raise RownetError(
            f"This plot has {len(slots)} panels, but ax holds {len(axes)}. "
            "Pass one Axes for each panel, or a single one to be divided."
        )
    for each in axes[: len(slots)]:
        dress(each)
    yield axes[: len(slots)]
    if isinstance(figure, _Fitted):
        beneath = sum(each.get_window_extent().height for each in figure.legends) / figure.dpi
        figure.set_size_inches(size[0], size[1] + beneath)
    if path is not None:
        with replacing(path) as temporary:
            cropping = None if figure.get_layout_engine() else "tight"
            figure.savefig(temporary, dpi=DOTS_PER_INCH, bbox_inches=cropping)


def drawn(axes: Sequence[Axes]) -> Panels:
    """What a plot returns: its only Axes, or an array of them."""
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def notice(ax: Panels | None, path: PathLike | None, message: str) -> Axes:
    """Stand in for a plot that the data leaves empty, so that a page of plots can go on."""
    with panels(ax, path, 1, (WIDE[0], 1.0)) as (only,):
        only.set_axis_off()
        only.text(0.5, 0.5, message, ha="center", va="center", transform=only.transAxes)
    return only


def vacate(ax: Axes) -> tuple[Any, Any]:
    """Remove an Axes, and return its figure and its place there."""
    figure, place = ax.get_figure(root=False), ax.get_subplotspec()
    if place is None:
        raise RownetError("This plot needs an Axes made by subplots() or add_subplot().")
    ax.remove()
    return figure, place


def _divide(ax: Axes, slots: Sequence[tuple[int, int]]) -> list[Axes]:
    figure, place = vacate(ax)
    cells = place.subgridspec(*(np.max(slots, axis=0) + 1))
    return [figure.add_subplot(cells[slot]) for slot in slots]


def _onscreen() -> Axes:
    # Only a pyplot figure shows in a notebook or a window; other uses are spared the import.
    from matplotlib import pyplot

    return pyplot.figure(FigureClass=_Fitted, layout="constrained").add_subplot()
