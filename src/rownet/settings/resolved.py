"""The settings of a run once its preset has filled them in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from rownet.atomic import PathLike
from rownet.features.encoders import Scaling
from rownet.network.forward import Architecture
from rownet.objectives.losses import CrossEntropy, Loss
from rownet.objectives.objective import LossFunction
from rownet.plain_data import to_json
from rownet.settings.recipe import Changes, Recipe
from rownet.settings.schedules import Schedule

PER_LAYER = ("activation", "dropout", "batch_norm")
RUNNING = ("callbacks", "checkpoint", "n_jobs", "verbose", "time_limit")
"""Settings that say how a run is watched and housed, not what it computes."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`options.py` says what each one means."""

    preset: str
    hidden: tuple[int, ...]
    activation: tuple[str, ...]
    dropout: tuple[float, ...]
    batch_norm: tuple[bool, ...]
    n_members: int
    columns: Mapping[Any, str]
    scaling: Scaling
    monotonic_cst: Mapping[Any, int] | tuple[int, ...]
    scale_target: bool
    keep_outliers: bool
    class_weight: str | Mapping[Any, float]
    threshold: float | str
    positive: Any
    loss: Loss | LossFunction
    optimizer: Any
    learning_rate: float
    momentum: float
    weight_decay: float
    l1: float
    schedule: Schedule
    batch_size: int | Literal["full"]
    shuffle: bool
    max_epochs: int
    patience: int
    monitor: Any
    metrics: tuple[Any, ...]
    restore_best: bool
    validation_fraction: float
    time_limit: float
    callbacks: tuple[Callable[[Any], bool | None], ...]
    checkpoint: PathLike | None
    warm_start: bool
    device: str
    n_jobs: int
    random_state: int
    verbose: int
    recipe: Recipe
    given: frozenset[str] = frozenset()
    """The settings that the user chose, which nothing varies."""

    def varied(self, changes: Changes) -> Settings:
        """With changes to these settings or their recipe, but for any that the user chose."""
        free = {name: value for name, value in changes.items() if name not in self.given}
        tuned = {name: free.pop(name) for name in vars(self.recipe) if name in free}
        free["recipe"] = replace(self.recipe, **tuned)
        settings = replace(self, **free)
        for name in PER_LAYER:  # one value for each layer, even if the layers have changed
            values = getattr(settings, name)
            free[name] = (values + values[-1:] * len(settings.hidden))[: len(settings.hidden)]
        return replace(self, **free)

    @property
    def variants(self) -> tuple[Changes, ...]:
        return self.recipe.variants

    @property
    def calibrated(self) -> bool:
        return self.recipe.calibrates and isinstance(self.loss, CrossEntropy)

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.hidden, self.activation, self.batch_norm, self.dropout)

    @property
    def has_dropout(self) -> tuple[bool, ...]:
        """For each layer, whether its program draws a mask. Variants share one that does."""
        varies = "dropout" not in self.given and any(
            "dropout" in each for each in self.recipe.variants
        )
        return tuple(varies or share > 0 for share in self.dropout)

    @property
    def program_key(self) -> tuple[Any, ...]:
        """Members that agree in this differ only in values that a program takes at run time."""
        shape = self.hidden, self.activation, self.batch_norm, self.batch_size
        return *shape, self.has_dropout, bool(self.l1), self.optimizer

    def as_dict(self) -> dict[str, Any]:
        """Plain data for JSON, without the checkpoint's path."""
        flat = vars(self) | vars(self.recipe)
        left_out = ("checkpoint", "given", "recipe")
        return {name: to_json(value) for name, value in flat.items() if name not in left_out}
