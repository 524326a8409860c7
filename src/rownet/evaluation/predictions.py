"""Predictions for held-out rows, and their way back to the input's row order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rownet.features.targets import Targets
from rownet.metrics.outputs import Outputs
from rownet.tables.frames import as_column
from rownet.tables.table import Array, Table


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each row's prediction by the first model that held it out."""

    targets: Targets
    """Of every input row, scored or not."""
    rows: Array
    """The scored rows' places in the input, ascending."""
    outputs: Outputs
    folds: Array
    """The fold of each scored row: the fold column's own value, or else a number from 1."""
    lower: Array | None = None
    upper: Array | None = None
    """The prediction intervals of the scored rows: [rows, targets]."""
    unscored: Predictions | None = None
    """For rows that were held out but do not count, such as copies of training rows."""

    @property
    def truth(self) -> Targets:
        return self.targets.take(self.rows)

    @property
    def predicted(self) -> Array:
        """Labels or numbers for every input row; None or NaN for one that was never held out."""
        if self.outputs.decisions.ndim == 1:
            return self._for_every_row(lambda part: self.targets.classes[part.outputs.decisions])
        values = self._for_every_row(lambda part: 1 * part.outputs.decisions, np.nan)
        return values[:, 0] if values.shape[1] == 1 else values

    @property
    def probabilities(self) -> Array | None:
        if self.targets.task == "regression":
            return None
        return self._for_every_row(lambda part: part.outputs.values, np.nan)

    def as_table(self) -> Table:
        """One row for each input row: the targets, `p_<class>` for each class, and `fold`."""
        names, n_rows = self.targets.names, len(self.targets)
        columns = dict(zip(names, self.predicted.reshape(n_rows, -1).T, strict=True))
        if (probabilities := self.probabilities) is not None:
            labels = (f"p_{name}" for name in output_names(self.targets))
            columns |= zip(labels, probabilities.T, strict=True)
        blank = None if self.folds.dtype == object else np.nan
        folds = self._for_every_row(lambda part: part.folds, blank)
        columns["fold_" if "fold" in columns else "fold"] = folds
        return Table({name: as_column(values) for name, values in columns.items()}, n_rows)

    def without_blanks(self) -> tuple[Array, Predictions]:
        """The places of the rows that have a prediction, and these as if there were no others."""
        rows = self.rows if self.unscored is None else np.union1d(self.rows, self.unscored.rows)
        targets = self.targets.take(rows)

        def moved(part: Predictions) -> Predictions:
            return replace(part, targets=targets, rows=np.searchsorted(rows, part.rows))

        return rows, replace(moved(self), unscored=self.unscored and moved(self.unscored))

    def _for_every_row(self, pick: Callable[[Predictions], Array], blank: Any = None) -> Array:
        parts = [self] if self.unscored is None else [self, self.unscored]
        rows = np.concatenate([part.rows for part in parts])
        values = np.concatenate([pick(part) for part in parts])
        if len(rows) == len(self.targets):
            return np.asarray(values[np.argsort(rows)])
        spread = np.full((len(self.targets), *values.shape[1:]), blank)
        spread[rows] = values
        return spread


def output_names(targets: Targets) -> tuple[str, ...]:
    """A name for each column of `Outputs.values`."""
    if targets.task in ("regression", "multilabel"):
        return targets.names
    return tuple(map(str, targets.classes.tolist()))
