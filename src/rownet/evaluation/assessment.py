"""From finished trials to one Evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np

from rownet.data.examples import Examples
from rownet.data.identity import versions
from rownet.data.splits import Splitter
from rownet.evaluation import notes
from rownet.evaluation.comparison import beside_network, compare, score_runs
from rownet.evaluation.fold_result import FoldResult
from rownet.evaluation.plan import Plan
from rownet.evaluation.predictions import Predictions
from rownet.evaluation.results import Coverage, Duplicates, Evaluation
from rownet.evaluation.scoring import Scorer
from rownet.evaluation.verdict import judge
from rownet.features.roles import ColumnRole
from rownet.inspection.association import find_leaks
from rownet.inspection.notes import about_leaks
from rownet.inspection.results import Provenance
from rownet.metrics.outputs import Outputs
from rownet.metrics.registry import HEADLINES


def assess(
    job: Literal["fit", "cv", "evaluate"],
    data: Examples,
    trials: Sequence[FoldResult],
    plan: Plan,
    split: str,
    options: Mapping[str, Any],
    data_hash: str,
    estimator: Any = None,
) -> Evaluation:
    """`data` is the table that the trials' `rows` point into."""
    first, targets = trials[0], data.targets
    model, binary = first.model, targets.task == "binary"
    scorer = Scorer.of(data, [trial.rows for trial in trials], model.positive)
    scores = scorer.score([trial.outputs for trial in trials])
    fallback = "mae" if targets.task == "regression" else "log_loss"
    metric = plan.metric if plan.metric in scores.values else fallback
    runs = {
        name: [trial.baselines[name] for trial in trials]
        for name in first.baselines
        if all(name in trial.baselines for trial in trials)
    }
    rivals = {name: score_runs(runs[name], scorer, metric) for name in runs}
    baselines = {n: beside_network(runs[n], rivals[n], scores, scorer, metric) for n in runs}
    predictions = _in_row_order(data, trials)
    breakdown = scorer.breakdown(predictions.outputs)
    several = len(targets.names) > 1
    train_scores = _mean_train_scores(trials)
    leaks = find_leaks(data, model.encoder.roles)
    twins = _twins(trials, scorer)
    return Evaluation(
        job=job,
        task=targets.task,
        target_names=targets.names,
        classes=tuple(targets.classes.tolist()),
        positive=targets.classes.tolist()[scorer.positive] if binary else None,
        threshold=float(np.median([each.model.threshold for each in trials])) if binary else None,
        n_rows=len(data),
        n_scored=len(predictions.rows),
        split=split,
        grouped=data.splitter.groups is not None,
        refitted=False,
        scores=scores.values,
        intervals=scores.intervals,
        standard_errors=scores.standard_errors,
        fold_scores=scores.folds,
        train_scores=train_scores,
        per_class=breakdown if targets.values.ndim == 1 else {},
        per_target=breakdown if several else {},
        baselines=baselines,
        comparison=compare(scores.values, baselines, metric),
        verdict=judge(train_scores, scores, rivals, first.history, first.settings),
        notes=(
            *about_leaks(leaks),
            *notes.about_twins(twins, scores.values, HEADLINES[targets.task][:3]),
            *notes.about_scoring(scorer, scores, len(model.classes)),
            *notes.about_time(trials),
            *notes.about_filter(trials, plan),
            *notes.about_baselines(baselines, trials, targets, plan),
        ),
        leaks=leaks,
        twins=twins,
        coverage=_coverage(data, trials, plan.coverage),
        roles=explained_roles(model.encoder.roles, first.filtered),
        explanation=None,
        provenance=_provenance(estimator, first, {**options, **asdict(plan)}, data_hash),
        model=None,
        predictions=predictions,
        history=first.history,
        held_out=tuple((trial.model, trial.sample) for trial in trials),
    )


def explained_roles(
    roles: Sequence[ColumnRole], filtered: Mapping[str, str]
) -> tuple[ColumnRole, ...]:
    return tuple(
        replace(each, reason=f"correlated with {filtered[each.name]!r}")
        if each.name in filtered
        else each
        for each in roles
    )


def split_rule(splitter: Splitter) -> str:
    """How `splitter` splits, as words that follow "split"."""
    if splitter.times is not None:
        whole = "" if splitter.groups is None else ", with each group kept whole"
        return f"by time, so that training rows come first{whole}"
    if splitter.groups is not None:
        return "by group, so that no group is on both sides"
    return "at random, stratified by the target"


def _provenance(
    estimator: Any, trial: FoldResult, options: dict[str, Any], digest: str
) -> Provenance:
    settings = trial.settings
    if estimator is not None:
        options = {"estimator": " ".join(repr(estimator).split()), **options}
        if estimator.time_limit:  # the trial had only its share of it
            settings = settings | {"time_limit": estimator.time_limit}
    return Provenance(settings, options, versions(), digest)


def _in_row_order(data: Examples, trials: Sequence[FoldResult]) -> Predictions:
    rows, first = np.unique(np.concatenate([trial.rows for trial in trials]), return_index=True)
    folds = np.repeat(np.arange(1, len(trials) + 1), [len(trial.rows) for trial in trials])
    outputs = Outputs.join([trial.outputs for trial in trials])
    return Predictions(data.targets, rows, outputs.take(first), folds[first])


def _mean_train_scores(trials: Sequence[FoldResult]) -> dict[str, float]:
    return {
        name: float(np.mean([trial.train_scores[name] for trial in trials]))
        for name in trials[0].train_scores
        if all(name in trial.train_scores for trial in trials)
    }


def _twins(trials: Sequence[FoldResult], scorer: Scorer) -> Duplicates | None:
    masks = [trial.has_twin for trial in trials if trial.has_twin is not None]
    if not masks or not (has_twin := np.concatenate(masks)).any():
        return None
    share = float(has_twin.mean())
    without = scorer.score_where([trial.outputs for trial in trials], ~has_twin)
    return Duplicates(round(share * len(scorer.targets)), share, without)


def _coverage(data: Examples, trials: Sequence[FoldResult], asked: float) -> Coverage | None:
    if not all(trial.model.reaches(0.5 - asked / 2) for trial in trials):
        return None
    truth = np.concatenate([data.targets.values[t.rows] for t in trials])
    bounds = [t.model.predict_interval(data.table.take(t.rows), asked) for t in trials]
    lower, upper = np.concatenate(bounds, axis=1).reshape(2, *truth.shape)
    held = (lower <= truth) & (truth <= upper)
    return Coverage(asked, float(held.mean()), float(np.mean(upper - lower)))
