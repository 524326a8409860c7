"""Look at the target once, to choose inputs that a network finds hard to form itself.

Each candidate is tested against what an additive model leaves unexplained. The bars are far above
chance, so the choice hardly flatters the validation rows, although they have a share in it.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from rownet.data.encoded import standardised
from rownet.data.examples import Examples
from rownet.data.splits import Splitter
from rownet.ensemble.additive import DAMPING, Additive, Term, binned
from rownet.ensemble.steps import find_steps
from rownet.features.encoder import Encoder
from rownet.features.encoders import Cells, ColumnEncoder, QuantityEncoder
from rownet.features.encoders.base import indexes
from rownet.features.encoders.categories import MAX_ONE_HOT
from rownet.features.encoders.derived import (
    ALONE,
    DIFFERENCE,
    RATIO,
    ContrastEncoder,
    CrossEncoder,
    StepEncoder,
    contrast,
    crossed,
)
from rownet.features.encoders.recurring import MIN_ROWS
from rownet.features.targets import Targets
from rownet.tables.table import Array, sample_rows
from rownet.training.informed_init import explained_by_bins

MAX_CELLS, ROW_LIMITS = 600_000, (2_000, 30_000)
MAX_TARGETS = 4
MAX_COLUMNS = 80
"""Of more quantities, or more categories, only this many are looked at."""
MAX_EMBEDDED, EMBEDDING_SCORE = 64, 8.0
"""Of more quantities than this, only some with a clear effect of their own are embedded."""
N_PERIODS = 20

ROWS_FOR_CONTRASTS = 5_000
N_PAIRS, PAIRS_AT_ONCE, N_FINALISTS = 150, 16, 32
MAX_CONTRASTS, CONTRAST_SCORE = 8, 4.5
MAX_STEPS = 16
MAX_CROSSED, MAX_CROSSES, CROSS_SCORE = 12, 8, 4.0
RECURRING_SCORE = 3.0


class Columns(NamedTuple):
    """Quantities or contrasts that may be searched."""

    pairs: Array
    """[3, columns]: as `contrast` takes them."""
    seen: Array
    """[rows, columns]: as a network is given them, but with NaN for a blank."""


class Step(NamedTuple):
    score: float
    pair: Array
    start: float
    end: float


def screen(encoder: Encoder, examples: Examples, left_alone: Collection[str] = ()) -> Encoder:
    """With contrasts, steps and crosses that gain, and without recurring numbers that do not.

    Nothing is derived from the columns in `left_alone`.
    """
    schema, quantities = encoder.schema, encoder.quantities
    n_rows = int(np.clip(MAX_CELLS // max(1, len(schema.needed)), *ROW_LIMITS))
    rows = np.random.default_rng(0).permutation(sample_rows(len(examples), n_rows))
    table = examples.table.select(schema.needed).take(rows)
    cells = encoder.all_cells(table)
    model, units = _start_model(examples.targets.take(rows)), _units(examples.splitter, rows)
    seen = _as_seen(quantities, cells)
    if monotone := encoder.monotone:
        seen[:, monotone.source] = monotone.encode(np, cells, "rich")["direct"][0]
    strengths = explained_by_bins(np.nan_to_num(seen), standardised(model.targets.T))
    strongest = np.argsort(-strengths, kind="stable")[:MAX_COLUMNS]
    categories = cells.codes.T[:MAX_COLUMNS].astype(np.intp)
    model.fit([*(Term.smooth(seen[:, at]) for at in strongest), *map(Term, categories)])

    free = np.flatnonzero([each.name not in left_alone for each in schema.quantities])
    scores = np.array([model.level_score(each, units, ordered=True) for each in cells.recurring.T])
    gains = (scores > RECURRING_SCORE) & np.isin(encoder.recurring.source, free)
    chosen: dict[str, ColumnEncoder | None] = {"recurring": encoder.recurring.only(gains)}
    if len(quantities.embedded) > MAX_EMBEDDED:
        bar = EMBEDDING_SCORE + 2 * np.log(len(strengths))
        clear = strongest[strengths[strongest] > bar][: MAX_EMBEDDED // 2]
        chosen["quantities"] = quantities.embedding_only(clear)

    model.fit([Term(each.astype(np.intp)) for each in cells.recurring.T[gains]])

    places = strongest[np.isin(strongest, np.intersect1d(free, quantities.embedded))]
    columns = Columns(indexes([places, places, np.full(len(places), ALONE)]), seen[:, places])
    steps = _steps(model, cells.quantities, columns)
    chosen["contrasts"] = contrasts = _contrasts(model, cells.quantities, columns)
    if contrasts:
        columns = Columns(contrasts.pairs, _as_seen(contrasts, cells))
        steps += _steps(model, cells.quantities, columns)
    chosen["steps"] = _step_encoder(steps)
    sizes = [len(each.names) * (name not in left_alone) for name, each in schema.levels.items()]
    chosen["crosses"] = _crosses(model, cells.codes, units, np.array(sizes[:MAX_COLUMNS]))
    found = {name: each for name, each in chosen.items() if each}
    return replace(encoder, by_role={**encoder.by_role, **found})


def _start_model(targets: Targets) -> Additive:
    """On the first targets or the commonest classes. Amounts are ranked, to tame their tails."""
    values = targets.values
    if targets.task == "multiclass":
        values = values[:, None] == np.argsort(-np.bincount(values), kind="stable")[:MAX_TARGETS]
    values = values.reshape(len(values), -1)[:, :MAX_TARGETS].T.astype(np.float64, order="C")
    if targets.task != "regression":
        return Additive(values, is_logistic=True)
    ranks = ndtri(rankdata(values, axis=1) / (values.shape[1] + 1))
    return Additive(ranks, is_logistic=False)


def _units(splitter: Splitter, rows: Array) -> Array | None:
    """Rows of one group, or of one period, cannot vouch for each other."""
    if splitter.times is not None:
        return np.asarray(rankdata(splitter.times[rows], "min") * N_PERIODS // len(rows), np.int64)
    return None if splitter.groups is None else splitter.groups[rows].astype(np.int64)


def _as_seen(encoder: QuantityEncoder, cells: Cells) -> Array:
    parts, values = encoder.encode(np, cells, "rich"), encoder.values(np, cells)
    seen = np.empty(values.shape, np.float32, order="F")
    seen[:, encoder.unembedded] = parts["direct"][0]
    seen[:, encoder.embedded] = parts.get("numbers", [0])[0]
    seen[~np.isfinite(values)] = np.nan
    return seen


def _contrasts(model: Additive, quantities: Array, columns: Columns) -> ContrastEncoder | None:
    """Of many columns, the strongest are paired, and the most alike, whose ranks hide most."""
    first, second = np.triu_indices(columns.seen.shape[1], 1)
    if not len(first):
        return None
    scaled = standardised(np.nan_to_num(columns.seen[:ROWS_FOR_CONTRASTS]))
    likeness = np.abs(scaled.T @ scaled)[first, second]
    orders = np.argsort(-likeness, kind="stable"), np.argsort(second, kind="stable")
    tried = np.union1d(*(order[:N_PAIRS] for order in orders))
    places = columns.pairs[0, np.tile([first[tried], second[tried]], 2)]
    pairs = indexes([*places, np.repeat([DIFFERENCE, RATIO], len(tried))])
    sample = np.asfortranarray(quantities[:ROWS_FOR_CONTRASTS])
    pieces = np.array_split(pairs, 1 + pairs.shape[1] // PAIRS_AT_ONCE, axis=1)
    scores = [model.binned_scores(binned(contrast(np, sample, each).T)) for each in pieces]
    pairs = pairs[:, np.argsort(-np.concatenate(scores), kind="stable")[:N_FINALISTS]]
    values = contrast(np, quantities, pairs).T
    bins = binned(values[:, :ROWS_FOR_CONTRASTS])
    picks: list[int] = []
    for _ in range(MAX_CONTRASTS):
        left = model.binned_scores(bins)
        left[picks] = 0
        if left.max() < CONTRAST_SCORE:
            break
        picks.append(int(left.argmax()))
        model.fit([Term.smooth(rankdata(values[picks[-1]], nan_policy="omit"))])
    return ContrastEncoder.of(quantities, pairs[:, picks]) if picks else None


def _steps(model: Additive, quantities: Array, columns: Columns) -> list[Step]:
    """The model takes in each column's steps, so that a like column does not find them again."""
    found, values = [], contrast(np, quantities, columns.pairs).T
    for pair, own, seen in zip(columns.pairs.T, values, columns.seen.T, strict=True):
        if steps := find_steps(model, own, seen):
            found += [Step(score, pair, *own[rows]) for score, rows in steps]
            model.fit([Term.smooth(seen, [seen[rows] for _, rows in steps])])
    return found


