"""The training loop: batches, rates, scores, stopping and the best weights, for any learner."""

import math
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from rownet.errors import DivergenceError, RownetError
from rownet.model import Member, Model
from rownet.tables.table import Array
from rownet.training.checkpoint import Checkpoint, Standing
from rownet.training.dataset import Dataset
from rownet.training.history import Epoch, Record
from rownet.training.learner import NO_ROW, Backend, Job, Stretch, Tensors
from rownet.training.schedules import Pace
from rownet.training.scoring import Scorer
from rownet.training.watch import Watch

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
    dataset: Dataset,
    jobs: Sequence[Job],
    watch: Watch,
    seconds: float = math.inf,
    checkpoint: Checkpoint | None = None,
) -> list[Trained]:
    """Train some members in step with each other. On a CPU, that is one member."""
    runs = [Run(backend, dataset, job, watch, checkpoint) for job in jobs]
    try:
        if math.isfinite(seconds):  # compile first, so that it is not taken from these members
            backend.advance([run.learner for run in runs], [IDLE] * len(runs))
        courses = [run.course(min(seconds, watch.seconds_left)) for run in runs]
        stretches = [next(course, IDLE) for course in courses]
        while any(stretch is not IDLE for stretch in stretches):
            losses = backend.advance([run.learner for run in runs], stretches)
            stretches = [_resume(*each) for each in zip(courses, losses, strict=True)]
    except KeyboardInterrupt:
        watch.interrupted = True  # raised again once the best weights are in a model
    return [run.result() for run in runs]


def _resume(course: Generator[Stretch, float, None], loss: float) -> Stretch:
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
        dataset: Dataset,
        job: Job,
        watch: Watch,
        checkpoint: Checkpoint | None,
    ) -> None:
        self.dataset, self.job, self.settings, self.watch = dataset, job, job.settings, watch
        self.learner = backend.learner(dataset, job)
        if job.batch_size < self.learner.smallest_batch:
            raise RownetError(
                "Batch norm needs at least 2 rows in a batch. Use a larger batch_size or more "
                "training rows, or leave batch norm out."
            )
        self.scorer = Scorer(dataset, job, self.learner)
        self.checkpoint = checkpoint
        self.standing = Standing(Pace(self.settings.schedule, self.settings.learning_rate))
        self.best_weights: Tensors = {}
        if checkpoint and (saved := checkpoint.read(job)):
            self.standing, state, self.best_weights = saved
            self.learner.restore(state)

    def course(self, seconds: float) -> Generator[Stretch, float, None]:
        """Ask for each stretch of steps in turn, and be sent its summed loss."""
        standing, settings, started = self.standing, self.settings, time.monotonic()
        while not standing.finished and not self.watch.stopping:
            began = time.monotonic()
            batches = self._batches()
            shares = (np.arange(len(batches)) + 0.5) / len(batches)
            progress = (standing.epoch + shares) / settings.max_epochs
            loss, n_steps, cut_short = 0.0, 0, False
            while n_steps < len(batches) and not cut_short:
                steps = slice(n_steps, n_steps + self.learner.steps_per_stretch)
                late = _lateness(time.monotonic() - started, seconds)
                rates = standing.pace.rates(np.maximum(progress[steps], late))
                loss += yield Stretch(batches[steps], rates, standing.step + n_steps)
                n_steps += len(rates)
                self._require_finite(loss)
                self.watch.advanced(self.job.index, progress[n_steps - 1])
                cut_short = self.watch.stopping or time.monotonic() - started >= seconds
            standing.epoch += 1
            standing.step += n_steps
            train_loss = loss / int(np.count_nonzero(batches[:n_steps] != NO_ROW))
            self._end_epoch(train_loss, float(rates[-1]), began)
            if self.checkpoint and n_steps == len(batches):
                last = cut_short or standing.finished or self.watch.stopping
                self.checkpoint.write(self.job, standing, self.learner, self.best_weights, last)
            if cut_short:
                return

    def _batches(self) -> Array:
        rows, size = self.job.train, self.job.batch_size
        rng = self.job.rng(SHUFFLING, self.standing.epoch)
        order = rng.permutation(rows) if self.settings.shuffle else rows
        left_over = len(order) % size
        if left_over and not self.settings.textbook:
            order = np.concatenate([order, order[: size - left_over]])
        elif left_over >= self.learner.smallest_batch:
            order = np.concatenate([order, np.full(size - left_over, NO_ROW)])
        return order[: len(order) // size * size].reshape(-1, size)

    def _end_epoch(self, train_loss: float, rate: float, began: float) -> None:
        standing, settings = self.standing, self.settings
        scores, cost = self.scorer.score(train_loss)
        self._require_finite(scores.get("val_loss", 0.0), epochs_ahead=0)
        scores |= {"learning_rate": rate, "seconds": time.monotonic() - began}
        standing.history.append({"member": self.job.index, "epoch": standing.epoch, **scores})
        if standing.best_cost is None or cost < standing.best_cost:
            self.best_weights = self.learner.weights() if settings.restore_best else {}
            standing.best_cost, standing.best_epoch = cost, standing.epoch
        standing.pace.observe(cost)
        if self.job.last_epoch:
            standing.finished = standing.epoch >= self.job.last_epoch
            return
        stopped = self.watch.epoch_ended(Epoch(self.job.index, standing.epoch, scores, self._model))
        impatient = 0 < settings.patience <= standing.epoch - standing.best_epoch
        late = standing.epoch >= settings.overrun * (standing.best_epoch + 1)
        overfitted = late and cost > standing.best_cost * (1 + settings.tolerance)
        last = standing.epoch == settings.max_epochs
        standing.finished = stopped or impatient or overfitted or last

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
            f"Training diverged in epoch {self.standing.epoch + epochs_ahead}: the loss is no "
            f"longer a finite number. Try {' or '.join(remedies)}."
        )

    def result(self) -> Trained:
        standing = self.standing
        weights = self.best_weights or self.learner.weights()
        for each in weights.values():
            self._require_finite(float(np.abs(each).max(initial=0)), epochs_ahead=0)
        member = self.learner.member(weights)
        kept = standing.best_epoch if self.best_weights else standing.epoch
        history = [row | {"best": row["epoch"] == kept} for row in standing.history]
        self.watch.advanced(self.job.index, 1.0)
        outputs = self.scorer.validation_outputs(member)
        early = self.watch.stopping or standing.epoch < self.job.last_epoch / 2
        history = [] if self.job.last_epoch else history
        return Trained(self.job, member, history, outputs, early and not standing.finished)
