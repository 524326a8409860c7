"""Columns under a monotone constraint. Each gives one input, and is hidden from all others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from rownet.features.encoders.base import Cells, ColumnEncoder, Input, Part, Style, indexes
from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.tables.table import Array

SPAN = 3.0
"""A position runs from -SPAN / 2 to SPAN / 2, as other encoded numbers roughly do."""
KNOTS = 0.5 - 0.5 * np.cos(np.linspace(0, np.pi, 25))
"""As quantiles. They are denser in the tails, where values lie far apart."""


@dataclass(frozen=True, eq=False)
class MonotoneEncoder(ColumnEncoder):
    """A column's position rises with its value or, under a falling constraint, falls with it."""

    source: Array
    sign: Array
    fill: Array
    knots: Array
    """[columns, knots]: halved, so that their differences cannot overflow."""
    rises: Array
    """[columns, knots - 1]: how far the position moves between two knots."""

    @classmethod
    def of(cls, schema: Schema, columns: Mapping[str, Array], signs: Mapping[str, int]) -> Self:
        names = [each.name for each in schema.quantities]
        fill, knots, rises = zip(*(_measure(columns[name]) for name in signs), strict=True)
        source = indexes([names.index(name) for name in signs])
        return cls(source, *(np.array(e, float) for e in ([*signs.values()], fill, knots, rises)))

    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        values = xp.take(cells.quantities, self.source, axis=1)
        halves = xp.where(xp.isfinite(values), values, self.fill)[:, :, None] / 2
        start, end = self.knots[:, :-1], self.knots[:, 1:]
        along = xp.minimum(xp.maximum(halves, start), end) - start
        risen = xp.sum(along / xp.where(end > start, end - start, 1.0) * self.rises, axis=2)
        return {"direct": [xp.astype((risen - 0.5) * SPAN * self.sign, xp.float32)]}

    def hide(self, xp: Namespace, cells: Cells) -> Cells:
        """The cells as other encoders may see them: only whether these columns are blank."""
        is_hidden = xp.any(xp.arange(cells.quantities.shape[1]) == self.source[:, None], axis=0)
        values = cells.quantities
        return cells._replace(quantities=xp.where(is_hidden & xp.isfinite(values), 0.0, values))

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        names = (schema.quantities[at].name for at in self.source)
        return {"direct": [Input(f"{name} (monotone)", name) for name in names]}


def _measure(column: Array) -> tuple[float, Array, Array]:
    """The value for blanks, the knots and the rises. A position is half rank and half distance."""
    finite = column[np.isfinite(column)].astype(np.float64)
    ordered = np.sort(finite) if len(finite) else np.zeros(1)
    knots = ordered[np.round(KNOTS * (len(ordered) - 1)).astype(int)] / 2
    ranks = np.searchsorted(ordered / 2, knots) + np.searchsorted(ordered / 2, knots, "right")
    median, spread = knots[len(knots) // 2], np.ptp(knots[4:-4]) or np.ptp(knots) or 1.0
    with np.errstate(over="ignore"):
        distances = np.arcsinh(((knots - median) / spread).clip(-100, 100))
    rises = sum(np.diff(each) / (np.ptp(each) or 1) for each in (ranks, distances))
    return 2 * median, knots, np.asarray(rises) / 2
