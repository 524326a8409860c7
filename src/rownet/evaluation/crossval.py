"""Cross-validation: every row is scored by a model that never saw it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from rownet.data.examples import Examples
from rownet.data.identity import data_hash
from rownet.data.splits import Split
from rownet.evaluation.assessment import assess
from rownet.evaluation.explain import explained
from rownet.evaluation.fold_result import FoldResult, run_fold
from rownet.evaluation.folds import folds_of
from rownet.evaluation.plan import (
    TIME_SHARE_OF_FITS,
    Baselines,
    OnStage,
    Plan,
    compared_metric,
    copy_for,
    deadline_of,
    ignore_stage,
    seed_of,
    targets_to_fit,
)
from rownet.evaluation.results import Evaluation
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
    baselines: Baselines = "auto",
    alpha: float | None = None,
    metric: str | None = None,
    max_correlation: float | None = None,
    coverage: float = 0.9,
    explain: bool = False,
    on_stage: OnStage = ignore_stage,
) -> Evaluation:
    """Score copies of `estimator` and the baselines on the same folds.

    `folds` is a number, a column with each row's fold, or a scikit-learn splitter. Folds run one
    after another, as each fit uses every core, unless a joblib back end such as Dask is active.
    """
    data = Examples.of(
        X, targets_to_fit(estimator, y), groups, times, sample_weight, roles=estimator.columns
    )
    deadline = deadline_of(estimator)
    metric = compared_metric(metric, data.targets, getattr(estimator, "class_weight", None))
    plan = Plan(metric, baselines, alpha, max_correlation, coverage)
    chosen = folds_of(data, folds, repeats, seed_of(estimator))
    governed, n_folds = replace(data, splitter=chosen.inner), len(chosen.splits)
    n_workers = max(1, effective_n_jobs(None))

    sent = sent_once(governed)

    def tasks() -> Iterator[Any]:
        for done, split in enumerate(chosen.splits):
            on_stage(f"Fold {done + 1} of {n_folds}")
            share = TIME_SHARE_OF_FITS / math.ceil((n_folds - done) / n_workers)
            yield delayed(_run_fold)(estimator, sent, split, plan, done + 1, deadline, share)

    trials = Parallel(batch_size=1)(tasks())
    on_stage("Scoring")
    # A fold column's values govern the fits, but are too few to resample; time is kept.
    scored = replace(data, splitter=replace(data.splitter, times=chosen.inner.times))
    options = {"folds": n_folds // repeats, "repeats": repeats}
    split = f"Cross-validated on {len(data):,} rows in {chosen.text}."
    result = assess("cv", scored, trials, plan, split, options, data_hash(governed), estimator)
    return explained(result, on_stage) if explain else result


def _run_fold(
    estimator: Any,
    data: Examples,
    split: Split,
    plan: Plan,
    number: int,
    deadline: float | None,
    share: float,
) -> FoldResult:
    train, held = split
    copy = copy_for(estimator, f"fold-{number}", deadline, share)
    return run_fold(copy, data.take(train), data.take(held), held, plan)
