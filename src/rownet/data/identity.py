"""Hashes that tell whether two rows, or two tables, hold the same cells."""

import hashlib
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from platform import python_version

import numpy as np

from rownet.data.examples import Examples, typed
from rownet.features.roles import ColumnRole
from rownet.tables.frames import as_text
from rownet.tables.table import Array, Column, Table, Text, sort_keys
from rownet.version import __version__

LIBRARIES = ("jax", "optax", "numpy", "scikit-learn")
ROWS_PER_CHUNK = 131_072
BITS_IGNORED = np.uint64(20)
"""Of a number's 52, since a trip through a text file can change the last few."""


def row_hashes(table: Table) -> Array:
    """64 bits for each row, whatever the dtypes and the order of the levels."""
    hashes = np.zeros(len(table), np.uint64)
    for place, column in enumerate(table.columns.values()):
        hashes += _mixed(_cell_bits(column), place)
    return hashes


def input_cell_hashes(roles: Sequence[ColumnRole], table: Table) -> Iterator[Array]:
    """What each column in use adds to `input_hashes`."""
    columns = typed(table, roles).columns
    for place, each in enumerate(each for each in roles if each.name in columns):
        if each.role in ("number", "date"):
            half = np.uint64(1) << BITS_IGNORED - np.uint64(1)
            yield _mixed(_cell_bits(columns[each.name]) + half >> BITS_IGNORED, place)
        else:
            yield _mixed(level_keys(columns[each.name]), place)


def input_hashes(roles: Sequence[ColumnRole], table: Table) -> Array:
    """Equal for rows with the same value in every column used, however it is spelled."""
    return np.concatenate(list(_input_hashes_by_chunk(roles, table)))


def has_twin(roles: Sequence[ColumnRole], table: Table, others: Table) -> Array:
    """Whether each row of `table` is among `others`, which may be far more."""
    distinct, row_of = np.unique(input_hashes(roles, table), return_inverse=True)
    found = np.zeros(len(distinct), bool)
    for hashes in map(np.sort, _input_hashes_by_chunk(roles, others)):
        places = np.searchsorted(distinct[:-1], hashes)
        found[places[distinct[places] == hashes]] = True
    return np.asarray(found[row_of])


def level_keys(column: Column) -> Array:
    """64 bits for each cell of a category: the same for 7 and "7", and for "Red" and "red "."""
    text = as_text(column).compact()
    return _cell_bits(Text(text.codes, tuple(each.strip().casefold() for each in text.levels)))


def data_hash(*parts: Table | Examples) -> str:
    """Changes with any name, cell, target, weight, group or time, and with the order of rows."""
    digest = hashlib.sha256()
    for part in parts:
        table, beside = (part, ()) if isinstance(part, Table) else (part.table, _beside(part))
        digest.update(repr(list(table.columns)).encode())
        for rows in _chunks(len(table)):
            digest.update(row_hashes(table.take(rows)).data)
            for values in beside:
                digest.update(b"-" if values is None else values[rows].astype(float).tobytes())
    return digest.hexdigest()


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"rownet": __version__, "python": python_version(), **libraries}


def _beside(data: Examples) -> tuple[Array | None, ...]:
    return data.targets.values, data.weights, data.splitter.groups, data.splitter.times


def _chunks(n_rows: int) -> Iterator[slice]:
    return (slice(at, at + ROWS_PER_CHUNK) for at in range(0, max(1, n_rows), ROWS_PER_CHUNK))


def _input_hashes_by_chunk(roles: Sequence[ColumnRole], table: Table) -> Iterator[Array]:
    for chunk in map(table.take, _chunks(len(table))):
        yield sum(input_cell_hashes(roles, chunk), np.zeros(len(chunk), np.uint64))


def _mixed(bits: Array, place: int) -> Array:
    """SplitMix64's mixing, with another start for the column at each place."""
    hashes = bits + np.uint64((place + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(multiplier)
    return np.asarray(hashes ^ hashes >> np.uint64(31))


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
