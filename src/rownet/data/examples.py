"""The rows of a run with all that travels with them: targets, weights, groups, times and roles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rownet import scratch
from rownet.data.encoded import checked_weights
from rownet.data.splits import Splitter
from rownet.errors import RownetError, listed
from rownet.features.roles import ColumnRole, decide_roles
from rownet.features.schema import Schema, quantity
from rownet.features.targets import Targets
from rownet.model import Model
from rownet.tables.frames import as_table
from rownet.tables.table import Array, Column, Dates, Numbers, Table, sample_rows


@dataclass(frozen=True, eq=False)
class Examples:
    table: Table
    targets: Targets
    splitter: Splitter
    roles: tuple[ColumnRole, ...]
    """Decided once for a run. Every fold, baseline and refit of it has the same."""
    n_rows_in_run: int
    """The recipe is chosen for this many rows, however few of them are taken."""
    weights: Array | None = None
    steering: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The names of the "group" and "time" columns, where they are known."""
    groups_are_copies: bool = False
    """The groups only keep equal rows together, and are no subjects."""
    trusted: Array | None = None
    """False where the target is a wild value. An evaluation neither learns nor scores those."""
    by: Table | None = None
    """The one column by whose values the scores are broken down."""
    source: Any = None
    """X as it was given, for a pipeline's steps and the user's own baselines."""

    @classmethod
    def of(
        cls,
        X: Any,
        targets: Targets,
        groups: Any = None,
        times: Any = None,
        weights: Any = None,
        *,
        roles: tuple[ColumnRole, ...] | Mapping[Any, str] | None = None,
    ) -> Examples:
        """`roles` are those of every column, or overrides as in the estimators' `columns`."""
        table = as_table(X)
        if len(table) != len(targets):
            raise RownetError(f"X has {len(table):,} rows, but y has {len(targets):,}.")
        if not len(table):
            raise RownetError("The table has no rows.")
        splitter = Splitter.of(targets, groups, times)
        checked = None if weights is None else checked_weights(weights, len(table))
        # A row of no weight is a row that is not there.
        counted = table if checked is None or checked.all() else table.take(checked > 0)
        decided = roles if isinstance(roles, tuple) else decide_roles(counted, roles)
        names = {"group": _names_of(groups), "time": _names_of(times)}
        steering = {use: each for use, each in names.items() if each}
        return cls(table, targets, splitter, decided, len(counted), checked, steering)

    @classmethod
    def for_model(cls, model: Model, X: Any, y: Any, *steering: Any) -> Examples:
        """New rows, in a fitted model's columns and classes, with groups, times and weights."""
        known = Targets(model.task, model.target_names, np.asarray(model.classes), np.empty(0))
        table, targets = model.encoder.schema.align(X), aligned_targets(known, y)
        return cls.of(table, targets, *steering, roles=model.encoder.roles)

    def like(self, X: Any, y: Any, *steering: Any) -> Examples:
        """Other rows, in the column names, the roles and the classes of these."""
        table, targets = Schema(self.roles, {}).align(X), aligned_targets(self.targets, y)
        return Examples.of(table, targets, *steering, roles=self.roles)

    def __len__(self) -> int:
        return len(self.targets)

    def with_source(self, X: Any) -> Examples:
        if isinstance(X, Mapping):  # scikit-learn takes no dict of columns
            import polars as pl

            X = pl.DataFrame(dict(X))
        return replace(self, source=X)

    def take(self, rows: Array) -> Examples:
        return replace(
            self,
            table=self.table.take(rows),
            targets=self.targets.take(rows),
            splitter=self.splitter.take(rows),
            weights=None if self.weights is None else scratch.take(self.weights, rows),
            trusted=None if self.trusted is None else self.trusted[rows],
            by=None if self.by is None else self.by.take(rows),
            source=None if self.source is None else _rows_of(self.source, rows),
        )

    def only_trusted(self) -> Examples:
        if self.trusted is None or self.trusted.all():
            return self
        return self.take(np.flatnonzero(self.trusted))

    def sample(self, most: int) -> Examples:
        return self if len(self) <= most else self.take(sample_rows(len(self), most))

    def weights_or_ones(self) -> Array:
        return np.broadcast_to(1.0, len(self)) if self.weights is None else self.weights


def _rows_of(source: Any, rows: Array) -> Any:
    from sklearn.utils import _safe_indexing  # documented, despite its name

    return _safe_indexing(source, rows)


def _names_of(values: Any) -> tuple[str, ...]:
    """Those of a frame's columns, or of a series."""
    names = getattr(values, "columns", [getattr(values, "name", None)])
    return tuple(name for name in names if name and isinstance(name, str))


def typed(table: Table, roles: Iterable[ColumnRole]) -> Table:
    """The columns in use, with numbers and dates that came as text read as what they are."""
    columns: dict[str, Column] = {}
    for each in roles:
        if each.role in ("number", "date"):
            kind = Dates if each.role == "date" else Numbers
            columns[each.name] = kind(quantity(each, table[each.name]))
        elif each.role != "drop":
            columns[each.name] = table[each.name]
    return replace(table, columns=columns)


def aligned_targets(known: Targets, y: Any) -> Targets:
    """`y` in the classes of `known`. Among many classes, new ones go last and count as errors."""
    given = Targets.of(y, classify=known.task != "regression")
    if given.values.ndim == 2 or len(known.names) > 1:
        return known.like(given)
    # One file may hold the label 1 as a number and another as text.
    by_text = {str(label): label for label in known.classes.tolist()}
    labels = [by_text.get(str(label), label) for label in given.classes.tolist()]
    unseen = [label for label in labels if label not in by_text.values()]
    if unseen and (known.task == "binary" or len(unseen) == len(labels)):
        raise RownetError(
            f"The target holds {listed(unseen)}, but the model's classes are "
            f"{listed(by_text.values())}. Correct those labels or leave their rows out."
        )
    if unseen:
        known = replace(known, classes=np.array([*by_text.values(), *unseen], dtype=object))
    return known.like(replace(given, classes=np.array(labels, dtype=object)))
