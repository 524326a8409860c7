"""Correlations between columns of numbers, and the greedy filter that thins them out."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from rownet.errors import RownetError, listed
from rownet.metrics.formulas import spread
from rownet.tables.frames import as_table
from rownet.tables.table import Array, Numbers, Table
from rownet.threads import one_thread

MIN_SHARED_ROWS = 3
CELLS_PER_CHUNK = 4_000_000
MAX_COLUMNS = 5000
"""Every pair needs a few numbers, which at this width come to about 2 GB."""


class CorrelationFilter(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Drop one of the most correlated pair of columns until no pair reaches `threshold`.

    Of a pair, the column that is more correlated with all the others goes. Text and dates pass
    through. After `fit`, `dropped_` maps each dropped column to the one that it repeated.

    Parameters
    ----------
    threshold : float
        The absolute correlation from which two columns count as one.

    Examples
    --------
    >>> CorrelationFilter(0.9).fit(X).dropped_  # doctest: +SKIP
    {'height_in': 'height_cm'}
    """

    def __init__(self, threshold: float = 0.8) -> None:
        self.threshold = threshold

    def fit(self, X: Any, y: Any = None) -> Self:
        if not 0 < self.threshold <= 1:
            raise RownetError(
                f"The correlation threshold must be above 0 and at most 1, not {self.threshold!r}."
            )
        table = as_table(X)
        if not len(table):
            raise RownetError("The table has no rows.")
        if not table.columns:
            raise RownetError(
                f"The table has 0 feature(s) (shape=({len(table)}, 0)) while a minimum of 1 is "
                "required."
            )
        self.n_features_in_ = len(table.columns)
        self.columns_ = tuple(table.columns)
        if table.named:
            self.feature_names_in_ = np.array(self.columns_, dtype=object)
        self.dropped_ = _redundant(*correlations(table), self.threshold)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, in the kind of table that `X` is."""
        kept, table = self.get_feature_names_out().tolist(), as_table(X)
        if not table.named and len(table.columns) != self.n_features_in_:
            raise RownetError(
                f"X has {len(table.columns)} features, but CorrelationFilter is expecting "
                f"{self.n_features_in_} features as input."
            )
        by_name = table.named and hasattr(self, "feature_names_in_")
        places = {name: at for at, name in enumerate(table.columns if by_name else self.columns_)}
        if missing := [name for name in kept if name not in places]:
            raise RownetError(f"The table lacks the column(s) {listed(missing)}.")
        if isinstance(X, Table):
            return X.select(kept)
        indexable = X if hasattr(X, "shape") else np.asarray(X)
        return _safe_indexing(indexable, [places[name] for name in kept], axis=1)

    def get_support(self) -> Array:
        """Whether each column is kept."""
        check_is_fitted(self)
        return np.array([name not in self.dropped_ for name in self.columns_], bool)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        kept = self.get_support()
        names = self.columns_ if input_features is None else input_features
        return np.asarray(np.array(names, dtype=object)[kept])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def correlations(table: Table) -> tuple[list[str], Array]:
    """Pearson's r for each pair of number columns, on the rows where both are filled in."""
    columns = {name: c.values for name, c in table.columns.items() if isinstance(c, Numbers)}
    if not columns:
        return [], np.empty((0, 0))
    if len(columns) > MAX_COLUMNS:
        raise RownetError(
            f"There are {len(columns):,} columns of numbers; correlations are limited to "
            f"{MAX_COLUMNS:,}. Leave some out."
        )
    centres, scales = np.array([_centre_and_scale(each) for each in columns.values()]).T
    counts, sums, squares, products = np.zeros((4, len(columns), len(columns)))
    step = max(1, CELLS_PER_CHUNK // len(columns))
    for start in range(0, len(table), step):
        chunk = np.stack([each[start : start + step] for each in columns.values()], dtype=float)
        filled = np.isfinite(chunk)
        chunk = np.where(filled, (chunk - centres[:, None]) / scales[:, None], 0)
        # Without blanks, one row of the mask stands for them all, at a fraction of the cost.
        mask = (filled[:1] if filled.all() else filled).astype(np.float64)
        with one_thread():
            counts += mask @ mask.T
            sums += chunk @ mask.T
            squares += chunk**2 @ mask.T
            products += chunk @ chunk.T
    variation = counts * squares - sums**2
    varies = variation > 1e-12 * counts * squares
    with np.errstate(all="ignore"):
        r = (counts * products - sums * sums.T) / np.sqrt(variation * variation.T)
    known = (counts >= MIN_SHARED_ROWS) & varies & varies.T
    return list(columns), np.where(known, r.round(12).clip(-1, 1), 0.0)


def correlated_pairs(matrix: Array, threshold: float) -> Array:
    """The pairs that reach `threshold` in size, strongest first: [pairs, 2]."""
    pairs = np.argwhere(np.triu(np.abs(matrix) >= threshold, k=1))
    return np.asarray(pairs[np.argsort(-np.abs(matrix[*pairs.T]), kind="stable")])


def _centre_and_scale(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)].astype(np.float64)
    return (float(np.median(finite)), float(spread(finite))) if len(finite) else (0.0, 1.0)


def _redundant(names: list[str], matrix: Array, threshold: float) -> dict[str, str]:
    likeness = np.abs(matrix).sum(axis=0)
    dropped: dict[str, str] = {}
    for first, second in correlated_pairs(matrix, threshold).tolist():
        if names[first] not in dropped and names[second] not in dropped:
            gone, kept = (first, second) if likeness[first] > likeness[second] else (second, first)
            dropped[names[gone]] = names[kept]
    return dropped
