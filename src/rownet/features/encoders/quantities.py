"""Numbers and dates: filled, scaled, and in the rich style softly clipped and ranked."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from rownet.features.encoders.base import Cells, Input, Part, RoleEncoder, Scaling, Style, indexes
from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.tables.table import Array

DAY = 86_400.0
CYCLES = {  # offset, period and step, in seconds
    "day of year": (0.0, 365.2425 * DAY, DAY),
    "day of week": (3 * DAY, 7 * DAY, DAY),  # 1970 began on a Thursday
    "minute of day": (0.0, DAY, 60.0),
}
LARGEST_INPUT = 1e9
REACH = 3.0
"""An input is followed this many times its training range beyond that range, and no further."""
SOFT_LIMIT = 3.0
N_RAMPS = 16
SAMPLE_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class QuantityEncoder(RoleEncoder):
    """Its values are the schema's quantities, then each date's place in its cycles."""

    cycle_source: Array
    cycles: Array
    """[3, cycles]: as in CYCLES."""
    fill: Array
    centre: Array
    scale: Array
    range: Array
    """[values, 2]: the least and the greatest in training."""
    limits: Array
    """[2, values]: scaled values are clipped to these."""
    flagged: Array
    """The values that had blanks."""
    embedded: Array
    unembedded: Array
    skewed: Array
    """Among the embedded values, those whose distance from their rank is an input too."""
    ramp_start: Array
    ramp_end: Array
    ramp_slope: Array
    """[embedded, N_RAMPS]: summed, the ramps map a value to its rank."""
    rank_base: Array

    @classmethod
    def fit(
        cls, schema: Schema, columns: Mapping[str, Array], scaling: Scaling, style: Style
    ) -> Self:
        cycles = list(_repeating_cycles(schema, columns))
        quantities = (columns[each.name] for each in schema.quantities)
        return replace(
            cls.measure(chain(quantities, (each[2] for each in cycles)), scaling, style),
            cycle_source=indexes([each[0] for each in cycles]),
            cycles=np.reshape([each[1] for each in cycles], (-1, 3)).T,
        )

    @classmethod
    def measure(cls, columns: Iterable[Array], scaling: Scaling, style: Style) -> Self:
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
                sample = _scaled(np, ordered[:: 1 + len(ordered) // SAMPLE_ROWS], *measure[1:])
                sample = sample.clip(-LARGEST_INPUT, LARGEST_INPUT).astype(np.float32)
                embedded.append(position)
                skewed.append(_is_skewed(sample))
                ramps.append(_ramps(soft_clip(np, sample)))
        fill, centre, scale = np.reshape(measures, (-1, 3)).T
        extremes = np.reshape(ranges, (-1, 2))
        low, high = _scaled(np, extremes.T, centre, scale).clip(-LARGEST_INPUT, LARGEST_INPUT)
        margin = 0 if style == "rich" else REACH * (high - low)  # there, only trends go on
        limits = np.stack([low - margin, high + margin])
        shaped = np.reshape(ramps, (-1, 4, N_RAMPS)).astype(np.float32)
        start, end, slope, base = shaped.swapaxes(0, 1)
        return cls(
            cycle_source=indexes([]),
            cycles=np.empty((3, 0)),
            fill=fill,
            centre=centre,
            scale=scale,
            range=extremes,
            limits=limits.clip(-LARGEST_INPUT, LARGEST_INPUT),
            flagged=indexes(flagged),
            embedded=indexes(embedded),
            unembedded=indexes(np.setdiff1d(np.arange(len(measures)), embedded)),
            skewed=indexes(np.flatnonzero(skewed)),
            ramp_start=start,
            ramp_end=end,
            ramp_slope=slope.astype(np.float64),
            rank_base=base[:, 0],
        )

    def embedding_only(self, positions: Array) -> Self:
        """The other values go straight to the first layer, which costs a fifth as much."""
        kept = np.isin(self.embedded, positions)
        ramps = ("ramp_start", "ramp_end", "ramp_slope", "rank_base")
        return replace(
            self,
            embedded=self.embedded[kept],
            unembedded=np.union1d(self.unembedded, self.embedded[~kept]),
            skewed=indexes(np.flatnonzero(np.isin(np.flatnonzero(kept), self.skewed))),
            **{name: getattr(self, name)[kept] for name in ramps},
        )

    def values(self, xp: Namespace, cells: Cells) -> Tensor:
        if not self.cycle_source.shape[0]:
            return cells.quantities
        dates = xp.take(cells.quantities, self.cycle_source, axis=1)
        places = _places(xp, dates, *(self.cycles[at, :] for at in range(3)))
        return xp.concat([cells.quantities, places], axis=1)

    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        values = self.values(xp, cells)
        filled = xp.isfinite(values)
        scaled = _scaled(xp, xp.where(filled, values, self.fill), self.centre, self.scale)
        scaled = xp.minimum(xp.maximum(scaled, self.limits[0, :]), self.limits[1, :])
        scaled = xp.astype(scaled, xp.float32)
        scaled = soft_clip(xp, scaled) if style == "rich" else scaled
        blanks = xp.astype(~xp.take(filled, self.flagged, axis=1), xp.float32)
        direct = [xp.take(scaled, self.unembedded, axis=1), blanks]
        if not self.embedded.shape[0]:
            return {"direct": direct}
        numbers = xp.take(scaled, self.embedded, axis=1)
        ranks = self._ranks(xp, numbers)
        direct.append(xp.take(numbers - ranks, self.skewed, axis=1))
        # Halfway to its rank, a number keeps its distances and spreads its crowded stretches.
        return {"numbers": [0.5 * (numbers + ranks)], "direct": direct}

    def _ranks(self, xp: Namespace, values: Tensor) -> Tensor:
        """Interpolate each column between its knots, as a sum of ramps: [rows, numbers]."""
        start, end = self.ramp_start[:, :, None], self.ramp_end[:, :, None]
        along = xp.minimum(xp.maximum(values.mT[:, None, :], start), end) - start
        # Summed in float64, so that a row's rank does not depend on its place in the batch.
        risen = xp.matmul(self.ramp_slope[:, None, :], xp.astype(along, xp.float64))
        return xp.astype(risen[:, 0, :].mT, xp.float32) + self.rank_base

    def beyond(self, xp: Namespace, quantities: Tensor) -> Tensor:
        """How far each lies outside its training range, as a multiple of that range, up to REACH.

        [rows, quantities]. It is 0 for a blank, and for a column that never varied.
        """
        n_columns = quantities.shape[1]
        low, high = (self.range[:n_columns, at] / 2 for at in range(2))  # halves cannot overflow
        halves = xp.where(xp.isfinite(quantities), quantities / 2, low)
        excess = xp.maximum(xp.maximum(halves - high, low - halves), 0.0)
        return xp.minimum(excess / xp.where(high > low, high - low, np.inf), REACH)

    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        cycle_names = {period: name for name, (_, period, _) in CYCLES.items()}
        named = [(each.name, each.name) for each in schema.quantities]
        named += [
            (f"{named[source][0]} ({cycle_names[period]})", named[source][0])
            for source, period in zip(self.cycle_source, self.cycles[1], strict=True)
        ]
        scalings = zip(named, self.centre.tolist(), self.scale.tolist(), strict=True)
        values = [Input(*names, centre, scale) for names, centre, scale in scalings]
        return {
            "numbers": [values[at] for at in self.embedded],
            "direct": [
                *(values[at] for at in self.unembedded),
                *(Input(f"{named[at][0]} is blank", named[at][1]) for at in self.flagged),
                *(
                    Input(f"{named[at][0]} (tail)", named[at][1])
                    for at in self.embedded[self.skewed]
                ),
            ],
        }


def soft_clip(xp: Namespace, scaled: Tensor) -> Tensor:
    """Clip smoothly to ±SOFT_LIMIT, which tames outliers and keeps their order."""
    return scaled / xp.sqrt(1 + scaled * scaled * SOFT_LIMIT**-2)


@np.errstate(over="ignore")
def _scaled(xp: Namespace, values: Tensor, centre: Tensor, scale: Tensor) -> Tensor:
    """In float64 and divided first, so that neither 1e300 nor a timestamp loses anything."""
    return values / scale - centre / scale


def _places(xp: Namespace, seconds: Tensor, offset: Tensor, period: Tensor, step: Tensor) -> Tensor:
    shifted = seconds + offset
    return xp.floor((shifted - xp.floor(shifted / period) * period) / step)


def _repeating_cycles(
    schema: Schema, columns: Mapping[str, Array]
) -> Iterator[tuple[int, tuple[float, float, float], Array]]:
    """Each date's cycles that vary and repeat in the data: its position, the cycle, the places."""
    for source, role in enumerate(schema.quantities):
        if role.role == "date" and (filled := np.isfinite(columns[role.name])).any():
            for cycle in CYCLES.values():
                places = _places(np, columns[role.name], *cycle)
                if np.ptp(columns[role.name][filled]) > cycle[1] and np.ptp(places[filled]) > 0:
                    yield source, cycle, places


def _measure(ordered: Array, scaling: Scaling) -> tuple[float, float, float]:
    """The value for blanks, the centre and the scale of a sorted column."""
    unit = max(abs(ordered[0]), abs(ordered[-1])) or 1.0  # so that squares cannot overflow
    values = ordered / unit
    low, median, high = (values[round(part * (len(values) - 1))] for part in (0.25, 0.5, 0.75))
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
