"""Text: a linear model's scores, the main components of the words, and the numbers among them.

Unlike the other encoders, one serves one column, and it learns from the target. `ensemble/text`
fits it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rownet.features.encoders.base import Cells, ColumnEncoder, Input, Part, Style
from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.features.words import Entries, Terms, in_chunks
from rownet.tables.table import Array, Text

LIMIT = 8.0
"""Inputs are about standard, and are clipped to this."""
CELLS_PER_SUM = 1_000_000


@dataclass(frozen=True, eq=False)
class TextEncoder(ColumnEncoder):
    position: Array
    """Of its column among `schema.texts`."""
    hashes: Array
    idf: Array
    """[features], from the commonest down: the hash and the inverse document frequency of each."""
    weights: Array
    """[features, scores]: the linear model, on TF-IDF vectors of length 1."""
    components: Array
    """[commonest features, components]: the singular vectors of those vectors."""
    amount_hashes: Array
    """[amounts]: which of `Terms.amounts` are inputs."""
    centre: Array
    scale: Array
    """[scores + components + amounts]."""

    def read(self, text: Text) -> Array:
        """`Cells.texts` for this column: [rows, inputs] float32."""
        values = [self.scaled(self._values(each)) for each in in_chunks([*text.levels, ""])]
        return np.asarray(np.concat(values)[text.codes])  # a blank is -1, and so takes the last

    def scaled(self, values: Array) -> Array:
        """An amount that a cell lacks is taken to be the usual one."""
        scaled = np.nan_to_num((values - self.centre) / self.scale, copy=False)
        return np.asarray(scaled.clip(-LIMIT, LIMIT), np.float32)

    def amounts(self, terms: Terms) -> Array:
        if not len(self.amount_hashes):  # which spares looking for numbers
            return np.empty((terms.n_cells, 0), np.float32)
        return amounts_of(terms.amounts, self.amount_hashes, terms.n_cells)

    def word_effects(self, cell: str) -> dict[str, Array]:
        """What each word adds to each score. A pair's effect is halved between its words."""
        terms = Terms.of([cell])
        counts, features = self.factors(terms)
        effects = np.zeros((len(terms.hashes), self.weights.shape[1]))
        effects[counts.column] = counts.value[:, None]
        effects *= _product(features, self.weights, len(effects))
        of_words, of_pairs = np.split(effects, [len(terms.words)])
        first, second = terms.pairs
        for words in (np.where(first > 0, first, second), second):
            np.add.at(of_words, words, of_pairs / 2)
        return dict(zip(terms.words[1:], of_words[1:], strict=True))

    def _values(self, terms: Terms) -> Array:
        counts, features = self.factors(terms)
        sums = [
            _product(counts, _product(features, table, len(terms.hashes)), terms.n_cells)
            for table in (self.weights, self.components)
        ]
        return np.hstack([*sums, self.amounts(terms)])

    def factors(self, terms: Terms) -> tuple[Entries, Entries]:
        """[cells, terms] and [terms, features], whose product holds the TF-IDF vectors."""
        term, hashes, weight = terms.features
        feature = self._look_up.positions(hashes)
        term, feature, weight = (each[feature >= 0] for each in (term, feature, weight))
        weight = weight * self.idf[feature]
        # As if no two terms shared a piece, which spares multiplying the two out.
        squares = np.bincount(term, weight * weight, len(terms.hashes))
        is_known = squares[terms.counts.column] > 0
        cell, counted, count = (each[is_known] for each in terms.counts)
        lengths = np.sqrt(np.bincount(cell, squares[counted] * count * count))
        count = (count / lengths[cell]).astype(np.float32)
        return Entries(cell, counted, count), Entries(term, feature, weight)

    @cached_property
    def _look_up(self) -> LookUp:
        return LookUp(self.hashes)

    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        return {"direct": [cells.texts[int(self.position)]]}

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        name = schema.texts[int(self.position)].name
        counts = {
            "word score": self.weights.shape[1],
            "topic": self.components.shape[1],
            "amount": len(self.amount_hashes),
        }
        kinds = [f"{kind} {at + 1}" for kind, count in counts.items() for at in range(count)]
        return {"direct": [Input(f"{name} ({kind})", name) for kind in kinds]}


class LookUp:
    def __init__(self, hashes: Sequence[int] | Array) -> None:
        order = np.argsort(hashes)
        self._ordered, self._order = np.asarray(hashes, np.uint32)[order], order

    def positions(self, wanted: Array) -> Array:
        """Where each stands among the hashes, or -1."""
        if not len(self._order):
            return np.full(len(wanted), -1)
        found = np.searchsorted(self._ordered[:-1], wanted)
        return np.where(self._ordered[found] == wanted, self._order[found], -1)


def amounts_of(amounts: Entries, hashes: Array, n_cells: int) -> Array:
    """[cells, hashes]. NaN where a cell lacks that amount."""
    values = np.full((n_cells, len(hashes) + 1), np.nan, np.float32)
    values[amounts.row, LookUp(hashes).positions(amounts.column)] = amounts.value
    return values[:, :-1]


def _product(sparse: Entries, dense: Array, n_rows: int) -> Array:
    """`sparse @ dense`. Columns of the first that the second has no row for count as 0."""
    product = np.zeros((n_rows, dense.shape[1]), np.float32)
    kept = sparse.column < len(dense)
    rows, columns, values = (each[kept] for each in sparse)
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    step = max(1, CELLS_PER_SUM // max(1, len(rows)))
    for first in range(0, dense.shape[1] if len(rows) else 0, step):
        part = slice(first, first + step)
        products = dense[:, part].take(columns, axis=0) * values[:, None]
        product[rows[starts], part] = np.add.reduceat(products, starts)
    return product
