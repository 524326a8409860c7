"""The start of an evaluation: its rows, its roles and its plan are settled here, once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier

from rownet.data.examples import Examples, typed
from rownet.evaluation.budget import deadline_of
from rownet.evaluation.own_baselines import check_own_baselines
from rownet.evaluation.pipelines import fit_steps, has_steps, labels_of, network_of
from rownet.evaluation.plan import OnStage, Plan
from rownet.evaluation.segments import segment_column
from rownet.features.roles import ColumnRole
from rownet.features.targets import Targets
from rownet.inspection.correlation import CorrelationFilter
from rownet.objectives.outliers import wild_targets
from rownet.settings.checks import checked

MAX_ROWS_CORRELATED = 200_000


@dataclass(frozen=True, eq=False)
class Run:
    estimator: Any
    data: Examples
    plan: Plan
    deadline: float | None
    on_stage: OnStage

    @classmethod
    def of(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        steering: tuple[Any, Any, Any],
        by: Any,
        on_stage: OnStage,
        **options: Any,
    ) -> Run:
        """`steering` is the groups, times and weights. X may be `Examples`, which hold it all."""
        network = network_of(estimator)
        deadline = deadline_of(network)
        data = X if isinstance(X, Examples) else _examples(estimator, X, y, steering)
        settings = network.get_params(deep=False)
        data = distrusting_wild_targets(data, settings)
        plan = Plan.of(settings, data.targets, **options)
        check_own_baselines(plan.own_baselines, data.targets)
        if has_steps(estimator) or plan.own_baselines:
            data = data.with_source(X)
        if by is not None:
            data = replace(data, by=segment_column(by, data.table, len(data)))
        fed = fit_steps(clone(estimator), data) if has_steps(estimator) else data
        roles, filtered = _filtered(fed, plan.max_correlation)
        if has_steps(estimator):
            plan = replace(plan, roles_after_steps=roles)
        else:
            data = replace(data, roles=roles)
        return cls(estimator, data, replace(plan, filtered=filtered), deadline, on_stage)

    def test_rows(self, X: Any, y: Any, steering: tuple[Any, Any, Any], by: Any) -> Examples:
        """The user's own held-out rows, in the run's columns and classes."""
        data = self.data
        if has_steps(self.estimator) and not _is_table(X):
            table = (
                clone(self.estimator[:-1]).fit(data.source, labels_of(data.targets)).transform(X)
            )
        else:
            table = X
        settings = network_of(self.estimator).get_params(deep=False)
        held = distrusting_wild_targets(data.like(table, y, *steering), settings, beside=data)
        held = held if data.source is None else held.with_source(X)
        return held if by is None else replace(held, by=segment_column(by, X, len(held)))

    @property
    def seed(self) -> int:
        given = checked({"random_state": network_of(self.estimator).random_state})
        return int(given.get("random_state", 0))


def distrusting_wild_targets(
    data: Examples, settings: Mapping[str, Any], beside: Examples | None = None
) -> Examples:
    """The rows `beside` help to show what is usual."""
    if data.targets.task != "regression" or settings.get("keep_outliers"):
        return data
    values = data.targets.values
    values = values if beside is None else np.concatenate([values, beside.targets.values])
    wild = wild_targets(values)[: len(data)]
    return replace(data, trusted=~wild) if wild.any() else data


def _examples(estimator: Any, X: Any, y: Any, steering: tuple[Any, Any, Any]) -> Examples:
    network = network_of(estimator)
    targets = Targets.of(y, classify=is_classifier(network))
    if not has_steps(estimator):
        return Examples.of(X, targets, *steering, roles=network.columns)
    table = X if _is_table(X) else clone(estimator[:-1]).fit_transform(X, labels_of(targets))
    return Examples.of(table, targets, *steering)


def _is_table(X: Any) -> bool:
    """A pipeline may also take, say, a list of texts, which only its steps make into a table."""
    return isinstance(X, Mapping) or (len(getattr(X, "shape", ())) == 2 and not issparse(X))


def _filtered(data: Examples, most: float | None) -> tuple[tuple[ColumnRole, ...], dict[str, str]]:
    """The roles after the correlation filter, and what it dropped. It never sees the target."""
    if most is None:
        return data.roles, {}
    numbers = (each for each in data.roles if each.role == "number")
    table = typed(data.sample(MAX_ROWS_CORRELATED).table, numbers)
    dropped = CorrelationFilter(most).fit(table).dropped_ if table.columns else {}
    roles = tuple(
        replace(each, role="drop", reason=f"correlated with {dropped[each.name]!r}")
        if each.name in dropped
        else each
        for each in data.roles
    )
    return roles, dropped
