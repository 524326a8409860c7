"""Trials: settings that are tried on the same folds, and then given more members."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import geometric_mean

import numpy as np

from rownet.ensemble.blending import pooled
from rownet.ensemble.calibration import OutOfFold
from rownet.ensemble.folds import InnerFolds
from rownet.model import Member
from rownet.settings.recipe import Changes
from rownet.settings.resolved import Settings
from rownet.settings.schedules import Plateau
from rownet.tables.table import Array
from rownet.training.executor import Executor
from rownet.training.learner import Job
from rownet.training.loop import Trained

CELLS_TO_COMPARE = 100_000


@dataclass(eq=False)
class Trial:
    changes: Changes
    settings: Settings
    tried: list[Trained] = field(default_factory=list)
    """Members on the folds that all trials share."""
    added: list[Trained] = field(default_factory=list)

    @cached_property
    def held(self) -> OutOfFold:
        parts = [OutOfFold(each.job.validation, each.outputs) for each in self.tried]
        return pooled(parts, np.ones(len(parts))).thinned(CELLS_TO_COMPARE)

    @property
    def late_gain(self) -> float:
        """By what fraction the second half of the schedule lowered the validation loss."""
        curves = [[row["val_loss"] for row in each.history] for each in self.tried if each.history]
        half = max(1, self.settings.max_epochs // 2)
        gains = [min(curve[:half]) / max(min(curve), 1e-12) - 1 for curve in curves]
        return float(np.mean(gains or [0]))

    @property
    def chosen_epoch(self) -> int:
        """Averaging cancels some of each member's overfitting, so this leans late."""
        histories = [each.history for each in self.tried if each.history and len(each.outputs)]
        if not histories:
            return 1
        if not self.settings.recipe.tolerance:
            kept = [row["epoch"] for history in histories for row in history if row["best"]]
            return round(geometric_mean(kept))
        curves = [[row["val_loss"] for row in history] for history in histories]
        length = round(geometric_mean(map(len, curves)))
        mean = np.mean([(curve + curve[-1:] * length)[:length] for curve in curves], axis=0)
        return (
            int(np.flatnonzero(mean <= mean.min() * (1 + self.settings.recipe.tolerance))[-1]) + 1
        )


@dataclass
class JobPlanner:
    """Turns trials into jobs, numbered in order, so that each has its own random numbers."""

    executor: Executor
    settings: Settings
    starts: Sequence[Member] = ()
    """The members to go on from, in a warm start."""
    next_index: int = 0
    next_fold: int = 0
    has_whole_member: bool = False

    @cached_property
    def folds(self) -> InnerFolds:
        return InnerFolds(self.executor.dataset, self.settings)

    @property
    def validates(self) -> bool:
        """Whether there are rows to compare trials on."""
        return len(self.folds[0][1]) > 0

    @cached_property
    def _every_row(self) -> Array:
        return np.arange(len(self.executor.dataset), dtype=np.int32)

    def trial(self, changes: Changes) -> Trial:
        return Trial(changes, self.settings.varied(changes))

    def try_out(self, trials: Sequence[Trial], n_folds: int, time_fraction: float) -> None:
        """On those of the first `n_folds` folds that each has not yet been tried on."""
        places = [
            (trial, self.folds[fold])
            for fold in range(n_folds)
            for trial in trials
            if fold >= len(trial.tried)
        ]
        owners = {self._job(trial.settings, *split): trial for trial, split in places}
        self.next_fold = n_folds
        for trained in self._run(list(owners), time_fraction):
            owners[trained.job].tried.append(trained)

    def add(self, trials: Sequence[Trial]) -> None:
        """One more member for each entry, in the time that is left."""
        owners = {self._further_job(trial): trial for trial in trials}
        for trained in self._run(list(owners), 1.0):
            owners[trained.job].added.append(trained)

    def _run(self, jobs: list[Job], time_fraction: float) -> list[Trained]:
        by_index = {job.index: job for job in jobs}  # a cluster sends back copies
        trained = self.executor.run(jobs, time_fraction)
        self.has_whole_member |= not all(each.is_stub for each in trained)
        kept = (each for each in trained if not (each.is_stub and self.has_whole_member))
        return [replace(each, job=by_index[each.job.index]) for each in kept]

    def _further_job(self, trial: Trial) -> Job:
        """Once the folds have chosen the epoch, a member can learn from every row."""
        settings, dataset = trial.settings, self.executor.dataset
        needs_rows = isinstance(settings.schedule, Plateau) or len(dataset.own_validation)
        if trial.tried and not needs_rows:
            unwatched = {"restore_best": False, "patience": 0, "monitor": "loss", "metrics": ()}
            settings = replace(settings, **unwatched)  # type: ignore[arg-type]
            rows = self._every_row
            return self._job(settings, rows, rows[:0], last_epoch=trial.chosen_epoch)
        self.next_fold += 1
        return self._job(settings, *self.folds[self.next_fold - 1])

    def _job(self, settings: Settings, train: Array, validation: Array, last_epoch: int = 0) -> Job:
        index, self.next_index = self.next_index, self.next_index + 1
        start = self.starts[index % len(self.starts)] if self.starts else None
        return Job(index, settings, train, validation, start, last_epoch)


def allot(trials: Sequence[Trial], weights: Array, n_members: int) -> list[Trial]:
    """Hand out members one by one, each to the trial with the most weight for each member."""
    counts, allotted = np.array([len(trial.added) for trial in trials]) + 0.5, []
    for _ in range(n_members):
        neediest = int(np.argmax(weights / counts))
        counts[neediest] += 1
        allotted.append(trials[neediest])
    return allotted
