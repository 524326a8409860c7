"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rownet.errors import RownetError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> Path:
    """Refuse a destination that cannot take a file, before any work is spent on it."""
    destination = Path(path).resolve()
    if destination.is_dir():
        raise RownetError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not destination.parent.is_dir():
        raise RownetError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    if not os.access(destination if destination.exists() else destination.parent, os.W_OK):
        raise RownetError(f"Cannot write {path}: permission denied.")
    return destination


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    if Path(path).is_char_device() or Path(path).is_fifo():
        yield Path(path)  # /dev/null or a pipe must be written to, not replaced
        return
    destination = check_writable(path)
    temporary = destination.with_name(f".{secrets.token_hex(4)}.{destination.name}")
    try:
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        if destination.exists():
            shutil.copymode(destination, temporary)
        temporary.replace(destination)
    finally:
        temporary.unlink(missing_ok=True)
