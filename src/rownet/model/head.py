"""From the members' blended outputs to probabilities, labels and values in the target's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rownet.features.inputs import Namespace, Tensor
from rownet.features.targets import Task
from rownet.network.activations import sigmoid
from rownet.tables.table import Array

Link = Literal["identity", "exp", "sigmoid", "softmax"]

LARGEST_LOG = 60.0
SMALLEST_CHANCE = 1e-15


@dataclass(frozen=True, eq=False)
class Head:
    task: Task
    names: tuple[str, ...]
    classes: Array
    link: Link
    scale: Array
    """[outputs]: the target's spread or, for classes, one over the temperature."""
    offset: Array
    """[outputs]: the target's centre."""
    bounds: Array | None = None
    """[2, outputs]: values are clamped between these."""
    error_quantiles: Array | None = None
    """[coverages, outputs]: absolute out-of-fold errors, at even steps of coverage from 0 to 1."""
    positive: int = 1
    threshold: float = 0.5

    def respond(self, xp: Namespace, outputs: Tensor) -> Tensor:
        """Values [rows, targets], or probabilities [rows, classes or labels], in float64."""
        z = xp.astype(outputs, xp.float64) * xp.asarray(self.scale) + xp.asarray(self.offset)
        if self.link == "softmax":
            odds = xp.exp(z - xp.max(z, axis=1, keepdims=True))
            return odds / xp.sum(odds, axis=1, keepdims=True)
        if self.link == "sigmoid":
            z = xp.concat([-z, z], axis=1) if self.task == "binary" else z
            return xp.maximum(sigmoid(xp, z), SMALLEST_CHANCE)
        if self.link == "exp":
            z = xp.exp(xp.minimum(z, LARGEST_LOG))
        if self.bounds is None:
            return z
        return xp.minimum(xp.maximum(z, xp.asarray(self.bounds[0])), xp.asarray(self.bounds[1]))

    def choose(self, xp: Namespace, chances: Tensor) -> Tensor:
        """Indexes into `classes`: [rows], or [rows, labels]."""
        if self.task == "multiclass":
            return xp.argmax(chances, axis=1)
        if self.task == "multilabel":
            return xp.astype(chances > self.threshold, xp.int64)
        is_positive = chances[:, self.positive] > self.threshold
        return xp.astype(is_positive if self.positive else ~is_positive, xp.int64)

    def predictions(self, responses: Array) -> Array:
        """Labels or values, without a second axis if there is one target."""
        if self.task != "regression":
            return np.asarray(self.classes[self.choose(np, responses)])
        return responses[:, 0] if len(self.names) == 1 else responses

    @property
    def tensors(self) -> dict[str, Array]:
        names = ("scale", "offset", "bounds", "error_quantiles")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def as_json(self) -> dict[str, Any]:
        plain = {n: getattr(self, n) for n in ("task", "names", "link", "positive", "threshold")}
        return plain | {"classes": self.classes.tolist(), "class_dtype": self.classes.dtype.name}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], tensors: Mapping[str, Any]) -> "Head":
        return cls(
            task=saved["task"],
            names=tuple(saved["names"]),
            classes=np.array(saved["classes"], saved["class_dtype"]),
            link=saved["link"],
            positive=saved["positive"],
            threshold=saved["threshold"],
            **tensors,
        )
