"""The one entrance for files, folders and standard input, whole or in chunks."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from rownet.atomic import PathLike
from rownet.errors import RownetError, did_you_mean, listed
from rownet.tables.copies import Copy
from rownet.tables.formats import naming, open_source
from rownet.tables.gathering import gather
from rownet.tables.notation import Notation
from rownet.tables.options import ReadOptions
from rownet.tables.overlap import by_column
from rownet.tables.source import Block, Intent, Source, check_width, name_key
from rownet.tables.survey import Kind, Survey, settle
from rownet.tables.table import Array, Table

__all__ = ["ReadOptions", "Scan", "read_chunks", "read_header", "read_table", "scan_table"]

MAX_HELD_BYTES = 1 << 28
"""A scan parses a table of up to this size once, and a larger one on each pass."""

_DETECT = ReadOptions()


def read_table(source: PathLike, options: ReadOptions = _DETECT, **request: Any) -> pl.DataFrame:
    """Read a table into numbers, dates, booleans and text.

    Whatever was left out or assumed, such as a row of totals, is reported as a warning.

    Parameters
    ----------
    source : str or path
        A file, a folder, a pattern such as ``"sales/*.csv"``, or ``"-"`` for standard input.
    options : ReadOptions, optional
        Settles what the file leaves open.
    **request
        What is known about the columns. See `scan_table`.

    Examples
    --------
    >>> sales = read_table("sales.csv", ReadOptions(decimal="comma"), text=["shop"])
    """
    with scan_table(source, options, in_memory=True, **request) as scan:
        scan.warn()
        return pl.concat(scan.chunks())


def read_chunks(
    source: PathLike, options: ReadOptions = _DETECT, **request: Any
) -> Iterator[pl.DataFrame]:
    """The table of `read_table` in bounded memory, as one or more frames with one schema.

    The whole file is looked at before the first frame, so any refusal comes before any output.

    Parameters
    ----------
    source, options, **request
        As for `read_table`.

    Examples
    --------
    >>> n_rows = sum(chunk.height for chunk in read_chunks("sales/"))
    """
    with scan_table(source, options, **request) as scan:
        scan.warn()
        yield from scan.chunks()


def read_header(source: PathLike, options: ReadOptions = _DETECT) -> list[str]:
    """The names of the columns, from the file's first rows."""
    with open_source(source, Intent(options)) as opened, naming(source):
        return opened.names or list(next(opened.blocks(set(), set())).columns)


@contextmanager
def scan_table(
    source: PathLike,
    options: ReadOptions = _DETECT,
    *,
    columns: Collection[str] | None = None,
    needs: Collection[str] = (),
    drop: Collection[str] = (),
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    dates: Collection[str] = (),
    notations: Mapping[str, Notation] | None = None,
    copy: Collection[str] = (),
    every_row: bool = False,
    in_memory: bool = False,
) -> Iterator[Scan]:
    """Look at every row of a table once, and keep it open to be read in pieces.

    Parameters
    ----------
    source, options
        As for `read_table`.
    columns : collection of str, optional
        The columns to read, which the file must have. By default, all.
    needs : collection of str
        Columns that the file must have, in any letter case. They help to find the header.
    drop : collection of str
        Columns not to read, which the file must have.
    text : collection of str
        Columns that stay text, whatever they hold.
    numbers : collection of str
        Columns expected to hold numbers, so that `007` is 7 and `NA` alone is a blank.
        One with unreadable cells comes back as text, its other cells spelled plainly.
    dates : collection of str
        Likewise for dates, which may then be a spreadsheet's serial numbers.
    notations : mapping of str to Notation, optional
        How a model's training table wrote each column, so that this one is read the same way.
    copy : collection of str
        Columns for `Piece.copies`, which the file must have. They need not be read as well.
    every_row : bool
        Keep blank rows, and any row that may be data, so that answers line up with the file.
    in_memory : bool
        Hold the table whatever its size, which is faster.

    Examples
    --------
    >>> with scan_table("sales/", drop=["comment"]) as scan:
    ...     values = np.empty((scan.n_rows, len(scan.names)))
    """
    kinds: dict[Kind, Collection[str]] = {"number": numbers, "date": dates, "text": text}
    expected = {name: kind for kind, names in kinds.items() for name in names}
    request = _Request(columns, needs, drop, copy, expected, notations or {})
    known = frozenset(map(name_key, [*request.required, *expected]))
    intent = Intent(options, known, every_row, in_memory)
    with open_source(source, intent) as opened:
        yield Scan(source, opened, intent, request)


