"""Plots as images that live inside the page."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import style

from rownet.plot import offscreen
from rownet.report.page import Picture

PIXELS_PER_INCH = 92
DOTS_PER_INCH = 150

# Text stays text, so the browser's fonts show any script. The salt makes the bytes repeatable.
SVG = {"svg.fonttype": "none", "svg.hashsalt": "rownet"}


def picture(
    title: str, caption: str, draw: Callable[..., object], *arguments: Any, **options: Any
) -> Picture:
    """Call one of `rownet.plot`'s functions, whatever style the user has set for their own."""
    with style.context(["default", SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        ax = offscreen()
        figure: Any = ax.get_figure()
        draw(*arguments, ax=ax, **options)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=DOTS_PER_INCH, metadata={"Date": None})
    width, height = (round(side * PIXELS_PER_INCH) for side in figure.get_size_inches())
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(title, caption, source, width, height)
