"""One model on one set of rows that it never saw: the unit that every evaluation is made of."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rownet.data.encoded import class_weights
from rownet.data.examples import Examples
from rownet.data.identity import has_twin
from rownet.evaluation.baselines import BaselineRun, constant_baseline, learned_baselines
from rownet.evaluation.coverage import interval_parts
from rownet.evaluation.dependence.copies import twins_are_copies
from rownet.evaluation.own_baselines import own_baseline
from rownet.evaluation.pipelines import fit_steps, network_of, through_steps
from rownet.evaluation.plan import OnStage, Plan, ignore_stage
from rownet.evaluation.scoring import point_scores
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.formulas import Scored
from rownet.metrics.outputs import Outputs, predict_outputs
from rownet.metrics.registry import figures_of
from rownet.model import Model
from rownet.tables.table import Array, sample_rows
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
    sample_rows: Array
    outputs: Outputs
    baselines: dict[str, BaselineRun]
    bounds: Array | None
    pinball_losses: Array | None
    label: Any = 1
    n_train: int = 0
    train_scores: dict[str, float] = field(default_factory=dict)
    has_twin: Array | None = None
    twins_are_copies: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    history: Mapping[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, model: Model, train: Examples, held: Examples, rows: Array, plan: Plan
    ) -> FoldResult:
        """`model` on `held`, beside the best constant for `train`."""
        bounds, losses = interval_parts(model, held, plan.coverage)
        kept = sample_rows(len(held), MAX_ROWS_KEPT)
        kept = kept if held.trusted is None else kept[held.trusted[kept]]
        return cls(
            model,
            rows,
            held.take(kept),
            rows[kept],
            predict_outputs(model, held.table, held.targets),
            {"constant": constant_baseline(train, held, plan)},
            bounds,
            losses,
        )

    def where(self, chosen: Array) -> FoldResult:
        """The same fit, on some of its held-out rows."""
        if chosen.all():
            return self
        names = ("rows", "bounds", "pinball_losses", "has_twin")
        arrays = {n: getattr(self, n)[chosen] for n in names if getattr(self, n) is not None}
        runs = {n: replace(b, outputs=b.outputs.take(chosen)) for n, b in self.baselines.items()}
        return replace(self, outputs=self.outputs.take(chosen), baselines=runs, **arrays)


def fit_in_place(estimator: Any, train: Examples, plan: Plan) -> Examples:
    """Returns the rows as the network got them."""
    fed = fit_steps(estimator, train, plan.roles_after_steps)
    network_of(estimator).fit_examples(fed)
    return fed


def run_fold(
    estimator: Any,
    train: Examples,
    held: Examples,
    rows: Array,
    plan: Plan,
    on_stage: OnStage = ignore_stage,
) -> FoldResult:
    """Fit `estimator` in place and the baselines on `train`, and predict `held` with each."""
    train, network = train.only_trusted(), network_of(estimator)
    on_stage(f"Training on {len(train):,} rows")
    fed = fit_in_place(estimator, train, plan)
    model, fed_held = network.model_, through_steps(estimator, held)
    on_stage(f"Scoring {len(held):,} held-out rows")
    result = FoldResult.of(model, train, fed_held, rows, plan)
    on_stage("Fitting the baselines")
    weighted = _with_class_weights(fed, network.settings_.class_weight)
    with nullcontext() if plan.baselines == "full" else one_thread():
        learned = learned_baselines(weighted, fed_held, plan, model.positive)
    learned |= {n: own_baseline(each, train, held) for n, each in plan.own_baselines.items()}
    twins, own = has_twin(train.roles, held.table, train.table), network.get_params(deep=False)
    return replace(
        result,
        baselines=result.baselines | {n: _decided_as(model, run) for n, run in learned.items()},
        n_train=len(train),
        train_scores=_scores_on(model, fed.sample(MAX_TRAINING_ROWS_SCORED), plan),
        has_twin=twins,
        twins_are_copies=twins_are_copies(train, float(twins.mean())),
        settings={n: v for n, v in network.settings_.as_dict().items() if n in own},
        history=network.history_,
    )


def _scores_on(model: Model, data: Examples, plan: Plan) -> dict[str, float]:
    outputs = predict_outputs(model, data.table, data.targets)
    scored = Scored(data.targets, outputs, Bootstrap.plain(data.weights_or_ones()), model.positive)
    return point_scores(figures_of(plan.metrics, scored))


def _with_class_weights(train: Examples, class_weight: Any) -> Examples:
    """The baselines get the network's class weights, or its recall would look like skill."""
    if class_weight == "none":
        return train
    weights = train.weights_or_ones()
    factors = class_weights(class_weight, train.targets, weights)[train.targets.values]
    return replace(train, weights=weights * factors)


def _decided_as(model: Model, run: BaselineRun) -> BaselineRun:
    """At the network's threshold, for the same reason."""
    if model.task == "regression":
        return run
    values = np.asarray(run.outputs.values)
    return replace(run, outputs=Outputs(values, model.decide(values)))
