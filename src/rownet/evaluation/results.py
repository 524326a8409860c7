"""What an evaluation found, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

import numpy as np

from rownet.evaluation.dataset import Dataset
from rownet.evaluation.metrics import HEADLINES
from rownet.evaluation.predictions import Predictions
from rownet.evaluation.resampling import Interval
from rownet.features.roles import ColumnRole
from rownet.features.targets import Task
from rownet.model import Model

Standing = Literal["better", "level", "worse", "unknown"]


class Result:
    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON. Models and single rows, which `repr` omits, are omitted here too."""
        return dict(_plain(self))


@dataclass(frozen=True)
class Note(Result):
    kind: str
    text: str


@dataclass(frozen=True)
class Breakdown(Result):
    """The scores of one class, label or target."""

    n_rows: int
    scores: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class Coefficients(Result):
    """One linear equation. For classes it gives log odds."""

    intercept: float
    per_unit: dict[str, float]
    """The change for one unit of each input, in the column's own units."""
    standardised: dict[str, float]
    """The change for one standard deviation, which compares between inputs."""


@dataclass(frozen=True)
class Baseline(Result):
    scores: dict[str, float]
    intervals: dict[str, Interval]
    standard_errors: dict[str, float]
    advantage: float
    """By how much the network leads on the compared metric. Negative if it trails."""
    advantage_interval: Interval | None
    network_is: Standing
    n_train: int
    coefficients: dict[str, Coefficients]
    """By target or class, for linear models."""


@dataclass(frozen=True)
class Comparison(Result):
    """The network beside the strongest baseline."""

    metric: str
    rival: str
    network_is: Standing
    text: str


@dataclass(frozen=True)
class Verdict(Result):
    kind: Literal["underfitted", "well fitted", "overfitted", "no signal"]
    text: str
    advice: str


@dataclass(frozen=True)
class Leak(Result):
    column: str
    strength: float
    """How well this column alone tells the target: 0 by chance, 1 without error."""


@dataclass(frozen=True)
class Twins(Result):
    """Scored rows whose every input equals that of a training row."""

    n_rows: int
    share: float
    scores_without: dict[str, float]


@dataclass(frozen=True)
class Coverage(Result):
    """How the prediction intervals did on the scored rows."""

    asked: float
    measured: float
    mean_width: float


@dataclass(frozen=True)
class Importance(Result):
    """The harm done by shuffling each column, greatest first."""

    measure: str
    columns: tuple[str, ...]
    means: tuple[float, ...]
    standard_errors: tuple[float, ...]
    n_rows: int


@dataclass(frozen=True)
class Effect(Result):
    """The mean prediction when one column is set to each of some values in every row."""

    column: str
    role: str
    values: tuple[float, ...] | tuple[str, ...]
    """Numbers in the column's own units, levels, or dates in ISO 8601."""
    curves: dict[str, tuple[float, ...]]
    """By target, or by class as a probability."""


@dataclass(frozen=True)
class Explanation(Result):
    importance: Importance
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Provenance(Result):
    """What it takes to get the same result again."""

    settings: dict[str, Any]
    options: dict[str, Any]
    versions: dict[str, str]
    data_hash: str


@dataclass(frozen=True, eq=False)
class Evaluation(Result):
    """The result of `fit_and_score`, `cross_validate` and `evaluate`."""

    job: Literal["fit", "cv", "evaluate"]
    task: Task
    target_names: tuple[str, ...]
    classes: tuple[Any, ...]
    positive: Any
    """The positive class of two, else None."""
    threshold: float | None
    """That of `model`, or the median over the folds."""
    n_rows: int
    n_scored: int
    split: str
    """Which rows were scored, as a sentence."""
    grouped: bool
    refitted: bool
    scores: dict[str, float]
    """The mean over the folds, in cross-validation. An undefined metric is absent."""
    intervals: dict[str, Interval]
    standard_errors: dict[str, float]
    fold_scores: tuple[dict[str, float], ...]
    train_scores: dict[str, float]
    per_class: dict[str, Breakdown]
    per_target: dict[str, Breakdown]
    baselines: dict[str, Baseline]
    comparison: Comparison
    verdict: Verdict | None
    notes: tuple[Note, ...]
    leaks: tuple[Leak, ...]
    twins: Twins | None
    coverage: Coverage | None
    roles: tuple[ColumnRole, ...]
    explanation: Explanation | None
    provenance: Provenance
    model: Any = field(repr=False)
    """The estimator to use and save. None after cross-validation."""
    predictions: Predictions = field(repr=False)
    history: Mapping[str, list[Any]] = field(repr=False)
    """Of the scored fit, or of the first fold."""
    held_out: tuple[tuple[Model, Dataset], ...] = field(repr=False)
    """Each scored model, with a sample of the rows that it never saw."""

    @property
    def headline(self) -> tuple[str, ...]:
        """The few metrics worth showing first."""
        names = dict.fromkeys([*HEADLINES[self.task], self.comparison.metric])
        return tuple(name for name in names if name in self.scores)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    return str(getattr(value, "__name__", value))
