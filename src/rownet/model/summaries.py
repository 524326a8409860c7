"""What a model remembers of its training table: enough to explain and to notice drift.

It holds counts, quantiles and made-up rows. No training row, level name or text is among them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.features.encoders import Cells
from rownet.features.levels import UNKNOWN
from rownet.features.roles import ColumnRole
from rownet.features.schema import Schema, quantity
from rownet.tables.table import Array, Column, Dates, Numbers, Table, Text, sample_rows

if TYPE_CHECKING:
    from rownet.model.model import Model

FRACTIONS = np.array([1, 3, 7, 13, 20, 30, 40, 50, 60, 70, 80, 87, 93, 97, 99]) / 100
"""Where the quantiles lie: closer together in the tails, where a change of unit shows first."""
N_BINS = 2 * len(FRACTIONS) + 1
"""Below each quantile, equal to it, and above the last. Levels take turns at the same bins."""
UNSEEN, BLANK = N_BINS, N_BINS + 1
"""Two more bins, after those."""

COUNTED_CELLS, COUNTED_ROWS = 5_000_000, (1000, 50_000)
PREDICTED_CELLS, PREDICTED_ROWS = 200_000, (160, 1000)
MAX_BACKGROUND = 64
"""Half as many for over two outputs, since each output is explained against each of them."""
MIN_ROWS = 5
"""A made-up row blends this many real ones, and holds no level that fewer rows have."""
NO_SUCH_LEVEL = "\0"


@dataclass(frozen=True, eq=False)
class Summaries:
    """Arrays with a first axis of `schema.needed`, but for those about the predictions."""

    quantiles: Array
    """[columns, quantiles]: of numbers, of dates, or of the lengths of texts."""
    counts: Array
    """[columns, N_BINS + 2]: the sampled rows in each bin."""
    rarest: Array
    """[columns]: sampled rows whose level is so rare that training might have missed it."""
    design_effects: Array
    """[columns, 2]: how many rows are worth one independent row, for values and for blanks."""
    background: Array
    """[columns, made-up rows]: numbers, seconds or level codes. NaN is a blank."""
    predictions: Array
    """[3, outputs]: their mean, their standard deviation and how many there were."""

    @classmethod
    def of(cls, model: Model, table: Table, groups: Array | None = None) -> Summaries:
        """Summarise a sample of an aligned table. `groups` holds an integer for each row."""
        if not len(table):
            raise RownetError("The table has no rows to summarise.")
        schema = model.encoder.schema
        rows = sample_rows(len(table), _affordable(schema, COUNTED_CELLS, COUNTED_ROWS))
        table = Table(table.select(schema.needed).columns, len(table))  # matched by name from here
        table = table if len(rows) == len(table) else table.take(rows)
        few, responses = some_responses(model, table)
        most = MAX_BACKGROUND if responses.shape[1] <= 2 else MAX_BACKGROUND // 2
        n_made_up = int(np.clip(len(few) // MIN_ROWS, 1, most))
        quantiles, counts, rarest, effects, ranks, cells = [], [], [], [], [], []
        for role, values in measured(schema, table):
            is_category = role.role == "category"
            ordered = np.sort(values)
            quantiles.append(_quantiles(ordered[:0] if is_category else ordered))
            bins = binned(role, values, quantiles[-1])
            counts.append(np.bincount(bins, minlength=BLANK + 1))
            rank = (counts[-1].cumsum() - counts[-1] / 2)[bins] / len(bins)
            ranks.append(rank[few].astype(np.float32))
            effects.append([_design_effect(each, groups, rows) for each in (rank, bins == BLANK)])
            rarest.append(_rows_of_rarest(ordered) if is_category else 0)
            cells.append(_typical_cells(role, ordered, n_made_up))
        order = _arrangement(np.array(ranks), responses, n_made_up)
        return cls(
            np.array(quantiles),
            np.array(counts, np.uint16),
            np.array(rarest, np.uint16),
            np.array(effects, np.float32),
            np.take_along_axis(np.array(cells), order, axis=1),
            np.array([*moments(responses), np.full(responses.shape[1], len(few))]),
        )

    def background_table(self, schema: Schema) -> Table:
        """The made-up rows, which explanations compare a row with."""
        columns: dict[str, Column] = {}
        for role, cells in zip(used(schema), self.background, strict=True):
            if role.role in ("number", "date"):
                columns[role.name] = Dates(cells) if role.role == "date" else Numbers(cells)
            else:
                names = schema.levels[role.name].names if role.role == "category" else ()
                codes = np.nan_to_num(cells, nan=-1).astype(np.int32)
                columns[role.name] = Text(codes, (NO_SUCH_LEVEL, *names)).compact()
        return Table(columns, self.background.shape[1])

    def background_cells(self, encoder: Encoder) -> Cells:
        """The same as the encoder reads them, with the average text, whose inputs are all 0."""
        table = self.background_table(encoder.schema)
        texts = [np.zeros((len(table), len(e.centre)), np.float32) for e in encoder.texts.values()]
        return next(encoder.cells(table, texts))

    @property
    def tensors(self) -> dict[str, Array]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Array] | None) -> Summaries | None:
        """None for a file that holds none."""
        return cls(**tensors) if tensors else None


def summaries_of(model: Model) -> Summaries:
    if model.summaries is None:
        raise RownetError(
            "Explanations and drift need summaries of the training table, which this model lacks: "
            "files of format 1 were saved without them. Fit it again or, in Python, add them with "
            "rownet.load(path).with_summaries(X_train).save(path)."
        )
    return model.summaries


def used(schema: Schema) -> list[ColumnRole]:
    return [each for each in schema.roles if each.role != "drop"]


def measured(schema: Schema, table: Table) -> Iterator[tuple[ColumnRole, Array]]:
    """Each column in use as floats: its values, level codes or lengths. NaN is a blank."""
    for role in used(schema):
        column = table[role.name]
        if role.role in ("number", "date"):
            values = quantity(role, column).astype(np.float64)
            yield role, np.where(np.isfinite(values), values, np.nan)
        elif role.role == "category":
            yield role, np.where(column.blanks(), np.nan, schema.codes(role, column))
        elif isinstance(column, Text):
            text = column.compact()
            yield role, text.spread(np.array([*map(len, text.levels)], np.float64), np.nan)
        else:
            yield role, np.where(column.blanks(), np.nan, 1.0)


def binned(role: ColumnRole, values: Array, quantiles: Array) -> Array:
    """The bin of each of `measured`'s values."""
    blanks = np.isnan(values)
    if role.role == "category":
        codes = np.where(blanks, UNKNOWN, values).astype(np.int32)
        bins: Array = np.where(codes == UNKNOWN, UNSEEN, (codes - 1) % N_BINS)
    else:
        # A value that has been through float32 still equals its quantile.
        reach = quantiles[-1] / 2 - quantiles[0] / 2 or np.inf
        slack = np.minimum(1e-6 * np.abs(quantiles), 1e-3 * reach)
        bins = np.searchsorted(quantiles - slack, values, "right")
        bins += np.searchsorted(quantiles + slack, values, "left")
    return np.where(blanks, BLANK, bins)


