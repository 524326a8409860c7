"""Parquet and Feather, whose columns come with types, as blocks of rows."""

import io
from collections.abc import Iterator, Set
from typing import Any, BinaryIO, Literal

import polars as pl

from rownet.tables import source
from rownet.tables.source import Block, Intent, Source, numbered


class Columnar(Source):
    """A file from which single columns can be read."""

    def __init__(
        self, form: Literal["Parquet", "Feather"], stream: BinaryIO, intent: Intent
    ) -> None:
        # Polars reads a named file piece by piece, and any other stream all at once.
        file: Any = stream.name if isinstance(stream, io.BufferedReader) else stream.read()
        scan = pl.scan_parquet if form == "Parquet" else pl.scan_ipc
        self._scan = scan(file, glob=False, hive_partitioning=False)
        self._is_held = intent.in_memory
        self.form, self.names = form, self._scan.collect_schema().names()

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with the file's own types."""
        places = [at for at, name in enumerate(self.names) if name not in unread] or [0]
        wanted = self._scan.select(pl.nth(places)) if self.names else self._scan
        height = self._scan.select(pl.len()).collect().item()
        # Slices, because Polars' own batches are read ahead by the gigabyte.
        step = height if self._is_held else source.BLOCK_SIZE // (2 * len(places))
        for start in range(0, height or 1, step or 1):
            cells = wanted.slice(start, step or 1).collect()
            yield Block.of(cells.columns, cells, numbered(start + 1, cells.height))
