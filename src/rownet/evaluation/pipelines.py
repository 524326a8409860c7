"""A rownet estimator, alone or as the last step of a scikit-learn Pipeline."""

from dataclasses import replace
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.errors import RownetError
from rownet.features.roles import ColumnRole, decide_roles
from rownet.features.targets import Targets
from rownet.tables.frames import as_table
from rownet.tables.table import Array


def last_step(estimator: Any) -> Any:
    return estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator


def has_steps(estimator: Any) -> bool:
    """Whether anything comes before the network."""
    return len(getattr(estimator, "steps", ())) > 1


def network_of(estimator: Any) -> Any:
    network = last_step(estimator)
    if not hasattr(network, "fit_examples"):
        raise RownetError(
            "Expected a rownet estimator, such as NetClassifier(), or a Pipeline that ends in one, "
            f"not {type(network).__name__}. Other estimators can be given as baselines."
        )
    return network


def labels_of(targets: Targets) -> Array:
    """The targets as scikit-learn takes them."""
    values = targets.values
    if values.ndim == 1:
        return np.asarray(targets.classes[values])
    return values[:, 0] if values.shape[1] == 1 else values


def fit_steps(estimator: Any, train: Examples, roles: tuple[ColumnRole, ...] = ()) -> Examples:
    """Fit the steps before the network in place, and give the rows as they come out.

    `roles` are kept if the steps make the same columns as they did for the whole run.
    """
    if not has_steps(estimator):
        return train
    steps = estimator[:-1]
    table = as_table(steps.fit_transform(train.source, labels_of(train.targets)))
    estimator.steps[:-1] = steps.steps  # a pipeline with a cache fits copies
    if [each.name for each in roles] != list(table.columns):
        roles = decide_roles(table, network_of(estimator).columns)
    return replace(train, table=table, roles=roles)


def through_steps(estimator: Any, rows: Examples) -> Examples:
    """Other rows, as the fitted network gets them."""
    if not has_steps(estimator):
        return rows
    schema = network_of(estimator).model_.encoder.schema
    table = schema.align(estimator[:-1].transform(rows.source))
    return replace(rows, table=table, roles=schema.roles)
