"""One model on one set of rows that it never saw: the unit that every evaluation is made of."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rownet.data.encoded import class_weights
from rownet.data.examples import Examples, typed
from rownet.data.identity import input_hashes
from rownet.evaluation.baselines import BaselineRun, constant_baseline, learned_baselines
from rownet.evaluation.plan import OnStage, Plan, ignore_stage
from rownet.evaluation.scoring import point_scores
from rownet.inspection.correlation import CorrelationFilter
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.formulas import Scored
from rownet.metrics.outputs import Outputs, predict_outputs
from rownet.metrics.registry import figures_of, metrics_for
from rownet.model import Model
from rownet.tables.table import Array
from rownet.threads import one_thread

MAX_TRAINING_ROWS_SCORED = 5000
MAX_ROWS_KEPT = 5000


@dataclass(frozen=True, eq=False)
class FoldResult:
    model: Model
    rows: Array
    """The held-out rows' places in the table that is being scored."""
    sample: Examples
    """Some of those rows, for explaining the model later."""
    outputs: Outputs
    baselines: dict[str, BaselineRun]
    n_train: int = 0
    train_scores: dict[str, float] = field(default_factory=dict)
    has_twin: Array | None = None
    filtered: Mapping[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    history: Mapping[str, list[Any]] = field(default_factory=dict)


def fit_filtered(estimator: Any, train: Examples, plan: Plan) -> dict[str, str]:
    """Fit in place. Returns the columns that the correlation filter dropped, and for which."""
    filtered = {}
    if plan.max_correlation is not None:
        numbers = typed(train.table, (each for each in train.roles if each.role == "number"))
        if numbers.columns:
            filtered = CorrelationFilter(plan.max_correlation).fit(numbers).dropped_
        roles = (replace(e, role="drop") if e.name in filtered else e for e in train.roles)
        train = replace(train, roles=tuple(roles))
    estimator.fit_examples(train)
    return filtered


def run_fold(
    estimator: Any,
    train: Examples,
    held: Examples,
    rows: Array,
    plan: Plan,
    on_stage: OnStage = ignore_stage,
) -> FoldResult:
    """Fit `estimator` in place and the baselines on `train`, and predict `held` with each."""
    on_stage(f"Training on {len(train):,} rows")
    filtered = fit_filtered(estimator, train, plan)
    model = estimator.model_
    on_stage(f"Scoring {len(held):,} held-out rows")
    trial = fold_result_of(model, held, rows, constant_baseline(train, held))
    on_stage("Fitting the baselines")
    weighted = _with_class_weights(train, estimator.settings_.class_weight)
    with nullcontext() if plan.baselines == "full" else one_thread():
        learned = learned_baselines(weighted, held, model.encoder.roles, plan, model.positive)
    schema, own = model.encoder.schema, estimator.get_params(deep=False)
    return replace(
        trial,
        baselines=trial.baselines | learned,
        n_train=len(train),
        train_scores=_scores_on(model, train.sample(MAX_TRAINING_ROWS_SCORED)),
        has_twin=np.isin(input_hashes(schema, held.table), input_hashes(schema, train.table)),
        filtered=filtered,
        settings={n: v for n, v in estimator.settings_.as_dict().items() if n in own},
        history=estimator.history_,
    )


def fold_result_of(model: Model, held: Examples, rows: Array, constant: BaselineRun) -> FoldResult:
    return FoldResult(
        model,
        rows,
        held.sample(MAX_ROWS_KEPT),
        predict_outputs(model, held.table, held.targets),
        {"constant": constant},
    )


def _scores_on(model: Model, data: Examples) -> dict[str, float]:
    outputs, bootstrap = (
        predict_outputs(model, data.table, data.targets),
        Bootstrap.plain(data.weights_or_ones()),
    )
    return point_scores(
        figures_of(
            metrics_for(model.task), Scored(data.targets, outputs, bootstrap, model.positive)
        )
    )


def _with_class_weights(train: Examples, class_weight: Any) -> Examples:
    """The baselines get the network's class weights, or its recall would look like skill."""
    if class_weight == "none":
        return train
    weights = train.weights_or_ones()
    factors = class_weights(class_weight, train.targets, weights)[train.targets.values]
    return replace(train, weights=weights * factors)
