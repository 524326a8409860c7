"""Categories: one-hot if they have few levels, else embedded and keyed for target means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from rownet.features.encoders.base import Cells, Input, Part, RoleEncoder, Scaling, Style, indexes
from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.tables.table import Array

MAX_ONE_HOT = {"matrix": 100, "codes": 0, "plain": 100, "rich": 12}


@dataclass(frozen=True, eq=False)
class CategoryEncoder(RoleEncoder):
    hot_column: Array
    hot_code: Array
    """[one-hot inputs]: the category and the level of each."""
    level_column: Array
    level_count: Array
    """[embedded categories]: this many of the commonest levels have an embedding."""
    key_column: Array

    @classmethod
    def fit(
        cls, schema: Schema, columns: Mapping[str, Array], scaling: Scaling, style: Style
    ) -> Self:
        sizes, most = [len(each.names) for each in schema.levels.values()], MAX_ONE_HOT[style]
        large = [at for at, size in enumerate(sizes) if size > most and style != "matrix"]
        hot = [
            (at, code + 1)
            for at, size in enumerate(sizes)
            for code in range(0 if size > most and style != "matrix" else min(most, size))
        ]
        return cls(
            hot_column=indexes([at for at, _ in hot]),
            hot_code=indexes([code for _, code in hot]),
            level_column=indexes(large),
            level_count=indexes([sizes[at] for at in large]),
            key_column=indexes(large if style == "rich" else []),
        )

    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        if not cells.codes.shape[1]:
            return {}
        hot = xp.take(cells.codes, self.hot_column, axis=1) == self.hot_code
        large = xp.take(cells.codes, self.level_column, axis=1)
        return {
            "direct": [xp.astype(hot, xp.float32)],
            "levels": [large * xp.astype(large <= self.level_count, xp.int32)],
            "keys": [xp.take(cells.codes, self.key_column, axis=1)],
        }

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        names, levels = list(schema.levels), [each.names for each in schema.levels.values()]
        return {
            "direct": [
                Input(f"{names[at]} = {levels[at][code - 1] or '(blank)'}", names[at])
                for at, code in zip(self.hot_column, self.hot_code, strict=True)
            ],
            "levels": [
                Input(names[at], names[at], n_codes=int(count))
                for at, count in zip(self.level_column, self.level_count, strict=True)
            ],
            "keys": [
                Input(names[at], names[at], n_codes=len(levels[at])) for at in self.key_column
            ],
        }
