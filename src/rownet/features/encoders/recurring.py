"""Numbers whose exact values recur, such as prices or codes. They are keyed as levels are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rownet.features.encoders.base import Cells, Input, Part, RoleEncoder, Scaling, Style, indexes
from rownet.features.encoders.categories import MAX_ONE_HOT
from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.tables.table import Array

ROWS_PER_VALUE = 8
MAX_VALUES = 4096
MIN_ROWS = 3
"""A rarer value is not kept, since it would describe one person."""
WHOLE_IN_FLOAT32 = 2.0**24


def comparable(xp: Namespace, values: Tensor, exact_from: Tensor) -> Tensor:
    """Rounded to float32, so that a column matches itself in either precision.

    Large numbers stay as they are, since float32 would merge neighbouring codes.
    """
    small = xp.abs(values) < exact_from
    rounded = xp.astype(xp.astype(xp.where(small, values, 0.0), xp.float32), xp.float64)
    return xp.where(small, rounded, values) + 0.0  # adding 0 turns -0 into 0


@dataclass(frozen=True, eq=False)
class RecurringEncoder(RoleEncoder):
    source: Array
    count: Array
    """[columns]: the position of each among the quantities, and how many of `values` it has."""
    values: Array
    exact_from: Array

    @classmethod
    def fit(
        cls, schema: Schema, columns: Mapping[str, Array], scaling: Scaling, style: Style
    ) -> Self:
        exact_from, kept = np.array([WHOLE_IN_FLOAT32]), {}
        for position, role in enumerate(schema.quantities if style == "rich" else ()):
            values = comparable(np, columns[role.name].astype(np.float64), exact_from)
            distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            if MAX_ONE_HOT[style] < len(distinct) <= min(MAX_VALUES, counts.sum() / ROWS_PER_VALUE):
                kept[position] = distinct[counts >= MIN_ROWS]
        count = indexes([len(each) for each in kept.values()])
        return cls(indexes(list(kept)), count, np.concatenate([[], *kept.values()]), exact_from)

    def only(self, kept: Array) -> Self:
        """kept: [columns] of booleans."""
        values = self.values[np.repeat(kept, self.count)]
        return replace(self, source=self.source[kept], count=self.count[kept], values=values)

    @cached_property
    def look_up(self) -> tuple[Array, Array, Array]:
        """Two sorted tables that serve all columns: the distinct values, and pairs with codes.

        A pair is the value's position among the distinct ones, times the columns, plus the column.
        """
        distinct, position = np.unique(self.values, return_inverse=True)
        pairs = position * len(self.count) + np.repeat(np.arange(len(self.count)), self.count)
        codes = np.concatenate([np.arange(1, count + 1, dtype=np.int32) for count in self.count])
        order = np.argsort(pairs)
        return distinct, pairs[order], codes[order]

    def codes(self, quantities: Array) -> Array:
        """`Cells.recurring`, on NumPy."""
        if not len(self.source):
            return np.empty((len(quantities), 0), np.int32)
        distinct, pairs, codes = self.look_up
        values = comparable(np, quantities[:, self.source], self.exact_from)
        position = np.searchsorted(distinct[:-1], values)
        wanted = position * len(self.count) + np.arange(len(self.count))
        found = np.searchsorted(pairs[:-1], wanted)
        return np.asarray(
            codes[found] * ((pairs[found] == wanted) & (distinct[position] == values))
        )

    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        return {"keys": [cells.recurring]}

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        names = [schema.quantities[at].name for at in self.source]
        counts = zip(names, self.count.tolist(), strict=True)
        return {"keys": [Input(name, name, n_codes=count) for name, count in counts]}
