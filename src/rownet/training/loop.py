"""The training loop: batches, rates, scores, stopping and the best weights, for any learner."""

import math
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.errors import DivergenceError, RownetError
from rownet.model import Member, Model
from rownet.settings.schedules import ScheduleState
from rownet.tables.table import Array
from rownet.training.checkpoint import Checkpoint, TrainState
from rownet.training.history import Epoch, Record
from rownet.training.learner import NO_ROW, Backend, Job, KeepsOwnRate, Stretch, Tensors
from rownet.training.progress import Progress
from rownet.training.scoring import EpochScorer
from rownet.training.shuffling import shuffled

SHUFFLING = 1
IDLE = Stretch(np.empty((0, 0), np.intp), np.empty(0), 0)


@dataclass(frozen=True, eq=False)
class Trained:
    job: Job
    member: Member
    history: list[Record]
    outputs: Array
    """On the job's validation rows."""
    is_stub: bool
    """Whether it was stopped too early to stand beside members that ran their course."""


def train(
    backend: Backend,
    dataset: EncodedData,
    jobs: Sequence[Job],
    progress: Progress,
    seconds: float = math.inf,
    checkpoint: Checkpoint | None = None,
) -> list[Trained]:
    """Train some members in step with each other. On a CPU, that is one member."""
    runs = [Run(backend, dataset, job, progress, checkpoint) for job in jobs]
    try:
        if math.isfinite(seconds):  # compile first, so that it is not taken from these members
            backend.advance([run.learner for run in runs], [IDLE] * len(runs))
        courses = [run.course(min(seconds, progress.seconds_left)) for run in runs]
        stretches = [next(course, IDLE) for course in courses]
        while any(stretch is not IDLE for stretch in stretches):
            losses = backend.advance([run.learner for run in runs], stretches)
            stretches = [_resume(*each) for each in zip(courses, losses, strict=True)]
    except KeyboardInterrupt:
        progress.interrupted = True  # raised again once the best weights are in a model
    return [run.result() for run in runs]


def _resume(course: Generator[Stretch, float], loss: float) -> Stretch:
    try:
        return course.send(loss)
    except StopIteration:
        return IDLE


def _lateness(spent: float, allowed: float) -> float:
    """The share of its time that a run has used, by which it winds its schedule down if late."""
    share = spent / max(allowed, 1e-9)
    return min(share, 0.99) if share > 0.1 else 0.0


