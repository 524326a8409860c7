"""A page's pictures, drawn: as images inside the page, and as files with their numbers."""

import base64
import io
import math
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style

from rownet.model.contributions import cell_texts
from rownet.plot import offscreen
from rownet.report.page import Picture
from rownet.tables.table import Dates, Numbers, Text

PIXELS_PER_INCH = 92
DOTS_PER_INCH = 150
NARROW_INCHES = 4.9
"""Half a page, and still legible when it shrinks to a phone's width."""

# Text stays text, so the browser's fonts show any script. The salt makes the bytes repeatable.
SVG = {"svg.fonttype": "none", "svg.hashsalt": "rownet"}


class Drawing(NamedTuple):
    svg: bytes
    width: int
    height: int
    numbers: list[dict[str, Any]]
    """Blocks of rows, as `rownet.plot.canvas.record` kept them."""

    @property
    def source(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"

    def table(self) -> Any:
        """The numbers as one Polars frame, without the columns that hold nothing."""
        import polars as pl

        blocks = [
            pl.select(pl.lit(_cells(each)).alias(name) for name, each in block.items())
            for block in self.numbers
        ]
        frame = pl.concat(blocks, how="diagonal_relaxed")
        return frame.select(each.name for each in frame if each.null_count() < len(each))


def drawing(picture: Picture, narrow: bool = True) -> Drawing:
    """The same whatever style the user has set for their own plots."""
    with style.context(["default", SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        ax = offscreen(NARROW_INCHES if narrow and not picture.wide else math.inf)
        figure: Any = ax.get_figure()
        picture.draw(ax=ax)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=DOTS_PER_INCH, metadata={"Date": None})
    width, height = (round(side * PIXELS_PER_INCH) for side in figure.get_size_inches())
    return Drawing(svg.getvalue(), width, height, figure.numbers)


def file_stem(number: int, picture: Picture) -> str:
    """Such as "figure-03-roc-curve". The number keeps equal titles apart."""
    words = re.findall("[a-z0-9]+", picture.title.lower().replace("'", ""))
    return "-".join([f"figure-{number:02}", *words])[:80]


def _cells(values: Any) -> Any:
    import polars as pl

    if isinstance(values, Text | Dates):
        return pl.Series(cell_texts(values), dtype=pl.String)
    values = values.values if isinstance(values, Numbers) else values
    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(values, nan_to_null=True)
    return pl.Series(list(values), strict=False) if np.ndim(values) else values
