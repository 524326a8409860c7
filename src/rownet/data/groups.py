"""Which rows belong together, from one column of names or from several."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rownet.errors import RownetError
from rownet.tables.frames import as_column, as_table, as_text
from rownet.tables.spelling import cleaned
from rownet.tables.table import Array, Column, Locate, Table, Text, data_row, refuse_blanks

DITTO_MARKS = frozenset(
    {'"', '""', "''", ",,", '-"-', '- " -', "-||-", "ditto", "do.", "idem", "same as above"}
    | {"\N{DITTO MARK}", "\N{DOUBLE PRIME}", "\u201c", "\u201d", "\u201e", "同上"}
)


def group_codes(groups: Any, n_rows: int) -> Array:
    """A number from 0 for each row's group. `groups` is a column, or a table of several."""
    names = group_names(groups)
    if len(names) != n_rows:
        raise RownetError(f"There are {len(names):,} groups for {n_rows:,} rows.")
    refuse_blanks(names, "group")
    return names.compact().codes


def group_names(groups: Any, locate: Locate = data_row) -> Text:
    """One name for each row's group, which is the same in any table. A blank part blanks it."""
    is_table = isinstance(groups, Table | Mapping) or len(getattr(groups, "shape", ())) == 2
    columns = as_table(groups).columns.values() if is_table else [as_column(groups)]
    names, *others = (_names(column, locate) for column in columns)
    for other in others:
        names = _paired(names, other)
    return names


def _names(column: Column, locate: Locate) -> Text:
    text = as_text(column)
    if not isinstance(column, Text):
        return text
    # "Ann" and "ann " are taken as one group: merging two groups is safe, parting one leaks.
    folded = np.array([cleaned(level).casefold() for level in text.levels], dtype=object)
    names, ranks = np.unique(folded, return_inverse=True)
    codes = text.spread(ranks.astype(np.int32), blank=-1)
    is_ditto = text.spread(np.array([name in DITTO_MARKS for name in folded], bool), blank=False)
    if is_ditto[:1].any():
        raise RownetError(f"The group is a ditto mark in {locate(0)}, with no row above. Name it.")
    if is_ditto.any():
        codes = codes[np.maximum.accumulate(np.where(is_ditto, 0, np.arange(len(codes))))]
    return Text(codes, tuple(names))


def _paired(first: Text, second: Text) -> Text:
    filled, width = ~(first.blanks() | second.blanks()), len(second.levels)
    pairs = first.codes[filled].astype(np.int64) * width + second.codes[filled]
    distinct, ranks = np.unique(pairs, return_inverse=True)
    codes = np.full(len(first), -1, np.int32)
    codes[filled] = ranks
    parts = (divmod(pair, width) for pair in distinct.tolist())
    return Text(codes, tuple(repr((first.levels[a], second.levels[b])) for a, b in parts))
