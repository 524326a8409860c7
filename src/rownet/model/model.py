"""A fitted model: it predicts, describes itself and is saved, and needs only NumPy."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.features.inputs import Inputs
from rownet.features.surprises import Surprise, find_surprises
from rownet.features.targets import Task
from rownet.model.archive import write_archive
from rownet.model.head import Head
from rownet.model.members import Layer, Member, stacked
from rownet.model.summary import Summary, summarise
from rownet.tables.table import Array, Table, Text

FEW_ROWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `rownet.load` returns, and an estimator holds as `model_`.

    X is a pandas, Polars or Arrow table, an array, a dict (one row, or whole columns) or a list
    of dicts. Named columns are matched by name.
    """

    encoder: Encoder
    members: tuple[Member, ...]
    weights: Array
    """Each member's weight in the blend."""
    head: Head
    about: dict[str, Any] = field(default_factory=dict)
    """Settings, versions and scores, saved with the model."""

    @property
    def task(self) -> Task:
        return self.head.task

    @property
    def target_names(self) -> tuple[str, ...]:
        return self.head.names

    @property
    def classes(self) -> Array:
        return self.head.classes

    @property
    def positive(self) -> int:
        """Of two classes, the index of the one that `threshold` applies to."""
        return self.head.positive

    @property
    def threshold(self) -> float:
        return self.head.threshold

    @property
    def n_members(self) -> int:
        return len(self.members)

    def predict(self, X: Any) -> Array:
        """One label or value for each row: [rows], or [rows, targets]."""
        return self.head.predictions(self.respond(X))

    def predict_proba(self, X: Any) -> Array:
        """Probabilities: [rows, classes] in the order of `classes`, or [rows, labels]."""
        if self.task == "regression":
            raise RownetError("A regression model has no probabilities. Use predict_interval.")
        return self.respond(X)

    def decide(self, probabilities: Array) -> Array:
        """The indexes into `classes` that `predict` gives for these probabilities."""
        return np.asarray(self.head.choose(np, probabilities))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Lower and upper bounds that should hold the share `coverage` of true values."""
        margin = self.margin(coverage)
        values = self.predict(X)
        return values - margin, values + margin

    def margin(self, coverage: float) -> Array:
        """Half the width of an interval, for each target."""
        if self.task != "regression":
            raise RownetError("Intervals are for regression, and this model is a classifier.")
        if not 0 < coverage < 1:
            raise RownetError(f"coverage is a share between 0 and 1, such as 0.9, not {coverage}.")
        if (quantiles := self.head.error_quantiles) is None:
            raise RownetError("Intervals need validation rows: fit with validation_fraction > 0.")
        steps = np.linspace(0, 1, len(quantiles))
        return np.array([np.interp(coverage, steps, each) for each in quantiles.T])

    def respond(self, X: Any) -> Array:
        """Probabilities or values, always with two axes."""
        table = self.encoder.schema.align(X)
        self._warn_of_unreadable(table)
        if not table.n_rows:
            return np.asarray(self.head.respond(np, np.empty((0, len(self.head.scale)))))
        pieces = [self.head.respond(np, sum(self._blend(c))) for c in self.encoder.chunks(table)]
        return np.concat(pieces)

    def _blend(self, inputs: Inputs) -> Iterator[Array]:
        n_rows = len(inputs.direct)
        if n_rows <= FEW_ROWS:
            for stack, weights in self._stacks:
                yield (weights[:, None, None] * stack.outputs(inputs)).sum(axis=0)
        else:
            for at, member in enumerate(self.members):
                yield self.weights[at : at + 1] * member.outputs(inputs)

    @cached_property
    def _stacks(self) -> list[tuple[Member, Array]]:
        return stacked(self.members, self.weights)

    def surprises(self, X: Any) -> list[Surprise]:
        """Counts of unseen levels, new blanks, unreadable cells and far-out values, by column."""
        return find_surprises(self.encoder, self.encoder.schema.align(X))

    def _warn_of_unreadable(self, table: Table) -> None:
        if any(isinstance(table[each.name], Text) for each in self.encoder.schema.quantities):
            for surprise in find_surprises(self.encoder, table):
                if surprise.kind == "unreadable":
                    warnings.warn(str(surprise), stacklevel=4)

    def layers(self) -> list[Layer]:
        """The layers of the first member."""
        return self.members[0].layers()

    def summary(self) -> Summary:
        """The layers, their shapes and their parameter counts, as text."""
        return summarise(self.head, self.members)

    def save(self, path: PathLike) -> None:
        """Write one file, whole or not at all. It holds no code, paths or training rows."""
        description = {
            "encoder": self.encoder.as_json(),
            "head": self.head.as_json(),
            "members": [member.as_json() for member in self.members],
            "shares": self.weights.tolist(),
            "about": self.about,
        }
        folders = {f"member{at}": member.tensors for at, member in enumerate(self.members)}
        folders |= {"encoder": self.encoder.plan, "head": self.head.tensors}
        write_archive(path, "model", description, folders)

    def export(self, path: PathLike) -> None:
        """Write an ONNX file that takes raw columns. It needs the onnx extra."""
        from rownet.model.onnx import export

        export(self, path)

    def __repr__(self) -> str:
        names = ", ".join(self.target_names)
        return f"<rownet.Model: {self.task} of {names}, {self.n_members} member(s)>"