def _step_encoder(steps: list[Step]) -> StepEncoder | None:
    if not steps:
        return None
    _, pairs, start, end = map(
        np.array, zip(*sorted(steps, key=lambda s: -s.score)[:MAX_STEPS], strict=True)
    )
    return StepEncoder(pairs.T.copy(), start, end)


def _crosses(
    model: Additive, codes: Array, units: Array | None, sizes: Array
) -> CrossEncoder | None:
    """A network already crosses the categories that it is given one-hot."""
    scores = {}
    largest = [at for at in np.argsort(-sizes, kind="stable")[:MAX_CROSSED] if sizes[at] > 1]
    for pair in combinations(largest, 2):
        if sizes[pair[0]] > MAX_ONE_HOT["rich"]:
            cells = crossed(np, codes, indexes(pair)[:, None])[:, 0]
            _, level, counts = np.unique(cells, return_inverse=True, return_counts=True)
            fewest = np.minimum(*(_frequencies(codes[:, at]) for at in pair))
            common = (level + 1) * (counts[level] >= MIN_ROWS)
            scores[pair] = model.level_score(common, units, leverage=1 / (fewest + DAMPING))
    best = sorted(scores, key=lambda pair: -scores[pair])[:MAX_CROSSES]
    best = [pair for pair in best if scores[pair] > CROSS_SCORE]
    return CrossEncoder.of(codes, indexes(best).T.copy(), MIN_ROWS) if best else None


def _frequencies(codes: Array) -> Array:
    """For each row, how many rows have its code."""
    return np.asarray(np.bincount(codes).take(codes))
