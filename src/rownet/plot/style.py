"""The shared look: colours, axes, labels and legends, set on each Axes and never globally."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import DateFormatter
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

# Okabe and Ito's palette for colour-blind readers, less its yellow, which fades on white.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#555555")
BLUE, ORANGE, GREEN, RED = COLOURS[:4]
INK, GREY, PALE, PALE_BLUE = "#333333", "#8C8C8C", "#E8E8E8", "#9CC8E1"
MARKERS = "os^Dv"
N_LOOKS = len(COLOURS) * len(MARKERS)
LABEL_POINTS, TICK_POINTS, SMALLEST_POINTS = 9.5, 8.5, 6.5
LONGEST_NAME_POINTS = 190
MAX_LEGEND_ENTRIES = 12


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """Shapes repeat out of step with the colours, so 35 classes differ in one or the other."""
    return MARKERS[index % len(MARKERS)]


def axes_size(ax: Axes) -> tuple[float, float]:
    """The points of width and height that an Axes shares with its labels."""
    figure: Any = ax.get_figure(root=False)
    width, height = figure.bbox.size * 72 / figure.dpi
    place: Any = ax.get_subplotspec()
    if place is None:
        return width * ax.get_position().width, height * ax.get_position().height
    for each in {place, place.get_topmost_subplotspec()}:
        cells = each.get_gridspec()
        widths, heights = np.array(cells.get_width_ratios()), np.array(cells.get_height_ratios())
        width *= widths[each.colspan].sum() / widths.sum()
        height *= heights[each.rowspan].sum() / heights.sum()
    return width, height


def breadth(text: str, size: float) -> float:
    """The width of a line of text in points."""
    font = FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def plain(text: object, points: float, size: float = LABEL_POINTS) -> str:
    """Users' text on one line, cut in the middle to fit `points`, and never read as mathematics."""
    whole = "".join(letter if letter.isprintable() else " " for letter in str(text))
    shown, kept = whole, min(len(whole), int(4 * points / size))
    # No letter is wider than the font is high, so short text needs no measuring.
    while kept > 2 and len(shown) * size > points and (wide := breadth(shown, size)) > points:
        kept = max(2, min(kept - 1, int(len(shown) * points / wide)))
        shown = f"{whole[: kept - kept // 2]}…{whole[-(kept // 2) :]}"
    return shown.replace("$", r"\$")


def dress(ax: Axes) -> None:
    """Give an Axes the house style, with no more ticks than it has room for."""
    width, height = axes_size(ax)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelsize=TICK_POINTS)
    ax.grid(color=PALE, linewidth=0.7)
    ax.set_axisbelow(True)
    number_axis(ax.xaxis, int((width - 40) / 55))
    number_axis(ax.yaxis, int((height - 40) / 38))


def number_axis(axis: Axis, intervals: int, whole: bool = False) -> None:
    """Ticks written in full, or as 250k and 1.5M: a multiplier in the corner is easily missed."""

    def written(value: float, _: object) -> str:
        low, high = sorted(axis.get_view_interval())
        reach = max(abs(low), abs(high))
        if abs(value) < reach * 1e-12:
            return "0"
        for unit, suffix, start in ((1e9, "B", 1e9), (1e6, "M", 1e6), (1e3, "k", 1e4)):
            if start <= reach < 1e12 and high - low > reach / 100:
                return f"{value / unit:.6g}{suffix}".replace("-", "\N{MINUS SIGN}")
        return f"{value:.10g}".replace("-", "\N{MINUS SIGN}")

    axis.set_major_locator(
        MaxNLocator(min(max(intervals, 3), 7), steps=[1, 2, 2.5, 5], integer=whole)
    )
    axis.set_major_formatter(FuncFormatter(written))


def log_axis(ax: Axes, side: str) -> None:
    """Put a side that is already drawn on a log scale, with ticks as plain numbers."""
    axis = ax.xaxis if side == "x" else ax.yaxis
    ax.set(**{f"{side}scale": "log"})
    ax.autoscale_view()
    decades = np.ptp(np.log10(axis.get_view_interval()))
    if decades < 1:
        number_axis(axis, 6)
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
        axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(NullLocator())


def percent(share: float, _: object = None) -> str:
    return f"{100 * share:.6g}%"


