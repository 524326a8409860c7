"""Score a learner after an epoch."""

import math
from functools import cached_property

import numpy as np

from rownet.errors import RownetError
from rownet.features.inputs import Inputs
from rownet.model import Member
from rownet.tables.table import Array
from rownet.training.dataset import Dataset
from rownet.training.learner import Job, Learner
from rownet.training.metrics import Metric, metric_of

MOST_ROWS_SCORED = 50_000
"""More rows than this would cost time after every epoch without changing which one is best."""


class Scorer:
    def __init__(self, dataset: Dataset, job: Job, learner: Learner) -> None:
        self.dataset, self.job, self.learner = dataset, job, learner
        settings, head = job.settings, dataset.head
        self.monitor = None if settings.monitor == "loss" else metric_of(settings.monitor, head)
        chosen = [metric_of(each, head) for each in settings.metrics if each != "loss"]
        self.metrics = {each.name: each for each in [*chosen, self.monitor] if each}

    @cached_property
    def _parts(self) -> dict[str, tuple[Array, Inputs]]:
        """The rows to score. Training rows are only needed for metrics."""
        parts = {"train": self.job.train} if self.metrics else {}
        if len(self.job.validation):
            parts["val"] = self.job.validation
        spaced = {part: rows[:: 1 + len(rows) // MOST_ROWS_SCORED] for part, rows in parts.items()}
        return {part: (rows, self.dataset.inputs.take(rows)) for part, rows in spaced.items()}

    def score(self, train_loss: float) -> tuple[dict[str, float], float]:
        """The epoch's scores, and the monitored one, signed so that lower is better."""
        dataset, scores = self.dataset, {"train_loss": train_loss}
        with np.errstate(all="ignore"):
            outputs = {part: self.learner.outputs(each[1]) for part, each in self._parts.items()}
            if "val" in outputs:
                rows = self._parts["val"][0]
                losses = self.learner.row_losses(outputs["val"], dataset.goals[rows])
                scores["val_loss"] = weighted_mean(losses, dataset.weights[rows])
        if not all(np.isfinite(each).all() for each in outputs.values()):
            return {"val_loss": math.nan}, math.nan
        for name, metric in self.metrics.items():
            for part, (rows, _) in self._parts.items():
                scores[f"{part}_{name}"] = self._measure(metric, outputs[part], rows)
        part = "val" if "val" in outputs else "train"
        if self.monitor is None:
            return scores, scores[f"{part}_loss"]
        value = scores[f"{part}_{self.monitor.name}"]
        # On rows where the metric is undefined, such as one class for AUC, the loss must judge.
        return scores, scores[f"{part}_loss"] if math.isnan(value) else -self.monitor.sign * value

    def _measure(self, metric: Metric, outputs: Array, rows: Array) -> float:
        dataset = self.dataset
        responses = dataset.head.respond(np, outputs)
        targets, weights = dataset.targets.take(rows), dataset.sample_weights[rows]
        try:
            return metric.measure(dataset.head, responses, targets, weights)
        except (ValueError, AttributeError) as error:
            raise RownetError(
                f"The metric {metric.name!r} does not suit this {dataset.head.task} task: {error}"
            ) from error

    def validation_outputs(self, member: Member) -> Array:
        rows = self.job.validation
        if not len(rows):
            return np.empty((0, self.dataset.targets.n_outputs), np.float32)
        pieces = np.array_split(rows, 1 + len(rows) // MOST_ROWS_SCORED)
        return np.concatenate([member.outputs(self.dataset.inputs.take(each)) for each in pieces])


def weighted_mean(values: Array, weights: Array) -> float:
    return float(np.average(values, weights=weights if weights.any() else None))
