"""A fitted, frozen way to turn tables into a network's inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rownet.features.inputs import Inputs, transform
from rownet.features.planning import DATE_PARTS, Plan, Scaling, Style, make_plan, tie_keys
from rownet.features.roles import ColumnRole
from rownet.features.schema import Schema
from rownet.tables.table import Array, Table

CELLS_PER_CHUNK = 65_536
"""Work on this many cells at once stays in the processor's cache."""


class Input(NamedTuple):
    """One column of `Encoder.matrix`, which holds (raw value - centre) / scale."""

    name: str
    column: str
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Encoder:
    schema: Schema
    plan: Plan
    style: Style

    @classmethod
    def fit(
        cls,
        table: Table,
        roles: Sequence[ColumnRole],
        scaling: Scaling = "standard",
        style: Style = "matrix",
    ) -> "Encoder":
        schema = Schema.fit(table, roles)
        return cls(schema, make_plan(schema, schema.coerce(table), scaling, style), style)

    @property
    def roles(self) -> tuple[ColumnRole, ...]:
        return self.schema.roles

    @property
    def n_levels(self) -> int:
        """Rows in an embedding table, with the one for unknown levels."""
        return 1 + int(self.plan["level_count"].sum())

    @property
    def n_keys(self) -> int:
        """Rows in a table of target means, with the one for unknown keys."""
        return 1 + int(self.plan["key_count"].sum())

    def chunks(self, table: Table) -> Iterator[Inputs]:
        """The inputs of an aligned table, some rows at a time. No rows give one empty chunk."""
        coerced = list(self.schema.coerce(table).values())
        n_quantities = len(self.schema.quantities)
        step = max(1024, CELLS_PER_CHUNK // max(1, len(coerced)) // 1024 * 1024)
        for start in range(0, max(1, table.n_rows), step):
            n_rows = min(step, table.n_rows - start)
            pieces = (
                coerced if n_rows == table.n_rows else [c[start : start + step] for c in coerced]
            )
            quantities = np.array(pieces[:n_quantities], np.float64).reshape(n_quantities, n_rows).T
            codes = np.array(pieces[n_quantities:], np.int32)
            codes = codes.reshape(len(pieces) - n_quantities, n_rows).T
            if len(self.plan["tie_source"]):
                codes = np.concatenate([codes, self._tie_codes(quantities)], axis=1)
            with np.errstate(over="ignore", invalid="ignore"):
                inputs = transform(np, self.plan, quantities, codes, self.style == "rich")
            yield inputs

    def encode(self, source: Any) -> Inputs:
        table = self.schema.align(source)
        whole, start = None, 0
        for chunk in self.chunks(table):
            whole = whole or Inputs(*(np.empty((len(table), p.shape[1]), p.dtype) for p in chunk))
            for part, piece in zip(whole, chunk, strict=True):
                part[start : start + len(piece)] = piece
            start += len(chunk.direct)
        assert whole is not None
        return whole

    def matrix(self, source: Any) -> Array:
        """All the inputs of the `matrix` style: [rows, inputs] float32."""
        return np.asarray(self.encode(source).direct)

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        """What each column of `matrix` holds."""
        plan, categories = self.plan, list(self.schema.levels.items())
        part_names = {period: name for name, (_, period, _) in DATE_PARTS.items()}
        named = [(each.name, each.name) for each in self.schema.quantities]
        named += [
            (f"{named[source][0]} ({part_names[period]})", named[source][0])
            for source, period in zip(plan["part_source"], plan["part_period"], strict=True)
        ]
        hot = [
            (categories[at], code)
            for at, code in zip(plan["hot_column"], plan["hot_code"], strict=True)
        ]
        return (
            *(
                Input._make([*named[at], float(plan["centre"][at]), float(plan["scale"][at])])
                for at in plan["unembedded"]
            ),
            *(Input(f"{named[at][0]} is blank", named[at][1]) for at in plan["flagged"]),
            *(
                Input(f"{name} = {levels.names[code - 1] or '(blank)'}", name)
                for (name, levels), code in hot
            ),
        )

    def _tie_codes(self, quantities: Array) -> Array:
        """Look every tied column's values up in one search: [rows, tied numbers]."""
        known, codes = self._ties
        sources = self.plan["tie_source"]
        wanted = _paired(sources, tie_keys(quantities[:, sources]))
        found = np.searchsorted(known[:-1], wanted)
        return np.asarray(codes[found] * (known[found] == wanted))

    @cached_property
    def _ties(self) -> tuple[Array, Array]:
        counts = self.plan["tie_count"]
        known = _paired(np.repeat(self.plan["tie_source"], counts), self.plan["tie_value"])
        codes = np.concatenate([np.arange(1, count + 1, dtype=np.int32) for count in counts])
        order = np.argsort(known)
        return known[order], codes[order]

    def as_json(self) -> dict[str, Any]:
        return {**self.schema.as_json(), "style": self.style}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], plan: Plan) -> "Encoder":
        return cls(Schema.from_json(saved), plan, saved["style"])


def _paired(columns: Array, values: Array) -> Array:
    """One integer for a column's position and a float32 value."""
    return np.asarray(columns.astype(np.int64) << 32 | values.view(np.uint32))
