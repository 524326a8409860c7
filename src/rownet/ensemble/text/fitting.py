"""Give an encoder its text columns, and give the training rows their inputs out of fold."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rownet import scratch
from rownet.data.encoded import standardised
from rownet.data.examples import Examples
from rownet.ensemble.text.regression import fit_words
from rownet.ensemble.text.vocabulary import (
    TfIdf,
    components,
    tf_idf,
    useful_amounts,
    vocabulary,
)
from rownet.features.encoder import Encoder
from rownet.features.encoders.text import TextEncoder
from rownet.features.schema import strings
from rownet.features.targets import Targets
from rownet.features.words import split_words
from rownet.tables.table import Array, Table, Text, sample_rows

MAX_ROWS, MAX_WORDS, VOCABULARY_WORDS = 200_000, 12_000_000, 3_000_000
"""A larger table's words are learned from a sample, and are chosen from a smaller one."""
MAX_SCORES, MAX_WEIGHTS, MAX_FEATURES = 64, 1_000_000, 150_000
"""The last two bound the model file, and are shared by all text columns."""
MAX_COMPONENTS, ALL_COMPONENTS, CELLS_PER_COMPONENT = 16, 48, 10
FEW_COMPONENTS, WEAK_SCORE = 2, 0.1
"""A column whose scores vary less than this gets few components, since they are mostly noise."""
MAX_COVARIATES, ROWS_TO_CHOOSE_COVARIATES = 64, 2000
N_FOLDS, FEWER_FOLDS, MANY_ROWS = 5, 3, 30_000
ROWS_PER_READ = 200_000


class WithText(NamedTuple):
    encoder: Encoder
    held_out: list[Array]
    """`Cells.texts` of the training rows, with scores that their own targets had no share in."""


