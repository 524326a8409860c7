"""Answer for a Dask DataFrame lazily, one partition at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rownet.tables.table import Array


def is_partitioned(X: Any) -> bool:
    return hasattr(type(X), "map_partitions") and getattr(X, "ndim", None) == 2


def by_partition(X: Any, answer: Callable[[Any], Array], names: Sequence[Any] | None) -> Any:
    """A Dask Series, or a DataFrame with these columns, that has the index of X."""
    from dask.dataframe.dispatch import make_meta

    labelled = partial(_labelled, answer, names)
    # Answering for no rows finds a missing column now, rather than on a worker.
    no_rows = make_meta(X)  # type: ignore[no-untyped-call]
    return X.map_partitions(labelled, meta=labelled(no_rows))


def _labelled(answer: Callable[[Any], Array], names: Sequence[Any] | None, rows: Any) -> Any:
    values = answer(rows)
    if values.ndim == 2:
        return type(rows)(values, index=rows.index, columns=names)
    return type(rows)(values[:, None], index=rows.index, columns=names).squeeze(axis="columns")
