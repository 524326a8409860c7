"""Polars parses on every core. The work around it takes less time if it does not queue for one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

_MIN_ROWS = 20_000


def one_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The items, each made while the one before it is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def by_column[Item, Result](
    work: Callable[[Item], Result], columns: Sequence[Item], n_rows: int
) -> list[Result]:
    """`work` for each column, several at a time if they are long."""
    if n_rows < _MIN_ROWS:
        return list(map(work, columns))
    with ThreadPoolExecutor(min(8, pl.thread_pool_size())) as threads:
        return list(threads.map(work, columns))
