"""A file as features, targets and the columns that only steer: groups, times, weights, folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from rownet.atomic import PathLike
from rownet.data.groups import group_names
from rownet.data.task import Kind, choose_task
from rownet.errors import RownetError, listed
from rownet.features.levels import UNKNOWN, Levels, merged_spellings
from rownet.features.roles import ColumnRole, decide_roles
from rownet.features.schema import Schema
from rownet.features.targets import Targets
from rownet.tables.listing import can_be_read_twice
from rownet.tables.notation import Notation
from rownet.tables.read import ReadOptions, Scan, read_header, scan_table
from rownet.tables.spelling import is_missing
from rownet.tables.table import Array, Column, Numbers, Table, Text, refuse_blanks

TASKS: dict[str | None, Kind] = {"category": "classification", "number": "regression"}
"""The task that a role given to a target implies."""


@dataclass(frozen=True)
class Uses:
    """What a file's columns are for. The time column is also a feature, unless it is dropped."""

    targets: tuple[str, ...] = ()
    roles: Mapping[str, str] = field(default_factory=dict)
    """As the estimators' `columns`."""
    group: str | None = None
    """A column, or several with commas between them."""
    time: str | None = None
    weight: str | None = None
    fold: str | None = None
    keep: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    """Further columns that are needed for scoring, and may be features too."""
    keep_as_text: bool = False
    """For a text file: the kept cells stay as they were typed."""
    group_is_one_name: bool = False
    """Whether the file has a column called `group`, commas and all."""

    def __post_init__(self) -> None:
        others = {self.time, *self.groups, self.weight, self.fold, *self.having("drop")}
        if both := [name for name in self.targets if name in others]:
            raise RownetError(
                f"{listed(both)} is a target, so it cannot also be dropped or give the groups, "
                "times, weights or folds."
            )

    def having(self, *roles: str) -> list[str]:
        return [name for name, each in self.roles.items() if each in roles]

    @property
    def groups(self) -> list[str]:
        """The columns that together name a row's group."""
        if self.group is None:
            return []
        if self.group_is_one_name or "," not in self.group:
            return [self.group]
        return [name.strip() for name in self.group.split(",")]

    @property
    def set_apart(self) -> dict[str, str]:
        """The columns that are not features, with what each is instead."""
        uses = dict.fromkeys(self.targets, "target") | {self.fold: "fold"}
        uses |= dict.fromkeys(self.groups, "group") | {self.weight: "weight"}
        return {name: use for name, use in uses.items() if name is not None}

    @property
    def needed(self) -> list[str]:
        """The columns that are read whether or not they are features."""
        time = [] if self.time is None else [self.time]
        return list(dict.fromkeys([*self.set_apart, *time, *self.also]))

    @property
    def names_of_groups(self) -> list[str]:
        """The columns to read as text, since the groups 1.1 and 1.10 are two."""
        return [name for name in self.groups if name not in (self.time, self.weight)]


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows of a file that have every target."""

    features: Table
    targets: Targets | None
    roles: tuple[ColumnRole, ...]
    """Those of the features, then those of the columns that were dropped unread."""
    columns: dict[str, str]
    """The roles that were asked for, as the estimators' `columns`."""
    task_reason: str
    notes: tuple[str, ...]
    uses: Uses
    steering: Table
    """The columns in `uses.needed`, and under `uses.group` the name of each row's group."""
    frame: pl.DataFrame
    """The columns in `uses.keep`, if any, with a row for every row of the file."""
    rows: Array
    """The labelled rows' places in the file."""
    form: str
    """What was read, such as "CSV in UTF-8"."""

    @property
    def feature_roles(self) -> tuple[ColumnRole, ...]:
        """The roles of `features`, decided once for the run."""
        return tuple(each for each in self.roles if each.name in self.features.columns)

    def column(self, name: str | None) -> Column | None:
        """One of the columns that steer."""
        return None if name is None else self.steering[name]


