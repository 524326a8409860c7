"""Where the built-in network trains."""

from typing import Any

import jax

from rownet.data.encoded import EncodedData
from rownet.errors import RownetError
from rownet.settings.resolved import Settings

ROWS_FOR_A_GPU = 100_000
MAX_BATCHED = 16


def place(dataset: EncodedData, settings: Settings) -> tuple[str, int]:
    """The device, and how many members step together on it."""
    name = settings.device
    if name == "auto":
        name = "cuda" if len(dataset.encoded_targets) >= ROWS_FOR_A_GPU and _has_cuda() else "cpu"
    find_device(name)
    return name, 1 if name == "cpu" else MAX_BATCHED


def find_device(name: str) -> Any:
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise RownetError(f"device must be cpu, cuda or auto for this network, not {name!r}.")
    try:
        return jax.devices(kind)[int(number or 0)]
    except (RuntimeError, IndexError):
        raise RownetError(
            f"device={name!r} needs an NVIDIA GPU and the cuda extra. "
            'In a clone of rownet, run: pip install ".[cuda]"'
        ) from None


def _has_cuda() -> bool:
    return any(device.platform == "gpu" for device in jax.devices())
