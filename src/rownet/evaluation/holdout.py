"""Score a model on one set of rows that chose nothing."""

from dataclasses import replace
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.data.groups import group_names
from rownet.data.identity import data_hash, has_twin, versions
from rownet.data.splits import instants
from rownet.errors import RownetError, listed
from rownet.evaluation import at_fit
from rownet.evaluation.assessment import assess, provenance_of
from rownet.evaluation.budget import TIME_SHARE_OF_FITS, copy_for, seconds_left
from rownet.evaluation.dependence.copies import twins_are_copies
from rownet.evaluation.explain import explained
from rownet.evaluation.fold_result import FoldResult, fit_in_place, run_fold
from rownet.evaluation.pipelines import has_steps, last_step, network_of
from rownet.evaluation.plan import OnStage, Plan, SplitRule, ignore_stage
from rownet.evaluation.results import Evaluation
from rownet.evaluation.run import Run, distrusting_wild_targets
from rownet.evaluation.segments import segment_column
from rownet.evaluation.split_choice import score_honestly, split_rule
from rownet.inspection.results import Note, Provenance
from rownet.metrics.outputs import model_of
from rownet.model import Model
from rownet.tables.frames import as_column

HELD_OUT_FRACTION = 0.2
MAX_HELD_OUT = 200_000
"""More rows would hardly sharpen a score."""
NEGLIGIBLE = 0.02
"""A refit would double the time of a huge job, for no more than this fraction of further rows."""
TIME_SHARE_BEFORE_REFIT = 0.8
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
    split: SplitRule = "auto",
    refit: bool = True,
    baselines: Any = "auto",
    alpha: float | None = None,
    metric: Any = None,
    max_correlation: float | None = None,
    coverage: float = 0.9,
    by: Any = None,
    explain: bool = False,
    on_stage: OnStage = ignore_stage,
) -> Evaluation:
    """Score a copy of `estimator` on held-out rows beside baselines, then refit it on every row.

    Parameters
    ----------
    estimator : rownet estimator, or a Pipeline that ends in one
        It is left as it was. The fitted copy is the result's `model`.
    X, y : table, and its targets
    test : float or (X_test, y_test), optional
        The fraction of rows to hold out: a fifth by default, up to 200,000 rows. Given test rows
        are never trained on, so there is then nothing to refit.
    groups, times, sample_weight : one value for each row, optional
        No group is on both sides of a split, and training rows come before held-out rows.
    test_groups, test_times, test_weight : one value for each test row, optional
    split : {"auto", "random"}
        "auto" looks for subjects, copies and drift, and scores new subjects or later rows if a
        random split would flatter the model. "random" takes the rows to be independent.
    refit : bool
        From ten million rows, the default holds out too few to refit for, unless they are the
        latest.
    baselines : {"auto", "full", "linear", "constant"}, estimators, or a list of both
        Your own estimators, alone or in a dict by name, run beside the built-in ones.
    alpha : float, optional
        The linear baselines' penalty, which is otherwise chosen on validation rows.
    metric : str, function or scikit-learn scorer, optional
        The one on which the network is compared with the baselines.
    max_correlation : float, optional
        Drop one of each pair of number columns until no correlation reaches this.
    coverage : float
        The level of the prediction intervals that are checked.
    by : column name, or one value for each row that may be scored, optional
        Also give the scores for each of its values.
    explain : bool
        Also measure each column's importance and effect.
    on_stage : callable, optional
        Told, in a few words, which stage is starting.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = rownet.fit_and_score(rownet.NetRegressor(), X, y)
    >>> result.scores["rmse"], result.comparison.text
    >>> result.model.save("price.rownet")
    """
    given = isinstance(test, tuple)
    run = Run.of(
        estimator,
        X,
        y,
        (groups, times, sample_weight),
        None if given else by,
        on_stage,
        metric=metric,
        baselines=baselines,
        alpha=alpha,
        max_correlation=max_correlation,
        coverage=coverage,
        split=split,
    )
    if isinstance(test, tuple):
        refuse_shared_groups(groups, test_groups)
        refuse_earlier_times(times, test_times)
        held = run.test_rows(*test, (test_groups, test_times, test_weight), by)
        data, (result, fitted) = run.data, _on_test_rows(run, held)
    else:
        data, result, fitted = _on_a_fraction(run, test, refit)
    if explain:
        result = explained(result, on_stage)
    held_few = test is None and NEGLIGIBLE * len(data) >= MAX_HELD_OUT
    # The latest rows are worth learning from, however few they are.
    if refit and not given and (not held_few or data.splitter.times is not None):
        result, fitted = _refitted(run, data, result, fitted)
    network_of(fitted).model_.about.update(at_fit.record_of(result))
    return replace(result, n_rows=len(data), model=fitted)


def _on_test_rows(run: Run, held: Examples) -> tuple[Evaluation, Any]:
    data, plan = run.data, run.plan
    all_twins = has_twin(data.roles, held.table, data.table).all()
    if all_twins and plan.split == "auto" and twins_are_copies(data, 1.0):
        raise RownetError(
            "Every test row is a copy of a training row, so they cannot test the model. Give "
            'other rows or, to score these, add --split random (in Python: split="random").'
        )
    fitted = copy_for(run.estimator, "held-out", run.deadline, TIME_SHARE_OF_FITS)
    fold = run_fold(fitted, data, held, np.arange(len(held)), plan, run.on_stage)
    options = {"test": "given", **plan.options}
    provenance = provenance_of(run.estimator, fold, options, data_hash(data, held))
    split = f"Scored on the {len(held):,} test rows given, after training on {len(data):,}."
    return assess("fit", held, [fold], plan, split, provenance), fitted


