"""The rows of a run with all that travels with them: targets, weights, groups, times and roles."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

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
    ) -> "Examples":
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
        return cls(table, targets, splitter, decided, len(counted), checked)

    @classmethod
    def for_model(
        cls, model: Model, X: Any, y: Any, groups: Any = None, weights: Any = None
    ) -> "Examples":
        """New rows, in the column names and the classes of a fitted model."""
        known = Targets(model.task, model.target_names, np.asarray(model.classes), np.empty(0))
        table, targets = model.encoder.schema.align(X), aligned_targets(known, y)
        return cls.of(table, targets, groups, weights=weights, roles=model.encoder.roles)

    def like(self, X: Any, y: Any, groups: Any = None, weights: Any = None) -> "Examples":
        """Other rows, in the column names, the roles and the classes of these."""
        table, targets = Schema(self.roles, {}).align(X), aligned_targets(self.targets, y)
        return Examples.of(table, targets, groups, weights=weights, roles=self.roles)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Array) -> "Examples":
        weights = None if self.weights is None else self.weights[rows]
        table, targets = self.table.take(rows), self.targets.take(rows)
        splitter = self.splitter.take(rows)
        return replace(self, table=table, targets=targets, splitter=splitter, weights=weights)

    def sample(self, most: int) -> "Examples":
        return self if len(self) <= most else self.take(sample_rows(len(self), most))

    def weights_or_ones(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights


def typed(table: Table, roles: Iterable[ColumnRole]) -> Table:
    """The columns in use, with numbers and dates that came as text read as what they are."""
    columns: dict[str, Column] = {}
    for each in roles:
        if each.role in ("category", "text"):
            columns[each.name] = table[each.name]
        elif each.role != "drop":
            kind = Dates if each.role == "date" else Numbers
            columns[each.name] = kind(quantity(each, table[each.name]))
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
