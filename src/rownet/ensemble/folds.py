"""Which rows each member trains on, and which it validates on."""

from dataclasses import dataclass, field

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.data.splits import Split
from rownet.settings.resolved import Settings
from rownet.tables.table import Array

MAX_VALIDATION_ROWS = 250_000


@dataclass
class InnerFolds:
    """An endless sequence of splits: the folds of one partition, then those of another."""

    dataset: EncodedData
    settings: Settings
    _partitions: dict[int, list[Split]] = field(default_factory=dict)

    def __getitem__(self, position: int) -> Split:
        splitter, own = self.dataset.splitter, self.dataset.own_validation
        fraction, seed = self.settings.validation_fraction, self.settings.random_state
        if len(own) or not fraction:
            return np.arange(len(splitter.strata)), own
        if self.n_folds < 2:
            fraction = (
                min(fraction, MAX_VALIDATION_ROWS / len(splitter.strata))
                if self._capped
                else fraction
            )
            if position not in self._partitions:
                self._partitions = {position: [splitter.holdout(fraction, seed + position)]}
            return self._keeping_every_class(*self._partitions[position][0])
        repeat, fold = divmod(position, self.n_folds)
        if repeat not in self._partitions:
            self._partitions = {repeat: splitter.folds(self.n_folds, seed + repeat)[::-1]}
        return self._keeping_every_class(*self._partitions[repeat][fold])

    def first_round(self) -> list[Split]:
        """The folds of the first partition, or the one split that stands in for them."""
        partitioned = self.settings.validation_fraction and not len(self.dataset.own_validation)
        return [self[at] for at in range(max(1, self.n_folds) if partitioned else 1)]

    @property
    def n_folds(self) -> int:
        """Below 2 where the validation fraction does not divide the rows into folds."""
        splitter, wanted = self.dataset.splitter, 1 / self.settings.validation_fraction
        if (
            self._capped
            or self.settings.n_members == 1
            or abs(wanted - round(wanted)) > 0.02 * wanted
        ):
            return 1
        return min(round(wanted), splitter.n_units - (splitter.times is not None))

    @property
    def _capped(self) -> bool:
        """A very large table validates on fewer rows than its preset's fraction of them."""
        wanted = self.settings.validation_fraction * len(self.dataset)
        return wanted > MAX_VALIDATION_ROWS and "validation_fraction" not in self.settings.given

    def _keeping_every_class(self, train: Array, validation: Array) -> Split:
        """A member cannot learn a class that it never sees, so its only rows go to training."""
        targets, splitter = self.dataset.targets, self.dataset.splitter
        if targets.values.ndim > 1 or splitter.times is not None:
            return train, validation
        seen = np.bincount(targets.values[train], minlength=len(targets.classes)) > 0
        moved = ~seen[targets.values[validation]]
        if not moved.any():
            return train, validation
        if splitter.groups is not None:
            moved = np.isin(splitter.groups[validation], splitter.groups[validation[moved]])
        return np.sort(np.concatenate([train, validation[moved]])), validation[~moved]
