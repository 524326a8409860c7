"""Keep compiled programs between processes.

JAX's own cache is a setting of the whole process, which a library must not make. It would also
trace each program again to find its key.
"""

import hashlib
import os
import pickle
import platform
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax
import jaxlib
import numpy as np
import optax
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from platformdirs import user_cache_path

import rownet.version
from rownet.atomic import replacing

MAX_BYTES = 128 * 2**20
SUFFIX = ".program"


def load_or_compile(description: str, device: Any, compile_program: Callable[[], Any]) -> Any:
    """`description` must tell apart any two programs that this code could compile."""
    folder = _private_folder()
    if folder is None:
        return compile_program()
    settings = sorted(jax.config.values.items()), os.environ.get("XLA_FLAGS")
    key = description, device.device_kind, device.id, settings, _installation()
    path = folder / (hashlib.sha256(repr(key).encode()).hexdigest() + SUFFIX)
    with suppress(Exception):  # missing or damaged, which zlib's checksum shows
        code, inputs, outputs = pickle.loads(zlib.decompress(path.read_bytes()))
        program = deserialize_and_load(code, inputs, outputs, device.client, [device])
        with suppress(OSError):
            path.touch()  # the least recently used go first
        return program
    program = compile_program()
    with suppress(Exception):  # a full disk, or a back end that cannot serialise
        with replacing(path) as temporary:
            temporary.write_bytes(zlib.compress(pickle.dumps(serialize(program)), level=1))
        _trim(folder)
    return program


def _private_folder() -> Path | None:
    """It holds machine code, so nobody else may be able to write to it."""
    choice = os.environ.get("ROWNET_CACHE")
    if choice == "off" or jax.config.values["jax_compilation_cache_dir"]:
        return None
    try:
        folder = Path(choice or user_cache_path("rownet", appauthor=False)) / "programs"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError, RuntimeError:  # the latter where there is no home folder
        return None
    is_open = os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022)
    return None if is_open else folder


def _trim(folder: Path) -> None:
    statuses = {path: path.stat() for path in folder.glob(f"*{SUFFIX}")}
    total = 0
    for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns):
        total += statuses[path].st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)


@cache
def _installation() -> tuple[Any, ...]:
    """The code and the processor. One home folder may serve several kinds of machine."""
    source = hashlib.sha256()
    for path in sorted(Path(rownet.version.__file__).parent.rglob("*.py")):
        source.update(path.read_bytes())
    versions = [each.__version__ for each in (jax, jaxlib, optax, np)]
    return source.hexdigest(), versions, platform.python_version(), _processor()


def _processor() -> list[str]:
    """Its instruction sets where Linux lists them, and otherwise this one machine."""
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith(("flags", "Features")):
                return [platform.machine(), line]
    return [platform.machine(), platform.node()]
