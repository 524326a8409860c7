"""Cross-validation: every row is scored by a model that never saw it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from rownet.data.examples import Examples
from rownet.data.identity import data_hash
from rownet.data.sketch import remembered
from rownet.data.splits import Split
from rownet.evaluation.assessment import assess, provenance_of
from rownet.evaluation.at_fit import record_of
from rownet.evaluation.budget import TIME_SHARE_OF_FITS, copy_for
from rownet.evaluation.explain import explained
from rownet.evaluation.fold_result import FoldResult, run_fold
from rownet.evaluation.folds import folds_of
from rownet.evaluation.pipelines import has_steps
from rownet.evaluation.plan import OnStage, Plan, SplitRule, ignore_stage
from rownet.evaluation.results import Evaluation
from rownet.evaluation.run import Run
from rownet.evaluation.split_choice import score_honestly
from rownet.model.averaged import AveragedModel
from rownet.training.cluster import sent_once


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    folds: Any = 5,
    repeats: int = 1,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    split: SplitRule = "auto",
    baselines: Any = "auto",
    alpha: float | None = None,
    metric: Any = None,
    max_correlation: float | None = None,
    coverage: float = 0.9,
    by: Any = None,
    explain: bool = False,
    on_stage: OnStage = ignore_stage,
) -> Evaluation:
    """Score copies of `estimator` and the baselines on the same folds.

    Folds run one after another, as each fit uses every core, unless a joblib back end such as Dask
    is active.

    Parameters
    ----------
    estimator : rownet estimator, or a Pipeline that ends in one
    X, y : table, and its targets
    folds : int, one label for each row, or a scikit-learn splitter
    repeats : int
        How many times over to draw a number of folds.
    groups, times, sample_weight : one value for each row, optional
        No group is on both sides of a split, and training rows come before held-out rows.
    split : {"auto", "random"}
        For a number of folds, "auto" looks for subjects, copies and drift, and scores new subjects
        or later rows if random folds would flatter the model.
    baselines, alpha, metric, max_correlation, coverage, by, explain, on_stage
        As in `fit_and_score`.

    Returns
    -------
    Evaluation
        Its `predictions` are out of fold, and its `model` predicts the mean of the folds' models.
        With a Pipeline, `model` is None.

    Examples
    --------
    >>> result = rownet.cross_validate(rownet.NetRegressor(), X, y, folds=5)
    >>> result.scores["rmse"], result.standard_errors["rmse"]
    >>> result.model.predict(X_test)
    """
    run = Run.of(
        estimator,
        X,
        y,
        (groups, times, sample_weight),
        by,
        on_stage,
        metric=metric,
        baselines=baselines,
        alpha=alpha,
        max_correlation=max_correlation,
        coverage=coverage,
        split=split,
    )

    def attempt(data: Examples, suffix: str, n_later: int) -> tuple[Evaluation, None]:
        # Folds by time come out the same each time.
        found_times = data.splitter.times is not None and data is not run.data
        return _folded(run, data, folds, 1 if found_times else repeats, suffix, n_later), None

    if isinstance(folds, Integral):
        _, result, _ = score_honestly(run.data, run.plan, attempt, min_units=int(folds) + 1)
    else:
        result, _ = attempt(run.data, "", 0)
    return explained(result, on_stage) if explain else result


def _folded(
    run: Run, data: Examples, folds: Any, repeats: int, suffix: str, n_later: int
) -> Evaluation:
    """`n_later` more cross-validations will share the time that is left."""
    chosen = folds_of(data, folds, repeats, run.seed)
    governed, n_folds = replace(data, splitter=chosen.inner), len(chosen.splits)
    n_workers, sent = max(1, effective_n_jobs(None)), sent_once(governed)

    def tasks() -> Iterator[Any]:
        for done, split in enumerate(chosen.splits):
            run.on_stage(f"Fold {done + 1} of {n_folds}")
            share = TIME_SHARE_OF_FITS / math.ceil(((1 + n_later) * n_folds - done) / n_workers)
            budget = f"fold-{done + 1}{suffix}", run.deadline, share
            yield delayed(_run_fold)(run.estimator, sent, split, run.plan, budget)

    labels = range(1, n_folds + 1) if chosen.labels is None else chosen.labels.tolist()
    pairs = zip(Parallel(batch_size=1)(tasks()), labels, strict=True)
    results = [replace(each, label=label) for each, label in pairs]
    run.on_stage("Scoring")
    # A fold column's values govern the fits, but are too few to resample; time is kept.
    scored = replace(data, splitter=replace(data.splitter, times=chosen.inner.times))
    options = {"folds": n_folds // repeats, "repeats": repeats, **run.plan.options}
    provenance = provenance_of(run.estimator, results[0], options, data_hash(governed))
    split = f"Cross-validated on {len(data):,} rows in {chosen.text}."
    result = assess("cv", scored, results, run.plan, split, provenance)
    if has_steps(run.estimator):  # a model cannot hold the steps
        return result
    models, rows = [each.model for each in results], data.only_trusted()
    about = models[0].about | {"n_rows": len(rows)} | remembered(rows, {}) | record_of(result)
    return replace(
        result,
        model=AveragedModel.of(
            models, about, 0.5 if result.threshold is None else result.threshold
        ),
    )


def _run_fold(
    estimator: Any, data: Examples, split: Split, plan: Plan, budget: tuple[str, Any, float]
) -> FoldResult:
    train, held = split
    return run_fold(copy_for(estimator, *budget), data.take(train), data.take(held), held, plan)
