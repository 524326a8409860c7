"""A file's text, as whole lines of UTF-8 that end in a line feed."""

import codecs
import io
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO, cast

import polars as pl

from rownet.errors import RownetError
from rownet.tables.unpacking import peek, spooled

_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1e]")
_LINE_END = re.compile(rb"\n|\r(?=[^\n])")
_LONGEST_LINE = 32 << 20
_FOREIGN_WORD = re.compile(rb"([\xa1-\xff])(?!\1)[\x80-\xff]{3}")


def _western(error: UnicodeError) -> tuple[str, int]:
    """Spreadsheets save Windows-1252, whose accents come singly. Other alphabets come in runs."""
    assert isinstance(error, UnicodeDecodeError)
    if _FOREIGN_WORD.match(error.object, error.start):
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("rownet.western", _western)


class TextFile:
    """Text that several readers can go through at once, each at its own place."""

    def __init__(self, stream: BinaryIO, encoding: str | None, stack: ExitStack) -> None:
        start = peek(stream, 4)
        encoding = encoding or next((_MARKS[m] for m in _MARKS if start.startswith(m)), None)
        if encoding:
            recoded = codecs.EncodedFile(stream, "utf-8", encoding)
            stream = spooled(cast(BinaryIO, recoded), stack)
        self._stream, self._lock = stream, threading.Lock()
        self.encoding = encoding or "UTF-8"
        self.notes: list[str] = []
        start = peek(stream, 400)
        self._start = len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8)
        n_controls = len(_BINARY.findall(start.replace(b"\0", b"")))
        if 20 * n_controls > max(len(start), 40) or re.match(
            rb"[^\n]*\0[^\0\n,;\t|]|\x89PNG", start
        ):
            raise RownetError(
                "It is not CSV, TSV, Parquet, Feather, Excel or JSON Lines. "
                "If it is text, give --encoding."
            )

    def reader(self, first_line: int = 1) -> Reader:
        reader = Reader(self, self._start)
        for _ in range(first_line - 1):
            if not reader.read(0):
                break
        return reader

    def whole_lines(self, offset: int, size: int) -> bytes:
        """The bytes from `offset` to the first line end after `size` of them."""
        with self._lock:
            stream, rest = self._stream, b""
            end = stream.seek(min(offset + size, stream.seek(0, io.SEEK_END)))
            while not (found := _LINE_END.search(rest)) and (more := stream.read(256 + len(rest))):
                if len(rest := rest + more) > _LONGEST_LINE:
                    raise RownetError(f"It has a line of over {_LONGEST_LINE:,} bytes.")
            stream.seek(offset)
            return stream.read(end + (found.end() if found else len(rest)) - offset)

    def as_utf8(self, data: bytes) -> bytes:
        if data.isascii():
            return data
        with suppress(pl.exceptions.ComputeError):
            pl.Series([data]).cast(pl.String)  # checks UTF-8 ten times as fast as decoding would
            return data
        self.encoding = "Windows-1252"
        self.notes = ["Read as Windows-1252. If any letters look wrong, give --encoding."]
        return data.decode("utf-8", "rownet.western").encode()


class Reader:
    """One place in a `TextFile`."""

    def __init__(self, text: TextFile, offset: int) -> None:
        self._text, self._offset = text, offset

    def read(self, size: int) -> bytes:
        """Whole lines that hold more than `size` bytes, or all that are left."""
        data = self._text.whole_lines(self._offset, size)
        self._offset += len(data)
        if b"\r" in data and re.search(rb"\r[^\n]", data):
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        data = data if data.endswith(b"\n") or not data else data + b"\n"
        # Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
        for mark in (b"\r", b"\0", b"\x1a"):
            data = data.replace(mark, b"") if mark in data else data
        return self._text.as_utf8(data)

    def lines(self) -> Iterator[str]:
        """The lines that are left."""
        while data := self.read(1 << 14):
            yield from io.StringIO(data.decode())
