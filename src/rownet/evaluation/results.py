"""What an evaluation found, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rownet.data.examples import Examples
from rownet.evaluation.predictions import Predictions
from rownet.features.roles import ColumnRole
from rownet.features.targets import Task
from rownet.inspection.results import Explanation, Leak, Note, Provenance
from rownet.metrics.bootstrap import Interval
from rownet.metrics.registry import HEADLINES
from rownet.model import Model
from rownet.plain_data import Result

Standing = Literal["better", "level", "worse", "unknown"]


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
class Duplicates(Result):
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
    twins: Duplicates | None
    coverage: Coverage | None
    roles: tuple[ColumnRole, ...]
    explanation: Explanation | None
    provenance: Provenance
    model: Any = field(repr=False)
    """The estimator to use and save. None after cross-validation."""
    predictions: Predictions = field(repr=False)
    history: Mapping[str, list[Any]] = field(repr=False)
    """Of the scored fit, or of the first fold."""
    held_out: tuple[tuple[Model, Examples], ...] = field(repr=False)
    """Each scored model, with a sample of the rows that it never saw."""

    @property
    def headline(self) -> tuple[str, ...]:
        """The few metrics worth showing first."""
        names = dict.fromkeys([*HEADLINES[self.task], self.comparison.metric])
        return tuple(name for name in names if name in self.scores)
