"""A model's responses when one column at a time takes its cells from other rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rownet.features.inputs import Inputs
from rownet.metrics.outputs import predict_values
from rownet.model import Member, Model
from rownet.model.dense import Chain, chain_of
from rownet.tables.table import Array, Table
from rownet.threads import one_thread

ROWS_PER_PASS = 1024
NO_COLUMN = -1


class _Substitutions(NamedTuple):
    own: Inputs
    donors: Inputs
    columns: Array
    """[substitutions]: places in `schema.needed`."""
    orders: Array


def substituted_responses(
    model: Model, table: Table, donors: Table, names: Sequence[str | None], orders: Array
) -> Array:
    """[names, rows, responses]: with the column `names[i]` taken from the donors at `orders[i]`.

    A name that the model does not use, such as None, leaves the table as it is.
    """
    if parts := getattr(model, "parts", ()):
        each = (substituted_responses(part, table, donors, names, orders) for part in parts)
        return np.asarray(sum(each) / len(parts))
    entangled = _entangled(model)
    apart = [None if name in entangled else name for name in names]
    responses = _from_inputs(model, table, donors, apart, orders)
    for at, name in enumerate(names):
        if name is not None and name in entangled:
            changed = table.with_column(name, donors[name].take(orders[at]))
            responses[at] = predict_values(model, changed)
    return responses


def _entangled(model: Model) -> set[str]:
    """The columns that act through more than inputs of their own, and so are encoded afresh."""
    inputs = (each for part in model.encoder.described for each in part)
    paired = {name for each in inputs if each.partner for name in (each.column, each.partner)}
    trending = (each.columns(model.encoder.schema) for each in model.head.trends)
    return paired.union(*(names for each in trending for names in each))


def _from_inputs(
    model: Model, table: Table, donors: Table, names: Sequence[str | None], orders: Array
) -> Array:
    own, sources = model.encoder.encode(table), model.encoder.sources
    place: dict[str | None, int] = {n: at for at, n in enumerate(model.encoder.schema.needed)}
    columns = np.array([place.get(name, NO_COLUMN) for name in names])
    job = _Substitutions(
        own, own if donors is table else model.encoder.encode(donors), columns, orders
    )
    blended: Array = np.zeros(())
    with one_thread(), np.errstate(invalid="ignore"):  # OpenBLAS can raise it on finite numbers
        for member, weight in zip(model.members, model.weights, strict=True):
            if chain := chain_of(member):
                blended = blended + weight * _by_update(chain, chain.spread(sources), job)
            else:
                blended = blended + weight * _by_rerun(member, sources, job)
    course = None
    if model.head.trends:
        cells = model.encoder.all_cells(model.encoder.schema.align(table))
        course = np.tile(np.asarray(model.head.course(np, cells)), (len(orders), 1))
    return np.reshape(model.head.respond(np, blended, course), (*orders.shape, -1))


def _by_update(chain: Chain, sources: Array, job: _Substitutions) -> Array:
    """The first layer is a sum over the columns, so only the changed one is computed again."""
    first, *later = chain.layers
    features = chain.features(job.own)
    donated = features if job.donors is job.own else chain.features(job.donors)
    sums, by_column = first.sums(features), np.argsort(sources, kind="stable")
    starts, ends = (np.searchsorted(sources[by_column], job.columns + up) for up in (0, 1))
    outputs, step = [], max(1, ROWS_PER_PASS // len(features))
    for some in (slice(start, start + step) for start in range(0, len(starts), step)):
        places = starts[some, None] + np.arange((ends - starts)[some].max())
        moved = by_column.take(places, mode="clip")  # [columns, features of the widest one]
        weights = first.weight[moved] * (places < ends[some, None])[..., None]
        changes = donated[job.orders[some, None], moved[..., None]] - features.T[moved]
        h = first.activate((sums + changes.mT @ weights).reshape(-1, sums.shape[1]))
        for layer in later:
            h = layer.activate(layer.sums(h))
        outputs.append(h)
    return np.concatenate(outputs)


def _by_rerun(member: Member, sources: Inputs, job: _Substitutions) -> Array:
    outputs = []
    for column, order in zip(job.columns, job.orders, strict=True):
        parts = [part.copy() for part in job.own]
        for part, donated, source in zip(parts, job.donors, sources, strict=True):
            part[:, source == column] = donated[:, source == column][order]
        outputs.append(member.outputs(Inputs(*parts)))
    return np.concatenate(outputs)
