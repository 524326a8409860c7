"""Inputs that come from two columns, such as a ratio, when each column is from another row.

The two columns' Shapley values follow from these: half of the input's change each, plus or minus
half of the gap between the two mixed rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rownet.features.encoder import Encoder
from rownet.features.encoders import DERIVED, Cells
from rownet.features.encoders.derived import CrossEncoder
from rownet.features.inputs import Inputs
from rownet.tables.table import Array


def is_joint(encoder: Encoder) -> Inputs:
    """For each input, whether it comes from two columns."""
    return Inputs._make(map(np.not_equal, encoder.sources, encoder.partners, strict=True))


def mixed_inputs(encoder: Encoder, own: Cells, other: Cells) -> Inputs:
    """The joint inputs for every pair of rows: [own rows, 2, other rows, joint inputs].

    The first column comes from `own` and the second from `other`, and then the other way round.
    """
    shape = (len(own.codes), 2, len(other.codes))
    dtypes = Inputs(np.float32, np.float32, np.int32, np.int32)
    blocks = {part: [np.empty((*shape, 0), kind)] for part, kind in dtypes._asdict().items()}
    derived: list[Any] = [each for name, each in encoder.by_role.items() if name in DERIVED]
    for each in derived:
        field = "codes" if isinstance(each, CrossEncoder) else "quantities"
        columns = each.pairs[:2].ravel()
        cells = _mixed(getattr(own, field)[:, columns], getattr(other, field)[:, columns])
        pairs = np.vstack([np.arange(len(columns)).reshape(2, -1), each.pairs[2:]])
        encoded = replace(each, pairs=pairs).encode(np, Cells(cells, cells, None), encoder.style)
        for part, described in each.describe(encoder.schema).items():
            if kept := [at for at, one in enumerate(described) if one.partner is not None]:
                blocks[part].append(np.hstack(encoded[part])[:, kept].reshape(*shape, len(kept)))
    inputs = Inputs._make(np.concatenate(each, axis=-1) for each in blocks.values())
    starts = encoder.offsets.keys[:-1][is_joint(encoder).keys]
    return inputs._replace(keys=(inputs.keys + starts) * (inputs.keys > 0))


def _mixed(own: Array, other: Array) -> Array:
    """From [rows, first columns + second columns] to [own rows * 2 * other rows, the same]."""
    is_first = np.arange(own.shape[1]) < own.shape[1] // 2
    is_own = np.array([is_first, ~is_first])[:, None]
    return np.where(is_own, own[:, None, None], other).reshape(-1, own.shape[1])
