"""A fitted, frozen way to turn tables into a network's inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np

from rownet import scratch
from rownet.features.encoders import (
    DERIVED,
    ENCODERS,
    Cells,
    ColumnEncoder,
    Input,
    MonotoneEncoder,
    QuantityEncoder,
    RecurringEncoder,
    Scaling,
    Style,
    TextEncoder,
)
from rownet.features.inputs import Inputs, Namespace, Tensor
from rownet.features.roles import ColumnRole
from rownet.features.schema import Schema, strings
from rownet.tables.table import Array, Table, sample_rows

CELLS_PER_CHUNK = 65_536
"""Work on this many cells at once stays in the processor's cache."""
CELLS_PER_READ = 4_000_000
CELLS_TO_MEASURE, MIN_ROWS_TO_MEASURE = 16_000_000, 100_000
"""Scales and ranks of a larger table come from a sample."""


@dataclass(frozen=True, eq=False)
class Encoder:
    schema: Schema
    by_role: Mapping[str, ColumnEncoder]
    style: Style

    @classmethod
    def fit(
        cls,
        table: Table,
        roles: Sequence[ColumnRole],
        scaling: Scaling = "standard",
        style: Style = "matrix",
        signs: Mapping[str, int] | None = None,
    ) -> Encoder:
        """`signs` gives the direction of each column that is under a monotone constraint."""
        schema = Schema.fit(table, roles)
        most = max(MIN_ROWS_TO_MEASURE, CELLS_TO_MEASURE // max(1, len(schema.needed)))
        if len(table) > most:
            table = table.select(schema.needed).take(sample_rows(len(table), most))
        columns = schema.coerce(table)
        seen = columns | {n: np.where(np.isfinite(columns[n]), 0, np.nan) for n in signs or ()}
        fitted = {name: each.fit(schema, seen, scaling, style) for name, each in ENCODERS.items()}
        encoder = cls(schema, fitted, style)
        if not signs:
            return encoder
        monotone, ranges = MonotoneEncoder.of(schema, columns, signs), encoder.quantities.range
        ranges[monotone.source] = 2 * monotone.knots[:, [0, -1]]
        return replace(encoder, by_role={"monotone": monotone, **fitted})

    @property
    def roles(self) -> tuple[ColumnRole, ...]:
        return self.schema.roles

    @property
    def quantities(self) -> QuantityEncoder:
        return cast(QuantityEncoder, self.by_role["quantities"])

    @property
    def recurring(self) -> RecurringEncoder:
        return cast(RecurringEncoder, self.by_role["recurring"])

    @property
    def monotone(self) -> MonotoneEncoder | None:
        """Where there is one, its inputs come first."""
        return cast(MonotoneEncoder | None, self.by_role.get("monotone"))

    @cached_property
    def texts(self) -> dict[str, TextEncoder]:
        """By column. There are none until `with_texts`, since they learn from the target."""
        found = (each for each in self.by_role.values() if isinstance(each, TextEncoder))
        return {self.schema.texts[int(each.position)].name: each for each in found}

    def with_texts(self, texts: Sequence[TextEncoder]) -> Encoder:
        """With these in place of its own. Their inputs go last."""
        others = {n: each for n, each in self.by_role.items() if not isinstance(each, TextEncoder)}
        return replace(self, by_role=others | {f"text{at}": each for at, each in enumerate(texts)})

    @cached_property
    def described(self) -> Inputs:
        """For each part of the inputs, an `Input` for each of its columns."""
        blocks: list[Mapping[Any, list[Input]]]
        blocks = [each.describe(self.schema) for each in self.by_role.values()]
        return Inputs._make(
            tuple(each for block in blocks for each in block.get(part, ()))
            for part in Inputs._fields
        )

    @property
    def inputs(self) -> tuple[Input, ...]:
        """What each column of `matrix` holds."""
        return tuple(self.described.direct)

    @cached_property
    def widths(self) -> Inputs:
        """How many columns each part of the inputs has."""
        return Inputs._make(map(len, self.described))

    @cached_property
    def sources(self) -> Inputs:
        """For each column of the inputs, the position of its own column in `schema.needed`."""
        position = {name: at for at, name in enumerate(self.schema.needed)}
        return Inputs._make(
            np.array([position[each.column] for each in part], np.intp) for part in self.described
        )

    @cached_property
    def partners(self) -> Inputs:
        """The same for the second column of an input that has two, and otherwise for its one."""
        position = {name: at for at, name in enumerate(self.schema.needed)}
        return Inputs._make(
            np.array(
                [position[e.column if e.partner is None else e.partner] for e in part], np.intp
            )
            for part in self.described
        )

    @cached_property
    def offsets(self) -> Inputs:
        """Levels share one table, and keys another: where each column's rows begin, and the end."""
        counts = ([0, *(each.n_codes for each in part)] for part in self.described)
        return Inputs._make(np.cumsum(each, dtype=np.int32) for each in counts)

    @property
    def n_levels(self) -> int:
        """Rows in an embedding table, with the one for unknown levels."""
        return 1 + int(self.offsets.levels[-1])

    @property
    def n_keys(self) -> int:
        """Rows in a table of target means, with the one for unknown keys."""
        return 1 + int(self.offsets.keys[-1])

    def cells(self, table: Table, texts: Sequence[Array] = ()) -> Iterator[Cells]:
        """An aligned table, some rows at a time. No rows give one empty chunk.

        `texts` is `Cells.texts` of all rows, where that is already known.
        """
        n_columns, n_quantities = max(1, len(self.schema.needed)), len(self.schema.quantities)
        step = max(1024, CELLS_PER_CHUNK // n_columns // 1024 * 1024)
        width = n_columns + sum(len(each.centre) for each in self.texts.values())
        n_read = step * max(1, CELLS_PER_READ // width // step)
        for first in range(0, max(1, len(table)), n_read):
            piece = table if len(table) <= n_read else table.take(slice(first, first + n_read))
            coerced = list(self.schema.coerce(piece).values())
            read = [each[first:] for each in texts] or [
                each.read(strings(role, piece[role.name]))
                for role, each in zip(self.schema.texts, self.texts.values(), strict=False)
            ]
            for start in range(0, max(1, len(piece)), step):
                n_rows = min(step, len(piece) - start)
                parts = coerced if n_rows == len(piece) else [c[start:][:step] for c in coerced]
                quantities = _side_by_side(parts[:n_quantities], n_rows, np.float64)
                codes = _side_by_side(parts[n_quantities:], n_rows, np.int32)
                of_texts = [each[start:][:n_rows] for each in read]
                yield Cells(quantities, codes, self.recurring.codes(quantities), of_texts)

    def all_cells(self, table: Table) -> Cells:
        """Those of an aligned table that is small enough to hold at once, less its texts."""
        chunks = [each[:3] for each in self.cells(table)]
        quantities, codes, recurring = map(np.concatenate, zip(*chunks, strict=True))
        return Cells(quantities, codes, recurring)

    @np.errstate(over="ignore", invalid="ignore")
    def transform(self, xp: Namespace, cells: Cells) -> Inputs:
        encoded: list[Mapping[Any, list[Tensor]]]
        seen = self.monotone.on(xp).hide(xp, cells) if self.monotone else cells
        encoded = [
            each.on(xp).encode(xp, cells if each is self.monotone else seen, self.style)
            for each in self.by_role.values()
        ]

        def joined(part: str, dtype: Any) -> Tensor:
            blocks = [each for parts in encoded for each in parts.get(part, ()) if each.shape[1]]
            blocks = blocks or [xp.astype(cells.codes[:, :0], dtype)]
            return xp.concat(blocks, axis=1) if len(blocks) > 1 else blocks[0]

        def in_one_table(part: str) -> Tensor:
            codes, starts = joined(part, xp.int32), getattr(self.offsets, part)[:-1]
            if len(starts) < 2:
                return codes
            return (codes + xp.asarray(starts)) * xp.astype(codes > 0, xp.int32)

        floats = (joined(part, xp.float32) for part in ("numbers", "direct"))
        return Inputs._make([*floats, in_one_table("levels"), in_one_table("keys")])

    @np.errstate(over="ignore", invalid="ignore")
    def novelty(self, xp: Namespace, cells: Cells) -> Tensor:
        """[rows, quantities + categories]: how far out of range, or 1 for an unknown level."""
        beyond = self.quantities.on(xp).beyond(xp, cells.quantities)
        return xp.concat([beyond, xp.astype(cells.codes == 0, xp.float64)], axis=1)

    def chunks(self, table: Table, texts: Sequence[Array] = ()) -> Iterator[Inputs]:
        """The inputs of an aligned table, some rows at a time."""
        return (self.transform(np, each) for each in self.cells(table, texts))

    def encode(self, *sources: Any, texts: Sequence[Array] = ()) -> Inputs:
        """The inputs of one table, or of several end to end. Those of many rows are on disk.

        `texts` is as in `cells`, for the first table.
        """
        tables = [self.schema.align(each) for each in sources]
        n_rows, whole, start = sum(map(len, tables)), None, 0
        for chunk in chain(self.chunks(tables[0], texts), *map(self.chunks, tables[1:])):
            whole = whole or Inputs(*(scratch.empty((n_rows, p.shape[1]), p.dtype) for p in chunk))
            for part, piece in zip(whole, chunk, strict=True):
                part[start : start + len(piece)] = piece
            start += len(chunk.direct)
        assert whole is not None
        return whole

    def matrix(self, source: Any, texts: Sequence[Array] = ()) -> Array:
        """All the inputs of the `matrix` style: [rows, inputs] float32."""
        return np.asarray(self.encode(source, texts=texts).direct)

    @property
    def folders(self) -> dict[str, dict[str, Array]]:
        return {f"encoder.{name}": each.tensors for name, each in self.by_role.items()}

    def as_json(self) -> dict[str, Any]:
        return {**self.schema.as_json(), "style": self.style}

    @classmethod
    def from_json(
        cls, saved: Mapping[str, Any], folders: Mapping[str, Mapping[str, Array]]
    ) -> Encoder:
        by_role = {
            name: kind(**folders[f"encoder.{name}"])
            for name, kind in ({"monotone": MonotoneEncoder} | ENCODERS | DERIVED).items()
            if f"encoder.{name}" in folders
        }
        schema = Schema.from_json(saved)
        texts = [TextEncoder(**folders[f"encoder.text{at}"]) for at in range(len(schema.texts))]
        return cls(schema, by_role, saved["style"]).with_texts(texts)


def _side_by_side(columns: Sequence[Array], n_rows: int, dtype: type) -> Array:
    return np.array(columns, dtype).reshape(len(columns), n_rows).T
