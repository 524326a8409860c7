"""Every metric by name. `monitor=`, `metrics=`, `metric=` and `threshold=` all look here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from rownet.errors import RownetError, did_you_mean
from rownet.features.targets import Task
from rownet.metrics import foreign, formulas
from rownet.metrics.formulas import Scored, mean_where_defined
from rownet.tables.table import Array
from rownet.threads import one_thread

Formula = Callable[..., Array]
Figures = dict[str, Array]

CLASSES: tuple[Task, ...] = ("binary", "multiclass", "multilabel")
NUMBERS: tuple[Task, ...] = ("regression",)


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    """Its name in prose."""
    sign: int
    """1 if higher is better, -1 if lower is."""
    tasks: tuple[Task, ...]
    formula: Formula
    """From `Scored` to a figure, or to one for each class or target, of which it is the mean."""
    by_part: Formula | None = None
    """The figure of each class or label, if `formula` does not give it."""
    aliases: tuple[str, ...] = ()
    has_unit: bool = False
    of_decisions: bool = False
    """It looks only at the class that each row is given, not at the probabilities."""
    loss: str | None = None
    """The loss that it judges. Unless asked for, it is reported only for models with that loss."""
    constant: tuple[str, float] | None = None
    """What `formula` takes from that loss, and the value for a model without it."""

    def figures(self, scored: Scored) -> Array:
        """One figure for each resample. A class or target that lacks one is passed over."""
        found = self._call(self.formula, scored)
        return found if found.ndim == 1 else mean_where_defined(found, axis=1)

    def parts(self, scored: Scored) -> Array | None:
        """[resamples, classes, labels or targets], if the metric can be broken down."""
        found = self._call(self.by_part or self.formula, scored)
        return found if found.ndim == 2 else None

    def value(self, scored: Scored) -> float:
        """For choosing an epoch or a threshold: NaN if any class or target lacks a figure."""
        return float(self._call(self.formula, scored)[0].mean())

    def _call(self, formula: Formula, scored: Scored) -> Array:
        with np.errstate(all="ignore"):
            return formula(scored, **dict([self.constant] if self.constant else []))


def _ratios() -> Iterable[Metric]:
    for average in ("", "weighted", "macro"):
        for kind, label in {"precision": "precision", "recall": "recall", "f1": "F1"}.items():
            yield Metric(
                f"{kind}_{average}".rstrip("_"),
                f"{average} {label}".lstrip(),
                1,
                CLASSES if average else ("binary",),
                partial(formulas.averaged_ratio, kind=kind, average=average),
                None if average else partial(formulas.class_ratio, kind=kind),
                of_decisions=True,
            )


def _error(name: str, label: str, formula: Formula, alias: str, **more: Any) -> Metric:
    return Metric(name, label, -1, NUMBERS, formula, aliases=(alias,), has_unit=True, **more)


def _deviance(loss: str, label: str, power: float) -> Metric:
    name, formula = f"{loss}_deviance", partial(formulas.deviance, power=power)
    constant = ("power", power) if loss == "tweedie" else None
    return _error(name, f"{label} deviance", formula, f"mean_{name}", loss=loss, constant=constant)


METRICS = {
    each.name: each
    for each in (
        Metric(
            "accuracy",
            "accuracy",
            1,
            CLASSES,
            formulas.accuracy,
            formulas.label_accuracy,
            of_decisions=True,
        ),
        *_ratios(),
        Metric("roc_auc", "ROC AUC", 1, CLASSES, formulas.roc_auc, aliases=("auc", "roc_auc_ovr")),
        Metric("average_precision", "average precision", 1, CLASSES, formulas.average_precision),
        Metric("log_loss", "log loss", -1, CLASSES, formulas.log_loss),
        _error("mse", "MSE", formulas.mse, "mean_squared_error"),
        _error("rmse", "RMSE", formulas.rmse, "root_mean_squared_error"),
        _error("mae", "MAE", formulas.mae, "mean_absolute_error"),
        Metric("r2", "R²", 1, NUMBERS, formulas.r2),
        _error(
            "pinball_loss",
            "pinball loss",
            formulas.pinball_loss,
            "mean_pinball_loss",
            loss="quantile",
            constant=("level", 0.5),
        ),
        _deviance("poisson", "Poisson", 1),
        _deviance("gamma", "gamma", 2),
        _deviance("tweedie", "Tweedie", 1.5),
    )
}
_SPELLINGS = {name: each for each in METRICS.values() for name in (each.name, *each.aliases)}

HEADLINES: Mapping[Task, tuple[str, ...]] = {
    "binary": ("roc_auc", "accuracy", "f1", "log_loss"),
    "multiclass": ("accuracy", "f1_weighted", "f1_macro", "log_loss"),
    "multilabel": ("f1_weighted", "f1_macro", "roc_auc", "log_loss"),
    "regression": ("r2", "rmse", "mae"),
}


def metric_of(choice: Any, task: Task, loss: Any = None) -> Metric:
    """The metric for a name, a function of (y_true, y_pred) or a scikit-learn scorer.

    `loss` is the model's, which gives the pinball loss its level and Tweedie's deviance its power.
    """
    metric = _looked_up(choice)
    if task not in metric.tasks:
        suited = [each.name for each in metrics_for(task, loss)]
        raise RownetError(
            f"The metric {choice!r} does not suit this {task} task. {did_you_mean(choice, suited)}"
        )
    return _with_constant(metric, loss)


def metrics_for(task: Task, loss: Any = None) -> list[Metric]:
    """Those that are reported unasked."""
    usual = (e for e in METRICS.values() if e.loss in (None, getattr(loss, "name", None)))
    return [_with_constant(each, loss) for each in usual if task in each.tasks]


def figures_of(metrics: Iterable[Metric], scored: Scored) -> Figures:
    with one_thread():
        return {metric.name: metric.figures(scored) for metric in metrics}


def spelled_as(choice: Any, metric: Metric) -> tuple[str, int]:
    """The name under which a history records `choice`, and -1 if that name negates the metric."""
    if not isinstance(choice, str):
        return metric.name, 1
    return choice, -1 if choice.startswith("neg_") else 1


def implied_kind(choice: Any) -> Literal["classification", "regression"] | None:
    """Either "classification" or "regression", if `choice` is a metric of only one of them."""
    try:
        tasks = _looked_up(choice.__name__ if hasattr(choice, "__name__") else choice).tasks
    except RownetError:
        return None
    if tasks == CLASSES + NUMBERS:
        return None
    return "regression" if tasks == NUMBERS else "classification"


def label_of(name: str) -> str:
    """A metric's name in prose. A user's own keeps its name."""
    return METRICS[name].label if name in METRICS else name


def figure(value: float, metric: str | None = None) -> str:
    """A score as text: three decimals if `metric` has no unit, else three or four digits."""
    if metric in METRICS and not METRICS[metric].has_unit and abs(value) < 10:
        return f"{value:z.3f}"
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    if 10 <= abs(value) < 1000:
        return f"{value:.4g}"
    return f"{value:.3f}" if value == 0 or 0.1 <= abs(value) < 10 else f"{value:#.3g}"


def _looked_up(choice: Any) -> Metric:
    if callable(choice):
        name, sign, formula = foreign.adapted(choice)
        return Metric(name, name, sign, CLASSES + NUMBERS, formula)
    if not isinstance(choice, str):
        raise RownetError(f"A metric is a name, a function or a scorer, not {choice!r}.")
    name = choice.removeprefix("neg_")
    if own := _SPELLINGS.get(name.removesuffix("_score")):
        if name == choice or own.sign < 0:
            return own
    elif found := foreign.named(choice):
        name, sign, formula = found
        tasks = NUMBERS if foreign.is_for_numbers(name) else CLASSES
        return Metric(name, name.replace("_", " "), sign, tasks, formula)
    known = [*_SPELLINGS, "loss", *foreign.names()]
    raise RownetError(f"There is no metric {choice!r}. {did_you_mean(choice, known)}")


def _with_constant(metric: Metric, loss: Any) -> Metric:
    if metric.constant is None or metric.loss != getattr(loss, "name", None):
        return metric
    return replace(metric, constant=(metric.constant[0], getattr(loss, metric.constant[0])))
