"""Score a model on one set of rows that chose nothing."""

from dataclasses import replace
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.data.groups import group_names
from rownet.data.identity import data_hash, input_hashes
from rownet.data.splits import instants
from rownet.errors import RownetError, listed
from rownet.evaluation.assessment import assess, explained_roles, split_rule
from rownet.evaluation.baselines import constant_baseline
from rownet.evaluation.explain import explained
from rownet.evaluation.fold_result import fit_filtered, fold_result_of, run_fold
from rownet.evaluation.plan import (
    TIME_SHARE_OF_FITS,
    Baselines,
    OnStage,
    Plan,
    compared_metric,
    copy_for,
    deadline_of,
    ignore_stage,
    seconds_left,
    seed_of,
    targets_to_fit,
)
from rownet.evaluation.results import Evaluation
from rownet.inspection.results import Note
from rownet.metrics.outputs import model_of
from rownet.model import Model
from rownet.tables.frames import as_column

HELD_OUT_FRACTION = 0.2
TIME_SHARE_BEFORE_REFIT = 0.4
NO_TIME_TO_REFIT = Note(
    "time",
    "Too little of the time limit was left to refit on every row, so the model is the one that "
    "was scored.",
)


def fit_and_score(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    test: float | tuple[Any, Any] | None = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    test_groups: Any = None,
    test_times: Any = None,
    test_weight: Any = None,
    refit: bool = True,
    baselines: Baselines = "auto",
    alpha: float | None = None,
    metric: str | None = None,
    max_correlation: float | None = None,
    coverage: float = 0.9,
    explain: bool = False,
    on_stage: OnStage = ignore_stage,
) -> Evaluation:
    """Score a copy of `estimator` on held-out rows beside baselines, then refit it on every row.

    `test` is the share of rows to hold out, a fifth by default, or `(X_test, y_test)`. Given test
    rows are never trained on, so there is then nothing to refit. The fitted copy is `.model`.
    """
    data = Examples.of(
        X, targets_to_fit(estimator, y), groups, times, sample_weight, roles=estimator.columns
    )
    deadline = deadline_of(estimator)
    metric = compared_metric(metric, data.targets, getattr(estimator, "class_weight", None))
    plan = Plan(metric, baselines, alpha, max_correlation, coverage)
    if isinstance(test, tuple):
        scored = held = data.like(*test, test_groups, test_weight)
        refuse_shared_groups(groups, test_groups)
        refuse_earlier_times(times, test_times)
        train, rows, refit, options = data, np.arange(len(held)), False, {"test": "given"}
        split = f"Scored on the {len(held):,} test rows given, after training on {len(data):,}."
    else:
        fraction = HELD_OUT_FRACTION if test is None else test
        if not isinstance(fraction, float) or not 0 < fraction < 1:
            raise RownetError(f"test must be a share between 0 and 1, or (X, y), not {test!r}.")
        train_rows, rows = data.splitter.holdout(fraction, seed_of(estimator))
        scored, train, held = data, data.take(train_rows), data.take(rows)
        options = {"test": f"{fraction:g}"}
        split = (
            f"Scored on {len(held):,} of {len(data):,} rows, held out {split_rule(data.splitter)}."
        )

    share = TIME_SHARE_BEFORE_REFIT if refit else TIME_SHARE_OF_FITS
    fitted = copy_for(estimator, "held-out", deadline, share)
    trial = run_fold(fitted, train, held, rows, plan, on_stage)
    digest = data_hash(data) if scored is data else data_hash(data, scored)
    result = assess("fit", scored, [trial], plan, split, options, digest, estimator)
    if explain:
        result = explained(result, on_stage)
    # With less time than the scored fit had, a refit would not be the model that the score is for.
    if refit and deadline is not None and seconds_left(deadline) < fitted.time_limit:
        refit, result = False, replace(result, notes=(NO_TIME_TO_REFIT, *result.notes))
    if refit:
        on_stage(f"Refitting on all {len(data):,} rows")
        fitted, train = copy_for(estimator, "final", deadline, 1.0), data
        filtered = fit_filtered(fitted, data, plan)
        roles = explained_roles(fitted.model_.encoder.roles, filtered)
        threshold = None if result.threshold is None else fitted.model_.threshold
        result = replace(result, roles=roles, threshold=threshold)
    fitted.model_.about.update(scores=result.scores, rows_hash=_rows_hash(fitted.model_, train))
    return replace(result, n_rows=len(data), refitted=refit, model=fitted)


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    metric: str | None = None,
    coverage: float = 0.9,
    explain: bool = False,
    on_stage: OnStage = ignore_stage,
) -> Evaluation:
    """Score a fitted estimator or a loaded model, beside the best constant for these rows."""
    fitted = model_of(model)
    data = Examples.for_model(fitted, X, y, groups, sample_weight)
    class_weight = fitted.about.get("settings", {}).get("class_weight")
    plan = Plan(compared_metric(metric, data.targets, class_weight), "constant", coverage=coverage)
    on_stage(f"Scoring {len(data):,} rows")
    trial = fold_result_of(fitted, data, np.arange(len(data)), constant_baseline(data, data))
    trial = replace(
        trial, settings=fitted.about.get("settings", {}), history=getattr(model, "history_", {})
    )
    split = f"Scored on all {len(data):,} rows given."
    result = assess("evaluate", data, [trial], plan, split, {}, data_hash(data))
    if fitted.about.get("rows_hash") == _rows_hash(fitted, data):
        text = "The model was trained on these very rows, so the scores say little about new ones."
        result = replace(result, notes=(Note("training rows", text), *result.notes))
    result = replace(result, model=model)
    return explained(result, on_stage) if explain else result


def _rows_hash(model: Model, data: Examples) -> str:
    """The same for the same rows in any order."""
    return f"{input_hashes(model.encoder.schema, data.table).sum():016x}"


def refuse_shared_groups(groups: Any, test_groups: Any) -> None:
    if groups is None or test_groups is None:
        return
    if shared := sorted(_group_names(groups) & _group_names(test_groups)):
        raise RownetError(
            f"The group(s) {listed(shared)} have both training and test rows, so the score would "
            "not be for new groups. Keep each group on one side, or do not group the rows."
        )


def refuse_earlier_times(times: Any, test_times: Any) -> None:
    if times is None or test_times is None:
        return
    n_early = np.sum(instants(as_column(test_times)) < np.nanmax(instants(as_column(times))))
    if n_early:
        raise RownetError(
            f"{n_early:,} test row(s) are earlier than the last training row, so the score would "
            "not be for the future. Leave them out, or do not split by time."
        )


def _group_names(groups: Any) -> set[str]:
    return set(group_names(groups).compact().levels)
