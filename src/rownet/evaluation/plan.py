"""The choices that an evaluation makes once, for every fit and every score in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from rownet.errors import RownetError, did_you_mean
from rownet.features.roles import ColumnRole
from rownet.features.targets import Targets
from rownet.metrics.registry import METRICS, Metric, metric_of, metrics_for
from rownet.settings.checks import checked

Effort = Literal["auto", "full", "linear", "constant"]
SplitRule = Literal["auto", "random"]
OnStage = Callable[[str], object]
"""Told, in a few words, which stage is starting."""


def ignore_stage(stage: str) -> None:
    """The `on_stage` of a caller who shows no progress."""


@dataclass(frozen=True)
class Plan:
    metric: Metric
    """The one on which the network is compared with the baselines."""
    metrics: tuple[Metric, ...]
    loss: Any = None
    """The network's, which the baselines share."""
    baselines: Effort = "auto"
    own_baselines: Mapping[str, Any] = field(default_factory=dict)
    alpha: float | None = None
    max_correlation: float | None = None
    coverage: float = 0.9
    split: SplitRule = "auto"
    filtered: Mapping[str, str] = field(default_factory=dict)
    """The columns that the correlation filter dropped, each with the one that it repeated."""
    roles_after_steps: tuple[ColumnRole, ...] = ()
    """Of the columns that a pipeline hands to the network."""

    @classmethod
    def of(
        cls,
        settings: Mapping[str, Any],
        targets: Targets,
        metric: Any = None,
        baselines: Any = "auto",
        **options: Any,
    ) -> Plan:
        """`settings` are the network's, as it was given them or as a model file holds them."""
        loss = _loss_of(settings)
        default = _default_metric(targets, loss, settings.get("class_weight"))
        compared = metric_of(default if metric is None else metric, targets.task, loss)
        metrics = {each.name: each for each in (*metrics_for(targets.task, loss), compared)}
        return cls(compared, tuple(metrics.values()), loss, *_baselines_of(baselines), **options)

    def __post_init__(self) -> None:
        for name, choices in (("baselines", Effort), ("split", SplitRule)):
            if (given := getattr(self, name)) not in get_args(choices):
                hint = did_you_mean(given, get_args(choices))
                raise RownetError(f"{name} cannot be {given!r}. {hint}")
        if self.alpha is not None and not self.alpha > 0:
            raise RownetError(f"alpha must be above 0, not {self.alpha!r}.")
        if not 0 < self.coverage < 1:
            raise RownetError(f"coverage must lie between 0 and 1, not {self.coverage!r}.")

    @property
    def level(self) -> float | None:
        """The quantile that the network predicts, if it does not predict the mean."""
        is_median = getattr(self.loss, "name", None) == "absolute"
        return 0.5 if is_median else getattr(self.loss, "level", None)

    @property
    def power(self) -> float | None:
        """That of the network's deviance, in Tweedie's family."""
        return getattr(self.loss, "power", None)

    @property
    def options(self) -> dict[str, Any]:
        """For the record of how a result came about."""
        names = ("baselines", "alpha", "max_correlation", "coverage", "split")
        return {"metric": self.metric.name, **{name: getattr(self, name) for name in names}}


def own_metric(loss: Any) -> str | None:
    """The metric that a regression loss minimises, if that is not the squared error."""
    by_loss = {each.loss: name for name, each in METRICS.items() if each.loss} | {"absolute": "mae"}
    return by_loss.get(getattr(loss, "name", ""))


def _loss_of(settings: Mapping[str, Any]) -> Any:
    try:
        return checked({"loss": settings.get("loss")}).get("loss")
    except RownetError:  # a file holds only the name of a user's own; a wrong one stops the fit
        return None


def _default_metric(targets: Targets, loss: Any, class_weight: Any) -> str:
    if targets.task == "regression":
        # Several targets may differ in their units.
        return own_metric(loss) or ("rmse" if len(targets.names) == 1 else "r2")
    skewed = class_weight not in (None, "none")  # on purpose, which log loss would punish
    return "roc_auc" if targets.task == "binary" or skewed else "log_loss"


def _baselines_of(given: Any) -> tuple[Any, dict[str, Any]]:
    """The built-in set that is asked for, and the user's own estimators by name."""
    effort = "auto"
    own: dict[str, Any] = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, str):
            effort = item
        elif isinstance(item, Mapping):
            own |= {str(name): each for name, each in item.items()}
        else:
            name = type(item.steps[-1][1] if hasattr(item, "steps") else item).__name__
            own[f"{name} {len(own) + 1}" if name in own else name] = item
    return effort, own
