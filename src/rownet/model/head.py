"""From the members' blended outputs to probabilities, labels and values in the target's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rownet.features.encoders import Cells
from rownet.features.inputs import Namespace, Tensor
from rownet.features.targets import Task
from rownet.objectives.distribution import Distribution
from rownet.objectives.links import LINKS, LinkName
from rownet.objectives.trend import Trend
from rownet.tables.table import Array


@dataclass(frozen=True, eq=False)
class Head:
    task: Task
    names: tuple[str, ...]
    classes: Array
    link: LinkName
    scale: Array
    """[outputs]: the target's spread or, for classes, one over the temperature."""
    offset: Array
    """[outputs]: the target's centre."""
    bounds: Array | None = None
    """[2, outputs]: values are clamped between these, before any trend."""
    distributions: tuple[Distribution, ...] = ()
    """One for each target of a regression that had validation rows."""
    positive: int = 1
    threshold: float = 0.5
    trends: tuple[Trend, ...] = ()
    """One for each target of a regression in which some target has a trend."""

    def course(self, xp: Namespace, cells: Cells) -> Tensor | None:
        """[rows, targets]: how far along their trends the rows are. None without trends."""
        if not self.trends:
            return None
        return xp.concat([each.course(xp, cells) for each in self.trends], axis=1)

    def without_trends(self, values: Array, course: Array | None) -> Array:
        """What is left of true values [rows, targets] for the members to learn."""
        if course is None:
            return values
        columns = zip(self.trends, values.T, course.T, strict=True)
        return np.column_stack([trend.remove(*each) for trend, *each in columns])

    def respond(self, xp: Namespace, outputs: Tensor, course: Tensor | None) -> Tensor:
        """Values [rows, targets], or probabilities [rows, classes or labels], in float64."""
        z = xp.astype(outputs, xp.float64) * xp.asarray(self.scale) + xp.asarray(self.offset)
        z = xp.concat([-z, z], axis=1) if self.task == "binary" else z
        z = LINKS[self.link].respond(xp, z)
        if self.bounds is not None:
            z = xp.minimum(xp.maximum(z, xp.asarray(self.bounds[0])), xp.asarray(self.bounds[1]))
        if course is None:
            return z
        columns = [
            trend.restore(xp, z[:, at : at + 1], course[:, at : at + 1])
            for at, trend in enumerate(self.trends)
        ]
        return xp.concat(columns, axis=1)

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
    def folders(self) -> dict[str, dict[str, Array]]:
        own = {"scale": self.scale, "offset": self.offset}
        own |= {} if self.bounds is None else {"bounds": self.bounds}
        parts: dict[str, Any] = {"distribution": self.distributions, "trend": self.trends}
        return {"head": own} | {
            f"{kind}{at}": each.tensors for kind in parts for at, each in enumerate(parts[kind])
        }

    def as_json(self) -> dict[str, Any]:
        plain = {n: getattr(self, n) for n in ("task", "names", "link", "positive", "threshold")}
        return plain | {"classes": self.classes.tolist(), "class_dtype": self.classes.dtype.name}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], folders: Mapping[str, Any]) -> Head:
        def by_target(kind: str) -> list[Any]:
            names = (f"{kind}{at}" for at in range(len(saved["names"])))
            return [folders[name] for name in names if name in folders]

        return cls(
            task=saved["task"],
            names=tuple(saved["names"]),
            classes=np.array(saved["classes"], saved["class_dtype"]),
            link=saved["link"],
            positive=saved["positive"],
            threshold=saved["threshold"],
            distributions=tuple(Distribution(**each) for each in by_target("distribution")),
            trends=tuple(Trend(**each) for each in by_target("trend")),
            **folders["head"],
        )
