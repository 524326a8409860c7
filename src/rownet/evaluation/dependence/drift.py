"""A date, or the order of the rows, along which the target moves."""

import numpy as np

from rownet.evaluation.dependence.sample import Dependence, Sample, likeness, word_set, words_of
from rownet.features.schema import quantity
from rownet.tables.table import Array, Column, Text, sort_keys

NOT_WHEN_RECORDED = word_set("birth birthday birthdate dob born built expiry expires")
CALENDAR = word_set(
    "year yr quarter season month mnth week day weekday hour hr minute second time timestamp t "
    "period date"
)
MONTHS = word_set("jan feb mar apr may jun jul aug sep oct nov dec")
PLACE = word_set("latitude lattitude lat longitude longtitude lon lng long easting northing")
MIN_INSTANTS, MAX_BLANK = 5, 0.2
N_PERIODS = 10
PERIODS_ALIKE, NEIGHBOURS_ALIKE = 0.05, 0.15
NEIGHBOURS_VERY_ALIKE = 0.4
MIN_BATCHES = 10
IN_ORDER = 0.9


def drifting_date(sample: Sample) -> Dependence | None:
    found = []
    for role in sample.whole.roles:
        if role.role != "date" or NOT_WHEN_RECORDED.intersection(words_of(role.name)):
            continue
        seconds = sort_keys(sample.features[role.name])
        if np.isnan(seconds).mean() <= MAX_BLANK and len(np.unique(seconds)) >= MIN_INSTANTS:
            # Ties fall at random, or a file that is sorted by something else would show through.
            ties = np.random.default_rng(0).random(len(seconds))
            order = np.lexsort((ties, np.nan_to_num(seconds, nan=-np.inf)))
            periods, neighbours = _likenesses(sample, np.argsort(order))
            strength = max(periods / PERIODS_ALIKE, neighbours / NEIGHBOURS_ALIKE)
            if strength >= 1 and _can_be_scored(sample, order):
                found.append((strength, role))
    if not found:
        return None
    role = max(found, key=lambda pair: pair[0])[1]
    seconds = quantity(role, sample.whole.table[role.name])
    times = np.nan_to_num(seconds, nan=np.nanmin(seconds))  # a row with no date only trains
    return Dependence("date", f"The target drifts along {role.name!r}", role.name, times=times)


def drifting_order(sample: Sample) -> Dependence | None:
    """Neighbours are also alike in a file that was sorted, which says nothing about time."""
    order = np.arange(len(sample))
    periods, neighbours = _likenesses(sample, order)
    if periods < PERIODS_ALIKE and neighbours < NEIGHBOURS_ALIKE:
        return None
    if _sorted_by_target(sample) or not _can_be_scored(sample, order):
        return None
    columns = sample.features.columns
    if any(map(_is_in_batches, columns.values())):
        return None
    in_time = [n for n in columns if CALENDAR.issuperset(words_of(n) or "?") and _ticks(columns[n])]
    if not in_time and not _looks_like_a_series(sample):
        return None
    evidence = "The rows seem to be in order of time, since neighbours are alike"
    return Dependence("order", evidence, times=np.arange(len(sample.whole), dtype=np.float64))


def _looks_like_a_series(sample: Sample) -> bool:
    """With no clock to go by: neighbours share what the features do not explain."""
    columns, pairs = sample.features.columns, np.arange(len(sample)) // 2
    if likeness(pairs, sample.signals[1]) < NEIGHBOURS_VERY_ALIKE:
        return False
    if any(_is_sorted(each) or PLACE.intersection(words_of(n)) for n, each in columns.items()):
        return False
    # Runs of one class are common in tables that were put together, so the features must run too.
    runs = [likeness(pairs, each) >= NEIGHBOURS_ALIKE for each in sample.numbers.values()]
    return sample.data.targets.task == "regression" or 2 * sum(runs) > len(runs)


def _is_in_batches(column: Column) -> bool:
    """As in a file that lists each make or each site in turn. Its end is then not its future."""
    if not isinstance(column, Text):
        return False
    levels, n_runs = column.compact().levels, np.count_nonzero(np.diff(column.codes))
    in_turn = MIN_BATCHES <= len(levels) <= len(column) / 2 and n_runs < 3 * len(levels)
    return bool(in_turn) and not MONTHS.issuperset(level[:3].lower() for level in levels)


def _likenesses(sample: Sample, ranks: Array) -> tuple[float, float]:
    """Of the rows of one long period, and of rows that are next to each other."""
    periods = sample.target_likeness(ranks * N_PERIODS // len(ranks))
    return periods, max(likeness(ranks // 2, signal) for signal in sample.signals[:2])


def _can_be_scored(sample: Sample, order: Array) -> bool:
    """The target must vary among the earlier rows, and among the later ones."""
    parts = np.split(sample.data.targets.values[order], [len(order) * 4 // 5])
    return all(np.ptp(part, axis=0).any() for part in parts)


def _sorted_by_target(sample: Sample) -> bool:
    """Wholly, or in a few runs, as when the files of each class were joined."""
    values = sample.data.targets.values.reshape(len(sample), -1)
    steps = np.diff(values[:, 0].astype(np.float64))
    if sample.data.targets.task != "regression":
        return bool(np.count_nonzero(steps) < 5 * len(sample.data.targets.classes))
    return bool(np.minimum(np.mean(steps > 0), np.mean(steps < 0)) < 0.02)


def _ticks(column: Column) -> bool:
    """Whether it counts up from row to row, and perhaps starts over, as hours and years do."""
    steps = np.diff(sort_keys(column).astype(np.float64))
    if isinstance(column, Text):
        return bool(0 < np.mean(steps != 0) < 1 - IN_ORDER)
    return int(np.sum(steps > 0)) >= max(1, 3 * int(np.sum(steps < 0)))


def _is_sorted(column: Column) -> bool:
    keys = sort_keys(column)[~column.blanks()].astype(np.float64)
    steps, n_values = np.diff(keys), len(np.unique(keys))
    in_runs = np.count_nonzero(steps) < n_values <= len(keys) / 2
    return n_values > 1 and bool(in_runs or (steps >= 0).all() or (steps <= 0).all())
