"""Process-wide settings of JAX, which are the command's to make and never the library's."""

import os
from contextlib import suppress

from platformdirs import user_cache_path

CACHE_BYTES = 256 * 2**20


def configure_jax() -> None:
    """Call it before JAX is imported. Whatever the user has set stands."""
    folder = user_cache_path("rownet", appauthor=False) / "compiled"
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)  # private, since it holds machine code
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and os.access(folder, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(CACHE_BYTES))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES", "0")
