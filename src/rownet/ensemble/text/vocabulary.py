"""Choose a text column's features and amounts, and find its main components."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rownet.data.encoded import standardised
from rownet.features.encoders.text import TextEncoder, amounts_of
from rownet.features.levels import MIN_ROWS
from rownet.features.words import Entries, in_chunks
from rownet.tables.table import Array, Rows, Text, sample_rows

MIN_GROUPS = 20
"""Fewer groups are sites or batches. More may be people, so a feature needs MIN_ROWS of them."""
COMPONENT_FEATURES, COMPONENT_ROWS = 2048, 4000
MAX_AMOUNTS, AMOUNTS_TRIED, AMOUNT_ROWS = 6, 48, 5000
MIN_AMOUNT_ROWS = 20
SIGNIFICANT = 9.0
"""An amount must explain this many times what chance would."""


class TfIdf(NamedTuple):
    """The rows' TF-IDF vectors as a product, which is several times smaller than they are."""

    terms: sparse.csr_array
    """[rows, terms]."""
    features: sparse.csr_array
    """[terms, features]."""
    amounts: Array
    """[rows, amounts]: read in the same pass."""

    def times(self, table: Array, rows: Rows = slice(None)) -> Array:
        """`table` has a row for each of the first features."""
        by_term = self.features[:, : len(table)] @ table.astype(np.float32)
        return np.asarray(self.terms[rows] @ by_term)


def vocabulary(text: Text, groups: Array | None, most: int) -> tuple[Array, Array]:
    """The hashes and the inverse document frequencies of the commonest features.

    A feature in fewer than MIN_ROWS rows is left out, since its weight would describe one person.
    """
    rows_with, groups_with = text.counts(), _group_bits(text, groups)
    start, found = 0, []
    for terms in in_chunks(text.levels):
        hashes, feature = np.unique(terms.features.column, return_inverse=True)
        counts = _matrix(terms.counts, terms.n_cells, len(terms.hashes))
        features = _matrix(terms.features._replace(column=feature), len(terms.hashes), len(hashes))
        cell, feature = (counts @ features).tocoo().coords
        found.append(_tallied(hashes, feature, rows_with[start:][cell], groups_with[start:][cell]))
        start += terms.n_cells
    hashes, counts, bits = map(np.concat, zip(*found, strict=True))
    distinct, places = np.unique(hashes, return_inverse=True)
    hashes, counts, bits = _tallied(distinct, places, counts, bits)
    kept = np.flatnonzero((counts >= MIN_ROWS) & (np.bitwise_count(bits) >= MIN_ROWS))
    kept = kept[np.argsort(-counts[kept], kind="stable")[:most]]
    return hashes[kept], (1 + np.log(len(text) / counts[kept])).astype(np.float16)


def _group_bits(text: Text, groups: Array | None) -> Array:
    """For each distinct cell, a bit for each group that has it. Shared bits only undercount."""
    if groups is None or len(np.unique(groups)) < MIN_GROUPS:
        return np.full(len(text.levels), -1).astype(np.uint64)
    bits = np.zeros(len(text.levels) + 1, np.uint64)
    np.bitwise_or.at(bits, text.codes, 1 << (groups % 64).astype(np.uint64))
    return bits[:-1]


def _tallied(hashes: Array, feature: Array, counts: Array, bits: Array) -> tuple[Array, ...]:
    joined = np.zeros(len(hashes), np.uint64)
    np.bitwise_or.at(joined, feature, bits)
    return hashes, np.bincount(feature, counts, len(hashes)).astype(np.int32), joined


def tf_idf(encoder: TextEncoder, text: Text) -> TfIdf:
    by_cell, by_term, hashes, amounts = [], [], [], []
    for terms in in_chunks([*text.levels, ""]):
        counts, features = encoder.factors(terms)
        heard = np.unique(features.row)
        by_cell.append(_matrix(counts, terms.n_cells, len(terms.hashes))[:, heard])
        by_term.append(_matrix(features, len(terms.hashes), len(encoder.hashes))[heard])
        hashes.append(terms.hashes[heard])
        amounts.append(encoder.amounts(terms))
    # Each chunk numbered its terms afresh.
    distinct, first = np.unique(np.concat(hashes), return_index=True)
    for at, (counts, own) in enumerate(zip(by_cell, hashes, strict=True)):
        term = np.searchsorted(distinct, own).astype(np.int32)[counts.indices]
        shape = counts.shape[0], len(distinct)
        by_cell[at] = sparse.csr_array((counts.data, term, counts.indptr), shape)
    of_cells, of_terms = sparse.vstack(by_cell, "csr"), sparse.vstack(by_term, "csr")
    return TfIdf(of_cells[text.codes], of_terms[first], np.concat(amounts)[text.codes])


def _matrix(entries: Entries, n_rows: int, n_columns: int) -> sparse.csr_array:
    starts = np.searchsorted(entries.row, np.arange(n_rows + 1)).astype(np.int32)
    parts = entries.value, entries.column.astype(np.int32), starts
    return sparse.csr_array(parts, (n_rows, n_columns))


def components(vectors: TfIdf, most: int) -> Array:
    """Latent semantic analysis: [commonest features, components]."""
    rows = sample_rows(vectors.terms.shape[0], COMPONENT_ROWS)
    matrix = vectors.terms[rows] @ vectors.features[:, :COMPONENT_FEATURES]
    if not (most := min(most, *matrix.shape) if matrix.nnz else 0):
        return np.empty((0, 0), np.float16)
    _, sizes, directions = randomized_svd(matrix, most, n_oversamples=4, n_iter=2, random_state=0)
    return np.asarray(directions[sizes > 1e-3 * sizes[0]].T, np.float16)


def useful_amounts(text: Text, targets: Array) -> Array:
    """The hashes of the amounts that say most about the targets, by forward selection."""
    rows = sample_rows(len(text), AMOUNT_ROWS)
    text, targets = text.take(rows).compact(), standardised(targets[rows])
    chunks = [(each.amounts, each.n_cells) for each in in_chunks([*text.levels, ""])]
    hashes, counts = np.unique(np.concat([each.column for each, _ in chunks]), return_counts=True)
    hashes = hashes[np.argsort(-counts, kind="stable")[:AMOUNTS_TRIED]]
    values = np.concat([amounts_of(each, hashes, n_cells) for each, n_cells in chunks])[text.codes]
    common = np.isfinite(values).sum(axis=0) >= max(MIN_AMOUNT_ROWS, len(rows) // 20)
    hashes, values = hashes[common], values[:, common].astype(np.float64)
    columns = standardised(np.nan_to_num(values - np.nanmean(values, axis=0)))
    chosen: list[int] = []
    while len(chosen) < min(MAX_AMOUNTS, len(hashes)):
        squares = np.square(columns).sum(axis=0)
        explained = np.square(columns.T @ targets).max(axis=1) / (squares + 0.01 * len(rows))
        if explained[best := int(explained.argmax())] < SIGNIFICANT:
            break
        chosen.append(best)
        columns -= np.outer(columns[:, best], columns[:, best] @ columns / squares[best])
    return np.asarray(hashes[chosen])
