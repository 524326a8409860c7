"""Measure the training columns and draw up the plan that `inputs.transform` follows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from rownet.features import inputs
from rownet.features.schema import Schema
from rownet.tables.table import Array

Scaling = Literal["standard", "minmax", "robust", "none"]
Style = Literal["matrix", "plain", "rich"]
"""matrix: one array of numbers. plain: that, with large categories embedded. rich: for the
default recipe, with soft clipping, ranks and keys for target means."""
Plan = dict[str, Array]

DAY = 86_400.0
DATE_PARTS = {  # offset, period and step, in seconds
    "day of year": (0.0, 365.2425 * DAY, DAY),
    "day of week": (3 * DAY, 7 * DAY, DAY),  # 1970 began on a Thursday
    "minute of day": (0.0, DAY, 60.0),
}
MAX_ONE_HOT = {"matrix": 100, "plain": 100, "rich": 12}
MIN_ROWS_TO_EMBED = 2
ROWS_PER_TIE = 8
MAX_TIES = 4096
N_RAMPS = 16
SAMPLE_ROWS = 100_000


def make_plan(schema: Schema, coerced: Mapping[str, Array], scaling: Scaling, style: Style) -> Plan:
    quantities = [coerced[each.name] for each in schema.quantities]
    plan = _plan_dates(schema, quantities)
    plan |= _plan_numbers(list(_with_parts(plan, quantities)), scaling, style)
    plan |= _plan_ties(quantities if style == "rich" else [])
    counts = [np.bincount(coerced[name])[1:] for name in schema.levels]
    return plan | _plan_categories(counts, plan["tie_count"], style)


def _indexes(values: Sequence[int] | Array) -> Array:
    return np.array(values, np.int32)


def _date_plan(parts: Sequence[tuple[int, float, float, float]]) -> Plan:
    source, offset, period, step = np.reshape(parts, (-1, 4)).T.astype(np.float64)
    return {
        "part_source": _indexes(source),
        "part_offset": offset,
        "part_period": period,
        "part_step": step,
    }


def _plan_dates(schema: Schema, quantities: Sequence[Array]) -> Plan:
    """Keep the parts of each date that vary, and whose cycle repeats in the data."""
    parts = []
    for source, role in enumerate(schema.quantities):
        if role.role == "date":
            seconds = quantities[source][np.isfinite(quantities[source])]
            for part in DATE_PARTS.values():
                values = inputs.date_parts(np, _date_plan([(0, *part)]), seconds[:, None])[:, 1]
                if len(seconds) and np.ptp(seconds) > part[1] and np.ptp(values) > 0:
                    parts.append((source, *part))
    return _date_plan(parts)


def _with_parts(plan: Plan, quantities: Sequence[Array]) -> Iterator[Array]:
    yield from quantities
    if len(plan["part_source"]):
        dates = np.stack([quantities[source] for source in plan["part_source"]], axis=1)
        own = plan | {"part_source": np.arange(dates.shape[1])}
        yield from inputs.date_parts(np, own, dates)[:, dates.shape[1] :].T


def _plan_numbers(columns: Sequence[Array], scaling: Scaling, style: Style) -> Plan:
    measures, ranges, flagged, embedded, skewed, ramps = [], [], [], [], [], []
    for position, column in enumerate(columns):
        values = np.ascontiguousarray(column, np.float64)
        if not (finite := np.isfinite(values)).all():
            flagged.append(position)
            values = values[finite] if finite.any() else np.zeros(1)
        ordered = np.sort(values)
        measures.append(measure := _measure(ordered, scaling))
        ranges.append((ordered[0], ordered[-1]))
        if style == "rich" and ((ordered > ordered[0]) & (ordered < ordered[-1])).any():
            sample = ordered[:: 1 + len(ordered) // SAMPLE_ROWS]
            plan = dict(zip(("fill", "centre", "scale"), measure, strict=True))
            scaled = inputs.scale(np, plan, sample)
            embedded.append(position)
            skewed.append(_is_skewed(scaled))
            ramps.append(_ramps(inputs.soft_clip(np, scaled)))
    fill, centre, scale = np.reshape(measures, (-1, 3)).T
    start, end, slope, base = np.reshape(ramps, (-1, 4, N_RAMPS)).astype(np.float32).swapaxes(0, 1)
    return {
        "fill": fill,
        "centre": centre,
        "scale": scale,
        "range": np.reshape(ranges, (-1, 2)),
        "flagged": _indexes(flagged),
        "embedded": _indexes(embedded),
        "unembedded": _indexes(np.setdiff1d(np.arange(len(columns)), embedded)),
        "skewed": _indexes(np.flatnonzero(skewed)),
        "ramp_start": start,
        "ramp_end": end,
        "ramp_slope": slope.astype(np.float64),
        "rank_base": base[:, 0],
    }


def _measure(ordered: Array, scaling: Scaling) -> tuple[float, float, float]:
    """The value for blanks, the centre and the scale of a sorted column."""
    unit = max(abs(ordered[0]), abs(ordered[-1])) or 1.0  # so that squares cannot overflow
    values = ordered / unit
    low, median, high = (values[round(share * (len(values) - 1))] for share in (0.25, 0.5, 0.75))
    match scaling:
        case "standard":
            centre, scale = values.mean(), values.std()
        case "minmax":
            centre, scale = values[0], values[-1] - values[0]
        case "robust":
            # A normal distribution's quartiles lie 1.35 standard deviations apart.
            centre, scale = median, high - low or 1.35 * values.std()
        case "none":
            return median * unit, 0.0, 1.0
    return median * unit, centre * unit, min(scale * unit, np.finfo(float).max) or 1.0


def _is_skewed(values: Array) -> bool:
    centred = values - values.mean(dtype=np.float64)
    squares = centred * centred
    return bool(abs(np.mean(squares * centred)) > 1.5 * np.mean(squares) ** 1.5)


def _ramps(soft: Array) -> Array:
    """Start, end, slope and base of ramps that map a sorted column to its ranks: [4, N_RAMPS]."""
    soft = np.maximum.accumulate(soft)  # rounding can disorder far outliers
    knots = soft[np.linspace(0, len(soft) - 1, N_RAMPS + 1).round().astype(int)]
    below, through = np.searchsorted(soft, knots), np.searchsorted(soft, knots, side="right")
    ranks = ((below + through) / (2 * len(soft)) - 0.5) * 3
    slopes = np.diff(ranks) / np.maximum(np.diff(knots), 1e-3)
    return np.stack([knots[:-1], knots[1:], slopes, ranks[:-1]])


def tie_keys(values: Array) -> Array:
    """Values are compared as float32, so that a column matches itself in either precision."""
    with np.errstate(over="ignore"):
        return np.asarray(values.astype(np.float32) + 0)  # adding 0 turns -0 into 0


def _plan_ties(quantities: Sequence[Array]) -> Plan:
    """Numbers whose exact values recur, such as prices or codes, also act as categories."""
    tied, ties = [], []
    for position, column in enumerate(quantities):
        keys = tie_keys(column)
        distinct, counts = np.unique(keys[np.isfinite(keys)], return_counts=True)
        if MAX_ONE_HOT["rich"] < len(distinct) <= min(MAX_TIES, counts.sum() / ROWS_PER_TIE):
            tied.append(position)
            ties.append(distinct[counts > 1])
    return {
        "tie_source": _indexes(tied),
        "tie_count": _indexes([len(each) for each in ties]),
        "tie_value": np.concatenate([np.empty(0, np.float32), *ties]),
    }


def _plan_categories(counts: Sequence[Array], tie_counts: Array, style: Style) -> Plan:
    """counts: for each category, the rows of each of its levels, commonest first."""
    most = MAX_ONE_HOT[style]
    large = [at for at, each in enumerate(counts) if len(each) > most and style != "matrix"]
    hot = [
        (at, code + 1)
        for at, each in enumerate(counts)
        for code in range(0 if at in large else min(most, len(each)))
    ]
    level_count = _indexes([(counts[at] >= MIN_ROWS_TO_EMBED).sum() for at in large])
    keyed = large if style == "rich" else []
    key_count = _indexes([*(len(counts[at]) for at in keyed), *tie_counts])
    return {
        "hot_column": _indexes([at for at, _ in hot]),
        "hot_code": _indexes([code for _, code in hot]),
        "level_column": _indexes(large),
        "level_count": level_count,
        "level_offset": _indexes(level_count.cumsum() - level_count),
        "key_column": _indexes([*keyed, *range(len(counts), len(counts) + len(tie_counts))]),
        "key_count": key_count,
        "key_offset": _indexes(key_count.cumsum() - key_count),
    }
