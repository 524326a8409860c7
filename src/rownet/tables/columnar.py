"""Parquet and Feather, whose columns come with types, as blocks of rows."""

import io
from collections.abc import Iterator, Set
from typing import Any, BinaryIO, Literal

import polars as pl

from rownet.tables import layout
from rownet.tables.layout import Block, Intent, Source, numbered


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
        step = max(1, layout.BLOCK_SIZE // (2 * len(places)))
        n_rows = 0
        for cells in (
            [wanted.collect()] if self._is_held else wanted.collect_batches(chunk_size=step)
        ):
            yield Block.of(cells.columns, cells, numbered(n_rows + 1, cells.height))
            n_rows += cells.height
        if not (n_rows or self._is_held):
            cells = wanted.collect()
            yield Block.of(cells.columns, cells, numbered(1, 0))
