"""The loss of a straight line over its two parameters, and the path that training took."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.plot.canvas import canvas, vacate
from rownet.plot.data import numbers, only_column, predict, same_length, steps
from rownet.plot.marks import colour_key
from rownet.plot.style import INK, LABEL_POINTS, RED, TICK_POINTS, legend, name_axes
from rownet.tables.table import Array

SIZE = (6.0, 4.7)
LOSS = "mean squared error"


@dataclass(frozen=True)
class _Bowl:
    """Each field holds intercepts, slopes and losses along its first axis."""

    mesh: Array
    lowest: Array
    descent: Array


def loss_contours(
    x: Any, y: Any, descent: Any = (), *, ax: Axes | None = None, path: PathLike | None = None
) -> Axes:
    """Contours of the mean squared error of `intercept + slope * x`, with the path of `descent`.

    Parameters
    ----------
    x, y : one column each
        The feature and the target.
    descent : sequence
        An (intercept, slope) pair or a model for each step.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.loss_contours(x, y, [(0, 0), (1, 2)])  # doctest: +SKIP
    """
    bowl = _bowl(x, y, descent)
    low, high = bowl.lowest[2], bowl.mesh[2].max()
    levels = low + (high - low) * np.linspace(0, 1, 13) ** 3
    with canvas(ax, path, SIZE) as ax:
        norm = PowerNorm(1 / 3, low, high * 1.8 - low * 0.8)
        bands = ax.contourf(*bowl.mesh, levels=levels, norm=norm, cmap="Blues")
        colour_key(ax, bands, LOSS, FuncFormatter(lambda loss, _: f"{float(f'{loss:.3g}'):,g}"))
        ax.grid(False)
        name_axes(ax, "intercept", "slope")
        legend([ax], _route(ax, bowl.lowest[:2], bowl.descent[:2]))
    return ax


def loss_surface(
    x: Any, y: Any, descent: Any = (), *, ax: Axes | None = None, path: PathLike | None = None
) -> Axes:
    """What `loss_contours` shows, in three dimensions. A flat `ax` is replaced by a 3-D one.

    Parameters
    ----------
    x, y : one column each
        The feature and the target.
    descent : sequence
        An (intercept, slope) pair or a model for each step.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.loss_surface(x, y, [(0, 0), (1, 2)])  # doctest: +SKIP
    """
    bowl = _bowl(x, y, descent)
    with canvas(ax, path, SIZE) as ax:
        space: Any = ax
        if ax.name != "3d":
            figure, place = vacate(ax)
            space = figure.add_subplot(place, projection="3d")
        space.computed_zorder = False  # or the surface would hide the path that lies on it
        look = {"cmap": "Blues", "alpha": 0.85, "edgecolor": "#0072B255", "linewidth": 0.3}
        space.plot_surface(*bowl.mesh, rcount=24, ccount=24, rasterized=True, **look)
        for axis, name in ((space.xaxis, "intercept"), (space.yaxis, "slope"), (space.zaxis, LOSS)):
            axis.set_label_text(name, fontsize=LABEL_POINTS)
            axis.set_major_locator(MaxNLocator(4))
            axis.set_tick_params(labelsize=TICK_POINTS)
            axis.set_pane_color("#F6F6F6")
        space.grid(False)
        space.view_init(elev=28, azim=-30)
        space.set_box_aspect(None, zoom=0.92)
        legend([space], _route(space, bowl.lowest, bowl.descent))
    return space  # type: ignore[no-any-return]


def _route(ax: Axes, lowest: Array, descent: Array) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    if descent.size:
        (entries["start"],) = ax.plot(*descent[:, :1], "o", color=RED, mfc="white", zorder=5)
        line = ".-" if descent.shape[1] <= 100 else "-"
        (entries["descent"],) = ax.plot(*descent, line, color=RED, ms=3, lw=1.5, zorder=4)
    (entries["least squares"],) = ax.plot(*lowest[:, None], "*", color=INK, ms=10, zorder=6)
    return entries


def _bowl(x: Any, y: Any, descent: Any) -> _Bowl:
    name, column = only_column(x, "x")
    inputs, targets = numbers(name, column), numbers(*only_column(y, "y"))
    same_length(x=inputs, y=targets)
    known = ~np.isnan(inputs + targets)
    inputs, targets = inputs[known], targets[known]
    if len(np.unique(inputs)) < 2:
        raise RownetError(f"A line needs at least two different values of {name!r}.")
    centre, variance = inputs.mean(), inputs.var()
    slope = np.mean((inputs - centre) * targets) / variance
    lowest = np.array([targets.mean() - slope * centre, slope])
    floor = np.mean((lowest[0] + slope * inputs - targets) ** 2)

    def with_loss(intercepts: Array, slopes: Array) -> Array:
        # The loss is a quadratic about its minimum, so its cost does not grow with the rows.
        lift, tilt = intercepts - lowest[0], slopes - lowest[1]
        return np.array(
            [intercepts, slopes, floor + (lift + tilt * centre) ** 2 + tilt**2 * variance]
        )

    route = _parameters(descent, x, name, np.array([inputs.min(), inputs.max()]))
    spread = (targets.std() or 1.0) * np.array([1, 1 / np.sqrt(variance + centre**2)])
    reach = np.maximum(1.2 * np.abs(route - lowest).max(axis=0, initial=0), spread)
    sides = np.linspace(lowest - reach, lowest + reach, 121).T
    return _Bowl(with_loss(*np.meshgrid(*sides)), with_loss(*lowest), with_loss(*route.T))


def _parameters(descent: Any, x: Any, name: str, ends: Array) -> Array:
    """The intercept and slope [steps, 2] at the steps to be drawn."""
    shown = [descent[step] for step in steps(len(descent))] if len(descent) else []
    pairs = [
        np.polyfit(ends, np.ravel(predict(each, x, {name: ends})), 1)[::-1]
        if hasattr(each, "predict")
        else np.ravel(each)
        for each in shown
    ]
    if any(len(pair) != 2 for pair in pairs):
        raise RownetError("Each step of descent must be an (intercept, slope) pair or a model.")
    route = np.array(pairs, np.float64).reshape(-1, 2)
    return np.asarray(route[np.isfinite(route).all(axis=1)])
