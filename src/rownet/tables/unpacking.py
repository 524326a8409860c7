"""A path or standard input as plain bytes that can be read more than once."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, Any, BinaryIO, cast

from rownet.atomic import PathLike
from rownet.errors import RownetError, listed
from rownet.tables.listing import tables_among

_MAX_BYTES_IN_MEMORY = 64 << 20
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_OTHER_ARCHIVES = re.compile(
    rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]"
)
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


@contextmanager
def open_bytes(source: PathLike) -> Iterator[BinaryIO]:
    """The uncompressed content of a file, or of standard input if `source` is "-"."""
    with ExitStack() as stack:
        if source == "-" and sys.stdin is None:
            raise RownetError("It is closed.")
        stream = sys.stdin.buffer if source == "-" else stack.enter_context(Path(source).open("rb"))
        if source == "-" or not stream.seekable():
            stream = spooled(stream, stack)
        if peek(stream, 4) in (b"PK\x03\x04", b"PK\x05\x06"):
            archive = stack.enter_context(zipfile.ZipFile(stream))
            if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                stream = spooled(stack.enter_context(archive.open(_only_table(archive))), stack)
        for magic, unpack in _UNPACKERS.items():
            if re.match(magic, peek(stream, 10)):
                stream = spooled(stack.enter_context(unpack(stream)), stack)
        if _OTHER_ARCHIVES.match(peek(stream, 263)):
            raise RownetError("It is compressed, but not with gzip, bzip2, xz or zip. Unpack it.")
        yield stream


def spooled(stream: IO[bytes], stack: ExitStack) -> BinaryIO:
    """A copy in memory or, if it is large, in a temporary file that has no name."""
    spool = stack.enter_context(SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY))  # noqa: SIM115
    shutil.copyfileobj(stream, spool, 1 << 20)
    return cast(BinaryIO, spool)


def peek(stream: BinaryIO, size: int) -> bytes:
    """The first bytes, leaving the stream at its start."""
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = {PurePosixPath(each.filename): each for each in archive.infolist() if each.file_size}
    tables = tables_among(list(members))
    if len(tables) != 1:
        held = f"the tables {listed(map(str, tables))}" if tables else "no table"
        raise RownetError(f"This zip holds {held}. Unpack it, and give one file or the folder.")
    member = members[tables[0]]
    if member.flag_bits & 1 or member.compress_type not in (0, 8, 12, 14):
        raise RownetError("This zip needs a password, or another program to unpack it.")
    return member
