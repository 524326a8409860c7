"""Every setting that a user can give, declared once: for the estimators and for the command.

None leaves a setting to the preset.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rownet.atomic import PathLike


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkOptions:
    preset: Literal["plain", "fast", "default", "best"] = "default"
    """Fills in every setting left unset: plain is one textbook network; fast, default and best
    are ensembles of rising cost."""
    hidden: Sequence[int] | None = None
    """The width of each hidden layer. With the plain preset, no layers give a linear model."""
    activation: str | Sequence[str] | None = None
    """relu, tanh, sigmoid, silu, gelu, selu or none: one for all layers, or one for each."""
    dropout: float | Sequence[float] | None = None
    """The share of units dropped in training: one for all layers, or one for each."""
    batch_norm: bool | Sequence[bool] | None = None
    """Normalise before the activation: one for all layers, or one for each."""


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingOptions:
    n_members: int | None = None
    """How many networks to train and average."""
    columns: Mapping[Any, str] | None = None
    """Roles for some columns: number, category, date or drop."""
    scaling: Literal["standard", "minmax", "robust", "none"] | None = None
    """How numbers are scaled."""
    monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None
    """1 for a column with which predictions may only rise, -1 for only fall: by name, or one of
    1, 0 and -1 for each column. For regression, and for the positive one of two classes."""
    loss: Any = None
    """cross_entropy, squared, absolute, huber, quantile, poisson, tweedie or gamma, with any
    constant as in quantile:0.9; or a function of outputs and targets."""
    optimizer: Any = None
    """sgd, adagrad, adadelta, rmsprop, adam, adamw or muon; or an optimiser of your own."""
    learning_rate: float | None = None
    """The highest rate that the schedule reaches."""
    momentum: float | None = None
    """Momentum of sgd, rmsprop and muon; the first beta of adam and adamw. 0 is off."""
    weight_decay: float | None = None
    """An L2 penalty, decoupled from the gradient in adamw and muon. 0 is off."""
    l1: float | None = None
    """An L1 penalty on the layers' weights. 0 is off."""
    schedule: Any = None
    """constant, linear, cosine, one_cycle or plateau, with any constants as in
    plateau:factor=0.5,patience=25."""
    batch_size: int | Literal["full"] | None = None
    """Rows in each step, or full."""
    shuffle: bool | None = None
    """Draw a new order of rows for each epoch."""
    max_epochs: int | None = None
    """The most passes over the training rows."""
    patience: int | None = None
    """Stop after this many epochs without a better monitored value. 0 is off."""
    monitor: Any = None
    """What picks the best epoch: loss, or a metric such as f1_weighted or mae."""
    metrics: Sequence[Any] | None = None
    """Metrics to record after each epoch, on training and validation rows."""
    restore_best: bool | None = None
    """Keep the best epoch's weights rather than the last."""
    validation_fraction: float | None = None
    """The share of rows that each member validates on. 0 trains on all, for exactly max_epochs."""
    time_limit: float | None = None
    """Seconds for the whole fit. inf is off."""
    callbacks: Sequence[Callable[[Any], bool | None]] | None = None
    """Functions that are given each Epoch. Returning True stops that member."""
    checkpoint: PathLike | None = None
    """A folder in which to keep progress, so that a killed run resumes."""
    warm_start: bool = False
    """Go on from the weights of the previous fit."""
    device: str = "cpu"
    """cpu, cuda, or auto to take a GPU where it pays."""
    n_jobs: int | None = None
    """How many members train at once. By default, one on each core."""
    random_state: int | None = 0
    """The seed of every random choice."""
    verbose: int = 0
    """0 is silent, 1 shows a progress bar, 2 a line for each epoch."""


@dataclass(kw_only=True, eq=False, repr=False)
class ClassOptions:
    class_weight: Literal["balanced", "none"] | Mapping[Any, float] | None = None
    """balanced, none, or a weight for each class."""
    threshold: float | str | None = None
    """Predict the positive class above this probability; or a goal to choose it for on validation
    rows: a metric such as f1, recall:0.9, precision:0.8 or cost:fp=1,fn=5."""
    positive: Any = None
    """Of two classes, the positive one. By default, the one that names an event, such as disease
    beside healthy, or else the later in sorted order."""


@dataclass(kw_only=True, eq=False, repr=False)
class RegressionOptions:
    scale_target: bool | None = None
    """Train on the standardised target. Predictions are in the target's own units either way."""
    keep_outliers: bool | None = None
    """Also learn from targets that lie too far from all others to be measurements, as 999999 or
    -999 typed for "unknown" do. By default their rows are left out, with a warning."""