def _on_a_fraction(run: Run, test: Any, refit: bool) -> tuple[Examples, Evaluation, Any]:
    fraction = min(HELD_OUT_FRACTION, MAX_HELD_OUT / len(run.data)) if test is None else test
    if not isinstance(fraction, float) or not 0 < fraction < 1:
        raise RownetError(f"test must be a share between 0 and 1, or (X, y), not {test!r}.")
    options, digest = {"test": f"{fraction:g}", **run.plan.options}, data_hash(run.data)

    def attempt(data: Examples, suffix: str, n_later: int) -> tuple[Evaluation, Any]:
        train, rows = data.splitter.holdout(fraction, run.seed)
        share = (TIME_SHARE_BEFORE_REFIT if refit else TIME_SHARE_OF_FITS) / (1 + n_later + refit)
        fitted = copy_for(run.estimator, f"held-out{suffix}", run.deadline, share)
        fold = run_fold(fitted, data.take(train), data.take(rows), rows, run.plan, run.on_stage)
        split = f"Scored on {len(rows):,} of {len(data):,} rows, held out {split_rule(data)}."
        provenance = provenance_of(run.estimator, fold, options, digest)
        return assess("fit", data, [fold], run.plan, split, provenance), fitted

    return score_honestly(run.data, run.plan, attempt, min_units=2)


def _refitted(run: Run, data: Examples, result: Evaluation, scored: Any) -> tuple[Evaluation, Any]:
    # With less time than the scored fit had, a refit would not be the model that the score is for.
    if run.deadline is not None and seconds_left(run.deadline) < network_of(scored).time_limit:
        return replace(result, notes=(NO_TIME_TO_REFIT, *result.notes)), scored
    data, fitted = data.only_trusted(), copy_for(run.estimator, "final", run.deadline, 1.0)
    run.on_stage(f"Refitting on all {len(data):,} rows")
    fit_in_place(fitted, data, run.plan)
    model = network_of(fitted).model_
    threshold = None if result.threshold is None else model.threshold
    return replace(result, refitted=True, roles=model.encoder.roles, threshold=threshold), fitted


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    times: Any = None,
    sample_weight: Any = None,
    metric: Any = None,
    coverage: float = 0.9,
    by: Any = None,
    training_rows: bool = False,
    explain: bool = False,
    on_stage: OnStage = ignore_stage,
) -> Evaluation:
    """Score a fitted model on new rows, beside its score at fit and the best constant.

    Parameters
    ----------
    model : fitted estimator, fitted Pipeline that ends in one, or loaded model
    X, y : table, and its targets
    groups, times : one value for each row, optional
        The 95% ranges resample whole groups, or runs of time. By default they come from the
        columns of X that gave them at fit.
    sample_weight : one number for each row, optional
    metric : str, function or scikit-learn scorer, optional
        The one on which the model is compared with the constant, and with itself at fit.
    coverage : float
        The level of the prediction intervals that are checked.
    by : column name, or one value for each row, optional
        Also give the scores for each of its values.
    training_rows : bool
        Score rows that the model was trained on too. By default they are left out.
    explain : bool
        Also measure each column's importance and effect.
    on_stage : callable, optional
        Told, in a few words, which stage is starting.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = rownet.evaluate(rownet.load("price.rownet"), X_new, y_new)
    >>> result.scores["rmse"], result.at_fit.text
    """
    fitted = model_of(last_step(model))
    notes: list[Note] = []
    if groups is None and times is None:
        groups, notes = at_fit.remembered_steering(fitted, X, "group")
        times, more = at_fit.remembered_steering(fitted, X, "time")
        notes += more
    table = model[:-1].transform(X) if has_steps(model) else X
    data = Examples.for_model(fitted, table, y, groups, times, sample_weight)
    if by is not None:
        data = replace(data, by=segment_column(by, X, len(data)))
    settings = fitted.about.get("settings", {})
    data = distrusting_wild_targets(data, settings)
    plan = Plan.of(settings, data.targets, metric, "constant", coverage=coverage)
    rows = np.arange(len(data))
    if not training_rows:
        rows, more = at_fit.new_rows(fitted, data, may_be_all=not isinstance(model, Model))
        notes = more + notes
    none_is_new = not len(rows)
    rows = np.arange(len(data)) if none_is_new else rows
    held = data if len(rows) == len(data) else data.take(rows)
    on_stage(f"Scoring {len(held):,} rows")
    fold = FoldResult.of(fitted, held.only_trusted(), held, rows, plan)
    fold = replace(fold, settings=settings, history=getattr(last_step(model), "history_", {}))
    some = "all" if held is data else f"{len(held):,} of the"
    provenance = Provenance(settings, plan.options, versions(), data_hash(data))
    split = f"Scored on {some} {len(data):,} rows given."
    result = assess("evaluate", data, [fold], plan, split, provenance)
    if none_is_new:
        result = at_fit.as_at_fit(result, fitted.about)
    else:
        result = replace(result, at_fit=at_fit.beside_fit(result, fitted.about, plan))
    result = replace(result, notes=(*notes, *result.notes), model=model)
    return explained(result, on_stage) if explain else result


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
