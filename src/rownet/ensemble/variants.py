"""Train a fit's members and weigh them."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rownet.ensemble.blending import cost_on, greedy_weights, pooled, temperature_scaled
from rownet.ensemble.calibration import OutOfFold
from rownet.ensemble.trials import JobPlanner, Trial, allot
from rownet.model import Member
from rownet.tables.table import Array
from rownet.training.history import History
from rownet.training.loop import Trained

PILOT_FOLDS = 2


class Ensemble(NamedTuple):
    members: tuple[Member, ...]
    weights: Array
    held: OutOfFold
    history: History
    trials: Sequence[dict[str, Any]] = ()
    """What a search tried, as plain data."""


def train_ensemble(planner: JobPlanner) -> Ensemble:
    """Try each variant on a few folds, then give the rest of the members to those that did well."""
    settings, executor = planner.settings, planner.executor
    dataset, progress = executor.dataset, executor.progress
    trials = [planner.trial(changes) for changes in settings.recipe.variants[: settings.n_members]]
    n_folds = min(settings.recipe.trial_folds, settings.n_members // len(trials))
    n_folds *= planner.validates
    weights = np.full(len(trials), 1 / len(trials))
    n_further = settings.n_members - n_folds * len(trials)
    if n_folds:
        if settings.recipe.efforts and not planner.starts:
            trials = _after_a_pilot(planner, trials, min(n_folds, PILOT_FOLDS))
        planner.try_out(trials, n_folds, time_fraction=1 - 0.5 * n_further / settings.n_members)
        trials = complete(trials)
        outputs = [temperature_scaled(dataset, settings, trial.held) for trial in trials]
        cost = cost_on(dataset, settings, trials[0].held.rows)
        weights = greedy_weights(cost, outputs, np.full(len(trials), settings.recipe.prior_picks))
        if not progress.stopping and progress.seconds_left > 0:
            planner.add(allot(trials, weights, n_further))
    else:
        planner.add(allot(trials, weights, n_further))
        weights = np.array([len(trial.added) for trial in trials], float)
    ensemble = blend(trials, weights)
    refits = sorted((each for trial in trials for each in trial.added), key=lambda t: t.job.index)
    all_refitted = len(refits) == n_further > 0 and all(each.job.last_epoch for each in refits)
    # A member that validated on the latest rows has not learned from them.
    keeps_all = settings.recipe.keeps_fold_members and dataset.splitter.times is None
    if keeps_all or not all_refitted or "n_members" in settings.given:
        return ensemble
    members = tuple(each.member for each in refits)
    return ensemble._replace(members=members, weights=np.full(len(members), 1 / len(members)))


def _after_a_pilot(planner: JobPlanner, trials: list[Trial], n_folds: int) -> list[Trial]:
    """The trials, for as many epochs as a short run shows to be worth while."""
    settings, progress = planner.settings, planner.executor.progress

    def at_effort(fraction: float) -> list[Trial]:
        epochs = math.ceil(fraction * settings.max_epochs)
        return [planner.trial({**trial.changes, "max_epochs": epochs}) for trial in trials]

    (_, least), *more = settings.recipe.efforts
    short, began = at_effort(least), time.monotonic()
    planner.try_out(short[:1], n_folds, time_fraction=n_folds / settings.n_members)
    effort = max((each for gain, each in more if short[0].late_gain > gain), default=least)
    seconds_needed = (time.monotonic() - began) / n_folds * settings.n_members
    if effort == least or progress.stopping or progress.seconds_left < seconds_needed:
        return short
    progress.n_runs += n_folds
    return at_effort(effort)


def complete(trials: Sequence[Trial]) -> list[Trial]:
    """Those that got through the same folds before time ran out or the user stopped the fit."""

    def folds(trial: Trial) -> list[bytes]:
        return [each.job.validation.tobytes() for each in trial.tried]

    furthest = max(map(folds, trials), key=len)
    if not furthest:
        raise KeyboardInterrupt  # before any member began
    return [trial for trial in trials if folds(trial) == furthest]


def blend(trials: Sequence[Trial], weights: Array) -> Ensemble:
    """Each trial's weight is spread over its members."""
    shared: list[tuple[Trained, float]] = []
    for trial, weight in zip(trials, weights, strict=True):
        members = trial.tried + trial.added if weight else []
        votes = [
            trial.settings.recipe.refit_votes if each.job.last_epoch else 1 for each in members
        ]
        shared += zip(members, weight * np.divide(votes, sum(votes)), strict=True)
    if not shared:
        raise KeyboardInterrupt  # before any member began
    shared.sort(key=lambda pair: pair[0].job.index)
    trained, member_weights = [each for each, _ in shared], np.array([share for _, share in shared])
    held = pooled(
        [OutOfFold(each.job.validation, each.outputs) for each in trained], member_weights
    )
    history = History.of(record for each in trained for record in each.history)
    return Ensemble(
        tuple(each.member for each in trained), member_weights / member_weights.sum(), held, history
    )