def read_labelled(
    source: PathLike,
    options: ReadOptions,
    uses: Uses,
    task: Kind | None = None,
    implied: tuple[Kind, str] | None = None,
) -> Labelled:
    """Read a file to learn from. Without `task`, the targets and `implied` decide it."""
    task = task or next((TASKS[r] for r in map(uses.roles.get, uses.targets) if r in TASKS), None)
    uses = _with_group_resolved(uses, source, options)
    unread = [name for name in uses.having("drop") if name not in uses.needed]
    file = _File.read(
        source,
        options,
        uses,
        needs=[*uses.needed, *uses.roles],
        drop=unread,
        text=[*uses.having("category", "text"), *uses.names_of_groups],
        numbers=uses.having("number"),
        dates=uses.having("date"),
    )
    file.leave_out_unlabelled(are_numbers=task == "regression")
    targets, reason = None, "as asked"
    if uses.targets:
        if task is None:
            task, reason = choose_task(file.target_cells(), implied)
            file.leave_out_unlabelled(are_numbers=task == "regression")
        targets = file.targets(task == "classification")
    table = file.labelled_rows()
    features = table.drop(uses.set_apart)
    columns = {name: role for name, role in uses.roles.items() if name in features.columns}
    roles = decide_roles(_weighted_rows(features, table, uses), columns)
    roles += tuple(ColumnRole(name, "drop", "as requested") for name in unread)
    return file.labelled(table, features, targets, roles, columns, reason)


def read_to_score(
    source: PathLike, options: ReadOptions, uses: Uses, roles: Sequence[ColumnRole], classes: Array
) -> Labelled:
    """Read a file in the roles, the notations and the classes that training settled."""
    labels, schema = classes.tolist(), Schema(tuple(roles), {})
    worded = any(isinstance(label, str) for label in labels)
    uses = _with_group_resolved(uses, source, options)
    request = schema.reading()
    request["text"] += [*uses.names_of_groups, *uses.targets * worded]
    shared = _shared_notation([each.notation for each in schema.quantities])
    request["notations"] = dict.fromkeys(uses.needed, shared) | request["notations"]
    columns = list(dict.fromkeys([*schema.needed, *uses.needed]))
    file = _File.read(source, options, uses, columns=columns, **request)
    file.leave_out_unlabelled(are_numbers=not worded)
    targets = file.targets(bool(labels), Levels(tuple(map(str, labels))))
    table = file.labelled_rows()
    return file.labelled(table, table.select(schema.needed), targets, tuple(roles), {}, "")


def _with_group_resolved(uses: Uses, source: PathLike, options: ReadOptions) -> Uses:
    if len(uses.groups) < 2 or not can_be_read_twice(source):
        return uses
    return replace(uses, group_is_one_name=uses.group in read_header(source, options))


def _shared_notation(notations: Sequence[Notation]) -> Notation:
    """What all the features' notations agree on, which holds for the file's other columns."""
    marks = {each.decimal for each in notations} - {None}
    codes = {code for each in notations for code in each.missing}
    return Notation(
        decimal=marks.pop() if len(marks) == 1 else None,
        missing=tuple(code for code in sorted(codes) if all(code in n.missing for n in notations)),
    )


def _weighted_rows(features: Table, table: Table, uses: Uses) -> Table:
    """A row of no weight is a row that is not there."""
    weights = table.columns.get(uses.weight or "")
    if isinstance(weights, Numbers) and (counted := weights.values > 0).any() and not counted.all():
        return features.take(counted)
    return features


