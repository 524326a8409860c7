"""Count the cells of a new table that training did not prepare a model for."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from rownet.features.encoder import Encoder
from rownet.features.levels import UNKNOWN
from rownet.features.schema import read_column
from rownet.tables.table import Array, Table

Kind = Literal["unseen level", "blank", "unreadable", "out of range"]

MEANINGS: dict[Kind, str] = {
    "unseen level": "a level that was absent or rare in training",
    "blank": "a blank, which training did not see",
    "unreadable": "text that cannot be read, taken as a blank",
    "out of range": "a value far outside the training range",
}
FAR = 0.5
"""A value is far outside the training range once it is this share of the range beyond it."""


class Surprise(NamedTuple):
    column: str
    kind: Kind
    rows: int

    def __str__(self) -> str:
        return f"Column {self.column!r}: {self.rows:,} row(s) with {MEANINGS[self.kind]}."


def find_surprises(encoder: Encoder, table: Table) -> list[Surprise]:
    found = odd_cells(encoder, table)
    counted = (Surprise(name, kind, int(rows.sum())) for name, kind, rows in found)
    return [surprise for surprise in counted if surprise.rows]


def odd_cells(encoder: Encoder, table: Table) -> Iterator[tuple[str, Kind, Array]]:
    """For each column and kind of surprise, a mask of the rows."""
    for position, role in enumerate(encoder.schema.quantities):
        values, unread = read_column(role, table[role.name])
        low, high = encoder.quantities.range[position]
        margin = FAR * high - FAR * low
        yield role.name, "out of range", (values < low - margin) | (values > high + margin)
        blanks = np.isnan(values)
        if unread is not None:
            yield role.name, "unreadable", unread
            blanks &= ~unread
        if position not in encoder.quantities.flagged:
            yield role.name, "blank", blanks
    for name, levels in encoder.schema.levels.items():
        unknown, blanks = levels.codes(table[name]) == UNKNOWN, table[name].blanks()
        if name not in encoder.texts:  # new text is what a text column is expected to hold
            yield name, "unseen level", unknown & ~blanks
        yield name, "blank", unknown & blanks
