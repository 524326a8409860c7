"""The search behind the best preset and `rownet tune`: varied trials until one deadline."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rownet.ensemble.blending import cost_on, greedy_weights, temperature_scaled
from rownet.ensemble.trials import JobPlanner, Trial, allot
from rownet.ensemble.variants import Ensemble, blend, complete
from rownet.errors import DivergenceError
from rownet.settings.recipe import Changes
from rownet.settings.resolved import Settings
from rownet.tables.table import Array

SEARCHING = 3
LEAST_SHARE_FOR_TRIALS = 0.55
N_KEPT = 24
"""Only this many of the best trials keep their members."""
N_LEADERS = 4
N_RANDOM = 9
MAX_TRIALS = 400


def choices(base: Settings) -> dict[str, list[Any]]:
    """Values to draw from. Shapes are few, because each one must be compiled."""
    width = base.hidden[0] if base.hidden else 0
    return {
        "hidden": [base.hidden, (2 * width,) * 3],
        "activation": [("silu",), ("relu",)],
        "dropout": [(0.0,), (0.0,), (0.05,), (0.15,), (0.3,)],
        "learning_rate": [base.learning_rate * factor for factor in (0.3, 0.5, 1, 1.4)],
        "weight_decay": [base.weight_decay * factor for factor in (0.4, 1, 1, 2)],
        "first_layer_rate": [1.0, 1.0, 2.0],
        "adam_rate": [0.2, 0.4, 0.7],
        "loudness": [0.3, 0.6],
        "level_dropout": [0.1, 0.3],
        "frequency": [0.05, 0.2, 0.6, 1.5, 3.0, 6.0, 12.0],
        "max_epochs": [math.ceil(base.max_epochs * factor) for factor in (0.4, 1, 2, 4)],
    }


@dataclass
class Search:
    """Draws settings at random and then near the leaders. The blend wants variety, not a winner."""

    planner: JobPlanner
    trials: list[Trial] = field(default_factory=list)
    """The best so far, best first."""
    outputs: dict[Trial, Array] = field(default_factory=dict)
    records: dict[int, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        settings = self.planner.settings
        self.rng = np.random.default_rng([settings.random_state, SEARCHING])
        self.choices = {n: each for n, each in choices(settings).items() if n not in settings.given}
        self.enlargements = [name for name in ("hidden", "max_epochs") if name in self.choices]

    def run(self) -> Ensemble:
        settings, executor = self.planner.settings, self.planner.executor
        n_folds = min(settings.recipe.trial_folds, settings.n_members)
        n_at_once = max(2, math.ceil(executor.n_threads * executor.together / n_folds))
        longest = self._try([self._filled(each) for each in settings.recipe.variants], n_folds, 0.5)
        n_folds = len(self.trials[0].tried)  # fewer, if time ran short
        while len(self.records) < MAX_TRIALS and self._seconds_for_trials() > longest / 2:
            share = self._seconds_for_trials() / executor.progress.seconds_left
            try:
                longest = self._try([self._draw() for _ in range(n_at_once)], n_folds, share)
            except DivergenceError:
                executor.progress.failed = False  # a bad draw, since the first trials did train
        weights = self._weights(most=max(1, settings.n_members // (n_folds + 2)))
        n_further = settings.n_members - n_folds * int(np.count_nonzero(weights))
        while n_further > 0 and self._has_time_for_members(weights):
            allotted = allot(self.trials, weights, min(n_further, n_at_once * n_folds))
            self.planner.add(sorted(allotted, key=lambda trial: -self._seconds(trial)))
            n_further -= len(allotted)
        for trial, weight in zip(self.trials, weights, strict=True):
            self._record(trial)["share"] = float(weight)
        return blend(self.trials, weights)._replace(trials=list(self.records.values()))

    def _filled(self, changes: Changes) -> Changes:
        usual = vars(self.planner.settings) | vars(self.planner.settings.recipe)
        return {name: usual[name] for name in self.choices} | dict(changes)

    def _draw(self) -> Changes:
        drawn = {name: each[self.rng.integers(len(each))] for name, each in self.choices.items()}
        if self.enlargements:  # the cheapest guess: more of what already works
            name = self.enlargements.pop()
            return {**self.trials[0].changes, name: self.choices[name][-1]}
        if len(self.records) < N_RANDOM:
            return drawn
        leader = self.trials[self.rng.integers(min(N_LEADERS, len(self.trials)))].changes
        return {**leader, **{n: value for n, value in drawn.items() if self.rng.random() < 0.3}}

    def _try(self, drawn: list[Changes], n_folds: int, time_fraction: float) -> float:
        """Returns the seconds that it took."""
        began, dataset = time.monotonic(), self.planner.executor.dataset
        trials = [self.planner.trial(changes) for changes in drawn]
        self.planner.try_out(trials, n_folds, time_fraction)
        for trial in complete(self.trials[:1] + trials):
            if trial not in self.outputs:
                self.outputs[trial] = outputs = temperature_scaled(
                    dataset, trial.settings, trial.held
                )
                self.records[trial.tried[0].job.index] = {
                    "settings": {
                        n: v for n, v in trial.settings.as_dict().items() if n in self.choices
                    },
                    "val_loss": cost_on(dataset, trial.settings, trial.held.rows)(outputs),
                    "share": 0.0,
                }
        self.trials = sorted(self.outputs, key=lambda t: self._record(t)["val_loss"])[:N_KEPT]
        self.outputs = {trial: self.outputs[trial] for trial in self.trials}
        return time.monotonic() - began

    def _record(self, trial: Trial) -> dict[str, Any]:
        return self.records[trial.tried[0].job.index]

    def _weights(self, most: int) -> Array:
        """Over at most `most` trials."""
        executor, first = self.planner.executor, self.trials[0]
        cost = cost_on(executor.dataset, first.settings, first.held.rows)
        start = 2 * (np.arange(len(self.trials)) < N_LEADERS)
        weights = greedy_weights(cost, list(self.outputs.values()), start)
        weights[np.argsort(-weights, kind="stable")[most:]] = 0
        return np.asarray(weights / weights.sum())

    @staticmethod
    def _seconds(trial: Trial) -> float:
        """About what one more member takes."""
        epochs = [row["seconds"] for each in trial.tried for row in each.history]
        return float(np.median(epochs or [0])) * trial.chosen_epoch

    def _seconds_for_trials(self) -> float:
        """What is left after keeping back enough for the leaders' further members."""
        executor, settings = self.planner.executor, self.planner.settings
        if executor.progress.stopping:
            return 0.0
        each = np.mean([self._seconds(trial) for trial in self.trials[:N_LEADERS]])
        wanted = each * settings.n_members / 2 / executor.n_threads + 0.03 * settings.time_limit
        kept_back = min(wanted, (1 - LEAST_SHARE_FOR_TRIALS) * settings.time_limit)
        return float(executor.progress.seconds_left - kept_back)

    def _has_time_for_members(self, weights: Array) -> bool:
        progress = self.planner.executor.progress
        each = weights @ [self._seconds(trial) for trial in self.trials]
        return not progress.stopping and bool(progress.seconds_left > 1.5 * each + 0.5)
