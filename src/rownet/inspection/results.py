"""What inspecting a table or a model found, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from rownet.model.contributions import Contributions, Reason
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
class Case(Result):
    """One held-out row, and why it got its prediction."""

    kind: str
    """Either "typical" or "worst"."""
    row: int
    """Its position in the table, from 0."""
    output: str
    """The target, label or class that `predicted` and `reasons` are about."""
    truth: Any
    predicted: float
    reasons: list[Reason]
    contributions: Contributions = field(repr=False, compare=False)


@dataclass(frozen=True)
class Explanation(Result):
    importance: Importance
    effects: tuple[Effect, ...]
    cases: tuple[Case, ...] = ()
    contributions: Contributions | None = field(default=None, repr=False, compare=False)
    """To a sample of the first model's held-out rows. None for a model of format 1."""


@dataclass(frozen=True)
class Provenance(Result):
    """What it takes to get the same result again."""

    settings: dict[str, Any]
    options: dict[str, Any]
    versions: dict[str, str]
    data_hash: str
