"""The user's own estimators as baselines: they get the same rows, as the user gave them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from rownet.data.examples import Examples
from rownet.errors import RownetError
from rownet.evaluation.baselines import BASELINE_LABELS, BaselineRun, with_every_class
from rownet.evaluation.pipelines import labels_of, last_step
from rownet.features.targets import Targets
from rownet.metrics.outputs import Outputs, widened
from rownet.tables.table import Array


def check_own_baselines(estimators: Mapping[str, Any], targets: Targets) -> None:
    method = "predict" if targets.task == "regression" else "predict_proba"
    for name, estimator in estimators.items():
        if name in BASELINE_LABELS:
            raise RownetError(f"A built-in baseline is called {name!r}. Give yours another name.")
        if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", method)):
            raise RownetError(
                f"The baseline {name!r} must be a scikit-learn estimator with fit and {method}."
            )


def own_baseline(estimator: Any, train: Examples, held: Examples) -> BaselineRun:
    """It gets the weights if its `fit` takes them."""
    fitted, weights = clone(estimator), {}
    if train.weights is not None and has_fit_parameter(last_step(fitted), "sample_weight"):
        step = f"{fitted.steps[-1][0]}__" if hasattr(fitted, "steps") else ""
        weights = {f"{step}sample_weight": train.weights / train.weights.mean()}
    fitted.fit(train.source, labels_of(train.targets), **weights)
    values = widened(_values(fitted, held.source, train.targets), held.targets)
    return BaselineRun(Outputs.likeliest(values, train.targets), len(train))


def _values(fitted: Any, X: Any, targets: Targets) -> Array:
    if targets.task == "regression":
        return np.asarray(fitted.predict(X), np.float64).reshape(-1, len(targets.names))
    chances = fitted.predict_proba(X)
    if targets.task != "multilabel":
        places = [targets.classes.tolist().index(label) for label in fitted.classes_.tolist()]
        return with_every_class(chances, np.array(places), targets)
    if isinstance(chances, list):  # one array for each label
        return np.stack([each[:, -1] for each in chances], axis=1)
    return np.asarray(chances)
