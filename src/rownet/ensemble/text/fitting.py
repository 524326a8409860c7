"""Give an encoder its text columns, and give the training rows their inputs out of fold."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rownet import scratch
from rownet.data.encoded import standardised
from rownet.data.examples import Examples
from rownet.ensemble.text.regression import fit_words
from rownet.ensemble.text.vocabulary import (
    CELLS_PER_COMPONENT,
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

MAX_ROWS, MAX_WORDS = 200_000, 12_000_000
"""The words of a larger table are learned from a sample."""
MAX_SCORES, MAX_WEIGHTS, MAX_FEATURES = 64, 1_000_000, 150_000
"""The last two bound the model file, and are shared by all text columns."""
MAX_COMPONENTS, ALL_COMPONENTS = 16, 48
MAX_COVARIATES = 64
N_FOLDS = 5
ROWS_TO_SCALE = 2000
ROWS_PER_READ = 200_000


class WithText(NamedTuple):
    encoder: Encoder
    held_out: list[Array]
    """`Cells.texts` of the training rows, with scores that their own targets had no share in."""


def with_text(encoder: Encoder, examples: Examples) -> WithText:
    """An encoder that already reads text keeps its features, and learns their weights afresh."""
    if not encoder.schema.texts:
        return WithText(encoder, [])
    part, sources = examples.splitter.parts(N_FOLDS, seed=0)
    texts = [strings(role, examples.table[role.name]) for role in encoder.schema.texts]
    rows = sample_rows(len(examples), _affordable_rows(texts))
    seen, samples = examples.take(rows), [each.take(rows).compact() for each in texts]
    weights = seen.weights_or_ones() / seen.weights_or_ones().mean()
    targets = _directions(seen.targets, weights)
    readers = list(encoder.texts.values()) or [
        _reader(at, each, seen, targets, len(texts)) for at, each in enumerate(samples)
    ]
    vectors = [tf_idf(*each) for each in zip(readers, samples, strict=True)]
    counted = np.vstack([sources, np.ones(len(sources))]).T[part[rows]] * weights[:, None]
    covariates = _covariates(encoder.with_texts([]), seen.table, targets)
    solved = fit_words(vectors, covariates, targets, counted.astype(np.float32), part[rows])
    fitted, held_out = [], []
    for reader, text, sample, own, by_fold in zip(
        readers, texts, samples, vectors, solved, strict=True
    ):
        reader = replace(reader, weights=by_fold[:, -1].astype(np.float16))
        if not encoder.texts:
            reader = _finished(reader, sample, own, len(texts))
        fitted.append(reader)
        held_out.append(_out_of_fold(reader, text, by_fold, part))
    return WithText(encoder.with_texts(fitted), held_out)


def _affordable_rows(texts: list[Text]) -> int:
    rows = sample_rows(len(texts[0]), 100)
    cells = [each.levels[code] for each in texts for code in each.codes[rows] if code >= 0]
    n_words = sum(len(split_words(each)) for each in cells) / len(rows)
    return int(np.clip(MAX_WORDS / max(1, n_words), 100, MAX_ROWS))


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
        return np.asarray(np.log(values + np.quantile(values[values > 0], 0.1)))
    return values


def _reader(at: int, text: Text, seen: Examples, targets: Array, n_texts: int) -> TextEncoder:
    """With features and amounts, but as yet no weights."""
    most = min(MAX_FEATURES, MAX_WEIGHTS // targets.shape[1]) // n_texts
    hashes, idf = vocabulary(text, seen.splitter.groups, most)
    none = np.empty((0, 0), np.float16)
    amounts = useful_amounts(text, targets)
    return TextEncoder(np.array(at), hashes, idf, none, none, amounts, np.zeros(1), np.ones(1))


def _covariates(encoder: Encoder, table: Table, targets: Array) -> Array:
    """The other inputs that go most with the targets."""
    rows = sample_rows(len(table), ROWS_TO_SCALE)
    glance = standardised(np.hstack(encoder.encode(table.take(rows))[:2]))
    kept = np.argsort(-np.abs(glance.T @ targets[rows]).max(axis=1))[:MAX_COVARIATES]
    return np.concat([np.hstack(each[:2])[:, kept] for each in encoder.chunks(table)])


def _finished(reader: TextEncoder, text: Text, vectors: TfIdf, n_texts: int) -> TextEncoder:
    """With components, and with a centre and a scale for each input."""
    most = min(MAX_COMPONENTS, ALL_COMPONENTS // n_texts, len(text.levels) // CELLS_PER_COMPONENT)
    reader = replace(reader, components=components(vectors, most))
    values = reader.values(text.take(sample_rows(len(text), ROWS_TO_SCALE)).compact())
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a missing amount
        centre, spread = np.nan_to_num([np.nanmean(values, axis=0), np.nanstd(values, axis=0)])
    # Scores that are noise stay small.
    spread[: reader.weights.shape[1]] += 0.1
    return replace(reader, centre=centre, scale=spread + 0.01)


def _out_of_fold(reader: TextEncoder, text: Text, by_fold: Array, part: Array) -> Array:
    inputs = scratch.empty((len(text), len(reader.centre)), np.float32)
    for fold in range(by_fold.shape[1] - 1):
        blind, rows = replace(reader, weights=by_fold[:, fold]), np.flatnonzero(part == fold)
        for piece in np.split(rows, range(ROWS_PER_READ, len(rows), ROWS_PER_READ)):
            inputs[piece] = blind.read(text.take(piece).compact())
    return inputs
