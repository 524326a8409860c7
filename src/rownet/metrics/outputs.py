"""What a model says about some rows, in one form for every task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rownet.errors import RownetError
from rownet.features.targets import Targets
from rownet.model import Model
from rownet.tables.table import Array, Table
from rownet.threads import one_thread


@dataclass(frozen=True, eq=False)
class Outputs:
    values: Array
    """Probabilities [rows, classes or labels], or numbers [rows, targets]."""
    decisions: Array
    """Shaped and coded as `Targets.values`."""

    @classmethod
    def likeliest(cls, values: Array, targets: Targets) -> Outputs:
        if targets.task == "regression":
            return cls(values, values)
        return cls(values, values > 0.5 if targets.task == "multilabel" else values.argmax(axis=1))

    @classmethod
    def join(cls, parts: Sequence[Outputs]) -> Outputs:
        values = np.concatenate([part.values for part in parts])
        return cls(values, np.concatenate([part.decisions for part in parts]))

    def take(self, rows: Array) -> Outputs:
        return Outputs(self.values[rows], self.decisions[rows])


def model_of(fitted: Any) -> Model:
    """The predict-only model of a fitted estimator. A loaded model is one already."""
    model = getattr(fitted, "model_", fitted)
    if not isinstance(model, Model):
        raise RownetError(
            "Expected a fitted rownet estimator or a loaded model, but this "
            f"{type(fitted).__name__} is neither. Fit it first."
        )
    return model


def predict_values(model: Model, table: Table) -> Array:
    with one_thread():  # a model predicts in small chunks
        return np.asarray(model.respond(table), np.float64)


def predict_outputs(model: Model, table: Table, targets: Targets) -> Outputs:
    values = predict_values(model, table)
    if model.task == "regression":
        return Outputs(values, values)
    return Outputs(widened(values, targets), model.decide(values))


def widened(values: Array, targets: Targets) -> Array:
    """Give the classes that training never saw a probability of zero."""
    if targets.task != "multiclass" or values.shape[1] == len(targets.classes):
        return values
    return np.pad(values, ((0, 0), (0, len(targets.classes) - values.shape[1])))
