"""Divide the change in a member's outputs, from a background row to a row, among the columns.

The parts of each change add up exactly, and their mean over the background estimates the columns'
Shapley values (Lundberg and Lee, 2017).
"""

from typing import NamedTuple

import numpy as np

from rownet.features.encoder import Encoder
from rownet.features.inputs import Inputs
from rownet.model.dense import Chain, chain_of
from rownet.model.joint import is_joint
from rownet.model.members import Member
from rownet.tables.table import Array

CELLS_AT_ONCE = 65_536
"""Work on this many cells stays in the processor's cache."""
TINY = np.float32(1e-30)
"""Added to a divisor, so that no change over no change is a slope of 0."""


class Comparison(NamedTuple):
    """Some rows, each to be compared with every background row."""

    encoder: Encoder
    rows: Inputs
    background: Inputs
    mixed: Inputs
    """The inputs that come from two columns, as `mixed_inputs` gives them."""

    @property
    def n_columns(self) -> int:
        return len(self.encoder.schema.needed)


def attribute(member: Member, compared: Comparison, slopes: Array) -> Array:
    """Each column's part in each response, summed over the background: [rows, responses, columns].

    slopes: [rows, responses, background, outputs], of each response on the member's outputs.
    """
    if chain := chain_of(member):
        # Slopes are in the target's units, which float32 may not hold. A power of two is exact.
        _, powers = np.frexp(np.abs(slopes).max(axis=(2, 3), keepdims=True))
        parts = _by_secants(chain, compared, np.ldexp(slopes, -powers).astype(chain.precision))
        return np.asarray(np.ldexp(parts, powers[..., 0]))
    return _by_permutations(member, compared, slopes)


class _Pass(NamedTuple):
    features: Array
    before: list[Array]
    """Each hidden layer's values, before its activation."""
    after: list[Array]


def _by_secants(chain: Chain, compared: Comparison, slopes: Array) -> Array:
    """DeepLIFT's rescale rule (Shrikumar et al., 2017): one backward pass serves every column.

    It is back-propagation with each activation's secant between the two rows as its slope.
    """
    own, other = (_forward(chain, each) for each in (compared.rows, compared.background))
    encoder, mask = compared.encoder, is_joint(compared.encoder)
    joint, joint_features = np.flatnonzero(chain.spread(mask)), chain.only(mask)
    backward = [np.ascontiguousarray(layer.weight.T, slopes.dtype) for layer in chain.layers]
    by_feature = np.empty((*slopes.shape[:2], own.features.shape[1]), slopes.dtype)
    of_partner = np.empty((*slopes.shape[:2], len(joint)), slopes.dtype)
    widest = max(each.shape[1] for each in backward)
    step = max(1, CELLS_AT_ONCE // (slopes.shape[1] * slopes.shape[2] * widest))
    for start in range(0, len(slopes), step):
        some = slice(start, start + step)
        back = slopes[some]
        # With one output the product is an outer one, at which matmul is slow.
        back = back * backward[-1] if back.shape[-1] == 1 else back @ backward[-1]
        for layer in reversed(range(len(own.before))):
            run = own.before[layer][some, None, None] - other.before[layer]
            run += TINY
            secants = own.after[layer][some, None, None] - other.after[layer]
            secants /= run
            back *= secants
            back = back @ backward[layer]
        changes = own.features[some, None] - other.features
        by_feature[some] = np.einsum("rkbf,rbf->rkf", back, changes)
        if len(joint):
            parts = (each[some].reshape(2 * changes[..., 0].size, -1) for each in compared.mixed)
            mixed = joint_features(Inputs._make(parts)).reshape(len(changes), 2, -1, len(joint))
            halves = (changes[..., joint] + mixed[:, 1] - mixed[:, 0]) / 2
            of_partner[some] = np.einsum("rkbf,rbf->rkf", back[..., joint], halves)
    by_feature[..., joint] -= of_partner
    columns = np.append(chain.spread(encoder.sources), chain.spread(encoder.partners)[joint])
    return _by_column(np.concatenate([by_feature, of_partner], axis=2), columns, compared.n_columns)


def _by_column(parts: Array, columns: Array, n_columns: int) -> Array:
    """Sum the last axis into the column that each part belongs to."""
    n_sums = parts.shape[0] * parts.shape[1]
    places = np.arange(n_sums)[:, None] * n_columns + columns
    sums = np.bincount(places.ravel(), parts.ravel(), n_sums * n_columns)
    return sums.reshape(*parts.shape[:2], n_columns)


def _forward(chain: Chain, inputs: Inputs) -> _Pass:
    """In float64 and then rounded, so that a row's values do not depend on its company."""
    features = chain.features(inputs)
    h, before, after = features.astype(np.float64), [], []
    for layer in chain.layers[:-1]:
        before.append(layer.sums(h).astype(chain.precision))
        h = layer.activate(before[-1].astype(np.float64))  # so that no run means no rise
        after.append(h.astype(chain.precision))
    return _Pass(np.ascontiguousarray(features, chain.precision), before, after)


def _by_permutations(member: Member, compared: Comparison, slopes: Array) -> Array:
    """For any member: go from a background row to the row a column at a time, and note each step.

    Each background row has its own random order, which is also taken backwards.
    """
    n_rows, n_responses, n_others, n_outputs = slopes.shape
    n_columns = compared.n_columns
    turns = np.random.default_rng(0).random((n_others, n_columns)).argsort(axis=1)
    parts = np.zeros((n_rows, n_responses, n_columns))
    step = max(1, 16 * CELLS_AT_ONCE // ((n_columns + 1) * sum(compared.encoder.widths)))
    for other in range(n_others):
        for turn in (turns[other], n_columns - 1 - turns[other]):
            taken = np.arange(n_columns + 1)[:, None] > turn
            for start in range(0, n_rows, step):
                some = slice(start, start + step)
                outputs = member.outputs(_walk(compared, some, other, taken)).astype(np.float64)
                changes = np.diff(outputs.reshape(-1, n_columns + 1, n_outputs), axis=1)[:, turn]
                parts[some] += slopes[some, :, other] @ changes.mT / 2
    return parts


def _walk(compared: Comparison, rows: slice, other: int, taken: Array) -> Inputs:
    """[rows * steps]: a background row, with own columns where `taken` [steps, columns]."""
    encoder, parts = compared.encoder, []
    arrays = zip(*compared[1:], encoder.sources, encoder.partners, strict=True)
    for own, theirs, mixed, source, partner in arrays:
        part, joint = np.where(taken[:, source], own[rows, None], theirs[other]), source != partner
        first, second = taken[:, source[joint]], taken[:, partner[joint]]
        halfway = np.where(first, mixed[rows, :1, other], mixed[rows, 1:, other])
        part[..., joint] = np.where(first == second, part[..., joint], halfway)
        parts.append(np.concatenate(part))
    return Inputs._make(parts)
