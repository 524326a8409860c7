"""A path or standard input as bytes, and bytes as text, either of which can be read twice."""

import gzip
import io
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, TextIO, cast

from rownet.atomic import PathLike
from rownet.errors import RownetError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_BINARY = re.compile(r"^.*\x00|[\x01-\x08\x0e-\x1a]")
_MEGABYTE = 1 << 20
_LONGEST_LINE = 32 * _MEGABYTE


@contextmanager
def open_bytes(source: PathLike, in_memory: bool) -> Iterator[BinaryIO]:
    """The uncompressed content of a file, or of standard input if `source` is "-"."""
    with ExitStack() as stack:
        stream = sys.stdin.buffer if source == "-" else stack.enter_context(Path(source).open("rb"))
        if source == "-" or not stream.seekable():
            spool = stack.enter_context(SpooledTemporaryFile(0 if in_memory else 64 * _MEGABYTE))
            shutil.copyfileobj(stream, spool, _MEGABYTE)
            stream = cast(BinaryIO, spool)
        if peek(stream, 2) == b"\x1f\x8b":
            stream = cast(BinaryIO, gzip.GzipFile(fileobj=stream, mode="rb"))
            if in_memory:
                stream = io.BytesIO(stream.read())
        yield stream


def peek(stream: BinaryIO, size: int) -> bytes:
    """The first bytes, leaving the stream at its start."""
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def decoded(stream: BinaryIO, encoding: str | None) -> Callable[[], TextIO]:
    """A function that returns the text from its start, with every line end as a line feed."""
    text = io.TextIOWrapper(stream, encoding or _encoding_of(stream))

    def rewind() -> TextIO:
        text.seek(0)
        if text.read(1) != "\ufeff":
            text.seek(0)
        return text

    if _BINARY.search(rewind().read(200)):
        raise RownetError(
            "It is not CSV, TSV, Parquet, Excel or JSON Lines. If it is text, give --encoding."
        )
    return rewind


def _encoding_of(stream: BinaryIO) -> str:
    """Only bytes beyond ASCII tell encodings apart, and the first may come late in a file."""
    stream.seek(0)
    while (sample := stream.read(_MEGABYTE)).isascii():
        if not sample:
            return "utf_8"
    while not sample[-1:].isascii() and (more := stream.read(2)):  # end on a whole character
        sample += more

    from charset_normalizer import from_bytes

    matches = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def read_lines(stream: TextIO, size: int) -> str:
    """Whole lines that hold at least `size` characters, or all that are left."""
    text, rest = stream.read(size), stream.readline(_LONGEST_LINE)
    if len(rest) == _LONGEST_LINE:
        raise RownetError(f"It has a line of over {_LONGEST_LINE:,} characters, so is no table.")
    text = (text + rest).replace("\0", "")  # fixed-width exports pad with NUL
    return text + "\n" if text and not text.endswith("\n") else text
