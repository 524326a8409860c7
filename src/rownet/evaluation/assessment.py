"""From finished folds to one Evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rownet.data.examples import Examples
from rownet.data.identity import versions
from rownet.errors import RownetError
from rownet.evaluation import notes
from rownet.evaluation.comparison import beside_network, compare, score_runs
from rownet.evaluation.coverage import coverage_of
from rownet.evaluation.decisions import decisions_of
from rownet.evaluation.fold_result import FoldResult
from rownet.evaluation.pipelines import network_of
from rownet.evaluation.plan import Plan
from rownet.evaluation.predictions import Predictions
from rownet.evaluation.results import Duplicates, Evaluation
from rownet.evaluation.scoring import Scorer
from rownet.evaluation.segments import by_segment, by_subject
from rownet.evaluation.verdict import Evidence, judge
from rownet.inspection.association import find_leaks
from rownet.inspection.notes import about_leaks
from rownet.inspection.results import Provenance
from rownet.metrics.formulas import Scored
from rownet.metrics.outputs import Outputs
from rownet.metrics.registry import METRICS
from rownet.tables.table import Array

MIN_ROWS_WITHOUT_TWINS = 5
MAX_ROWS_FOR_LEAKS = 20_000


def assess(
    job: Literal["fit", "cv", "evaluate"],
    data: Examples,
    folds: Sequence[FoldResult],
    plan: Plan,
    split: str,
    provenance: Provenance,
) -> Evaluation:
    """`data` is the table that the folds' `rows` point into."""
    twins, masks = _counted(data, folds, plan)
    unscored = [fold.where(~mask) for fold, mask in zip(folds, masks, strict=True)]
    every_fold, first, targets = folds, folds[0], data.targets
    folds = [fold.where(mask) for fold, mask in zip(folds, masks, strict=True) if mask.any()]
    if not folds:
        raise RownetError("Every held-out row has a wild target, so nothing can be scored.")
    model, binary = first.model, targets.task == "binary"
    scorer = _scorer(data, folds, plan)
    scores = scorer.score([fold.outputs for fold in folds])
    fallback = METRICS["mae" if targets.task == "regression" else "log_loss"]
    metric = plan.metric if plan.metric.name in scores.values else fallback
    names = [name for name in first.baselines if all(name in fold.baselines for fold in folds)]
    runs = {name: [fold.baselines[name] for fold in folds] for name in names}
    rivals = {name: score_runs(runs[name], scorer, metric) for name in runs}
    baselines = {n: beside_network(n, runs[n], rivals[n], scores, scorer, metric) for n in runs}
    comparison = compare(scores.values, baselines, metric)

    predictions = _in_row_order(data, folds)
    if not all(mask.all() for mask in masks):
        predictions = replace(predictions, unscored=_in_row_order(data, unscored))
        split += f" The scores count {len(predictions.rows):,} of them, as the notes explain."
    scored, outputs = data.take(predictions.rows), predictions.outputs
    pooled = Scored(scored.targets, outputs, scorer.bootstrap, scorer.positive)
    breakdown = scorer.breakdown(outputs)
    losses = _of_each_row(folds, [fold.pinball_losses for fold in folds])
    coverage = coverage_of(predictions, losses, scorer.bootstrap, plan.coverage)
    threshold = float(np.median([fold.model.threshold for fold in folds]))
    train_scores = _mean_train_scores(folds)
    # A trend is no leak once the split is by time.
    suspects = [each for each in data.roles if each.name not in data.steering.get("time", ())]
    leaks = find_leaks(data.sample(MAX_ROWS_FOR_LEAKS).only_trusted(), suspects)
    evidence = Evidence(train_scores, scores, rivals, baselines, comparison, pooled, plan.loss)
    return Evaluation(
        job=job,
        task=targets.task,
        target_names=targets.names,
        classes=tuple(targets.classes.tolist()),
        positive=targets.classes.tolist()[scorer.positive] if binary else None,
        threshold=threshold if binary else None,
        n_rows=len(data),
        n_scored=len(scored),
        split=split,
        split_check=None,
        grouped=data.splitter.groups is not None and not data.groups_are_copies,
        refitted=False,
        scores=scores.values,
        intervals=scores.intervals,
        standard_errors=scores.standard_errors,
        fold_scores=scores.folds,
        fold_labels=tuple(fold.label for fold in folds if scores.folds),
        train_scores=train_scores,
        per_class=breakdown if targets.values.ndim == 1 else {},
        per_target=breakdown if len(targets.names) > 1 else {},
        per_subject=by_subject(scored, outputs, scorer, model),
        by=by_segment(scored, outputs, scorer),
        at_fit=None,
        baselines=baselines,
        comparison=comparison,
        verdict=judge(evidence, first.history, first.settings),
        notes=(
            *about_leaks(leaks),
            *notes.about_wild_targets(data),
            *notes.about_twins(twins, targets.task),
            *notes.about_coverage(coverage, len(scored)),
            *notes.about_scoring(scorer, scores, len(model.classes)),
            *notes.about_time(every_fold),
            *notes.about_filter(plan),
            *notes.about_baselines(baselines, folds, targets, plan),
        ),
        leaks=leaks,
        twins=twins,
        coverage=coverage,
        decisions=decisions_of(pooled, threshold) if binary else None,
        roles=model.encoder.roles,
        filtered=dict(plan.filtered),
        explanation=None,
        provenance=provenance,
        model=None,
        predictions=predictions,
        history=first.history,
        held_out=tuple((fold.model, fold.sample) for fold in every_fold),
        held_out_rows=tuple(fold.sample_rows for fold in every_fold),
    )


