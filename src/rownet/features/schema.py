"""The columns that a model was fitted on, and how any later table is coerced to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rownet.errors import RownetError, listed, nearest
from rownet.features.levels import Levels
from rownet.features.roles import ColumnRole
from rownet.limits import MAX_CELL_LENGTH
from rownet.tables.evidence import Quantity
from rownet.tables.frames import as_table, as_text
from rownet.tables.quantities import read_quantity
from rownet.tables.table import Array, Column, Numbers, Table, Text


@dataclass(frozen=True)
class Schema:
    roles: tuple[ColumnRole, ...]
    levels: Mapping[str, Levels]
    """The levels of each category, and the recurring cells of each text, in column order."""

    @classmethod
    def fit(cls, table: Table, roles: Sequence[ColumnRole]) -> Schema:
        levels = {}
        for role in (each for each in roles if each.role in ("category", "text")):
            if role.role == "category":
                _refuse_long_levels(role.name, table[role.name])
            cells = category(role, table[role.name])
            kept = Levels.of(cells, role.name, is_prose=role.role == "text")
            levels[role.name] = replace(kept, missing=role.notation.missing)
        return cls(tuple(roles), levels)

    @cached_property
    def categories(self) -> tuple[ColumnRole, ...]:
        """The columns that have `levels`."""
        return tuple(each for each in self.roles if each.name in self.levels)

    @cached_property
    def texts(self) -> tuple[ColumnRole, ...]:
        """The columns whose words are read. They are among the `categories` too."""
        return tuple(each for each in self.roles if each.role == "text")

    @cached_property
    def quantities(self) -> tuple[ColumnRole, ...]:
        """The columns that are read as numbers: dates are seconds since 1970."""
        return tuple(each for each in self.roles if each.role in ("number", "date"))

    @cached_property
    def needed(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.roles if each.role != "drop")

    def reading(self) -> dict[str, Any]:
        """The keywords with which `read_table` reads a file as the training table was read."""
        used = [each for each in self.roles if each.role != "drop"]
        return {
            "text": [each.name for each in used if each.role not in ("number", "date")],
            "numbers": [each.name for each in used if each.role == "number"],
            "dates": [each.name for each in used if each.role == "date"],
            "notations": {each.name: each.notation for each in used},
        }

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
            near = nearest(missing[0], sorted(others))
            hint = "" if near is None else f" Did you mean {near!r}?"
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
        return numbers | {each.name: self.codes(each, table[each.name]) for each in self.categories}

    def codes(self, role: ColumnRole, column: Column) -> Array:
        """A category's cells as the codes of its levels."""
        return self.levels[role.name].codes(column)

    def as_json(self) -> dict[str, Any]:
        levels = {name: each.names for name, each in self.levels.items()}
        salts = {name: each.salt for name, each in self.levels.items() if each.salt}
        return {"roles": [each.as_json() for each in self.roles], "levels": levels, "salts": salts}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Schema:
        roles, salts = tuple(map(ColumnRole.from_json, saved["roles"])), saved.get("salts", {})
        codes = {each.name: each.notation.missing for each in roles}
        levels = {
            name: Levels(tuple(names), salts.get(name, ""), codes[name])
            for name, names in saved["levels"].items()
        }
        return cls(roles, levels)


def _refuse_long_levels(name: str, column: Column) -> None:
    if isinstance(column, Text) and max(map(len, column.levels), default=0) > MAX_CELL_LENGTH:
        raise RownetError(
            f"Column {name!r} has a cell of over {MAX_CELL_LENGTH:,} characters, which is the "
            "limit. Shorten it, or leave the column out."
        )


def quantity(role: ColumnRole, column: Column) -> Array:
    """A column of any dtype as the numbers that its role calls for. NaN if unreadable."""
    return read_column(role, column)[0]


def read_column(role: ColumnRole, column: Column) -> tuple[Array, Array | None]:
    """As `quantity`, and which cells were unreadable, if any were."""
    kind: Quantity = "date" if role.role == "date" else "number"
    return read_quantity(role.name, column, kind, role.notation)


def strings(role: ColumnRole, column: Column) -> Text:
    """A column of any dtype as the text of its cells, with no unused levels."""
    return as_text(category(role, column)).compact()


def category(role: ColumnRole, column: Column) -> Column:
    """A category's cells, with blanks in place of its missing-value codes."""
    if not role.notation.missing:
        return column
    text = as_text(column)
    codes = [
        -1 if cell.strip() in role.notation.missing else at for at, cell in enumerate(text.levels)
    ]
    return replace(text, codes=text.spread(np.array(codes, np.int32), blank=-1))
