"""What a network is given for each row, on any array library."""

from typing import Any, NamedTuple

import numpy as np

Namespace = Any
"""An array API namespace: NumPy, jax.numpy or ndonnx.

Write `xp.matmul`, because ndonnx takes a hundred times as long to export `@`."""
Tensor = Any
"""An array of that namespace."""


class Inputs(NamedTuple):
    numbers: Tensor
    """[rows, numbers] float32: quantities that the network may embed."""
    direct: Tensor
    """[rows, direct] float32: what goes straight to the first layer."""
    levels: Tensor
    """[rows, large categories] int32: rows of the embedding table; 0 is unknown."""
    keys: Tensor
    """[rows, keyed columns] int32: rows of a member's table of target means; 0 is unknown."""

    def take(self, rows: Any) -> Inputs:
        if isinstance(rows, np.ndarray) and rows.dtype != bool:  # `take` is faster than `[]`
            return Inputs(*(part.take(rows, axis=0) for part in self))
        return Inputs(*(part[rows] for part in self))
