"""Plots of what drives a model's predictions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rownet.atomic import PathLike
from rownet.plot.canvas import (
    MAX_PANELS,
    PANEL,
    WIDE,
    Panels,
    Size,
    canvas,
    drawn,
    notice,
    panels,
    record,
)
from rownet.plot.data import numbers, same_length, spelled
from rownet.plot.marks import bar_groups
from rownet.plot.style import (
    COLOURS,
    GREY,
    INK,
    category_axis,
    colour,
    date_axis,
    legend,
    marker,
    name_axes,
    name_panel,
    swatch,
)
from rownet.tables.frames import as_column
from rownet.tables.table import Array, Column, Dates, Text

MAX_LEVELS = 12


def coefficients(
    values: Mapping[Any, Any],
    *,
    top: int = 20,
    label: str = "coefficient",
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """The largest coefficients of one linear model, or of several side by side.

    Parameters
    ----------
    values : mapping
        {column: value}, or {model: {column: value}}.
    top : int
        How many to show.
    label : str
        What the axis is called.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.coefficients({"age": 0.4, "dose": -1.2})  # doctest: +SKIP
    """
    several = all(hasattr(each, "items") for _, each in values.items())
    models = {str(name): dict(each) for name, each in (values if several else {"": values}).items()}
    names = list(dict.fromkeys(name for each in models.values() for name in each))
    if not names:
        return notice(ax, path, "There are no coefficients to show.")
    table = np.array(
        [[each.get(name, np.nan) for name in names] for each in models.values()], float
    )
    shown = _largest(np.nan_to_num(np.abs(table)).max(axis=0), top)
    with canvas(ax, path, _bars_size(len(shown), len(models))) as ax:
        series = dict(zip(models, table[:, shown], strict=True))
        for model, row in zip(models, table, strict=True):
            record(ax, model=model or None, input=names, coefficient=row)
        legend([ax], _ranked_bars(ax, names, shown, series, label))
    return ax


def importance(
    values: Mapping[Any, float],
    errors: Mapping[Any, float] | None = None,
    *,
    top: int = 20,
    label: str = "importance",
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """The most important columns, as bars.

    Parameters
    ----------
    values : mapping
        {column: importance}.
    errors : mapping, optional
        The same for the reach of the whiskers.
    top : int
        How many to show.
    label : str
        What the axis is called.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.importance({"age": 0.1, "dose": 0.6})  # doctest: +SKIP
    """
    names = [name for name, _ in values.items()]
    if not names:
        return notice(ax, path, "There are no columns to show.")
    sizes = np.array([values[name] for name in names], float)
    shown = _largest(sizes, top)
    with canvas(ax, path, _bars_size(len(shown), 1)) as ax:
        spreads = None if errors is None else [errors.get(name, 0.0) for name in names]
        record(ax, column=names, importance=sizes, error=spreads)
        if errors is not None:
            reach = np.array([errors.get(names[at], 0) for at in shown], float)
            ends = (sizes[shown] - reach, sizes[shown] + reach)
            ax.hlines(range(len(shown)), *ends, color=INK, linewidth=1, zorder=3)
        _ranked_bars(ax, names, shown, {"": sizes[shown]}, label)
    return ax


def _largest(sizes: Array, top: int) -> Array:
    return np.argsort(-sizes, kind="stable")[: max(top, 1)]


def _bars_size(n_names: int, n_series: int) -> Size:
    return WIDE[0] + 0.5, 0.9 + n_names * (0.17 + 0.06 * min(n_series, 7))


def _ranked_bars(
    ax: Axes, names: Sequence[Any], shown: Array, series: Mapping[str, Array], label: str
) -> dict[str, Artist]:
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    cut = f" (largest {len(shown):,} of {len(names):,})" if len(shown) < len(names) else ""
    name_axes(ax, label + cut, share=0.6)
    return bar_groups(ax, [names[at] for at in shown], series)


def effects(
    curves: Mapping[str, tuple[Any, Any]],
    *,
    top: int = MAX_PANELS,
    label: str = "prediction",
    ax: Panels | None = None,
    path: PathLike | None = None,
) -> Panels:
    """How the prediction moves with each column, all on one scale.

    Parameters
    ----------
    curves : mapping
        {column: (values, predictions)}. The values are numbers, dates or categories, and the
        predictions one for each value, or a mapping from class or target names to those.
    top : int
        How many columns to show, from the first.
    label : str
        What the axis is called.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.effects({"dose": ([1, 2, 3], [0.2, 0.5, 0.6])})  # doctest: +SKIP
    """
    shown: dict[str, tuple[Column, dict[str, Array]]] = {}
    for name, (values, predictions) in list(curves.items())[:top]:
        named = predictions if isinstance(predictions, Mapping) else {"": predictions}
        lines = {spelled(key): np.asarray(each, float).ravel() for key, each in named.items()}
        for line in lines.values():
            same_length(**{repr(name): values, "its curve": line})
        shown[name] = (as_column(values), lines)
    if not shown:
        return notice(ax, path, "There are no effects to show.")
    swings: dict[str, float] = defaultdict(float)
    for _, lines in shown.values():
        for key, line in lines.items():
            swings[key] += np.ptp(line)
    liveliest = sorted(swings, key=lambda key: -swings[key])[: len(COLOURS)]
    looks: dict[str, dict[str, Any]] = {
        key: {"color": colour(at), "marker": marker(at), "markersize": 5}
        for at, key in enumerate(key for key in swings if key in liveliest)
    }
    heights = np.concatenate([lines.get(key, []) for _, lines in shown.values() for key in looks])
    with panels(ax, path, len(shown), PANEL if len(shown) > 1 else WIDE) as axes:
        for panel, (name, (column, lines)) in zip(axes, shown.items(), strict=True):
            for key, line in lines.items():
                record(panel, column=name, value=column, output=key or None, prediction=line)
            sideways = isinstance(column, Text)
            panel.update_datalim(np.c_[heights, heights], updatex=sideways, updatey=not sideways)
            _effect(panel, column, [(lines[key], looks[key]) for key in looks if key in lines])
            cut = sideways and len(column) > MAX_LEVELS
            amount = f"{label} ({MAX_LEVELS} of {len(column):,})" if cut else label
            name_panel(panel, name, amount, sideways)
        entries = {key: Line2D([], [], **look) for key, look in looks.items() if key}
        if len(swings) > len(looks):
            entries[f"and {len(swings) - len(looks):,} that move less"] = swatch("none")
        legend(axes, entries)
    return drawn(axes)


def _effect(ax: Axes, column: Column, lines: list[tuple[Array, dict[str, Any]]]) -> None:
    if isinstance(column, Text):
        names = column.spread(np.array(column.levels, object), "(blank)")[:MAX_LEVELS]
        for line, look in lines:
            ax.plot(line[:MAX_LEVELS], np.arange(len(names)), linestyle="", **look)
        category_axis(ax, "y", list(names))
        ax.grid(True, axis="y")
        return
    along = numbers("", column)
    for line, look in lines:
        ax.plot(along, line, markevery=1 if len(along) < 6 else [0, -1], **look)
    if isinstance(column, Dates):
        date_axis(ax.xaxis, np.ptp(along))
