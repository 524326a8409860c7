"""The models of a cross-validation's folds, as one model that predicts their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.model.archive import Folders
from rownet.model.model import Model
from rownet.tables.table import Array


@dataclass(frozen=True, eq=False, repr=False)
class AveragedModel(Model):
    """Each part has its own encoder and calibration. The first one's columns stand for all."""

    parts: tuple[Model, ...] = ()

    @classmethod
    def of(cls, parts: Sequence[Model], about: dict[str, Any], threshold: float) -> AveragedModel:
        first = {each.name: getattr(parts[0], each.name) for each in fields(Model)}
        first |= {"head": replace(parts[0].head, threshold=threshold), "about": about}
        return cls(**first, parts=tuple(replace(part, about={}) for part in parts))

    @property
    def n_members(self) -> int:
        return sum(part.n_members for part in self.parts)

    def respond(self, X: Any) -> Array:
        table = self.encoder.schema.align(X)
        return np.asarray(sum(part.respond(table) for part in self.parts) / len(self.parts))

    def respond_with_quantiles(self, X: Any, levels: Sequence[float]) -> tuple[Array, Array]:
        """Means of quantiles do not cross either."""
        table = self.encoder.schema.align(X)
        each = [part.respond_with_quantiles(table, levels) for part in self.parts]
        values, quantiles = (np.mean(arrays, axis=0) for arrays in zip(*each, strict=True))
        return values, quantiles

    def reaches(self, level: float) -> bool:
        return all(part.reaches(level) for part in self.parts)

    def with_summaries(self, X: Any) -> AveragedModel:
        return self.of([part.with_summaries(X) for part in self.parts], self.about, self.threshold)

    def saved(self) -> tuple[dict[str, Any], Folders]:
        descriptions = []
        folders: dict[str, Mapping[str, Array]] = {}
        for at, part in enumerate(self.parts):
            description, own = part.saved()
            descriptions.append(description)
            folders |= {f"part{at}.{name}": tensors for name, tensors in own.items()}
        return {"parts": descriptions, "about": self.about, "threshold": self.threshold}, folders

    def export(self, path: PathLike, quantiles: Sequence[float] | None = None) -> None:
        raise RownetError(
            f"The mean of {len(self.parts)} folds' models cannot be exported as ONNX. Export a "
            "model from `fit` instead or, in Python, each of `model.parts`."
        )

    def __repr__(self) -> str:
        names = ", ".join(self.target_names)
        return f"<rownet.Model: {self.task} of {names}, the mean of {len(self.parts)} folds>"


def folders_of_part(folders: Folders, at: int) -> Mapping[str, Mapping[str, Array]]:
    prefix = f"part{at}."
    return {n.removeprefix(prefix): each for n, each in folders.items() if n.startswith(prefix)}
