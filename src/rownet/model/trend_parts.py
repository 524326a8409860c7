"""Divide the change from a background row to a row between the members and the trend's columns."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rownet.features.encoders import Cells
from rownet.features.inputs import Inputs
from rownet.model.head import Head
from rownet.tables.table import Array

if TYPE_CHECKING:
    from rownet.model.model import Model


class Evaluated(NamedTuple):
    """Some rows, and what the head takes for them."""

    cells: Cells
    outputs: Array
    course: Array | None

    @classmethod
    def of(cls, model: Model, cells: Cells, inputs: Inputs) -> Evaluated:
        return cls(cells, model.outputs(inputs), model.head.course(np, cells))


def rises(head: Head, own: Evaluated, other: Evaluated) -> tuple[Array, Array]:
    """The members' and the trends' Shapley values, each [rows, background, responses]."""
    start, end = (head.respond(np, each.outputs, each.course) for each in (other, own))
    whole = end[:, None] - start
    if own.course is None or other.course is None:
        return whole, np.zeros(())
    rows, others = np.indices(whole.shape[:2]).reshape(2, -1)
    members_first = head.respond(np, own.outputs[rows], other.course[others])
    trends_first = head.respond(np, other.outputs[others], own.course[rows])
    of_members = (whole + (members_first - trends_first).reshape(whole.shape)) / 2
    return of_members, whole - of_members


def trend_parts(model: Model, own: Evaluated, other: Evaluated) -> Array:
    """Each column's part through the trends, over the background: [rows, targets, columns]."""
    assert own.course is not None and other.course is not None
    head, schema = model.head, model.encoder.schema
    runs = own.course[:, None] - other.course
    secants = rises(head, own, other)[1] / np.where(runs, runs, 1) / runs.shape[1]
    parts = np.zeros((len(runs), len(head.trends), len(schema.needed)))
    for at, trend in enumerate(head.trends):
        slopes, theirs = (trend.slopes[trend.series(np, each)] for each in (own.cells, other.cells))
        moves = trend.ramps(np, own.cells)[:, None] - trend.ramps(np, other.cells)
        by_column = sum(np.split((slopes[:, None] + theirs) / 2 * moves, 3, axis=2))
        along, series = ([*map(schema.needed.index, each)] for each in trend.columns(schema))
        parts[:, at, along] = np.einsum("rb,rbc->rc", secants[..., at], by_column)
        # The rest of a change comes from the row's being in another series.
        rest = np.sum(secants[..., at] * (runs[..., at] - np.sum(by_column, axis=2)), axis=1)
        parts[:, at, series] = rest[:, None] / max(1, len(series))
    return parts