def with_text(encoder: Encoder, examples: Examples) -> WithText:
    """An encoder that already reads text keeps its features, and learns their weights afresh."""
    if not encoder.schema.texts:
        return WithText(encoder, [])
    texts = [strings(role, examples.table[role.name]) for role in encoder.schema.texts]
    n_words = _words_in_a_row(texts)
    rows = sample_rows(len(examples), min(MAX_ROWS, 100 + MAX_WORDS // n_words))
    seen, samples = examples.take(rows), [each.take(rows).compact() for each in texts]
    weights = seen.weights_or_ones() / seen.weights_or_ones().mean()
    targets = _directions(seen.targets, weights)
    readers = list(encoder.texts.values()) or _readers(samples, seen, targets, n_words)
    vectors = [tf_idf(*each) for each in zip(readers, samples, strict=True)]

    part, sources = examples.splitter.parts(N_FOLDS if len(rows) < MANY_ROWS else FEWER_FOLDS, 0)
    counted = np.vstack([sources, np.ones(len(sources))]).T[part[rows]] * weights[:, None]
    covariates = _covariates(encoder.with_texts([]), seen.table, targets)
    solved = fit_words(vectors, covariates, targets, counted.astype(np.float32), part[rows])

    fitted, held_out = [], []
    for reader, text, own, by_fit in zip(readers, texts, vectors, solved, strict=True):
        scores = np.empty(targets.shape, np.float32)
        for fit in range(len(sources)):
            scores[part[rows] == fit] = own.times(by_fit[:, fit], part[rows] == fit)
        reader = replace(reader, weights=by_fit[:, -1].astype(np.float16))
        if not encoder.texts:
            most = min(ALL_COMPONENTS // len(texts), len(text.levels) // CELLS_PER_COMPONENT)
            reader = _finished(reader, own, scores, most)
        inputs = scratch.empty((len(text), len(reader.centre)), np.float32)
        inputs[rows] = reader.scaled(_values(reader, own, scores))
        _read_the_rest(inputs, reader, text, by_fit, np.delete(np.arange(len(text)), rows), part)
        fitted.append(reader)
        held_out.append(inputs)
    return WithText(encoder.with_texts(fitted), held_out)


def _words_in_a_row(texts: list[Text]) -> int:
    """About as many as a row has on average, in all of its texts."""
    rows = sample_rows(len(texts[0]), 200)
    cells = [each.levels[code] for each in texts for code in each.codes[rows] if code >= 0]
    return 1 + sum(len(split_words(each)) for each in cells) // len(rows)


def _directions(targets: Targets, weights: Array) -> Array:
    """What the words are to predict, standardised: [rows, scores]."""
    values, n_classes = targets.values, len(targets.classes)
    if targets.task == "regression":
        values = np.column_stack([_unskewed(each) for each in values.T])
    width = n_classes if targets.task == "multiclass" else values.reshape(len(values), -1).shape[1]
    # Random mixtures of many classes or targets still tell all of them apart.
    mix = np.random.default_rng(0).normal(size=(width, MAX_SCORES))
    mix = mix if width > MAX_SCORES else np.eye(width)
    if targets.task == "multiclass":
        return standardised(mix[values], weights)
    return standardised(standardised(values.reshape(len(values), -1), weights) @ mix, weights)


def _unskewed(values: Array) -> Array:
    """Words tend to multiply a price or a count, and so to add to its logarithm."""
    values = values / (np.abs(values).max() or 1)
    if values.min() >= 0 and np.mean(standardised(values) ** 3) > 1:
        offset = float(np.quantile(values[values > 0], 0.1))
        return np.asarray(np.log(values + offset))
    return values


def _readers(texts: list[Text], seen: Examples, targets: Array, n_words: int) -> list[TextEncoder]:
    """With features and amounts, but as yet nothing to make of them."""
    most = min(MAX_FEATURES, MAX_WEIGHTS // targets.shape[1]) // len(texts)
    rows = sample_rows(len(seen), 100 + VOCABULARY_WORDS // n_words)
    groups, none = seen.splitter.take(rows).groups, np.empty((0, 0), np.float16)
    readers = []
    for at, text in enumerate(texts):
        hashes, idf = vocabulary(text.take(rows).compact(), groups, most)
        amounts = useful_amounts(text, targets)
        readers.append(TextEncoder(np.array(at), hashes, idf, none, none, amounts, none, none))
    return readers


def _covariates(encoder: Encoder, table: Table, targets: Array) -> Array:
    """The other inputs that go most with the targets."""
    rows = sample_rows(len(table), ROWS_TO_CHOOSE_COVARIATES)
    glance = standardised(np.hstack(encoder.encode(table.take(rows))[:2]))
    kept = np.argsort(-np.abs(glance.T @ targets[rows]).max(axis=1))[:MAX_COVARIATES]
    return np.concat([np.hstack(each[:2])[:, kept] for each in encoder.chunks(table)])


def _finished(reader: TextEncoder, vectors: TfIdf, scores: Array, n_components: int) -> TextEncoder:
    """With components, and with a centre and a scale for each input."""
    most = MAX_COMPONENTS if scores.std(axis=0).max() > WEAK_SCORE else FEW_COMPONENTS
    reader = replace(reader, components=components(vectors, min(most, n_components)))
    values = _values(reader, vectors, scores)
    centre, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    spread[: scores.shape[1]] += WEAK_SCORE  # so that noise is not blown up
    return replace(reader, centre=centre, scale=spread + 0.01)


def _values(reader: TextEncoder, vectors: TfIdf, scores: Array) -> Array:
    """What `reader` would scale, without reading the text again."""
    return np.hstack([scores, vectors.times(reader.components), vectors.amounts])


def _read_the_rest(
    inputs: Array, reader: TextEncoder, text: Text, by_fit: Array, rows: Array, part: Array
) -> None:
    """Rows outside the sample take their part's weights too, which their group had no share in."""
    for start in range(0, len(rows), ROWS_PER_READ):
        piece = rows[start : start + ROWS_PER_READ]
        for fit in np.unique(part[piece]):
            own = piece[part[piece] == fit]
            inputs[own] = replace(reader, weights=by_fit[:, fit]).read(text.take(own).compact())
