"""Hashes that tell whether two rows, or two tables, hold the same cells."""

import hashlib
from importlib.metadata import version
from platform import python_version

import numpy as np

from rownet.data.examples import Examples
from rownet.features.schema import Schema
from rownet.tables.table import Array, Column, Numbers, Table, Text, sort_keys
from rownet.version import __version__

LIBRARIES = ("jax", "optax", "numpy", "scikit-learn")
ROWS_PER_CHUNK = 65_536


def row_hashes(table: Table) -> Array:
    """64 bits for each row, whatever the dtypes and the order of the levels."""
    hashes = np.zeros(len(table), np.uint64)
    for place, column in enumerate(table.columns.values()):
        # Text is hashed once for each level. Numbers go by chunks that stay in the cache.
        step = max(1, len(table)) if isinstance(column, Text) else ROWS_PER_CHUNK
        for rows in (slice(start, start + step) for start in range(0, len(table), step)):
            hashes[rows] += cell_hashes(column.take(rows), place)
    return hashes


def cell_hashes(column: Column, place: int) -> Array:
    """What the column at `place` adds to each row's hash. The mixing is SplitMix64's."""
    hashes = _cell_bits(column) + np.uint64((place + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(multiplier)
    return np.asarray(hashes ^ hashes >> np.uint64(31))


def input_hashes(schema: Schema, table: Table) -> Array:
    """Equal for rows that a model cannot tell apart, however they are spelled."""
    columns = {name: Numbers(values) for name, values in schema.coerce(table).items()}
    return row_hashes(Table(dict(columns), len(table)))


def data_hash(*parts: Table | Examples) -> str:
    """Changes with any name, cell, target, weight, group or time, and with the order of rows."""
    digest = hashlib.sha256()
    for part in parts:
        table = part if isinstance(part, Table) else part.table
        digest.update(repr(list(table.columns)).encode())
        digest.update(row_hashes(table).data)
        if isinstance(part, Examples):
            splitter = part.splitter
            for values in (part.targets.values, part.weights, splitter.groups, splitter.times):
                digest.update(
                    b"-" if values is None else np.ascontiguousarray(values, np.float64).data
                )
    return digest.hexdigest()


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"rownet": __version__, "python": python_version(), **libraries}


def _cell_bits(column: Column) -> Array:
    if isinstance(column, Text):
        text = column.compact()
        digests = b"".join(
            hashlib.blake2b(level.encode(errors="replace"), digest_size=8).digest()
            for level in text.levels
        )
        return text.spread(np.frombuffer(digests, "<u8"), blank=1)
    values = sort_keys(column)
    # Adding zero turns -0 into 0, and NaN has many bit patterns.
    return np.where(column.blanks(), np.nan, values.astype(np.float64) + 0.0).view(np.uint64)