def some_responses(model: Model, table: Table) -> tuple[Array, Array]:
    """A sample of the rows, and its predictions. A sample's unreadable cells get no warning."""
    most = _affordable(model.encoder.schema, PREDICTED_CELLS, PREDICTED_ROWS)
    rows = sample_rows(len(table), most)
    return rows, model.respond_to_aligned(model.encoder.schema.align(table.take(rows)))


def moments(responses: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation of each output."""
    unit = np.maximum(np.abs(responses).max(axis=0), 1)  # so that squares cannot overflow
    return (responses / unit).mean(axis=0) * unit, (responses / unit).std(axis=0) * unit


def _affordable(schema: Schema, n_cells: int, limits: tuple[int, int]) -> int:
    return int(np.clip(n_cells // len(schema.needed), *limits))


def _between(ordered: Array, fractions: Array) -> Array:
    """Halfway between two neighbours, so that only a value which recurs is kept as it is."""
    below = np.minimum((fractions * len(ordered)).astype(int), len(ordered) - 2)
    return np.asarray(ordered[below] / 2 + ordered[below + 1] / 2)


def _quantiles(ordered: Array) -> Array:
    filled = ordered[: np.searchsorted(ordered, np.nan)]
    return _between(filled, FRACTIONS) if len(filled) else np.zeros(len(FRACTIONS))


def _rows_of_rarest(codes: Array) -> int:
    """The Good-Turing estimate: the rarest levels stand for those that were never seen."""
    _, counts = np.unique(codes[codes > UNKNOWN], return_counts=True)
    fewest = counts.min(initial=MIN_ROWS)
    return int(counts[counts == fewest].sum())


def _design_effect(values: Array, groups: Array | None, rows: Array) -> float:
    """Kish's: rows of one subject that agree say less than as many separate rows."""
    if groups is None:
        return 1.0
    centred = values - values.mean()
    between = np.square(np.bincount(groups[rows], centred)).sum()
    return max(1.0, float(between / (centred @ centred or 1)))


def _typical_cells(role: ColumnRole, ordered: Array, count: int) -> Array:
    """Ascending cells, each standing for an equal part of the column."""
    fractions = (np.arange(count) + 0.5) / count
    if role.role in ("number", "date"):
        return _between(ordered, fractions)
    if role.role != "category":
        return np.full(count, np.nan)
    codes = ordered[(fractions * len(ordered)).astype(int)]
    n_rows = np.searchsorted(ordered, codes, "right") - np.searchsorted(ordered, codes)
    return np.where((n_rows >= MIN_ROWS) | np.isnan(codes), codes, UNKNOWN)


def _arrangement(ranks: Array, responses: Array, count: int) -> Array:
    """Which typical cell each made-up row gets, so that columns go together as they really do.

    Rows are picked evenly along the predictions, and each is averaged with its nearest
    neighbours. The averages only rank the made-up rows within each column: [columns, count].
    """
    order = np.lexsort((responses.max(axis=1), responses.argmax(axis=1)))
    picked = order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]
    distances = np.square(ranks).sum(axis=0) - 2 * ranks[:, picked].T @ ranks
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :MIN_ROWS]
    means = ranks[:, neighbours].mean(axis=2)
    tie_breaks = np.random.default_rng(0).random(means.shape)
    return np.argsort(np.lexsort((tie_breaks, means), axis=1), axis=1)
