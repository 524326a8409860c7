"""Text that a spreadsheet would run if it opened a CSV file. An apostrophe before it stops that."""

import polars as pl

_FORMULA = r"\s*[=+\-@＝＋－＠]"  # noqa: RUF001
# A signed amount and a bare sign can call nothing, and must stay as they are.
_AMOUNT = r"[$€£¥]? ?(?:inf|[0-9.,][0-9.,' ]*(?:[eE][+-]?[0-9]+)?) ?[\p{L}%°$€£]{0,3}"
_HARMLESS = rf"^\s*(?:[+-]+|[+-]{_AMOUNT})\s*$"


def defused(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    text = cells.alias("")
    if not (is_live := text.str.contains(f"^{_FORMULA}")).any():
        return cells
    is_live = (is_live & ~text.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(is_live, text).alias(cells.name)


def restored(cells: pl.Series) -> pl.Series:
    """The text as it was before `defused`."""
    return cells.str.replace(f"^'({_FORMULA})", "${1}") if cells.dtype == pl.String else cells