class Run:
    """One member's way from its first epoch to its last."""

    def __init__(
        self,
        backend: Backend,
        dataset: EncodedData,
        job: Job,
        progress: Progress,
        checkpoint: Checkpoint | None,
    ) -> None:
        self.dataset, self.job, self.settings, self.progress = dataset, job, job.settings, progress
        self.learner = backend.learner(dataset, job)
        if job.batch_size < self.learner.smallest_batch:
            raise RownetError(
                "Batch norm needs at least 2 rows in a batch. Use a larger batch_size or more "
                "training rows, or leave batch norm out."
            )
        self.scorer = EpochScorer(dataset, job, self.learner)
        self.checkpoint = checkpoint
        self.state = TrainState(ScheduleState(self.settings.schedule, self.settings.learning_rate))
        self.best_weights: Tensors = {}
        if checkpoint and (saved := checkpoint.read(job)):
            self.state, tensors, self.best_weights = saved
            self.learner.restore(tensors)

    def course(self, seconds: float) -> Generator[Stretch, float]:
        """Ask for each stretch of steps in turn, and be sent its summed loss."""
        state, settings, started = self.state, self.settings, time.monotonic()
        while not state.finished and not self.progress.stopping:
            began = time.monotonic()
            batches = self._batches()
            shares = (np.arange(len(batches)) + 0.5) / len(batches)
            elapsed = (state.epoch + shares) / settings.max_epochs
            loss, n_steps, cut_short = 0.0, 0, False
            while n_steps < len(batches) and not cut_short:
                steps = slice(n_steps, n_steps + self.learner.steps_per_stretch)
                late = _lateness(time.monotonic() - started, seconds)
                rates = state.schedule.rates(np.maximum(elapsed[steps], late))
                loss += yield Stretch(batches[steps], rates, state.step + n_steps)
                n_steps += len(rates)
                self._require_finite(loss)
                self.progress.advanced(self.job.index, elapsed[n_steps - 1])
                cut_short = self.progress.stopping or time.monotonic() - started >= seconds
            state.epoch += 1
            state.step += n_steps
            train_loss = loss / int(np.count_nonzero(batches[:n_steps] != NO_ROW))
            self._end_epoch(train_loss, float(rates[-1]), began)
            if self.checkpoint and n_steps == len(batches):
                last = cut_short or state.finished or self.progress.stopping
                self.checkpoint.write(self.job, state, self.learner, self.best_weights, last)
            if cut_short:
                return

    def _batches(self) -> Array:
        rows, size = self.job.train, self.job.batch_size
        rng = self.job.rng(SHUFFLING, self.state.epoch)
        order = (
            shuffled(rows, rng, self.settings.recipe.epoch_rows) if self.settings.shuffle else rows
        )
        left_over = len(order) % size
        if left_over and self.settings.recipe.fills_last_batch:
            order = np.concatenate([order, order[: size - left_over]])
        elif left_over >= self.learner.smallest_batch:
            order = np.concatenate([order, np.full(size - left_over, NO_ROW)])
        return order[: len(order) // size * size].reshape(-1, size)

    def _end_epoch(self, train_loss: float, rate: float, began: float) -> None:
        state, settings = self.state, self.settings
        scores, cost = self.scorer.score(train_loss)
        self._require_finite(scores.get("val_loss", 0.0), epochs_ahead=0)
        if isinstance(self.learner, KeepsOwnRate):
            rate = self.learner.end_epoch(cost)
        scores |= {"learning_rate": rate, "seconds": time.monotonic() - began}
        state.history.append({"member": self.job.index, "epoch": state.epoch, **scores})
        if state.best_cost is None or cost < state.best_cost:
            self.best_weights = self.learner.weights() if settings.restore_best else {}
            state.best_cost, state.best_epoch = cost, state.epoch
        state.schedule.observe(cost)
        if self.job.last_epoch:
            state.finished = state.epoch >= self.job.last_epoch
            return
        stopped = self.progress.epoch_ended(Epoch(self.job.index, state.epoch, scores, self._model))
        impatient = 0 < settings.patience <= state.epoch - state.best_epoch
        late = state.epoch >= settings.recipe.overrun * (state.best_epoch + 1)
        overfitted = late and cost > state.best_cost * (1 + settings.recipe.tolerance)
        last = state.epoch == settings.max_epochs
        state.finished = stopped or impatient or overfitted or last

    def _model(self) -> Model:
        member = self.learner.member(self.learner.weights())
        return Model(self.dataset.encoder, (member,), np.ones(1), self.dataset.head)

    def _require_finite(self, value: float, epochs_ahead: int = 1) -> None:
        if math.isfinite(value):
            return
        settings = self.settings
        remedies = [f"a learning_rate below {settings.learning_rate:g}"]
        remedies += ["scaling='standard'"] * (settings.scaling == "none")
        if self.dataset.head.task == "regression" and not settings.scale_target:
            remedies.append("scale_target=True")
        raise DivergenceError(
            f"Training diverged in epoch {self.state.epoch + epochs_ahead}: the loss is no "
            f"longer a finite number. Try {' or '.join(remedies)}."
        )

    def result(self) -> Trained:
        state = self.state
        weights = self.best_weights or self.learner.weights()
        for each in weights.values():
            self._require_finite(float(np.abs(each).max(initial=0)), epochs_ahead=0)
        member = self.learner.member(weights)
        kept = state.best_epoch if self.best_weights else state.epoch
        history = [row | {"best": row["epoch"] == kept} for row in state.history]
        self.progress.advanced(self.job.index, 1.0)
        outputs = self.scorer.validation_outputs(member)
        early = self.progress.stopping or state.epoch < self.job.last_epoch / 2
        history = [] if self.job.last_epoch else history
        return Trained(self.job, member, history, outputs, early and not state.finished)
