"""Any of torch.optim.lr_scheduler, on the real optimiser, so that it can move momentum too."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.optim import Optimizer, lr_scheduler

from rownet.callables import parameters_of
from rownet.errors import RownetError
from rownet.plain_data import Spelled, to_json
from rownet.settings.resolved import Settings
from rownet.tables.table import Array

STEPPED_BY_BATCH = (lr_scheduler.OneCycleLR, lr_scheduler.CyclicLR)


@dataclass(frozen=True)
class OwnSchedule(Spelled):
    """Stands for a scheduler among the settings. The training loop's own rates then go unused."""

    make: Any
    every: str | None

    def factors(self, progress: Array) -> Array:
        return np.ones_like(progress)

    def spelled(self) -> str:
        return str(to_json(getattr(self.make, "func", self.make)))


class Scheduler:
    """One scheduler for each optimiser."""

    def __init__(
        self, own: OwnSchedule, optimizers: Sequence[Optimizer], settings: Settings, n_batches: int
    ) -> None:
        kind = getattr(own.make, "func", own.make)
        by_batch = own.every == "step" or (not own.every and kind in STEPPED_BY_BATCH)
        length = settings.max_epochs * (n_batches if by_batch else 1)
        self.schedulers = [_made(own.make, each, length) for each in optimizers]
        first = self.schedulers[0]
        self.by_batch = own.every == "step" if own.every else isinstance(first, STEPPED_BY_BATCH)
        self.on_plateau = isinstance(first, lr_scheduler.ReduceLROnPlateau)
        if self.on_plateau and self.by_batch:
            raise RownetError("ReduceLROnPlateau goes by epochs. Leave schedule_every unset.")
        if (total := getattr(first, "total_steps", np.inf)) < (
            needed := settings.max_epochs * (n_batches if self.by_batch else 1)
        ):
            raise RownetError(
                f"The schedule has {total:,} steps, and this fit takes {needed:,}. Pass "
                "functools.partial(OneCycleLR, ...) without total_steps or steps_per_epoch."
            )
        self.record: list[float] = []
        """What each step was given. Replaying it restores a scheduler of any kind."""

    def step(self, cost: float = 0.0) -> None:
        """`cost` is the monitored value, signed so that lower is better."""
        self.record.append(cost)
        for each in self.schedulers:
            each.step(*([-cost if each.mode == "max" else cost] if self.on_plateau else []))

    def replay(self, record: Array) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Detected call of `lr_scheduler.step\(\)`")
            for cost in record.tolist():
                self.step(cost)


def _made(make: Any, optimizer: Optimizer, length: int) -> Any:
    """What the user cannot know or has already said is filled in, where it is left out."""
    parameters = parameters_of(make)
    known = {"max_lr": [group["lr"] for group in optimizer.param_groups], "T_max": length}
    missing = [name for name, each in parameters.items() if each.default is each.empty]
    filled = {name: known[name] for name in missing[1:] if name in known}
    lengths = [
        parameters[name] for name in ("total_steps", "steps_per_epoch") if name in parameters
    ]
    if "total_steps" in parameters and all(each.default in (None, each.empty) for each in lengths):
        filled["total_steps"] = length
    try:
        scheduler = make(optimizer, **filled)
    except (TypeError, ValueError) as error:
        raise RownetError(
            f"schedule is called as schedule(optimizer), and that failed: {error}. Give it other "
            "arguments through functools.partial."
        ) from error
    if getattr(scheduler, "optimizer", None) is not optimizer:
        raise RownetError(
            f"schedule must make a scheduler for the optimiser that it is given, not {scheduler!r}."
        )
    return scheduler
