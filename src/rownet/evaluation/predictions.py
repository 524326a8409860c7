"""Predictions for held-out rows, and their way back to the input's row order."""

from dataclasses import dataclass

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
    """The fold of each scored row, from 1."""

    @property
    def truth(self) -> Targets:
        return self.targets.take(self.rows)

    @property
    def predicted(self) -> Array:
        """Labels or numbers for every input row; None or NaN for one that was never held out."""
        decisions = self.outputs.decisions
        if decisions.ndim == 1:
            return self._for_every_row(self.targets.classes[decisions], None)
        single = decisions.shape[1] == 1
        return self._for_every_row(1 * (decisions[:, 0] if single else decisions), np.nan)

    @property
    def probabilities(self) -> Array | None:
        if self.targets.task == "regression":
            return None
        return self._for_every_row(self.outputs.values, np.nan)

    def as_table(self) -> Table:
        """One row for each input row: the targets, `p_<class>` for each class, and `fold`."""
        names, n_rows = self.targets.names, len(self.targets)
        columns = dict(zip(names, self.predicted.reshape(n_rows, -1).T, strict=True))
        if (probabilities := self.probabilities) is not None:
            labels = (f"p_{name}" for name in output_names(self.targets))
            columns |= zip(labels, probabilities.T, strict=True)
        columns["fold_" if "fold" in columns else "fold"] = self._for_every_row(self.folds, np.nan)
        return Table({name: as_column(values) for name, values in columns.items()}, n_rows)

    def _for_every_row(self, values: Array, blank: float | None) -> Array:
        if len(self.rows) == len(self.targets):
            return values
        spread = np.full((len(self.targets), *values.shape[1:]), blank)
        spread[self.rows] = values
        return spread


def output_names(targets: Targets) -> tuple[str, ...]:
    """A name for each column of `Outputs.values`."""
    if targets.task in ("regression", "multilabel"):
        return targets.names
    return tuple(map(str, targets.classes.tolist()))
