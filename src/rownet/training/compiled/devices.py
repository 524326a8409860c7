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
        is_large = len(dataset.encoded_targets) >= ROWS_FOR_A_GPU
        name = "cuda" if is_large and _devices("cuda") else "cpu"
    find_device(name)
    return name, 1 if name == "cpu" else MAX_BATCHED


def find_device(name: str) -> Any:
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise RownetError(f"device must be cpu, cuda or auto for this network, not {name!r}.")
    devices = _devices(kind)[int(number or 0) :]
    if not devices:
        raise RownetError(
            f"There is no device {name!r}. Use device='cpu'."
            if kind == "cpu"
            else f"device={name!r} needs an NVIDIA GPU and the cuda extra. "
            'In a clone of rownet, run: pip install ".[cuda]"'
        )
    return devices[0]


def _devices(kind: str) -> list[Any]:
    try:
        jax.devices()  # starts every back end that is installed, needed or not
    except RuntimeError as error:
        raise RownetError(
            f"JAX could not start: {error} To train on the CPU alone, set the environment "
            "variable JAX_PLATFORMS=cpu."
        ) from error
    try:
        return list(jax.devices(kind))
    except RuntimeError:
        return []
