"""Opens a path in the format that its content shows, since a name can be absent or wrong."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.tables.columnar import Columnar
from rownet.tables.decoding import TextFile
from rownet.tables.delimited import Delimited
from rownet.tables.json_lines import JsonLines
from rownet.tables.listing import is_many, list_files
from rownet.tables.parts import Parts
from rownet.tables.source import Intent, Source
from rownet.tables.unpacking import open_bytes, peek

_JSON = re.compile(rb'\s*((#|//|```).*\n\s*)*(\[\s*)?\{\s*["}]')  # arrays too, to refuse by name
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


class _NamedError(RownetError):
    """Its message already says which file is at fault."""


@contextmanager
def open_source(path: PathLike, intent: Intent) -> Iterator[Source]:
    @contextmanager
    def open_part(part: Path) -> Iterator[Source]:
        with naming(part), open_source(part, intent) as source:
            yield source

    source: Source
    with ExitStack() as stack:
        with naming(path):
            if is_many(path):
                source = Parts(list_files(path), open_part)
            else:
                source = _open(stack.enter_context(open_bytes(path)), intent, stack)
        yield source


def _open(stream: BinaryIO, intent: Intent, stack: ExitStack) -> Source:
    start = peek(stream, 8)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from rownet.tables.workbook import Workbook

        return Workbook(stream, intent)
    if start.startswith(b"PAR1") and not start[:5].decode("latin-1").rstrip().isprintable():
        return Columnar("Parquet", stream, intent)
    if start == b"ARROW1\0\0":
        return Columnar("Feather", stream, intent)
    text = TextFile(stream, intent.options.encoding, stack)
    if _JSON.match(text.reader().read(1000)):
        return JsonLines(text)
    return Delimited(text, intent)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name to whatever goes wrong in it."""
    try:
        yield
    except _NamedError:
        raise
    except RownetError as error:
        reason = str(error)
    except UnicodeError:
        reason = "Its text is in an unknown encoding. Give --encoding, such as cp1251 or shift_jis."
    except _DAMAGE as error:
        detail = str(error).partition("\n")[0].rstrip(".")
        reason = f"{getattr(error, 'strerror', None) or f'It is damaged or incomplete ({detail})'}."
    else:
        return
    raise _NamedError(f"Cannot read {'standard input' if path == '-' else path}: {reason}")
