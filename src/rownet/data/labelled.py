"""A file as features, targets and the columns that only steer: groups, times, weights, folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from rownet.atomic import PathLike
from rownet.data.task import Kind, choose_task
from rownet.errors import RownetError, listed
from rownet.features.levels import UNKNOWN, Levels, merged_spellings
from rownet.features.roles import ColumnRole, decide_roles
from rownet.features.schema import quantity
from rownet.features.targets import Targets
from rownet.tables.frames import as_column, as_table
from rownet.tables.read import ReadOptions, read_table
from rownet.tables.table import Array, Column, Numbers, Table, Text

TASKS: dict[str | None, Kind] = {"category": "classification", "number": "regression"}
"""The task that a role given to a target implies."""


@dataclass(frozen=True)
class Uses:
    """What a file's columns are for. The time column is also a feature, unless it is dropped."""

    targets: tuple[str, ...] = ()
    roles: Mapping[str, str] = field(default_factory=dict)
    """As the estimators' `columns`."""
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    fold: str | None = None
    keep: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        others = {self.time, self.group, self.weight, self.fold, *self.having("drop")}
        if both := [name for name in self.targets if name in others]:
            raise RownetError(
                f"{listed(both)} is a target, so it cannot also be dropped or give the groups, "
                "times, weights or folds."
            )

    def having(self, role: str) -> list[str]:
        return [name for name, each in self.roles.items() if each == role]

    @property
    def set_apart(self) -> dict[str, str]:
        """The columns that are not features, with what each is instead."""
        steering = {"fold": self.fold, "group": self.group, "weight": self.weight}
        return dict.fromkeys(self.targets, "target") | {
            name: use for use, name in steering.items() if name is not None
        }

    @property
    def needed(self) -> list[str]:
        """The columns that are read whether or not they are features."""
        return [*self.set_apart, *self.keep, *([] if self.time is None else [self.time])]


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows of a file that have every target."""

    features: Table
    targets: Targets | None
    roles: tuple[ColumnRole, ...]
    columns: dict[str, str]
    """The roles that were asked for, as the estimators' `columns`."""
    task_reason: str
    notes: tuple[str, ...]
    uses: Uses
    frame: pl.DataFrame
    """The columns in `uses.needed`, for every row of the file."""
    rows: Array
    """The labelled rows' places in the file."""

    def column(self, name: str | None) -> Column | None:
        """One of the columns that steer."""
        return None if name is None else as_column(self.frame[name]).take(self.rows)