@dataclass(frozen=True)
class _Request:
    """What the caller knows about the columns, in the caller's spelling of their names."""

    columns: Collection[str] | None
    needs: Collection[str]
    drop: Collection[str]
    copy: Collection[str]
    expected: Mapping[str, Kind]
    notations: Mapping[str, Notation]

    @property
    def required(self) -> list[str]:
        return list(dict.fromkeys([*(self.columns or ()), *self.needs, *self.drop, *self.copy]))

    def own_names(self, header: Collection[str]) -> dict[str, str]:
        """The caller's name for each column. An exact match comes before one in another case."""
        absent = {name_key(name): name for name in self.required if name not in header}
        required = set(self.required)
        return {n: n if n in required else absent.pop(name_key(n), n) for n in header}

    def reads(self, header: Collection[str]) -> dict[str, str]:
        """Those of `own_names` that are to be read."""
        own_names = self.own_names(header)
        wanted = set(own_names.values() if self.columns is None else self.columns) - set(self.drop)
        return {name: own for name, own in own_names.items() if own in wanted}

    def check(self, header: Collection[str], source: Source) -> None:
        own_names = self.own_names(header)
        present = set(own_names.values())
        if missing := [name for name in self.required if name not in present]:
            advice = did_you_mean(missing[0], header)
            if source.unnamed.issuperset(header):
                advice = (
                    "Its first row looks like data, so the columns are called column_1, column_2 "
                    "and so on. Use those names, add a header, or give --header-row."
                )
            raise RownetError(f"It has no column {listed(missing, most=15)}. {advice}")
        used = self.reads(header).keys() | {n for n, own in own_names.items() if own in self.copy}
        if repeated := sorted(source.repeated & used):
            raise RownetError(
                f"The header repeats {listed(repeated)}. Give each column its own name or, "
                "if the names are in another row, give --header-row."
            )


