"""What the checks share: a sample of the rows, and a measure of how alike sets of them are."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from rownet.data.examples import Examples, typed
from rownet.data.groups import group_names
from rownet.errors import RownetError
from rownet.features import numbering
from rownet.metrics.formulas import spread
from rownet.tables.table import Array, Column, Numbers, Text, sort_keys

MAX_CELLS, MIN_ROWS_SAMPLED, MAX_ROWS_SAMPLED = 1_000_000, 2000, 50_000
MAX_TARGETS = 5
MAX_INPUTS, MAX_LEVELS, ROWS_PER_INPUT = 60, 12, 5
MAX_FEATURES_COMPARED = 40
SIGNIFICANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Dependence:
    kind: Literal["subjects", "copies", "date", "order"]
    evidence: str
    """What was seen, as the start of a sentence."""
    column: str | None = None
    groups: Array | None = None
    times: Array | None = None

    def applied_to(self, data: Examples) -> Examples:
        """`data`, split honestly. A subject's name is no longer a feature."""
        subject = self.column if self.kind == "subjects" else None
        roles = tuple(
            replace(each, role="drop", reason="names the subject") if each.name == subject else each
            for each in data.roles
        )
        splitter = replace(data.splitter, groups=self.groups, times=self.times)
        use = "group" if self.times is None else "time"
        steering = {} if self.column is None else {use: (self.column,)}
        data = replace(data, roles=roles, splitter=splitter, steering=steering)
        return replace(data, groups_are_copies=self.kind == "copies")


class Sample:
    """Some rows of `whole`, in their order."""

    def __init__(self, whole: Examples) -> None:
        most = np.clip(MAX_CELLS // max(1, len(whole.roles)), MIN_ROWS_SAMPLED, MAX_ROWS_SAMPLED)
        self.whole, self.data = whole, whole.sample(int(most)).only_trusted()
        self.features = typed(self.data.table, whole.roles)

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def target(self) -> Array:
        """[rows, a few]: the targets, or whether a row has each of the commonest classes."""
        values = self.data.targets.values
        if values.ndim == 1:
            values = values[:, None] == np.argsort(-np.bincount(values))[:MAX_TARGETS]
        return standardised(values[:, :MAX_TARGETS].astype(np.float64))

    @cached_property
    def signals(self) -> tuple[Array, ...]:
        """The target; what a linear model leaves of it; and that, signed by the prediction.

        Strong features can hide a subject's or a period's effect on the first. The last moves when
        a relation weakens or turns round, though the mean stays.
        """
        inputs = self._inputs()
        penalty = np.eye(inputs.shape[1]) * (1 + 1e-4 * len(self))
        fitted = inputs @ np.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ self.target)
        left = self.target - fitted
        return self.target, standardised(left), standardised(left * fitted)

    @cached_property
    def numbers(self) -> dict[str, Array]:
        """The first few number columns, each standardised as [rows, 1]."""
        columns = [(n, c) for n, c in self.features.columns.items() if isinstance(c, Numbers)]
        return {
            name: standardised(
                np.nan_to_num(column.values.astype(float), posinf=0, neginf=0)[:, None]
            )
            for name, column in columns[:MAX_FEATURES_COMPARED]
        }

    def target_likeness(self, sets: Array) -> float:
        return max(likeness(sets, signal) for signal in self.signals)

    def _inputs(self) -> Array:
        columns: list[Array] = [np.zeros(len(self))]
        for column in self.features.columns.values():
            if isinstance(column, Numbers):
                columns.append(column.values)
            elif isinstance(column, Text) and len(column.levels) <= MAX_LEVELS:
                columns.extend(column.codes == code for code in range(1, len(column.levels)))
        inputs = np.stack(columns, axis=1, dtype=np.float64)
        inputs = np.nan_to_num(inputs / spread(np.nan_to_num(inputs, posinf=0, neginf=0)))
        inputs = np.clip(inputs, -1e100, 1e100)
        strength = np.abs(self.target.T @ inputs).max(axis=0)
        most = min(MAX_INPUTS, len(self) // ROWS_PER_INPUT)
        return standardised(inputs[:, np.argsort(-strength)[:most]])


def standardised(values: Array) -> Array:
    """Centred and scaled, with the extremes pulled in so that no one row decides anything."""
    values = np.clip(values, *np.quantile(values, [0.002, 0.998], axis=0, method="nearest"))
    values = values / spread(values)
    return np.asarray(values - values.mean(axis=0))


def likeness(sets: Array, values: Array) -> float:
    """The intraclass correlation of [rows, columns], or 0 if chance could give it.

    It is 1 if the rows of each set agree, and 0 if they are no more alike than any two rows.
    """
    sizes = np.bincount(sets)
    paired = sizes[sets] > 1
    sets, values = sets[paired], values[paired]
    n_sets = np.count_nonzero(sizes > 1)
    if n_sets < 2:
        return 0.0
    values = values - values.mean(axis=0)
    total = float(np.square(values).sum())
    between = sum(float((np.bincount(sets, v) ** 2)[sets] @ sizes[sets] ** -2.0) for v in values.T)
    within = max(total - between, 1e-12) / (len(sets) - n_sets)
    if (
        total < 1e-9
        or fdtrc(n_sets - 1, len(sets) - n_sets, between / (n_sets - 1) / within) > SIGNIFICANCE
    ):
        return 0.0
    return float(1 - within * (len(sets) - 1) / total)


def codes_of(column: Column) -> Array:
    """A number for each distinct cell, from 0. Each blank is taken to differ from every other."""
    if isinstance(column, Text):
        with suppress(RownetError):
            column = group_names(column)  # which knows ditto marks and spellings
    blanks = column.blanks()
    codes = np.unique(sort_keys(column), return_inverse=True)[1]
    codes[blanks] = codes.max() + 1 + np.arange(np.count_nonzero(blanks))
    return codes


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def words_of(name: str) -> list[str]:
    """`PatientID` and `patient_id` both give "patient" and "id"."""
    return numbering.words_of(name).split()