def read_labelled(
    source: PathLike,
    options: ReadOptions,
    uses: Uses,
    task: Kind | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Labelled:
    """Read a file to learn from. Without `task`, the targets and `settings` decide it."""
    task = task or next((TASKS[r] for r in map(uses.roles.get, uses.targets) if r in TASKS), None)
    unread = [name for name in uses.having("drop") if name not in uses.needed]
    copied = set(uses.having("drop")).intersection(uses.keep) - {uses.time, uses.weight}
    frame = read_table(
        source,
        options,
        drop=unread,
        text=[*uses.having("category"), *_group_as_text(uses), *copied],
        numbers=[*uses.having("number"), *(uses.targets if task == "regression" else ())],
        dates=uses.having("date"),
    )
    empty = Table(dict.fromkeys(frame.columns, Numbers(np.empty(0))), 0)
    empty.select(name for name in (*uses.needed, *uses.roles) if name not in unread)
    features = as_table(frame, set(frame.columns).difference(uses.set_apart))
    columns = {name: role for name, role in uses.roles.items() if name in features.columns}
    rows, cells, notes = _target_cells(frame, uses)
    roles = decide_roles(features, columns)  # before rows go, so that errors give the file's rows
    targets, reason = None, "as asked"
    if cells:
        if task is None:
            task, reason = choose_task([each.take(rows) for each in cells.values()], settings or {})
        for name, column in cells.items():
            if task == "classification" and isinstance(column, Text):
                cells[name] = _respelled(name, column, merged_spellings(column), notes)
        targets = Targets.of(Table(cells, frame.height), task == "classification").take(rows)
    if len(rows) < frame.height:
        features = features.take(rows)
        roles = decide_roles(features, columns)
    roles += tuple(ColumnRole(name, "drop", "as requested") for name in unread)
    steering = _select(frame, uses.needed)
    return Labelled(features, targets, roles, columns, reason, tuple(notes), uses, steering, rows)


def read_to_score(
    source: PathLike, options: ReadOptions, uses: Uses, roles: Sequence[ColumnRole], classes: Array
) -> Labelled:
    """Read a file in the roles and the classes that training settled."""
    labels = classes.tolist()
    worded = any(isinstance(label, str) for label in labels)
    used = Uses(roles={each.name: each.role for each in roles if each.role != "drop"})
    frame = read_table(
        source,
        options,
        columns=list(dict.fromkeys([*used.roles, *uses.needed])),
        text=[*used.having("category"), *_group_as_text(uses), *uses.targets * worded],
        numbers=[*used.having("number"), *uses.targets * (not worded)],
        dates=used.having("date"),
    )
    rows, cells, notes = _target_cells(frame, uses)
    known = Levels(tuple(map(str, labels)))
    for name, column in cells.items():
        if worded and isinstance(column, Text):
            codes = zip(map(known.code, column.levels), merged_spellings(column), strict=True)
            spellings = [own if code == UNKNOWN else known.names[code - 1] for code, own in codes]
            cells[name] = _respelled(name, column, spellings, notes)
    targets = Targets.of(Table(cells, frame.height), classify=bool(labels)).take(rows)
    features, steering = as_table(frame, used.roles).take(rows), _select(frame, uses.needed)
    return Labelled(features, targets, tuple(roles), {}, "", tuple(notes), uses, steering, rows)


def _group_as_text(uses: Uses) -> list[str]:
    """Groups are names: 1.1 and 1.10 are two of them."""
    return [] if uses.group in (None, uses.time, uses.weight) else [str(uses.group)]


def _select(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame([frame[name] for name in dict.fromkeys(names)])


def _target_cells(frame: pl.DataFrame, uses: Uses) -> tuple[Array, dict[str, Column], list[str]]:
    """The labelled rows, the targets' cells and any notes.

    A labelled row stands in for each other one, so that errors count rows as the file does.
    """
    if not frame.height:
        raise RownetError("The table has no rows.")
    series = dict(_target_series(frame, uses))
    blank = np.zeros(frame.height, bool)
    for each in series.values():
        blank |= as_column(each).blanks()
    rows = np.flatnonzero(~blank)
    if not len(rows):
        raise RownetError(f"No row has a value for the target {listed(uses.targets)}.")
    sources = np.where(blank, rows[-1], np.arange(frame.height))
    cells = {name: as_column(each.gather(sources)) for name, each in series.items()}
    note = f"Left out {blank.sum():,} of {frame.height:,} rows, whose target is blank."
    return rows, cells, [note] if blank.any() else []


def _target_series(frame: pl.DataFrame, uses: Uses) -> Iterator[tuple[str, pl.Series]]:
    for name in uses.targets:
        if uses.roles.get(name) == "number":
            yield name, pl.Series(quantity(ColumnRole(name, "number", ""), as_column(frame[name])))
        else:
            yield name, frame[name]


def _respelled(name: str, text: Text, spellings: Sequence[str], notes: list[str]) -> Text:
    changes = [
        f"{old!r} as {new!r}" for old, new in zip(text.levels, spellings, strict=True) if old != new
    ]
    if changes:
        more = f" and {len(changes) - 3:,} more" if len(changes) > 3 else ""
        notes.append(f"In the target {name!r}, read {', '.join(changes[:3])}{more}.")
    levels, codes = np.unique(np.array(spellings, dtype=object), return_inverse=True)
    return Text(text.spread(codes.astype(np.int32), blank=-1), tuple(levels))
