"""A Polars LazyFrame as a table, collected a piece at a time."""

from collections.abc import Iterable

import polars as pl

from rownet.tables.frames import as_table
from rownet.tables.gathering import gather
from rownet.tables.series import text_column
from rownet.tables.table import Table

CELLS_PER_PIECE = 4_000_000


def collect(query: pl.LazyFrame, wanted: Iterable[str] | None) -> Table:
    """Run the query. Given `wanted` columns that it has, it computes no others."""
    names, wanted = query.collect_schema().names(), list(wanted or ())
    if wanted and set(wanted).issubset(names):
        query, names = query.select(pl.selectors.by_name(wanted)), wanted
    step = max(1000, CELLS_PER_PIECE // max(1, len(names)))
    n_rows = query.select(pl.len()).collect(engine="streaming").item()
    if n_rows <= step:
        return as_table(query.collect(), wanted or None)
    pieces = (_piece(frame, wanted) for frame in query.collect_batches(chunk_size=step))
    return gather(pieces, n_rows, verbatim=wanted)


def _piece(frame: pl.DataFrame, wanted: list[str]) -> Table:
    texts = (pl.String, pl.Categorical, pl.Enum)
    columns = {each.name: text_column(each) if each.dtype in texts else each for each in frame}
    return as_table(columns, wanted or None)
