"""A plot of how columns have moved since training."""

import numpy as np

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.inspection.drift import Drift
from rownet.plot.canvas import PANEL, WIDE, Panels, drawn, panels, record
from rownet.plot.marks import bar_groups
from rownet.plot.style import legend, name_panel, percent


def drift(
    result: Drift, *, top: int = 6, ax: Panels | None = None, path: PathLike | None = None
) -> Panels:
    """How the rows of the columns that moved most were spread at fit, and how they are now.

    Parameters
    ----------
    result : Drift
        What `rownet.drift` gave.
    top : int
        How many columns to show at most. If any drifted, only those are shown.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.drift(rownet.drift(model, X), path="drift.svg")  # doctest: +SKIP
    """
    if not isinstance(result, Drift):
        kind = type(result).__name__
        raise RownetError(f"This plot takes what rownet.drift gives, not a {kind}.")
    shown = result.columns[: len(result.drifted) or None][: max(top, 1)]
    with panels(ax, path, len(shown), PANEL if len(shown) > 1 else (WIDE[0], PANEL[1])) as axes:
        for panel, each in zip(axes, shown, strict=True):
            parts = each.bins.parts()
            at_fit, now = np.array(list(parts.values())).T
            record(panel, column=each.column, part=list(parts), at_fit=at_fit, now=now)
            entries = bar_groups(panel, list(parts), {"at fit": at_fit, "now": now})
            panel.xaxis.set_major_formatter(percent)
            amount = "rows, by length" if each.bins.role == "text" else "rows"
            name_panel(panel, each.column, amount, sideways=True)
        legend(axes, entries)
    return drawn(axes)
