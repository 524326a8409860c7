"""The columns that a model was fitted on, and how any later table is coerced to them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rownet.errors import RownetError, did_you_mean, listed
from rownet.features.levels import Levels
from rownet.features.roles import ColumnRole
from rownet.limits import MAX_CELL_LENGTH
from rownet.tables.frames import as_table
from rownet.tables.spelling import parse_dates, parse_numbers
from rownet.tables.table import Array, Column, Dates, Numbers, Table, Text


@dataclass(frozen=True)
class Schema:
    roles: tuple[ColumnRole, ...]
    levels: Mapping[str, Levels]
    """The levels of each category, in column order."""

    @classmethod
    def fit(cls, table: Table, roles: Sequence[ColumnRole]) -> "Schema":
        categories = [each.name for each in roles if each.role == "category"]
        for name in categories:
            _refuse_long_levels(name, table[name])
        return cls(tuple(roles), {name: Levels.of(table[name]) for name in categories})

    @cached_property
    def quantities(self) -> tuple[ColumnRole, ...]:
        """The columns that are read as numbers: dates are seconds since 1970."""
        return tuple(each for each in self.roles if each.role in ("number", "date"))

    @cached_property
    def needed(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.roles if each.role != "drop")

    def align(self, source: Any) -> Table:
        """The table, with columns matched by name or, if it has no names, by position."""
        table = as_table(source, self.needed)
        if not table.columns and not table.n_rows:
            return Table(dict.fromkeys(self.needed, Numbers(np.empty(0))), 0)
        missing = [name for name in self.needed if name not in table.columns]
        if table.named:
            by_position = self._fitted_on_array and len(missing) == len(self.needed)
        else:  # pandas' own numbers are names to a model that was fitted on them
            by_position = bool(missing) or "0" not in table.columns
        if by_position:
            return self._by_position(table)
        if missing:
            others = set(table.columns) - {each.name for each in self.roles}
            hint = did_you_mean(missing[0], sorted(others)) if others else ""
            hint = f" {hint}" if hint.startswith("Did") else ""
            raise RownetError(f"The model needs the missing column(s) {listed(missing, 20)}.{hint}")
        return table

    @cached_property
    def _fitted_on_array(self) -> bool:
        return all(each.name == f"x{at}" for at, each in enumerate(self.roles))

    def _by_position(self, table: Table) -> Table:
        if len(table.columns) != len(self.roles):
            raise RownetError(
                f"X has {len(table.columns)} features, but rownet is expecting "
                f"{len(self.roles)} features as input: {listed(each.name for each in self.roles)}."
            )
        names = (each.name for each in self.roles)
        return Table(dict(zip(names, table.columns.values(), strict=True)), table.n_rows)

    def coerce(self, table: Table) -> dict[str, Array]:
        """An aligned table's quantities as numbers, then its categories as level codes."""
        numbers = {each.name: quantity(each, table[each.name]) for each in self.quantities}
        return numbers | {name: levels.codes(table[name]) for name, levels in self.levels.items()}

    def as_json(self) -> dict[str, Any]:
        levels = {name: each.names for name, each in self.levels.items()}
        return {"roles": [asdict(each) for each in self.roles], "levels": levels}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        levels = {name: Levels(tuple(names)) for name, names in saved["levels"].items()}
        return cls(tuple(ColumnRole(**each) for each in saved["roles"]), levels)


def _refuse_long_levels(name: str, column: Column) -> None:
    if isinstance(column, Text) and max(map(len, column.levels), default=0) > MAX_CELL_LENGTH:
        raise RownetError(
            f"Column {name!r} has a cell of over {MAX_CELL_LENGTH:,} characters, which is the "
            "limit. Shorten it, or leave the column out."
        )


def quantity(role: ColumnRole, column: Column) -> Array:
    """A column of any dtype as the numbers that its role calls for. NaN if unreadable."""
    if isinstance(column, Text):
        text = column.compact()
        return text.spread(_parse(role, text.levels), blank=np.nan)
    if isinstance(column, Dates) != (role.role == "date") and not column.blanks().all():
        held = "dates" if isinstance(column, Dates) else "numbers"
        raise RownetError(f"Column {role.name!r} held {role.role}s in training, but holds {held}.")
    return column.seconds if isinstance(column, Dates) else column.values


def _parse(role: ColumnRole, cells: Sequence[str]) -> Array:
    if role.role == "number":
        return parse_numbers(cells, role.name)
    seconds = parse_dates(cells, role.name, expected=True)
    assert seconds is not None
    return seconds
