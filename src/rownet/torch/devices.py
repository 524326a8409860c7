"""Where a module trains, and the random numbers that it draws there."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from rownet.errors import RownetError

CPU = torch.device("cpu")

_drawing = threading.RLock()


def accelerator() -> str:
    """The kind of GPU that PyTorch can use here, or "cpu"."""
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def find_device(name: object) -> torch.device:
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda", "mps") or not (number or "0").isdecimal():
        raise RownetError(f"device must be cpu, cuda, mps or auto, not {name!r}.")
    if kind == "cpu":
        return CPU
    if kind != accelerator() or int(number or 0) >= getattr(torch, kind).device_count():
        raise RownetError(
            f"device={str(name)!r} needs a GPU that PyTorch {torch.__version__} does not find "
            "here. Use device='cpu' or 'auto', or install a build of PyTorch for your GPU."
        )
    current = torch.cuda.current_device() if kind == "cuda" else 0
    return torch.device(kind, int(number or current))


@contextmanager
def own_randomness(seed: int, device: torch.device = CPU) -> Iterator[Callable[[int], None]]:
    """Borrow PyTorch's global generators, and put them back. Yields a way to seed them again.

    Dropout and initialisation can draw from nothing else, so threads take turns.
    """

    def reseed(seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)

    gpus = [] if device == CPU else [device]
    with _drawing, torch.random.fork_rng(gpus, device_type=device.type if gpus else "cuda"):
        reseed(seed)
        yield reseed