def date_axis(axis: Axis, days: float) -> None:
    """Ticks for values in Matplotlib's day numbers, which span `days`."""
    pattern = "%Y\n%b" if days > 365 else "%d %b\n%Y" if days > 5 else "%H:%M\n%d %b"
    axis.set_major_locator(MaxNLocator(3))
    axis.set_major_formatter(DateFormatter(pattern))  # type: ignore[no-untyped-call]


def category_axis(
    ax: Axes, side: str, names: Sequence[object], share: float = 0.36, taken: float = 0.0
) -> None:
    """Name the positions 0, 1, ... on the x or y side. Crowded names shrink, turn, then thin out.

    Names may reach across `share` of the plot. Other things have `taken` points along their side.
    """
    along, across = axes_size(ax) if side == "x" else axes_size(ax)[::-1]
    pitch = max(along - taken - 45, 10) / len(names)
    size = min(TICK_POINTS, max(SMALLEST_POINTS, pitch / 1.25))
    shown = range(0, len(names), math.ceil(size * 1.15 / pitch))
    labels = [plain(names[at], min(across * share, LONGEST_NAME_POINTS), size) for at in shown]
    look: dict[str, Any] = {}
    if side == "x" and any(breadth(text, size) > pitch * shown.step - 3 for text in labels):
        turn = 45 if pitch > 2.5 * size else 90
        look = {"rotation": turn, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_tick_params(length=0, pad=5, labelsize=size)
    axis.grid(False)
    axis.set_ticks(shown, labels, **look)
    if side == "y":
        ax.set_ylim(len(names) - 0.5, -0.5)
        number_axis(ax.xaxis, int((across * (1 - share) - 20) / 55))


def name_axes(
    ax: Axes, x: object = "", y: object = "", title: object = "", share: float = 0.75
) -> None:
    """Label an Axes that has `share` of its width to itself."""
    width, height = axes_size(ax)
    ax.set_xlabel(plain(x, width * share), fontsize=LABEL_POINTS)
    ax.set_ylabel(plain(y, height * 0.72), fontsize=LABEL_POINTS)
    if title != "":
        heading = plain(title, width * share * 0.82)  # bold letters are wider
        ax.set_title(heading, loc="left", fontsize=LABEL_POINTS, fontweight="bold")


def name_panel(ax: Axes, column: str, amount: str, sideways: bool) -> None:
    """Label a plot of an amount over a column, whose categories run down a `sideways` plot."""
    if sideways:
        name_axes(ax, x=amount, title=column, share=0.6)
    else:
        name_axes(ax, y=amount, title=column)


def swatch(shade: str, **look: Any) -> Line2D:
    """A legend's sample of a line or, given a marker, of a point."""
    return Line2D([], [], color=shade, **{"linestyle": "" if "marker" in look else "-", **look})


def legend(axes: Sequence[Axes], entries: Mapping[str, Artist]) -> None:
    """A legend beneath the plot, where it hides no data."""
    if not entries:
        return
    names, handles = list(entries), list(entries.values())
    if (hidden := len(names) - MAX_LEGEND_ENTRIES + 1) > 1:
        names[-hidden:], handles[-hidden:] = [f"and {hidden:,} more"], [swatch("none")]
    ax = axes[0]
    figure: Any = ax.get_figure(root=False)
    whole = figure.bbox.size * 72 / figure.dpi
    shared = len(axes) > 1 or (figure.get_layout_engine() and np.allclose(axes_size(ax), whole))
    width = whole[0] - 15 if shared else axes_size(ax)[0] * 0.7
    names = [plain(name, min(width - 35, 280), TICK_POINTS) for name in names]
    across = max(1, int(width / (max(breadth(name, TICK_POINTS) for name in names) + 30)))
    look: dict[str, Any] = {
        "ncols": math.ceil(len(names) / math.ceil(len(names) / across)),
        "fontsize": TICK_POINTS,
        "frameon": False,
        "columnspacing": 1.2,
        "handlelength": 1.6,
        "handletextpad": 0.5,
    }
    if shared:
        figure.legend(handles, names, loc="outside lower center", **look)
    else:
        below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-30, units="points")
        look |= {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        ax.legend(handles, names, loc="upper center", **look)
