"""Opens a path in the format that its content shows, since a name can be absent or wrong."""

import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import polars as pl

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.tables.decoding import decoded, open_bytes, peek
from rownet.tables.delimited import Delimited
from rownet.tables.layout import Intent, Source
from rownet.tables.records import JsonLines, Parquet

_JSON = re.compile(r'\s*((#|//|```).*\n\s*)*(\[\s*)?\{\s*["}]')  # arrays too, to be refused by name


@contextmanager
def open_source(path: PathLike, intent: Intent) -> Iterator[Source]:
    with ExitStack() as stack:
        with naming(path):
            source = _open(stack.enter_context(open_bytes(path, intent.in_memory)), intent)
        yield source


def _open(stream: BinaryIO, intent: Intent) -> Source:
    start, options = peek(stream, 5), intent.options
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from rownet.tables.workbook import Workbook

        return Workbook(stream.read(), options)
    if start.startswith(b"PAR1") and not start.decode("latin-1").rstrip().isprintable():
        return Parquet(stream)
    rewind = decoded(stream, options.encoding)
    if _JSON.match(rewind().read(1000)):
        return JsonLines(rewind)
    return Delimited(rewind, options)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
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
