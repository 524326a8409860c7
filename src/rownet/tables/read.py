"""The one entrance for files: CSV, TSV, Parquet, Excel and JSON Lines, whole or in chunks."""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, Protocol

import polars as pl

from rownet.atomic import PathLike
from rownet.errors import RownetError, did_you_mean, listed
from rownet.tables.decoding import decoded, open_bytes, peek
from rownet.tables.delimited import Delimited
from rownet.tables.layout import Block, check_width
from rownet.tables.options import ReadOptions
from rownet.tables.records import JsonLines, Parquet
from rownet.tables.survey import Kind, Survey

__all__ = ["ReadOptions", "read_chunks", "read_header", "read_table"]

_DETECT = ReadOptions()
_JSON = re.compile(r'\s*((#|//|```).*\n\s*)*(\[\s*)?\{\s*["}]')  # arrays too, to be refused by name


class Source(Protocol):
    """A file of any format, which can be read more than once."""

    @property
    def unnamed(self) -> frozenset[str]:
        """The columns whose header is blank."""

    def blocks(self, as_text: Set[str]) -> Iterator[Block]:
        """The rows. Where the file spells them out, the columns named are left unparsed."""


def read_table(
    source: PathLike,
    options: ReadOptions = _DETECT,
    *,
    columns: Collection[str] | None = None,
    drop: Collection[str] = (),
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    dates: Collection[str] = (),
) -> pl.DataFrame:
    """Read a file, or standard input ("-"), into numbers, dates, booleans and text.

    Args:
        columns: The columns to read, which the file must have. By default, all.
        drop: Columns not to read, which the file must have.
        text: Columns that stay text, whatever they hold.
        numbers: Columns expected to hold numbers, so that `007` is 7 and `NA` alone is a blank.
            One with unreadable cells comes back as text, its other cells spelled plainly.
        dates: Likewise for dates, which may then be a spreadsheet's serial numbers.
    """
    request = _Request(columns, drop, text, numbers, dates)
    return pl.concat(_read(source, options, request, in_memory=True))


def read_chunks(
    source: PathLike,
    options: ReadOptions = _DETECT,
    *,
    columns: Collection[str] | None = None,
    drop: Collection[str] = (),
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    dates: Collection[str] = (),
) -> Iterator[pl.DataFrame]:
    """The table of `read_table` in bounded memory, as one or more frames with one schema.

    The whole file is looked at before the first frame, so any refusal comes before any output.
    """
    return _read(source, options, _Request(columns, drop, text, numbers, dates), in_memory=False)


def read_header(source: PathLike, options: ReadOptions = _DETECT) -> list[str]:
    """The names of the columns, from the file's first rows."""
    with _naming(source), open_bytes(source, in_memory=False) as stream:
        return list(next(iter(_open(stream, options).blocks(set()))).columns)


@dataclass(frozen=True)
class _Request:
    """What the caller knows about the columns."""

    columns: Collection[str] | None
    drop: Collection[str]
    text: Collection[str]
    numbers: Collection[str]
    dates: Collection[str]

    def expected(self) -> dict[str, Kind]:
        kinds: dict[Kind, Collection[str]]
        kinds = {"number": self.numbers, "date": self.dates, "text": self.text}
        return {name: kind for kind, names in kinds.items() for name in names}

    def match(self, header: list[str]) -> dict[str, str]:
        """The wanted names in the file, each with the caller's spelling of it."""
        if self.columns is None:
            dropped = set(self.drop)
            return {name: name for name in header if name not in dropped}
        wanted = set(self.columns) - set(self.drop)
        absent = {name.strip().casefold(): name for name in wanted.difference(header)}
        matches = {n: n if n in wanted else absent.pop(n.casefold(), None) for n in header}
        return {name: match for name, match in matches.items() if match is not None}

    def check(self, header: Collection[str], found: Iterable[str]) -> None:
        present = {*header, *found}
        if missing := [name for name in (*(self.columns or ()), *self.drop) if name not in present]:
            raise RownetError(
                f"It has no column {listed(missing, most=15)}. {did_you_mean(missing[0], header)}"
            )


def _read(
    path: PathLike, options: ReadOptions, request: _Request, in_memory: bool
) -> Iterator[pl.DataFrame]:
    with _naming(path), open_bytes(path, in_memory) as stream:
        source = _open(stream, options)
        expected = request.expected()
        as_text = set(request.text)

        header: dict[str, None] = {}
        surveys: dict[str, Survey] = {}
        kept: list[Block] | None = []
        for block in source.blocks(as_text):
            if new := [name for name in block.columns if name not in header]:
                header |= dict.fromkeys(new)
                check_width(len(header))
                for name, own in request.match(list(header)).items():
                    surveys.setdefault(name, Survey(own, options, expected.get(own)))
                if not isinstance(source, JsonLines):  # where a key may yet turn up
                    request.check(header, (survey.name for survey in surveys.values()))
            for name, survey in surveys.items():
                if name in block.columns:
                    survey.add(block.columns[name], block.rows)
            kept = [*kept, block] if kept is not None and (in_memory or not kept) else None
        request.check(header, (survey.name for survey in surveys.values()))
        for name in source.unnamed if request.columns is None else ():
            if name in surveys and not surveys[name].has_values:
                del surveys[name]
        _settle(surveys.values(), source)

        respelled = {name for name, survey in surveys.items() if survey.needs_its_text}
        blocks = source.blocks(as_text | respelled) if respelled or not kept else kept
        for present, rows in blocks:
            blank = pl.repeat(None, len(rows), eager=True)
            yield pl.DataFrame(
                [s.convert(present.get(name, blank)).alias(s.name) for name, s in surveys.items()]
            )


def _open(stream: BinaryIO, options: ReadOptions) -> Source:
    """The content tells the format, since a pipe has no name and a name can be wrong."""
    start = peek(stream, 5)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from rownet.tables.workbook import Workbook

        return Workbook(stream.read(), options)
    if start.startswith(b"PAR1") and not start.decode("latin-1").rstrip().isprintable():
        return Parquet(stream)
    rewind = decoded(stream, options.encoding)
    if _JSON.match(rewind().read(1000)):
        return JsonLines(rewind)
    return Delimited(rewind, options)


def _settle(surveys: Collection[Survey], source: Source) -> None:
    """Settle each column's convention, with the other columns of its kind as witnesses."""
    proven: dict[Kind, set[int]] = {survey.read_as: set() for survey in surveys}
    for survey in surveys:
        proven[survey.read_as] |= survey.evidence.proven
    points_are_usual = True
    if isinstance(source, Delimited):
        proven.setdefault("number", set()).update(source.proven_marks)
        points_are_usual = source.delimiter != ";"  # semicolons come with decimal commas
    for survey in surveys:
        survey.settle(proven[survey.read_as], points_are_usual)


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Put the file's name to whatever goes wrong in it."""
    try:
        yield
    except RownetError as error:
        reason = str(error)
    except UnicodeError:
        reason = "Its text is in an unknown encoding, or in several. Give --encoding."
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        damaged = f"It is damaged or incomplete ({str(error).splitlines()[0].rstrip('.')})"
        reason = f"{getattr(error, 'strerror', None) or damaged}."
    else:
        return
    raise RownetError(f"Cannot read {'standard input' if path == '-' else path}: {reason}")
