"""The small interface between the training loop and whatever takes the steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.features.encoders import Style
from rownet.features.inputs import Inputs
from rownet.model import Member
from rownet.settings.resolved import Settings
from rownet.tables.table import Array

NO_ROW = -1
"""Pads the end of a batch that is not full."""

Tensors = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Job:
    """One member to train."""

    index: int
    settings: Settings
    train: Array
    validation: Array
    start: Member | None = None
    """The member to go on from, in a warm start."""
    last_epoch: int = 0
    """If set, the member repeats on every row what others have validated, up to this epoch."""

    def rng(self, *purpose: int) -> np.random.Generator:
        """Random numbers that depend on nothing but the seed, the member and the purpose."""
        return np.random.default_rng([self.settings.random_state, self.index, *purpose])

    @property
    def batch_size(self) -> int:
        size = self.settings.batch_size
        return len(self.train) if size == "full" else min(size, len(self.train))


class Stretch(NamedTuple):
    """Some steps in a row."""

    batches: Array
    """[steps, batch size]: rows of the dataset, or NO_ROW."""
    rates: Array
    """[steps]: the learning rate of each."""
    first_step: int
    """How many steps came before. With the job, it decides all randomness in these steps."""


class Learner(Protocol):
    steps_per_stretch: int
    """As many steps as take about 0.2 s at most, so that Ctrl-C and deadlines are noticed."""
    smallest_batch: int
    """2 with batch norm, which learns nothing from one row."""

    def outputs(self, inputs: Inputs) -> Array:
        """As a member with the present weights would give them: [rows, outputs]."""

    def row_losses(self, outputs: Array, encoded_targets: Array) -> Array: ...

    def weights(self) -> Tensors:
        """A copy of the present weights and batch-norm statistics."""

    def member(self, weights: Tensors) -> Member: ...

    def state(self) -> Tensors:
        """All that a checkpoint must hold: the weights and the optimiser's memory."""

    def restore(self, state: Tensors) -> None: ...


@runtime_checkable
class KeepsOwnRate(Protocol):
    """A learner that may follow a scheduler of its own instead of the rates in a stretch."""

    def end_epoch(self, cost: float) -> float:
        """Take note of the monitored value. Returns the rate of the epoch's last step."""


class Backend(Protocol):
    """Makes and advances learners: the compiled network, or a user's PyTorch module."""

    def style(self, settings: Settings) -> Style:
        """The encoding that its networks take."""

    def place(self, dataset: EncodedData, settings: Settings) -> tuple[str, int]:
        """The device that `settings.device` comes to, and how many learners it steps together."""

    def learner(self, dataset: EncodedData, job: Job) -> Learner: ...

    def advance(self, learners: Sequence[Learner], stretches: Sequence[Stretch]) -> list[float]:
        """Take the steps. For each learner: the sum over its rows of weight times loss.

        A learner that has finished is given a stretch of no steps.
        """
