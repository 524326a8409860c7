"""What inspecting a table or a model found, as plain data."""

from dataclasses import dataclass
from typing import Any

from rownet.plain_data import Result


@dataclass(frozen=True)
class Note(Result):
    kind: str
    text: str


@dataclass(frozen=True)
class Leak(Result):
    column: str
    strength: float
    """How well this column alone tells the target: 0 by chance, 1 without error."""


@dataclass(frozen=True)
class Importance(Result):
    """The harm done by shuffling each column, greatest first."""

    measure: str
    columns: tuple[str, ...]
    means: tuple[float, ...]
    standard_errors: tuple[float, ...]
    n_rows: int


@dataclass(frozen=True)
class Effect(Result):
    """The mean prediction when one column is set to each of some values in every row."""

    column: str
    role: str
    values: tuple[float, ...] | tuple[str, ...]
    """Numbers in the column's own units, levels, or dates in ISO 8601."""
    curves: dict[str, tuple[float, ...]]
    """By target, or by class as a probability."""


@dataclass(frozen=True)
class Explanation(Result):
    importance: Importance
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Provenance(Result):
    """What it takes to get the same result again."""

    settings: dict[str, Any]
    options: dict[str, Any]
    versions: dict[str, str]
    data_hash: str
