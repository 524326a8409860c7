"""A loss function of the user's own, taken row by row so that rows can be weighted and padded."""

from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from rownet.errors import RownetError
from rownet.features.inputs import Tensor
from rownet.objectives.objective import LossFunction
from rownet.tables.table import Array

ROWS_TO_CHECK = 16


def row_losses(loss: LossFunction, outputs: Tensor, encoded_targets: Tensor) -> Tensor:
    return jax.vmap(lambda output, target: jnp.mean(loss(output[None], target[None])))(
        outputs, _like_outputs(outputs, encoded_targets)
    )


def require_independent_rows(loss: LossFunction, n_outputs: int, encoded_targets: Array) -> None:
    """Refuse a loss that compares rows: one row at a time, it would be another loss or none."""
    rng = np.random.default_rng(0)
    distinct = np.unique(encoded_targets[:10_000], axis=0)
    targets = distinct[rng.integers(len(distinct), size=ROWS_TO_CHECK)]
    outputs = rng.uniform(0.05, 0.95, (ROWS_TO_CHECK, n_outputs)).astype(np.float32)
    together, apart = map(np.asarray, _both_ways(loss)(outputs, targets))
    agree = np.isclose(together, [apart.mean(), apart.sum()], rtol=1e-3, atol=1e-6).any()
    if np.isfinite(together) and not agree:
        raise RownetError(
            "The loss function must give each row a loss of its own, or their mean or sum. This "
            f"one gives {together:.4g} for {ROWS_TO_CHECK} rows together but a mean of "
            f"{apart.mean():.4g} for each alone, as pairwise and ranking losses, correlations and "
            "the root of a mean do."
        )


@lru_cache(maxsize=1)
def _both_ways(loss: LossFunction) -> LossFunction:
    def together(outputs: Tensor, encoded_targets: Tensor) -> Tensor:
        return jnp.mean(loss(outputs, _like_outputs(outputs, encoded_targets)))

    apart = partial(row_losses, loss)
    return jax.jit(lambda *batch: (together(*batch), apart(*batch)))


def _like_outputs(outputs: Tensor, encoded_targets: Tensor) -> Tensor:
    if encoded_targets.ndim == 2:
        return encoded_targets
    return jax.nn.one_hot(encoded_targets, outputs.shape[1], dtype="float32")
