"""Join the pieces of a table that may be larger than memory."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np

from rownet import scratch
from rownet.tables.evidence import Quantity
from rownet.tables.frames import as_text
from rownet.tables.notation import Notation
from rownet.tables.quantities import learned_notation, read_quantity
from rownet.tables.spelling import CODE, read_date, read_number
from rownet.tables.table import Array, Column, Dates, Numbers, Table, Text, sample_rows, sort_keys

MAX_LEVELS = 250_000
"""Levels stay in memory. Past this many, a column is looked at for a cheaper form."""


def gather(pieces: Iterable[Table], n_rows: int, verbatim: Collection[str] = ()) -> Table:
    """One or more pieces, of `n_rows` in all, as one table in `scratch` arrays.

    Text with over `MAX_LEVELS` different cells becomes numbers or dates if it mostly spells them.
    Of an identifier, only the first cells are kept. Columns in `verbatim` are spared both.
    """
    rest = iter(pieces)
    head = list(islice(rest, 2))
    if len(head) == 1:
        return head[0]
    joiners = {name: _Joiner(name, n_rows, name in verbatim) for name in head[0].columns}
    n_seen = 0
    for piece in chain(head, rest):
        for name, joiner in joiners.items():
            joiner.add(piece[name])
        n_seen += len(piece)
    return Table({name: joiner.column() for name, joiner in joiners.items()}, n_seen)


@dataclass
class _Buffer:
    """An array that is filled from its start, and that widens or grows when it must."""

    capacity: int
    n_filled: int = 0
    array: Array = field(default_factory=lambda: np.empty(0, bool))

    def append(self, values: Array) -> None:
        end = self.n_filled + len(values)
        dtype = np.promote_types(self.array.dtype, values.dtype)
        if end > len(self.array) or dtype != self.array.dtype:
            self.capacity = self.capacity if end <= self.capacity else 2 * end
            filled, self.array = self.filled, scratch.empty(self.capacity, dtype)
            self.array[: self.n_filled] = filled
        self.array[self.n_filled : end] = values
        self.n_filled = end

    @property
    def filled(self) -> Array:
        return self.array[: self.n_filled]


class _Joiner:
    """One column, piece by piece."""

    def __init__(self, name: str, n_rows: int, verbatim: bool) -> None:
        self._name, self._n_rows, self._may_shrink = name, n_rows, not verbatim
        self._read_as: tuple[Quantity, Notation] | None = None
        self._is_identifier = False
        self._clear()

    def _clear(self) -> None:
        self._cells, self._unread = _Buffer(self._n_rows), _Buffer(self._n_rows)
        self._codes: dict[str, int] = {}
        self._last: Column | None = None

    def add(self, piece: Column) -> None:
        if self._read_as:
            kind, notation = self._read_as
            values, unread = read_quantity(self._name, piece, kind, notation)
            piece = (Dates if kind == "date" else Numbers)(values, notation, unread)
        # Whole numbers are text in those pieces where a float would round them.
        if isinstance(self._last, Text):
            piece = as_text(piece)
        elif isinstance(piece, Text) and self._last is not None:
            self._start_again(as_text(self.column()))
        if isinstance(piece, Text):
            self._cells.append(self._recoded(piece))
        else:
            if piece.unread is not None:
                self._flag_unread(piece.unread)
            self._cells.append(sort_keys(piece))
        self._last = piece
        if self._may_shrink and len(self._codes) > MAX_LEVELS:
            self._shrink()

    def column(self) -> Column:
        last, cells = self._last, self._cells.filled
        if isinstance(last, Text):
            return replace(last, codes=cells, levels=tuple(self._codes))
        assert last is not None
        if not self._unread.n_filled:
            return type(last)(cells, last.notation)
        self._flag_unread(np.zeros(0, bool))
        return type(last)(cells, last.notation, self._unread.filled)

    def _start_again(self, so_far: Column) -> None:
        self._clear()
        self.add(so_far)

    def _recoded(self, piece: Text) -> Array:
        codes = self._codes
        if self._is_identifier:
            return np.full(len(piece), -1, np.int32)
        own = [codes.setdefault(level, len(codes)) for level in piece.levels]
        return piece.spread(np.array(own, np.int32), blank=-1)

    def _flag_unread(self, flags: Array) -> None:
        self._unread.append(np.zeros(self._cells.n_filled - self._unread.n_filled, bool))
        self._unread.append(flags)

    def _shrink(self) -> None:
        self._may_shrink = False
        text = self.column()
        assert isinstance(text, Text)
        glance = [text.levels[at] for at in sample_rows(len(text.levels), 200)]
        numbers = [cell for cell in glance if read_number(cell) and not re.match(CODE, cell)]
        dates = [cell for cell in glance if read_date(cell, text.notation)]
        if max(len(numbers), len(dates)) >= 0.95 * len(glance):
            kind: Quantity = "date" if len(dates) > len(numbers) else "number"
            self._read_as = kind, learned_notation(self._name, text, kind)
            self._start_again(text)
        elif len(text.levels) >= 0.95 * text.counts().sum():
            self._is_identifier = all(cell.isascii() and " " not in cell for cell in glance)
