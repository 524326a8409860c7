"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rownet.errors import RownetError
from rownet.signals import unwinding_on_signals

PathLike = str | os.PathLike[str]


def _is_stream(path: PathLike) -> bool:
    """/dev/null or a pipe must be written to, not replaced."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def check_writable(path: PathLike) -> Path:
    """Refuse a destination that cannot take a file, before any work is spent on it."""
    if _is_stream(path):
        return Path(path)
    destination = Path(path).resolve()
    if destination.is_dir():
        raise RownetError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not destination.parent.is_dir():
        raise RownetError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    needed = [each for each in (destination, destination.parent) if each.exists()]
    if not all(os.access(each, os.W_OK) for each in needed):
        raise RownetError(f"Cannot write {path}: permission denied.")
    return destination


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds.

    A full disk, Ctrl-C or SIGTERM leaves the earlier file as it was, and nothing beside it.
    """
    try:
        if _is_stream(path):
            yield Path(path)
        else:
            with unwinding_on_signals(), _successor(check_writable(path)) as temporary:
                yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RownetError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _successor(destination: Path) -> Iterator[Path]:
    temporary = destination.with_name(f".{secrets.token_hex(4)}.{destination.name[-50:]}")
    try:
        if destination.exists():
            temporary.touch(0o600)  # a private file's successor is private from its first byte
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        if destination.exists():
            shutil.copymode(destination, temporary)
        temporary.replace(destination)
    finally:
        temporary.unlink(missing_ok=True)
