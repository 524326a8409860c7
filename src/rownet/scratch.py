"""Arrays that live in memory when they are small, and in a temporary file when they are large."""

import errno
import math
import os
import tempfile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rownet.errors import RownetError

MAX_ROWS_IN_MEMORY = 2_000_000
MAX_BYTES_IN_MEMORY = 512 * 2**20
BYTES_PER_COPY = 16 * 2**20


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `numpy.empty`. The file has no name, so nothing is left however the process ends."""
    shape = (shape,) if isinstance(shape, int) else shape
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not size or (shape[0] <= MAX_ROWS_IN_MEMORY and size <= MAX_BYTES_IN_MEMORY):
        return np.empty(shape, dtype)
    try:
        with tempfile.TemporaryFile() as file:
            # Reserved now, because writing to a mapped file on a full disk kills the process.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            return np.asarray(np.memmap(file, dtype, "w+", shape=shape))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RownetError(
            f"A table this large is kept on disk while rownet works, and {tempfile.gettempdir()} "
            f"has no space for another {size / 1e6:,.0f} MB. Free some, or set TMPDIR to a folder "
            "on a larger disk."
        ) from None


def take(array: NDArray[Any], rows: NDArray[Any] | slice) -> NDArray[Any]:
    """`array[rows]`, copied piece by piece if it is large. A slice copies nothing."""
    if isinstance(rows, slice) or len(rows) <= MAX_ROWS_IN_MEMORY:
        return array[rows]
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    taken = empty((len(rows), *array.shape[1:]), array.dtype)
    step = max(1, BYTES_PER_COPY // max(1, array[:1].nbytes))
    for start in range(0, len(rows), step):
        taken[start : start + step] = array[rows[start : start + step]]
    return taken
