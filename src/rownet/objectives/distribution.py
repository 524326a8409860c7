"""Where each row's true value may lie around its prediction.

An error is modelled as `scale * (shift + z * exp(±skew))`. The scale, the shift and the skew of a
row are linear in ramps of its prediction and its inputs. z follows the distribution that was
measured on validation rows with a like prediction, which makes the quantiles conformal.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from rownet.errors import RownetError
from rownet.features.inputs import Inputs, Namespace, Tensor
from rownet.tables.table import Array

USUAL_LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
FEW_ROWS = 100
"""From fewer validation rows, the tails are not continued far beyond those that were seen."""
MAX_SKEW = 2.0


@dataclass(frozen=True, eq=False)
class Distribution:
    """For one target. Predictions and errors are in multiples of `unit`, counted from `origin`."""

    origin: Array
    unit: Array
    ramp_column: Array
    ramp_start: Array
    ramp_end: Array
    """[ramps]: each is a column of `evidence`, clipped between a start and an end."""
    slopes: Array
    """[ramps, 3]: for the logarithm of the scale, for the shift and for the skew."""
    intercepts: Array
    knots: Array
    """[rows of the table]: the prediction that each row is for."""
    levels: Array
    table: Array
    """[knots, levels]: the quantiles of z."""
    widening: Array
    """[quantities + categories]: the error to expect for each unit of `Encoder.novelty`."""
    support: Array
    n_rows: Array
    """How many independent rows the validation rows were worth."""

    def quantiles(
        self,
        xp: Namespace,
        predictions: Tensor,
        inputs: Inputs,
        novelty: Tensor,
        levels: Sequence[float],
    ) -> Tensor:
        """predictions [rows, 1] -> [rows, levels]. Each step keeps the order of the levels."""
        origin, unit = float(self.origin), float(self.unit)
        centre = predictions / unit - origin / unit
        terms = xp.zeros_like(centre) + xp.asarray(self.intercepts)
        if len(self.ramp_column):
            columns = xp.take(evidence(xp, centre, inputs), xp.asarray(self.ramp_column), axis=1)
            ramps = _clip(xp, columns, xp.asarray(self.ramp_start), xp.asarray(self.ramp_end))
            terms = terms + xp.matmul(ramps, xp.asarray(self.slopes))
        scale, shift = xp.exp(terms[:, 0:1]), terms[:, 1:2]
        stretch = xp.exp(_clip(xp, terms[:, 2:3], -MAX_SKEW, MAX_SKEW))
        z: Tensor = sum(
            weight * xp.asarray(np.interp(levels, self.levels, row))
            for weight, row in zip(hats(xp, centre, self.knots), self.table, strict=True)
        )
        unfamiliar = novelty * xp.asarray(self.widening)
        width = xp.sqrt(scale * scale + xp.sum(unfamiliar * unfamiliar, axis=1, keepdims=True))
        errors = scale * shift + width * xp.where(z > 0, z * stretch, z / stretch)
        return _clip(xp, predictions + errors * unit, *self.support.tolist())

    def reaches(self, level: float) -> bool:
        """Whether there were enough validation rows to say where this level lies."""
        n_rows = float(self.n_rows)
        return n_rows >= FEW_ROWS or (n_rows + 1) * min(level, 1 - level) > 0.499

    def require(self, levels: Sequence[float]) -> None:
        for level in levels:
            if not self.reaches(level):
                most = max(0.0, float(1 - 1 / (self.n_rows + 1)))
                raise RownetError(
                    f"The level {level:g} lies too far out for the {self.n_rows:.0f} independent "
                    f"validation rows that this model had: they hold intervals up to "
                    f"{np.floor(100 * most):.0f}%. Ask for less, or fit on more rows."
                )

    @property
    def tensors(self) -> dict[str, Array]:
        return {each.name: np.asarray(getattr(self, each.name)) for each in fields(self)}


def evidence(xp: Namespace, centre: Tensor, inputs: Inputs) -> Tensor:
    """All that may tell of a row's error: its prediction, the logarithm of that, and its inputs.

    Levels are coded from the commonest down, so a code says how rare a level is.
    """
    logarithm = xp.log(1 + xp.maximum(centre, 0.0))
    parts = (xp.astype(each, xp.float64) for each in inputs[:3] if each.shape[1])
    return xp.concat([centre, logarithm, *parts], axis=1)


def hats(xp: Namespace, values: Tensor, knots: Array) -> list[Tensor]:
    """For each knot, its weight in the linear interpolation at each value."""
    risen = [_clip(xp, (values - a) / (b - a), 0.0, 1.0) for a, b in pairwise(knots.tolist())]
    steps = [xp.ones_like(values), *risen, xp.zeros_like(values)]
    return [before - after for before, after in pairwise(steps)]


def checked_levels(levels: object) -> list[float]:
    try:
        values = np.asarray(levels, np.float64).ravel()
    except TypeError, ValueError:
        values = np.empty(0)
    if not len(values) or not ((values > 0) & (values < 1)).all():
        raise RownetError(
            f"Each quantile level must lie between 0 and 1, as in [0.1, 0.5, 0.9], not {levels!r}."
        )
    return list(values.tolist())


def _clip(xp: Namespace, values: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return xp.minimum(xp.maximum(values, low), high)