def provenance_of(
    estimator: Any, fold: FoldResult, options: Mapping[str, Any], data_hash: str
) -> Provenance:
    settings = fold.settings
    if time_limit := network_of(estimator).time_limit:  # the fold had only its share of it
        settings = settings | {"time_limit": time_limit}
    options = {"estimator": " ".join(repr(estimator).split()), **options}
    return Provenance(settings, options, versions(), data_hash)


def _scorer(data: Examples, folds: Sequence[FoldResult], plan: Plan) -> Scorer:
    return Scorer.of(data, [fold.rows for fold in folds], folds[0].model.positive, plan.metrics)


def _counted(
    data: Examples, folds: Sequence[FoldResult], plan: Plan
) -> tuple[Duplicates | None, list[Array]]:
    """Which of each fold's rows count: none with a wild target, and no copy of a training row."""
    trusted = [
        np.ones(len(fold.rows), bool) if data.trusted is None else data.trusted[fold.rows]
        for fold in folds
    ]
    fresh = [
        mask if fold.has_twin is None else mask & ~fold.has_twin
        for fold, mask in zip(folds, trusted, strict=True)
    ]
    n_trusted, n_fresh = (sum(map(np.count_nonzero, masks)) for masks in (trusted, fresh))
    if n_fresh == n_trusted:
        return None, trusted

    def pooled(masks: Sequence[Array]) -> dict[str, float]:
        parts = [fold.where(mask) for fold, mask in zip(folds, masks, strict=True)]
        rows = np.concatenate([part.rows for part in parts])
        if not len(rows) or (data.weights is not None and not data.weights[rows].any()):
            return {}
        return _scorer(data, parts, plan).pooled([part.outputs for part in parts])

    copies = plan.split == "auto" and any(fold.twins_are_copies for fold in folds)
    counted = not copies or n_fresh < MIN_ROWS_WITHOUT_TWINS
    share = (n_trusted - n_fresh) / n_trusted
    n_rows = round(share * len(np.unique(np.concatenate([fold.rows for fold in folds]))))
    twins = Duplicates(n_rows, share, counted, pooled(trusted), pooled(fresh))
    return twins, trusted if counted else fresh


def _of_each_row(folds: Sequence[FoldResult], values: Sequence[Array | None]) -> Any:
    """The folds' values in the table's order, each from the first fold that held its row out."""
    given = [each for each in values if each is not None]
    if len(given) < len(folds):
        return None
    _, first = np.unique(np.concatenate([fold.rows for fold in folds]), return_index=True)
    return np.concatenate(given)[first]


def _in_row_order(data: Examples, folds: Sequence[FoldResult]) -> Predictions:
    outputs = Outputs(
        _of_each_row(folds, [fold.outputs.values for fold in folds]),
        _of_each_row(folds, [fold.outputs.decisions for fold in folds]),
    )
    kind = object if isinstance(folds[0].label, str) else None
    labels = _of_each_row(folds, [np.full(len(fold.rows), fold.label, kind) for fold in folds])
    bounds = _of_each_row(folds, [fold.bounds for fold in folds])
    lower, upper = (None, None) if bounds is None else (bounds[..., 0], bounds[..., 1])
    rows = _of_each_row(folds, [fold.rows for fold in folds])
    return Predictions(data.targets, rows, outputs, labels, lower, upper)


def _mean_train_scores(folds: Sequence[FoldResult]) -> dict[str, float]:
    return {
        name: float(np.mean([fold.train_scores[name] for fold in folds]))
        for name in folds[0].train_scores
        if all(name in fold.train_scores for fold in folds)
    }
