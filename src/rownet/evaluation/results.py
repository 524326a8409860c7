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
from rownet.tables.table import Array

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
    label: str
    """Its name in prose."""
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
    lower_is_better: bool
    rival: str
    network_is: Standing
    text: str


@dataclass(frozen=True)
class Verdict(Result):
    kind: Literal["well fitted", "underfitted", "overfitted", "no signal", "unreliable"]
    text: str
    advice: str


@dataclass(frozen=True)
class Duplicates(Result):
    """Held-out rows whose every input equals that of a training row."""

    n_rows: int
    share: float
    counted: bool
    """False if they are copies, which the scores leave out, and not repeats by chance."""
    scores_with: dict[str, float]
    scores_without: dict[str, float]


@dataclass(frozen=True)
class SplitCheck(Result):
    """The rows did not look independent, so a second split was scored beside the random one."""

    kind: Literal["subjects", "copies", "date", "order"]
    column: str | None
    evidence: str
    chosen: bool
    """Whether the headline comes from the second split."""
    other_label: str
    """The split that was not chosen, in two or three words."""
    other_scores: dict[str, float]


@dataclass(frozen=True)
class Fifth(Result):
    """The scored rows whose predictions lie from `low` to `high`."""

    low: float
    high: float
    measured: float
    mean_width: float


@dataclass(frozen=True)
class Coverage(Result):
    """How the prediction intervals and quantiles did on the scored rows."""

    asked: float
    measured: float
    interval: Interval | None
    """The 95% range of `measured`."""
    standard_error: float | None
    mean_width: float
    pinball_loss: float | None
    """The mean over the levels 0.05, 0.1, ..., 0.95."""
    fifths: tuple[Fifth, ...]
    """From the lowest predictions to the highest. Empty for several targets."""


@dataclass(frozen=True)
class AtFit(Result):
    """The held-out scores that the model was saved with, and how today's compare."""

    scores: dict[str, float]
    metric: str
    now_is: Standing
    """On `metric`. It is "level" if chance can explain the gap."""
    coverage: float | None
    coverage_is: Standing
    text: str


@dataclass(frozen=True)
class Threshold(Result):
    """What calling a row positive above `threshold` would do. Counts follow any weights."""

    threshold: float
    called: float
    """The fraction of rows that are called positive."""
    precision: float | None
    recall: float
    false_positives: float
    false_negatives: float


@dataclass(frozen=True)
class Decisions(Result):
    """For two classes: a table of thresholds, and the gains curve."""

    thresholds: tuple[Threshold, ...]
    called: tuple[float, ...]
    """Fractions of the rows from 0 to 1, likeliest positives first."""
    found: tuple[float, ...]
    """The fraction of all positives that lie among each of those."""


@dataclass(frozen=True)
class Segments(Result):
    """The scores for each value of one column."""

    column: str
    values: dict[str, Breakdown]


@dataclass(frozen=True)
class Subjects(Result):
    """The scores when each group counts once, however many rows it has."""

    n_subjects: int
    averaged: bool
    """Whether each has one target, which its mean prediction is scored against."""
    scores: dict[str, float]
    intervals: dict[str, Interval]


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
    split_check: SplitCheck | None
    grouped: bool
    refitted: bool
    scores: dict[str, float]
    """The mean over the folds, if there are `fold_scores`. An undefined metric is absent."""
    intervals: dict[str, Interval]
    standard_errors: dict[str, float]
    fold_scores: tuple[dict[str, float], ...]
    fold_labels: tuple[Any, ...]
    """One for each of `fold_scores`: the fold column's own values, or else 1, 2, ..."""
    train_scores: dict[str, float]
    per_class: dict[str, Breakdown]
    """Like every breakdown, from the rows of all folds together."""
    per_target: dict[str, Breakdown]
    per_subject: Subjects | None
    by: Segments | None
    at_fit: AtFit | None
    baselines: dict[str, Baseline]
    comparison: Comparison
    verdict: Verdict | None
    notes: tuple[Note, ...]
    leaks: tuple[Leak, ...]
    twins: Duplicates | None
    coverage: Coverage | None
    decisions: Decisions | None
    roles: tuple[ColumnRole, ...]
    filtered: dict[str, str]
    """The columns that the correlation filter dropped, each with the one that it repeated."""
    explanation: Explanation | None
    provenance: Provenance
    model: Any = field(repr=False)
    """What to use and save. After cross-validation, the mean of the folds' models."""
    predictions: Predictions = field(repr=False)
    history: Mapping[str, list[Any]] = field(repr=False)
    """Of the scored fit, or of the first fold."""
    held_out: tuple[tuple[Model, Examples], ...] = field(repr=False)
    """Each scored model, with a sample of the rows that it never saw."""
    held_out_rows: tuple[Array, ...] = field(repr=False)
    """The places of each of those samples' rows in the table that was scored."""

    @property
    def headline(self) -> tuple[str, ...]:
        """The few metrics worth showing first."""
        usual = HEADLINES[self.task]
        own = [] if self.comparison.metric in usual else [self.comparison.metric]
        return tuple(name for name in (*own, *usual) if name in self.scores)
