"""Inputs that a network finds hard to form itself. `ensemble/screening.py` chooses them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rownet.features.encoders.base import Cells, ColumnEncoder, Input, Part, Style, indexes
from rownet.features.encoders.quantities import QuantityEncoder
from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.tables.table import Array

ALONE, DIFFERENCE, RATIO = range(3)
"""The kinds of contrast between two quantities. The first ignores the second quantity."""
ROUNDING = 1e-12
"""A smaller relative difference comes from arithmetic, and counts as none."""
MAX_CODES = 2**24


@np.errstate(over="ignore", invalid="ignore")
def contrast(xp: Namespace, quantities: Tensor, pairs: Tensor) -> Tensor:
    """pairs: [3, contrasts], the two columns and the kind. Gives [rows, contrasts].

    A ratio is taken as (a - b) / (|a| + |b|), which orders rows as a / b does and has no pole.
    """
    first, second = (xp.take(quantities, pairs[at, :], axis=1) / 2 for at in range(2))
    size = xp.abs(first) + xp.abs(second)
    difference = first - second
    difference = difference * xp.astype(xp.abs(difference) > ROUNDING * size, xp.float64)
    divided = difference / xp.where((pairs[2, :] == RATIO) & (size > 0), size, 1.0)
    return xp.where(pairs[2, :] == ALONE, first, divided)


def _described(schema: Schema, pairs: Array, suffix: str = "") -> list[Input]:
    names, inputs = [each.name for each in schema.quantities], []
    for first, second, kind in pairs.T:
        a, b = names[first], names[second]
        name = {ALONE: a, DIFFERENCE: f"{a} - {b}", RATIO: f"{a} / {b}"}[kind]
        inputs.append(Input(name + suffix, a, partner=None if kind == ALONE else b))
    return inputs


@dataclass(frozen=True, eq=False)
class ContrastEncoder(QuantityEncoder):
    """Differences and ratios, each encoded as a quantity of its own."""

    pairs: Array

    @classmethod
    def of(cls, quantities: Array, pairs: Array) -> Self:
        measured = QuantityEncoder.measure(contrast(np, quantities, pairs).T, "robust", "rich")
        # The columns themselves already show their blanks and their tails.
        return cls(
            **replace(measured, flagged=indexes([]), skewed=indexes([])).tensors, pairs=pairs
        )

    def values(self, xp: Namespace, cells: Cells) -> Tensor:
        return contrast(xp, cells.quantities, self.pairs)

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        inputs = _described(schema, self.pairs)
        return {
            "numbers": [inputs[at] for at in self.embedded],
            "direct": [inputs[at] for at in self.unembedded],
        }


@dataclass(frozen=True, eq=False)
class StepEncoder(ColumnEncoder):
    """Sharp steps in a quantity or a contrast. Each rises between two neighbouring values."""

    pairs: Array
    start: Array
    end: Array

    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        values = contrast(xp, cells.quantities, self.pairs)
        within = xp.minimum(xp.maximum(values, self.start), self.end)
        risen = (within - self.start) / (self.end - self.start)
        return {
            "direct": [xp.astype(xp.where(xp.isfinite(values), 2 * risen - 1, 0.0), xp.float32)]
        }

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        return {"direct": _described(schema, self.pairs, " (step)")}


def crossed(xp: Namespace, codes: Tensor, pairs: Tensor) -> Tensor:
    """pairs: [2, crosses] categories. Gives one int64 for each row's two levels in each cross."""
    first, second = (xp.astype(xp.take(codes, pairs[at, :], axis=1), xp.int64) for at in range(2))
    return (xp.arange(pairs.shape[1], dtype=xp.int64) * MAX_CODES + first) * MAX_CODES + second


@dataclass(frozen=True, eq=False)
class CrossEncoder(ColumnEncoder):
    """Pairs of categories, keyed for the target mean of each common pair of levels."""

    pairs: Array
    known: Array
    """Sorted values of `crossed`, and then the largest int64."""
    known_code: Array
    count: Array

    @classmethod
    def of(cls, codes: Array, pairs: Array, min_rows: int) -> Self:
        cells, n_rows = np.unique(crossed(np, codes, pairs), return_counts=True)
        known = cells[n_rows >= min_rows]
        count = np.bincount(known // MAX_CODES**2, minlength=pairs.shape[1])
        known_code = np.concatenate([*(1 + np.arange(each) for each in count), [0]])
        return cls(pairs, np.append(known, 2**63 - 1), indexes(known_code), indexes(count))

    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        wanted = xp.reshape(crossed(xp, cells.codes, self.pairs), (-1,))
        found = xp.searchsorted(self.known, wanted)
        is_known = xp.astype(xp.take(self.known, found, axis=0) == wanted, xp.int32)
        keys = xp.take(self.known_code, found, axis=0) * is_known
        return {"keys": [xp.reshape(keys, (-1, self.pairs.shape[1]))]}

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        names = list(schema.levels)
        return {
            "keys": [
                Input(f"{names[a]} and {names[b]}", names[a], n_codes=count, partner=names[b])
                for a, b, count in zip(*self.pairs, self.count.tolist(), strict=True)
            ]
        }
