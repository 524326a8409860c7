"""Score a learner after an epoch."""

import math
from functools import cached_property

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.features.inputs import Inputs
from rownet.metrics.formulas import Scored
from rownet.metrics.registry import Metric, metric_of, spelled_as
from rownet.model import Member
from rownet.tables.table import Array
from rownet.training.learner import Job, Learner

MAX_ROWS_SCORED = 50_000
"""More rows than this would cost time after every epoch without changing which one is best."""
MAX_TRAINING_ROWS_SCORED = 5_000
"""These only show how far training runs ahead of validation."""
SAMPLING = 2


class EpochScorer:
    def __init__(self, dataset: EncodedData, job: Job, learner: Learner) -> None:
        self.dataset, self.job, self.learner = dataset, job, learner
        settings, head = job.settings, dataset.head
        self.metrics: dict[str, tuple[Metric, int]] = {}
        """By the history's name for each: the metric, and -1 if that name negates it."""
        for choice in (each for each in (*settings.metrics, settings.monitor) if each != "loss"):
            metric = metric_of(choice, head.task, settings.loss)
            name, negation = spelled_as(choice, metric)
            self.metrics[name] = metric, negation
        self.monitor = None if settings.monitor == "loss" else name
        self.rows: dict[str, Array] = {}
        if self.metrics:  # the training loss is already known from the steps
            self.rows["train"] = self._sample(job.train, MAX_TRAINING_ROWS_SCORED)
        if len(job.validation):
            self.rows["val"] = self._sample(job.validation, MAX_ROWS_SCORED)

    @cached_property
    def _inputs(self) -> Inputs:
        return self.dataset.take(np.concatenate(list(self.rows.values())))

    def _outputs(self) -> dict[str, Array]:
        """For the training and the validation rows, from one pass."""
        if not self.rows:
            return {}
        outputs, n_train = self.learner.outputs(self._inputs), len(self.rows.get("train", ()))
        parts = {"train": outputs[:n_train], "val": outputs[n_train:]}
        return {part: parts[part] for part in self.rows}

    def _sample(self, rows: Array, most: int) -> Array:
        """At random: even steps could fall in with a table's own rhythm and miss a class."""
        if len(rows) <= most:
            return rows
        return np.sort(self.job.rng(SAMPLING).choice(rows, most, replace=False))

    def score(self, train_loss: float) -> tuple[dict[str, float], float]:
        """The epoch's scores, and the monitored one, signed so that lower is better."""
        scores = {"train_loss": train_loss}
        with np.errstate(all="ignore"):
            outputs = self._outputs()
            if "val" in outputs:
                scores["val_loss"] = self._validation_loss(outputs["val"])
        if not all(np.isfinite(each).all() for each in outputs.values()):
            return {"val_loss": math.nan}, math.nan
        if self.metrics:
            scored = {part: self._scored(outputs[part], rows) for part, rows in self.rows.items()}
        for name, (metric, negation) in self.metrics.items():
            for part in self.rows:
                scores[f"{part}_{name}"] = negation * metric.value(scored[part])
        part = "val" if "val" in outputs else "train"
        if self.monitor is None:
            return scores, scores[f"{part}_loss"]
        metric, negation = self.metrics[self.monitor]
        value = negation * scores[f"{part}_{self.monitor}"]
        # On rows where the metric is undefined, such as one class for AUC, the loss must judge.
        return scores, scores[f"{part}_loss"] if math.isnan(value) else -metric.sign * value

    def _validation_loss(self, outputs: Array) -> float:
        """Where calibration will mend overconfidence, it must not count against an epoch."""
        rows, factors = self.rows["val"], self.job.settings.recipe.inverse_temperatures
        encoded_targets, weights = self.dataset.encoded_targets[rows], self.dataset.weights[rows]
        losses = (self.learner.row_losses(outputs * factor, encoded_targets) for factor in factors)
        return min(weighted_mean(each, weights) for each in losses)

    def _scored(self, outputs: Array, rows: Array) -> Scored:
        dataset, head = self.dataset, self.dataset.head
        only_decisions = all(metric.of_decisions for metric, _ in self.metrics.values())
        picks_largest = only_decisions and head.task == "multiclass"  # so needs no softmax
        responses = outputs if picks_largest else head.respond(np, outputs, dataset.course_of(rows))
        return Scored.of(head, responses, dataset.targets.take(rows), dataset.sample_weights[rows])

    def validation_outputs(self, member: Member) -> Array:
        rows = self.job.validation
        if not len(rows):
            return np.empty((0, self.dataset.objective.width), np.float32)
        return np.concatenate([member.outputs(each) for _, each in self.dataset.chunks(rows)])


def weighted_mean(values: Array, weights: Array) -> float:
    return float(values @ weights / total if (total := weights.sum()) else values.mean())
