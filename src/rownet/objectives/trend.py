"""A target's trend: lines along some columns, which go on beyond the training range."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from rownet.features.encoders import Cells
from rownet.features.encoders.quantities import REACH
from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.network.monotone import snapped
from rownet.tables.table import Array

LARGEST_LOG, MIN_FACTOR = 30.0, 1e-3


class Form(IntEnum):
    """How a row's course acts on what the members predict."""

    SUM = 0
    GROWTH = 1
    """As the factor exp(course): a steady percentage."""
    FACTOR = 2
    """As the factor 1 + course: a line, with seasons in proportion to it."""


@dataclass(frozen=True, eq=False)
class Trend:
    """A row's `course` is the sum of these lines.

    Each column has three slopes: below, within and above its training range. The members learn
    what the slopes within leave over, and they level off at the ends of the range. The
    outer slopes end at REACH.
    """

    form: Array
    source: Array
    """[columns]: positions among the quantities."""
    low: Array
    high: Array
    fill: Array
    """[columns]: the place of a blank, from 0 at `low` to 1 at `high`."""
    series_column: Array
    series_stride: Array
    """The categories that tell series apart. Their codes times these, summed, number a series."""
    slopes: Array
    """[series, 3 * columns]."""
    intercepts: Array
    """[series]."""
    unit: Array
    """What a course of 1 adds to a sum."""
    power: Array
    """The target's variance rises as a factor to this power."""
    bounds: Array
    """[2]: of predictions."""

    @classmethod
    def flat(cls) -> Trend:
        none, codes, bounds = np.empty(0), np.empty(0, np.int32), np.array([-np.inf, np.inf])
        lines = np.empty((1, 0)), np.zeros(1), np.array(1.0), np.array(2.0)
        return cls(np.array(Form.SUM.value), codes, none, none, none, codes, codes, *lines, bounds)

    @np.errstate(over="ignore")
    def ramps(self, xp: Namespace, cells: Cells) -> Tensor:
        """[rows, 3 * columns]: how far each row has come below, within and above the ranges."""
        values = xp.take(cells.quantities, xp.asarray(self.source), axis=1)
        places = (values / 2 - xp.asarray(self.low / 2)) / xp.asarray(self.high / 2 - self.low / 2)
        places = xp.where(xp.isfinite(values), places, xp.asarray(self.fill))
        spans = ((-REACH, 0.0, 0.0), (0.0, 1.0, 0.5), (1.0, 1 + REACH, 1.0))
        ramps = [xp.minimum(xp.maximum(places, start), end) - zero for start, end, zero in spans]
        return xp.concat(ramps, axis=1)

    def series(self, xp: Namespace, cells: Cells) -> Tensor:
        """[rows], or [1] where all rows are one series."""
        if not len(self.series_column):
            return xp.asarray(np.zeros(1, np.int32))
        codes = xp.take(cells.codes, xp.asarray(self.series_column), axis=1)
        return xp.sum(codes * xp.asarray(self.series_stride), axis=1)

    def course(self, xp: Namespace, cells: Cells) -> Tensor:
        """[rows, 1]."""
        if not len(self.source):
            return xp.zeros_like(cells.quantities[:, :1])
        series = self.series(xp, cells)
        slopes, intercepts = (
            xp.take(xp.asarray(each), series, axis=0) for each in (self.slopes, self.intercepts)
        )
        return snapped(xp, xp.sum(self.ramps(xp, cells) * slopes, axis=1) + intercepts)[:, None]

    def columns(self, schema: Schema) -> tuple[list[str], list[str]]:
        """The names of those that it runs along, and of those that tell its series apart."""
        categories = list(schema.levels)
        along = [schema.quantities[at].name for at in self.source]
        return along, [categories[at] for at in self.series_column]

    @property
    def is_removed(self) -> bool:
        """Whether any of it lies within the training ranges."""
        return bool(np.split(self.slopes, 3, axis=1)[1].any())

    def precision(self, course: Array) -> Array:
        """How much each row should weigh once the trend is removed."""
        return np.asarray(self._factor(np, course) ** (2 - self.power))

    def remove(self, values: Array, course: Array) -> Array:
        shift = course * self.unit if self.form == Form.SUM else 0.0
        return np.asarray((values - shift) / self._factor(np, course))

    def restore(self, xp: Namespace, values: Tensor, course: Tensor) -> Tensor:
        """It never falls as `values` or `course` rises, which keeps monotone constraints."""
        if self.form == Form.SUM:
            values = values + course * float(self.unit)
        else:
            values = xp.maximum(values, 0.0) * self._factor(xp, course)
        return xp.minimum(xp.maximum(values, float(self.bounds[0])), float(self.bounds[1]))

    def _factor(self, xp: Namespace, course: Tensor) -> Tensor:
        if self.form == Form.GROWTH:
            return xp.exp(xp.minimum(xp.maximum(course, -LARGEST_LOG), LARGEST_LOG))
        return xp.maximum(1 + course * float(self.form == Form.FACTOR), MIN_FACTOR)

    @property
    def tensors(self) -> dict[str, Array]:
        return {each.name: np.asarray(getattr(self, each.name)) for each in fields(self)}
