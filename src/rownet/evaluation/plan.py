"""The choices that an evaluation makes around the estimator's own settings."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from sklearn.base import clone, is_classifier

from rownet.errors import RownetError, did_you_mean
from rownet.features.targets import Targets
from rownet.metrics.registry import metric_of
from rownet.settings.checks import checked
from rownet.settings.recipe import SEARCH_SECONDS

Baselines = Literal["auto", "full", "linear", "constant"]
OnStage = Callable[[str], object]
"""Told, in a few words, which stage is starting."""

TIME_SHARE_OF_FITS = 0.93
"""Of a time limit. The rest is left for scoring and the baselines."""
SHORTEST_FIT_SECONDS = 0.01


def ignore_stage(stage: str) -> None:
    """The `on_stage` of a caller who shows no progress."""


@dataclass(frozen=True)
class Plan:
    metric: str
    """The one on which the network is compared with the baselines."""
    baselines: Baselines = "auto"
    alpha: float | None = None
    max_correlation: float | None = None
    coverage: float = 0.9

    def __post_init__(self) -> None:
        if self.baselines not in get_args(Baselines):
            hint = did_you_mean(self.baselines, get_args(Baselines))
            raise RownetError(f"baselines cannot be {self.baselines!r}. {hint}")
        if self.alpha is not None and not self.alpha > 0:
            raise RownetError(f"alpha must be above 0, not {self.alpha!r}.")
        if not 0 < self.coverage < 1:
            raise RownetError(f"coverage must lie between 0 and 1, not {self.coverage!r}.")


def compared_metric(metric: str | None, targets: Targets, class_weight: Any) -> str:
    if metric is None and targets.task == "regression":
        return "rmse" if len(targets.names) == 1 else "r2"  # targets may differ in their units
    if metric is None:
        skewed = class_weight not in (None, "none")  # on purpose, which log loss would punish
        return "roc_auc" if targets.task == "binary" or skewed else "log_loss"
    return metric_of(metric, targets.task).name


def targets_to_fit(estimator: Any, y: Any) -> Targets:
    if not hasattr(estimator, "get_params") or "columns" not in estimator.get_params(deep=False):
        raise RownetError(
            f"Expected a rownet estimator, such as NetClassifier(), not {type(estimator).__name__}."
        )
    return Targets.of(y, classify=is_classifier(estimator))


def seed_of(estimator: Any) -> int:
    return int(checked({"random_state": estimator.random_state}).get("random_state", 0))


def deadline_of(estimator: Any) -> float | None:
    """The estimator's time limit, begun now. By the wall clock, which other machines share."""
    searches = getattr(estimator, "preset", None) == "best"
    given = checked({"time_limit": estimator.time_limit})
    limit = given.get("time_limit", SEARCH_SECONDS if searches else None)
    return None if limit is None else time.time() + limit


def seconds_left(deadline: float) -> float:
    return deadline - time.time()


def copy_for(estimator: Any, part: str, deadline: float | None, share: float) -> Any:
    """An unfitted copy, with its own checkpoint and its share of the time that is left."""
    copy = clone(estimator)
    if estimator.checkpoint:
        copy.set_params(checkpoint=str(Path(estimator.checkpoint) / part))
    if deadline is not None:
        copy.set_params(time_limit=max(share * seconds_left(deadline), SHORTEST_FIT_SECONDS))
    return copy
