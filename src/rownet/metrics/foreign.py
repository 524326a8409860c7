"""Metrics from outside: scikit-learn's scorers, and plain functions of (y_true, y_pred)."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator

from rownet.callables import parameters_of
from rownet.errors import RownetError
from rownet.metrics.formulas import Scored
from rownet.tables.table import Array

Adapted = tuple[str, int, Callable[[Scored], Array]]
"""A metric's name, 1 if higher is better or else -1, and its formula."""

COST_ENDINGS = ("_error", "_loss", "_deviance")
ON_EVERY_CLASS = ("log_loss", "brier_score_loss", "d2_log_loss_score", "top_k_accuracy_score")
ON_PROBABILITIES = ("roc_auc_score", "average_precision_score", *ON_EVERY_CLASS)
N_RESAMPLES = 200
"""Fewer than the built-in metrics get, since each resample is one more call."""


def names() -> list[str]:
    return [name.removeprefix("neg_") for name in metrics.get_scorer_names()]


def is_for_numbers(name: str) -> bool:
    """Whether one of scikit-learn's named scorers is for regression."""
    return name.endswith(("_error", "_error_score", "_deviance", "_variance"))


def named(name: str) -> Adapted | None:
    """One of scikit-learn's scorers, with or without its `neg_` and its `_score`."""
    bare, known = name.removeprefix("neg_"), metrics.get_scorer_names()
    spellings = (name, name.removesuffix("_score"), f"neg_{name}")
    if (spelling := next((each for each in spellings if each in known), None)) is None:
        return None
    kind, _, average = spelling.partition("_")
    if kind in ("precision", "recall", "f1", "jaccard"):  # as functions, they take zero_division
        function = partial(getattr(metrics, f"{kind}_score"), average=average or "binary")
        return bare, 1, partial(_resampled, bare, partial(_call_function, function))
    sign, scorer = -1 if spelling.startswith("neg_") else 1, metrics.get_scorer(spelling)
    return bare, sign, partial(_resampled, bare, partial(_call_on_codes, scorer, sign))


def adapted(choice: Any) -> Adapted:
    """A scorer takes (estimator, X, y), and a function (y_true, y_pred)."""
    parameters = parameters_of(choice).values()
    required = [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    name = _name_of(choice)
    if len(required) >= 3:
        # Only its repr tells what a scorer wraps. That names the figure and gives a cost its usual
        # sign; which of two figures is better never depends on it.
        made = re.match(r"make_scorer\((?:functools.partial\(<function )?(\w+)", repr(choice))
        name, sign = made[1] if made else name, -1 if "is_better=False" in repr(choice) else 1
        call = partial(_call_scorer, choice, sign)
    elif name.endswith((*COST_ENDINGS, "_score")) or hasattr(metrics, name):
        sign, call = -1 if name.endswith(COST_ENDINGS) else 1, partial(_call_function, choice)
    else:
        raise RownetError(
            f"The name of the metric {name!r} does not say which way is better. End it in _score "
            "or _error, or wrap it in sklearn.metrics.make_scorer."
        )
    name = name.removesuffix("_score")
    return name, sign, partial(_resampled, name, call)


def _name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def _resampled(name: str, call: Callable[[Scored], float], scored: Scored) -> Array:
    def attempt(part: Scored) -> float:
        try:
            return call(part)
        except (ValueError, AttributeError, TypeError) as error:
            if part is not scored or (isinstance(error, ValueError) and _lacks_a_class(part)):
                return np.nan
            raise RownetError(
                f"The metric {name!r} does not suit this {scored.targets.task} task: {error}"
            ) from error

    bootstrap, rows = scored.bootstrap, np.arange(len(scored.targets))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        whole = np.nan if "auc" in name and _lacks_a_class(scored) else attempt(scored)
        drawn = [
            attempt(scored.take(rows.repeat(draw[bootstrap.blocks].astype(int))))
            for draw in bootstrap.draws[1 : 1 + N_RESAMPLES * np.isfinite(whole)]
        ]
    return np.append(whole, np.resize(drawn or np.nan, len(bootstrap.draws) - 1))


def _lacks_a_class(scored: Scored) -> bool:
    targets = scored.targets
    if targets.task == "multilabel":
        return not np.ptp(targets.values, axis=0).all()
    return targets.task != "regression" and len(np.unique(targets.values)) < len(targets.classes)


class _Answers(BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted estimator, with the predictions already made."""

    def __init__(self, scored: Scored) -> None:
        self.scored, targets, weights = scored, scored.targets, scored.bootstrap.weights
        several = targets.task == "multilabel"
        self.classes_ = np.arange(len(targets.names)) if several else targets.classes
        self.truth = self._as_given(targets.values)
        self.weighted = {"sample_weight": weights} if np.ptp(weights) else {}

    def predict(self, _: None) -> Array:
        return self._as_given(self.scored.outputs.decisions)

    def predict_proba(self, _: None) -> Array:
        return self.scored.outputs.values

    def _as_given(self, values: Array) -> Array:
        if values.ndim == 1:
            return np.asarray(self.classes_[values])
        return values[:, 0] if values.shape[1] == 1 else 1 * values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        regresses = self.scored.targets.task == "regression"
        tags.estimator_type = "regressor" if regresses else "classifier"
        return tags


def _call_function(function: Any, scored: Scored) -> float:
    """Tell it what it was not told: which class is positive, and that a class may be absent."""
    answers, name, task = _Answers(scored), _name_of(function), scored.targets.task
    parameters, given = parameters_of(function), getattr(function, "keywords", {})
    known: dict[str, Any] = {"zero_division": 0}
    if task == "binary":
        known["pos_label"] = given.get("pos_label", answers.classes_.tolist()[scored.positive])
    if name in ON_EVERY_CLASS and task != "multilabel":
        known["labels"] = answers.classes_
    predicted = answers.predict_proba(None) if name in ON_PROBABILITIES else answers.predict(None)
    if name in ON_PROBABILITIES and task == "binary":
        chosen = "pos_label" in parameters
        predicted = predicted[
            :, answers.classes_.tolist().index(known["pos_label"]) if chosen else 1
        ]
    untold = {key: known[key] for key in known if key in parameters and key not in given}
    return float(function(answers.truth, predicted, **untold, **answers.weighted))


def _call_scorer(scorer: Any, sign: int, scored: Scored) -> float:
    """It sees the classes as they were given, unless it insists on a positive class called 1."""
    answers = _Answers(scored)
    try:
        return sign * float(scorer(answers, None, answers.truth, **answers.weighted))
    except ValueError:
        if scored.targets.task != "binary":
            raise
        return _call_on_codes(scorer, sign, scored)


def _call_on_codes(scorer: Any, sign: int, scored: Scored) -> float:
    """With the classes numbered from 0, and of two the positive one last."""
    targets, outputs = scored.targets, scored.outputs
    targets = replace(targets, classes=np.arange(len(targets.classes)))
    if targets.task == "binary" and not scored.positive:
        targets = replace(targets, values=1 - targets.values)
        outputs = replace(outputs, values=outputs.values[:, ::-1], decisions=1 - outputs.decisions)
    answers = _Answers(Scored(targets, outputs, scored.bootstrap))
    return sign * float(scorer(answers, None, answers.truth, **answers.weighted))
