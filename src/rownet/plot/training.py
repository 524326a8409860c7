"""Learning curves, from the history of a training run."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from rownet.atomic import PathLike
from rownet.errors import RownetError, did_you_mean
from rownet.plot.canvas import canvas, record
from rownet.plot.data import steps
from rownet.plot.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    TICK_POINTS,
    colour,
    legend,
    log_axis,
    name_axes,
    number_axis,
    swatch,
)
from rownet.tables.table import Array

MAX_MEMBERS = 12
SPLITS = {"train": "training", "val": "validation"}
BEST: dict[str, Any] = {"marker": "o", "markeredgecolor": INK, "markersize": 6, "linestyle": ""}
RATE: dict[str, Any] = {"linestyle": ":", "linewidth": 1.2}

History = dict[str, Array]


def learning_curves(
    model: Any,
    metric: str = "loss",
    *,
    rate: bool | None = None,
    log_x: bool = False,
    log_y: bool = False,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """Training and validation curves for each member, with the best epoch marked.

    Parameters
    ----------
    model
        A fitted estimator, its `history_`, or a mapping from names to several of either.
    metric : str
        The loss, or a metric that the fit recorded.
    rate : bool, optional
        Whether the learning rate gets a second axis. By default, if it changes.
    log_x, log_y : bool
        Whether that axis is logarithmic.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.learning_curves(model, log_y=True)  # doctest: +SKIP
    """
    several = isinstance(model, Mapping) and "epoch" not in model
    named = model if several else {"": model}
    runs = {str(name): _members(run, metric) for name, run in named.items()}
    with canvas(ax, path) as ax:
        entries: dict[str, Artist] = {
            name: swatch(colour(at)) for at, name in enumerate(runs) if several
        }
        for at, members in enumerate(runs.values()):
            for split, words in SPLITS.items():
                if (column := f"{split}_{metric}") not in members[0]:
                    continue
                shade = colour(at) if several else BLUE if split == "train" else ORANGE
                dashes = "--" if several and split == "train" else "-"
                for member in members:
                    look = {"color": shade, "linestyle": dashes, "alpha": len(members) ** -0.25}
                    _curve(ax, member, column, linewidth=1.6 if len(members) == 1 else 1.1, **look)
                entries[words] = swatch(GREY if several else shade, linestyle=dashes)
        members = [member for run in runs.values() for member in run]
        for member in members:
            record(ax, **member)
        entries |= _mark_best(ax, members, f"val_{metric}")
        rates = [each["learning_rate"] for each in members if "learning_rate" in each]
        if rates and (any(np.ptp(each) > 0 for each in rates) if rate is None else rate):
            entries["learning rate"] = _rate_axis(ax, [run[0] for run in runs.values()])
        number_axis(ax.xaxis, 6, whole=True)
        if log_x:
            log_axis(ax, "x")
        if log_y:
            log_axis(ax, "y")
        name_axes(ax, "epoch", metric)
        legend([ax], entries)
    return ax


def _members(run: Any, metric: str) -> list[History]:
    history = getattr(run, "history_", run)
    if not hasattr(history, "keys") or "epoch" not in history or not len(history["epoch"]):
        raise RownetError(
            f"This {type(run).__name__} has no history of epochs. "
            "Pass a fitted estimator or its history_; a saved model keeps none."
        )
    columns = {name: np.asarray(history[name]) for name in history}
    known = [name.partition("_")[2] for name in columns if name.partition("_")[0] in SPLITS]
    if metric not in known:
        raise RownetError(
            f"The history has no {metric!r}. {did_you_mean(metric, known)} "
            "To record another metric, name it in metrics= before fitting."
        )
    member = columns.get("member", np.zeros(len(columns["epoch"])))
    return [
        {name: values[member == each] for name, values in columns.items()}
        for each in np.unique(member)[:MAX_MEMBERS]
    ]


def _curve(ax: Axes, member: History, column: str, **look: Any) -> None:
    values = member[column].astype(np.float64)
    shown = steps(len(values))
    # The highest and lowest value between those steps are drawn too, or a spike could vanish.
    gaps = [(start, values[start:end]) for start, end in pairwise(shown) if end > start + 1]
    shown = np.unique(
        [*shown, *(at + each for at, gap in gaps for each in (gap.argmin(), gap.argmax()))]
    )
    ax.plot(member["epoch"][shown], values[shown], marker="." if len(values) == 1 else "", **look)


def _mark_best(ax: Axes, members: list[History], column: str) -> dict[str, Artist]:
    best = [
        (each["epoch"][row], each[column][row])
        for each in members
        if column in each
        for row in np.flatnonzero(each.get("best", ()))
    ]
    if not best:
        return {}
    (marks,) = ax.plot(*zip(*best, strict=True), color="white", zorder=4, **BEST)
    # With restore_best=False the kept epoch is the last, however much worse it has become.
    which = "last" if all(each["best"][-1] for each in members if "best" in each) else "best"
    return {f"{which} epoch ({best[0][0]:,})" if len(best) == 1 else f"{which} epochs": marks}


def _rate_axis(ax: Axes, members: list[History]) -> Artist:
    twin = ax.twinx()
    for at, member in enumerate(members):
        _curve(twin, member, "learning_rate", color=colour(at) if members[1:] else GREY, **RATE)
    twin.set_ylim(bottom=0)
    twin.spines[["top", "left", "bottom"]].set_visible(False)
    twin.spines["right"].set_color(GREY)
    twin.tick_params(color=GREY, labelsize=TICK_POINTS)
    number_axis(twin.yaxis, 5)
    name_axes(twin, y="learning rate")
    return swatch(GREY, **RATE)