@dataclass(eq=False)
class _File:
    """Every row of a file, and which of them are labelled."""

    scan: Scan
    uses: Uses
    table: Table
    kept: pl.DataFrame
    rows: Array
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, source: PathLike, options: ReadOptions, uses: Uses, **request: Any) -> _File:
        with scan_table(source, options, copy=uses.keep, **request) as scan:
            scan.warn()
            table = scan.table()
            kept = pl.DataFrame(height=len(table))
            if uses.keep:
                copies = (piece.copies(typed=not uses.keep_as_text) for piece in scan.pieces())
                kept = pl.concat(map(pl.DataFrame, copies))
        if not len(table):
            raise RownetError("The table has no rows.")
        return cls(scan, uses, table, kept, np.arange(len(table), dtype=np.int32))

    def locate(self, labelled_row: int) -> str:
        return self._locate_in_file(self.rows[labelled_row])

    def _locate_in_file(self, row: int) -> str:
        return f"row {self.scan.row_numbers()[row]:,}"

    def leave_out_unlabelled(self, are_numbers: bool) -> None:
        """Among numbers, markers such as NA are blanks. Among words, they may be classes."""
        blank = np.zeros(len(self.table), bool)
        for column in self.table.select(self.uses.targets).columns.values():
            if are_numbers and isinstance(column, Text):
                blank |= column.spread(np.array([*map(is_missing, column.levels)], bool), True)
            else:
                blank |= column.blanks()
        if blank.all():
            raise RownetError(f"No row has a value for the target {listed(self.uses.targets)}.")
        if blank.any():
            self.rows = np.flatnonzero(~blank).astype(np.int32)
            self.notes = [
                f"Left out {blank.sum():,} of {len(blank):,} rows, whose target is blank."
            ]

    def labelled_rows(self, table: Table | None = None) -> Table:
        table = self.table if table is None else table
        return table if len(self.rows) == len(table) else table.take(self.rows)

    def target_cells(self) -> dict[str, Column]:
        cells = dict(self.labelled_rows(self.table.select(self.uses.targets)).columns)
        for name, column in cells.items():
            # Blanks made floats of whole numbers and booleans, and labels must keep their form.
            if isinstance(column, Numbers) and len(column) < len(self.table):
                cells[name] = Numbers(self.scan.surveys[name].without_blanks(column.values))
        return cells

    def targets(self, classify: bool, known: Levels | None = None) -> Targets:
        """The labelled rows' targets. Spellings of one class are merged, into a `known` one."""
        cells, known = self.target_cells(), known or Levels(())
        for name, column in cells.items():
            if classify and isinstance(column, Text):
                text = column.compact()
                codes = zip(map(known.code, text.levels), merged_spellings(text), strict=True)
                spellings = [own if at == UNKNOWN else known.names[at - 1] for at, own in codes]
                cells[name] = self._respelled(name, text, spellings)
        return Targets.of(Table(cells, len(self.rows)), classify, self.locate)

    def _respelled(self, name: str, text: Text, spellings: Sequence[str]) -> Text:
        pairs = zip(text.levels, spellings, strict=True)
        if changes := [f"{old!r} as {new!r}" for old, new in pairs if old != new]:
            more = f" and {len(changes) - 3:,} more" if len(changes) > 3 else ""
            self.notes.append(f"In the target {name!r}, read {', '.join(changes[:3])}{more}.")
        levels, codes = np.unique(np.array(spellings, dtype=object), return_inverse=True)
        return Text(text.spread(codes.astype(np.int32), blank=-1), tuple(levels))

    def labelled(
        self,
        table: Table,
        features: Table,
        targets: Targets | None,
        roles: tuple[ColumnRole, ...],
        columns: dict[str, str],
        task_reason: str,
    ) -> Labelled:
        uses = self.uses
        steering = table.select(uses.needed)
        if uses.group is not None and uses.names_of_groups:
            # From every row, since a ditto mark may repeat a row that has no target.
            names = group_names(self.table.select(uses.groups), self._locate_in_file)
            named = self.labelled_rows(Table({uses.group: names}, len(names)))
            steering = steering.with_column(uses.group, named[uses.group])
        for use, name in (("group", uses.group), ("time", uses.time), ("weight", uses.weight)):
            if name is not None:
                refuse_blanks(steering[name], use, self.locate)
        described = task_reason, tuple(self.notes), uses, steering
        return Labelled(
            features, targets, roles, columns, *described, self.kept, self.rows, self.scan.form
        )
