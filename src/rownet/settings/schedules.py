"""How the learning rate changes during a run."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Protocol, runtime_checkable

import numpy as np

from rownet.errors import RownetError
from rownet.plain_data import Spelled
from rownet.tables.table import Array

RANGES = {"warmup": (0, 1), "threshold": (0, 1), "peak": (1e-9, 1), "factor": (1e-9, 1)}


@runtime_checkable
class Curve(Protocol):
    def factors(self, progress: Array) -> Array:
        """Multiples of the learning rate, for shares of the run from 0 to 1."""


class _Checked(Spelled):
    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least, below = RANGES.get(name, (0, np.inf))
            if not isinstance(value, Real) or not least <= float(value) < below:
                wanted = "above 0" if least else "of at least 0"
                wanted += " and below 1" * (below == 1)
                raise RownetError(
                    f"The schedule's {name} must be a number {wanted}, not {value!r}."
                )


@dataclass(frozen=True)
class Constant(Spelled):
    name = "constant"

    def factors(self, progress: Array) -> Array:
        return np.ones_like(progress)


@dataclass(frozen=True)
class Linear(_Checked):
    """A learning rate that rises, then falls in a line.

    Parameters
    ----------
    warmup : float
        The fraction of the run over which the rate rises from 0.
    final : float
        The last rate, as a fraction of the learning rate.

    Examples
    --------
    >>> Linear(warmup=0.1).spelled()
    'linear:warmup=0.1,final=0.0'
    """

    name = "linear"
    warmup: float = 0.05
    final: float = 0.0

    def factors(self, progress: Array) -> Array:
        return np.asarray(np.interp(progress, [0, self.warmup, 1], [0, 1, self.final]))


@dataclass(frozen=True)
class Cosine(_Checked):
    """A learning rate that rises, then falls along half a cosine.

    Parameters
    ----------
    warmup : float
        The fraction of the run over which the rate rises from 0.
    final : float
        The last rate, as a fraction of the learning rate.

    Examples
    --------
    >>> Cosine(final=0.01).spelled()
    'cosine:warmup=0.0,final=0.01'
    """

    name = "cosine"
    warmup: float = 0.0
    final: float = 0.0

    def factors(self, progress: Array) -> Array:
        falling = _ease(1, self.final, (progress - self.warmup) / (1 - self.warmup))
        return np.where(progress < self.warmup, progress / (self.warmup or 1), falling)


@dataclass(frozen=True)
class OneCycle(_Checked):
    """A rate that eases up to the learning rate, then down.

    Parameters
    ----------
    peak : float
        The fraction of the run at which the rate is highest.
    start, final : float
        The first and the last rate, as fractions of the learning rate.

    Examples
    --------
    >>> model = rownet.NetClassifier(schedule=OneCycle(peak=0.2))  # doctest: +SKIP
    """

    name = "one_cycle"
    peak: float = 0.3
    start: float = 0.04
    final: float = 4e-6

    def factors(self, progress: Array) -> Array:
        rising = _ease(self.start, 1, progress / self.peak)
        falling = _ease(1, self.final, (progress - self.peak) / (1 - self.peak))
        return np.where(progress < self.peak, rising, falling)


@dataclass(frozen=True)
class Plateau(_Checked):
    """A rate that drops when the monitored value stalls, as in PyTorch's ReduceLROnPlateau.

    Parameters
    ----------
    factor : float
        What the rate is multiplied by.
    patience : int
        It drops after more than this many epochs without improvement.
    threshold : float
        An improvement must beat the best value by this fraction.
    min_rate : float
        The rate never drops below this.
    cooldown : int
        Epochs to wait after a drop before counting again.

    Examples
    --------
    >>> model = rownet.NetClassifier(schedule=Plateau(0.5, patience=5))  # doctest: +SKIP
    """

    name = "plateau"
    factor: float = 0.1
    patience: int = 10
    threshold: float = 1e-4
    min_rate: float = 0.0
    cooldown: int = 0


Schedule = Curve | Plateau

SCHEDULES = {kind.name: kind for kind in (Constant, Linear, Cosine, OneCycle, Plateau)}


@dataclass
class ScheduleState:
    """The learning rate of one run, and what the plateau rule remembers."""

    schedule: Schedule = field(repr=False)
    rate: float
    best: float | None = None
    stalled: int = 0
    cooling: int = 0

    def rates(self, progress: Array) -> Array:
        if isinstance(self.schedule, Plateau):
            return np.full_like(progress, self.rate)
        return self.rate * self.schedule.factors(progress)

    def observe(self, cost: float) -> None:
        """Take note of an epoch's monitored value, signed so that lower is better."""
        rule = self.schedule
        if not isinstance(rule, Plateau):
            return
        if self.best is None or cost < self.best - rule.threshold * abs(self.best):
            self.best, self.stalled = cost, 0
        else:
            self.stalled += 1
        if self.cooling:
            self.cooling, self.stalled = self.cooling - 1, 0
        if self.stalled > rule.patience:
            self.rate = min(self.rate, max(self.rate * rule.factor, rule.min_rate))
            self.cooling, self.stalled = rule.cooldown, 0


def _ease(start: float, end: float, progress: Array) -> Array:
    return np.asarray(end + (start - end) * (1 + np.cos(np.pi * progress)) / 2)