@dataclass(eq=False)
class Scan:
    """A table whose every row has been looked at. `scan_table` makes it.

    Attributes
    ----------
    n_rows : int
    surveys : dict
        How each column is read, by name.
    """

    _path: PathLike
    _source: Source
    _intent: Intent
    _request: _Request
    n_rows: int = field(default=0, init=False)
    surveys: dict[str, Survey] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._in_file: dict[str, str] = {}  # the file's spelling of each of the caller's names
        self._copies = {name: Copy(self._source.is_typed) for name in self._request.copy}
        self._as_text: set[str] = set()
        self._unread: set[str] = set()
        self._held: list[Block] | None = []
        self._row_runs: list[range | Array] = []
        with naming(self._path):
            self._survey()

    @property
    def names(self) -> list[str]:
        """The columns that are read, in the file's order."""
        return list(self.surveys)

    @property
    def form(self) -> str:
        """What was read, such as "CSV in UTF-8"."""
        return self._source.form

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed, in sentences for the user."""
        return list(self._source.notes)

    def warn(self) -> None:
        """Give the notes as warnings."""
        for note in self.notes:
            warnings.warn(note, stacklevel=3)

    def row_numbers(self) -> Array:
        """Each row's number as an editor or a spreadsheet shows it."""
        runs = (np.arange(r.start, r.stop) if isinstance(r, range) else r for r in self._row_runs)
        return np.concat([np.empty(0, np.int64), *runs])

    def pieces(self) -> Iterator[Piece]:
        """One or more runs of consecutive rows. Each call starts again from the first row."""
        with naming(self._path):
            for block in self._held or self._source.blocks(self._as_text, self._unread):
                blank = pl.repeat(None, len(block.rows), eager=True)
                columns = block.columns
                cells = {own: columns.get(name, blank) for own, name in self._in_file.items()}
                yield Piece(cells, block.rows, self.surveys, self._copies)

    def chunks(self) -> Iterator[pl.DataFrame]:
        """The pieces as frames with one schema."""
        return (piece.frame() for piece in self.pieces())

    def table(self) -> Table:
        """All the pieces as one table, which lies on disk if it is large."""
        whole = [name for name, survey in self.surveys.items() if survey.expected]
        return gather((piece.table() for piece in self.pieces()), self.n_rows, whole)

    def _survey(self) -> None:
        source, request = self._source, self._request
        header = dict.fromkeys(source.names)
        self._meet(header)
        if header:  # in JSON Lines, a key may yet turn up
            request.check(header, source)
        size = 0
        for block in source.blocks(self._as_text, self._unread):
            if not header.keys() >= block.columns.keys():
                header |= dict.fromkeys(block.columns)
                self._meet(header)
            self._add(block)
            size += sum(int(column.estimated_size()) for column in block.cells)
            if self._held is not None and (self._intent.in_memory or size <= MAX_HELD_BYTES):
                self._held.append(block)
            else:
                self._held = None
        request.check(header, source)
        for name in source.unnamed if request.columns is None else ():
            if name in self.surveys and not self.surveys[name].has_values:
                del self.surveys[name]
        if respelled := [own for own, survey in self.surveys.items() if survey.needs_its_text]:
            self._as_text.update(self._in_file[own] for own in respelled)
            self._held = None
        settle(self.surveys.values(), source.proven_marks, source.points_are_usual)

    def _meet(self, header: Collection[str]) -> None:
        """Prepare for the columns that have not been seen before."""
        check_width(len(header))
        request = self._request
        reads = request.reads(header)
        for name, own in request.own_names(header).items():
            if name not in reads and own not in self._copies:
                self._unread.add(name)
            elif own not in self._in_file:
                self._in_file[own] = name
                kind = request.expected.get(own)
                saved = request.notations.get(own)
                if name in reads:
                    self.surveys[own] = Survey(own, self._intent.options, kind, saved)
                is_spelled = own in self._copies or (saved and saved.decimal == "comma")
                if kind == "text" or (is_spelled and not self._source.is_typed):
                    self._as_text.add(name)

    def _add(self, block: Block) -> None:
        rows, columns = block.rows, block.columns
        read = [own for own in self.surveys if self._in_file[own] in columns]
        by_column(lambda n: self.surveys[n].add(columns[self._in_file[n]], rows), read, len(rows))
        for own, name in self._in_file.items():
            if name in columns and own in self._copies:
                self._copies[own].add(columns[name])
        self.n_rows += len(rows)
        if len(rows):
            run = range(rows[0], rows[-1] + 1)
            self._row_runs.append(run if len(run) == len(rows) else rows.to_numpy())


@dataclass(frozen=True, eq=False)
class Piece:
    """Consecutive rows of a `Scan`, converted when asked for."""

    _cells: Mapping[str, pl.Series]
    rows: pl.Series
    """As an editor or a spreadsheet numbers them."""
    _surveys: Mapping[str, Survey]
    _copies: Mapping[str, Copy]

    def frame(self) -> pl.DataFrame:
        """The columns that are read, as numbers, dates, booleans and text."""
        return pl.DataFrame([c.alias(name) for name, c in self._each(Survey.convert).items()])

    def table(self) -> Table:
        """As `frame`, with each column's notation and its unreadable cells."""
        return Table(self._each(Survey.column), len(self.rows))

    def _each(self, convert: Callable[[Survey, pl.Series], Any]) -> dict[str, Any]:
        names = list(self._surveys)
        columns = by_column(
            lambda name: convert(self._surveys[name], self._cells[name]), names, len(self.rows)
        )
        return dict(zip(names, columns, strict=True))

    def copies(self, typed: bool = False) -> list[pl.Series]:
        """The copied columns, as the file has them.

        With `typed`, text becomes numbers, dates or booleans where that changes no spelling.
        """
        return [c.convert(self._cells[n], typed).alias(n) for n, c in self._copies.items()]
