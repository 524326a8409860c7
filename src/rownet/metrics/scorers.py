"""Metrics that watch a run: any that scikit-learn knows, each with its direction."""

import inspect
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from rownet.errors import RownetError, did_you_mean
from rownet.features.targets import Targets
from rownet.metrics.quick import QuickMetric, quick_metric
from rownet.model.head import Head
from rownet.tables.table import Array

SHORT_NAMES = {
    "mae": "mean_absolute_error",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "auc": "roc_auc",
}
COST_ENDINGS = ("_error", "_loss", "_deviance")
ON_EVERY_CLASS = ("log_loss", "brier_score_loss", "d2_log_loss_score", "top_k_accuracy_score")
ON_PROBABILITIES = ("roc_auc_score", "average_precision_score", *ON_EVERY_CLASS)


@dataclass(frozen=True)
class Metric:
    name: str
    sign: int
    """1 if higher is better, -1 if lower is."""
    scorer: Callable[..., float]
    """A scikit-learn scorer: higher is better."""
    on_labels: bool = False
    """A user's own scorer sees the classes as they were given, not their indexes."""
    quick: QuickMetric | None = None
    """Gives the scorer's value in less time."""

    def measure(self, head: Head, responses: Array, targets: Targets, weights: Array) -> float:
        """NaN where the rows leave it undefined."""
        truth = targets.values
        if self.quick:
            predicted = responses if head.task == "regression" else head.choose(np, responses)
            if not head.positive:
                truth, predicted = 1 - truth, 1 - predicted
            return self.sign * self.quick(truth, predicted, weights)
        if "auc" in self.name and _lacks_a_class(targets):
            return math.nan
        answers = _Answers(head, responses, self.on_labels)
        if targets.task == "regression":
            truth = head.predictions(truth)
        elif truth.ndim == 1:
            truth = answers.labels[truth]
        weighted = {} if np.ptp(weights) == 0 else {"sample_weight": weights}
        with config_context(skip_parameter_validation=True, assume_finite=True):
            return self.sign * float(self.scorer(answers, None, truth, **weighted))


def _lacks_a_class(targets: Targets) -> bool:
    if targets.values.ndim == 2:
        return not np.ptp(targets.values, axis=0).all()
    return len(np.unique(targets.values)) < len(targets.classes)


class _Answers(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for an estimator, so that scorers share one forward pass."""

    def __init__(self, head: Head, responses: Array, on_labels: bool) -> None:
        self.head, self.responses = head, responses
        # Scorers take the last class as the positive one.
        self.order = np.arange(len(head.classes))[:: 1 if head.positive or on_labels else -1]
        self.labels = head.classes if on_labels else self.order
        self.classes_ = self.labels[self.order]
        if head.task == "multilabel":
            self.classes_ = np.arange(len(head.names))

    def predict(self, _: None) -> Array:
        if self.head.task in ("regression", "multilabel"):
            return self.head.predictions(self.responses)
        return np.asarray(self.labels[self.head.choose(np, self.responses)])

    def predict_proba(self, _: None) -> Array:
        return self.responses[:, self.order] if self.head.task == "binary" else self.responses

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.head.task == "regression" else "classifier"
        return tags


def metric_of(choice: Any, head: Head) -> Metric:
    """From a name, a function of (y_true, y_pred) or a scorer."""
    if isinstance(choice, str):
        return _named(choice, head)
    if not callable(choice):
        raise RownetError(f"A metric is a name, a function or a scorer, not {choice!r}.")
    scorer = deepcopy(choice) if hasattr(choice, "_score_func") else _scorer_of(choice)
    name = _name_of(scorer._score_func).removesuffix("_score")
    scorer = _completed(scorer, head, head.classes, head.positive)
    return Metric(name, scorer._sign, scorer, on_labels=True)


def _scorer_of(function: Any) -> Any:
    name = _name_of(function)
    is_cost = name.endswith(COST_ENDINGS)
    if not is_cost and not name.endswith("_score") and not hasattr(metrics, name):
        raise RownetError(
            f"The name of the metric {name!r} does not say which way is better. End it in _score "
            "or _error, or wrap it in sklearn.metrics.make_scorer."
        )
    method = "predict_proba" if name in ON_PROBABILITIES else "predict"
    return metrics.make_scorer(function, greater_is_better=not is_cost, response_method=method)


def _name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def _named(name: str, head: Head) -> Metric:
    known = metrics.get_scorer_names()
    full = SHORT_NAMES.get(name, name.removesuffix("_score"))
    if head.task == "multiclass" and full == "roc_auc":
        full = "roc_auc_ovr"
    for spelling, sign in ((full, 1), (name, 1), (f"neg_{full}", -1), (f"neg_{name}", -1)):
        if spelling in known:
            scorer = _completed(metrics.get_scorer(spelling), head, np.arange(len(head.classes)), 1)
            return Metric(name, sign, scorer, quick=quick_metric(spelling, head.task))
    names = [*SHORT_NAMES, "loss", *(each.removeprefix("neg_") for each in known)]
    raise RownetError(f"There is no metric {name!r}. {did_you_mean(name, names)}")


def _completed(scorer: Any, head: Head, classes: Array, positive: int) -> Any:
    """Tell a scorer what it was not told: which class is positive, and that a class may be absent.

    An epoch may predict no row of a class, and a fold may hold none: neither is an error.
    """
    function = scorer._score_func
    known: dict[str, Any] = {"zero_division": 0}
    if head.task == "binary":
        known["pos_label"] = classes.tolist()[positive]
    if _name_of(function) in ON_EVERY_CLASS and head.task != "multilabel":
        known["labels"] = classes
    parameters, given = inspect.signature(function).parameters, getattr(function, "keywords", {})
    untold = {key: known[key] for key in known if key in parameters and key not in given}
    scorer._kwargs = untold | scorer._kwargs
    return scorer
