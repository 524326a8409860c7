"""The shared look: colours, axes, labels and legends, set on each Axes and never globally."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import DateFormatter
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import offset_copy

# Okabe and Ito's palette for colour-blind readers, less its yellow, which fades on white.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#333333")
BLUE, ORANGE, GREEN, RED = COLOURS[:4]
INK, GREY, PALE = "#333333", "#8C8C8C", "#E8E8E8"
MARKERS = "os^Dv"
LABEL_POINTS, TICK_POINTS, SMALLEST_POINTS = 9.5, 8.5, 6.5
MOST_LEGEND_ENTRIES = 12


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """Shapes repeat out of step with the colours, so 35 classes differ in one or the other."""
    return MARKERS[index % len(MARKERS)]


def room(ax: Axes) -> tuple[float, float]:
    """The points of width and height that an Axes shares with its labels."""
    figure: Any = ax.get_figure(root=False)
    width, height = figure.bbox.size * 72 / figure.dpi
    place: Any = ax.get_subplotspec()
    if place is None:
        return width * ax.get_position().width, height * ax.get_position().height
    while place is not None:
        cells = place.get_gridspec()
        width *= len(place.colspan) / cells.ncols
        height *= len(place.rowspan) / cells.nrows
        outermost = place.get_topmost_subplotspec()
        place = None if place is outermost else outermost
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
    width, height = room(ax)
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
        if axis.get_scale() == "linear" and abs(value) < reach * 1e-12:
            return "0"
        for unit, suffix, start in ((1e9, "B", 1e9), (1e6, "M", 1e6), (1e3, "k", 1e4)):
            if start <= reach < 1e12 and high - low > reach / 100:
                return f"{value / unit:.6g}{suffix}".replace("-", "\N{MINUS SIGN}")
        return f"{value:.10g}".replace("-", "\N{MINUS SIGN}")

    axis.set_major_locator(MaxNLocator(min(max(intervals, 3), 7), steps=[1, 2, 5], integer=whole))
    axis.set_major_formatter(FuncFormatter(written))


def date_axis(axis: Axis, days: float) -> None:
    """Ticks for values in Matplotlib's day numbers, which span `days`."""
    pattern = "%Y\n%b" if days > 365 else "%d %b\n%Y" if days > 5 else "%H:%M\n%d %b"
    axis.set_major_locator(MaxNLocator(3))
    axis.set_major_formatter(DateFormatter(pattern))  # type: ignore[no-untyped-call]


def category_axis(
    ax: Axes, side: str, names: Sequence[object], share: float = 0.36, taken: float = 0.0
) -> None:
    """Name the positions 0, 1, ... on the x or y side. Crowded names shrink, turn, then thin out.

    Names may reach across `share` of the plot. Other things have `taken` a share of their side.
    """
    along, across = room(ax) if side == "x" else room(ax)[::-1]
    pitch = max(along * (1 - taken) - 40, 10) / len(names)
    size = min(TICK_POINTS, max(SMALLEST_POINTS, pitch / 1.25))
    shown = range(0, len(names), math.ceil(size * 1.15 / pitch))
    labels = [plain(names[at], min(across * share, 190), size) for at in shown]
    turned = side == "x" and any(breadth(text, size) > pitch * shown.step - 3 for text in labels)
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_tick_params(length=0, labelsize=size, labelrotation=90 if turned else 0)
    axis.grid(False)
    axis.set_ticks(shown, labels)
    if side == "y":
        ax.set_ylim(len(names) - 0.5, -0.5)


def label(
    ax: Axes, x: object = "", y: object = "", title: object = "", share: float = 0.75
) -> None:
    """Label an Axes that has `share` of its room's width to itself."""
    width, height = room(ax)
    ax.set_xlabel(plain(x, width * share), fontsize=LABEL_POINTS)
    ax.set_ylabel(plain(y, height * 0.72), fontsize=LABEL_POINTS)
    if title != "":
        heading = plain(title, width * share * 0.87)  # bold letters are wider
        ax.set_title(heading, loc="left", fontsize=LABEL_POINTS, fontweight="bold")


def swatch(shade: str, **look: Any) -> Line2D:
    """A legend's sample of a line or, given a marker, of a point."""
    return Line2D([], [], color=shade, **{"linestyle": "" if "marker" in look else "-", **look})


def legend(axes: Sequence[Axes], entries: Mapping[str, Artist]) -> None:
    """A legend beneath the plot, where it hides no data."""
    if not entries:
        return
    names, handles = list(entries), list(entries.values())
    if (hidden := len(names) - MOST_LEGEND_ENTRIES + 1) > 1:
        names[-hidden:], handles[-hidden:] = [f"and {hidden:,} more"], [swatch("none")]
    ax = axes[0]
    figure: Any = ax.get_figure(root=False)
    width = room(ax)[0] - 60 if len(axes) == 1 else figure.bbox.width * 72 / figure.dpi - 20
    names = [plain(name, width / (1 + (len(names) > 4)) - 35, TICK_POINTS) for name in names]
    across = max(1, int(width / (max(breadth(name, TICK_POINTS) for name in names) + 32)))
    look = {
        "ncols": math.ceil(len(names) / math.ceil(len(names) / across)),
        "fontsize": TICK_POINTS,
        "frameon": False,
        "columnspacing": 1.2,
        "handlelength": 1.6,
        "handletextpad": 0.5,
    }
    if len(axes) > 1:
        figure.legend(handles, names, loc="outside lower center", **look)
        return
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-30, units="points")
    ax.legend(
        handles, names, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, **look
    )
