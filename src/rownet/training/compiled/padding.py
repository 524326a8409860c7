"""Round a network's widths up to a few sizes, so that similar tables share a program.

Folds of one table differ in the levels and blanks that they hold. The added weights are zero and
meet only zeros, so they stay zero and change nothing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rownet.network.initial import Widths
from rownet.tables.table import Array
from rownet.training.learner import Tensors


def round_up(size: int, smallest_step: int, steps_per_doubling: int = 8) -> int:
    step = max(smallest_step, 2 ** max(0, size.bit_length() - 1) // steps_per_doubling)
    return -(-size // step) * step


@dataclass(frozen=True)
class Padding:
    widths: Widths
    """As padded."""
    shapes: dict[str, tuple[int, ...]]
    places: dict[str, Any]
    """Where each tensor's own values lie along the first axis of its padded form."""

    @classmethod
    def of(cls, widths: Widths, tensors: Tensors, first_layer: str, has_levels: bool) -> Padding:
        padded = widths._replace(
            numbers=round_up(widths.numbers, 1),
            direct=round_up(widths.direct, 32 if has_levels else 8),
            levels=round_up(widths.levels, 256, steps_per_doubling=1),
        )
        starts = np.cumsum([0, *padded.blocks])
        blocks = [start + np.arange(n) for start, n in zip(starts, widths.blocks, strict=False)]
        places: dict[str, Any] = {name: slice(len(each)) for name, each in tensors.items()}
        places[f"{first_layer}.weight"] = np.concatenate(blocks)
        lengths = {
            name: getattr(padded, name.partition(".")[0], len(each))
            for name, each in tensors.items()
        }
        lengths[f"{first_layer}.weight"] = int(starts[-1])
        shapes = {name: (lengths[name], *each.shape[1:]) for name, each in tensors.items()}
        return cls(padded, shapes, places)

    def add(self, tensors: Tensors) -> dict[str, Array]:
        padded = {name: np.zeros(shape, np.float32) for name, shape in self.shapes.items()}
        for name, place in self.places.items():
            padded[name][place] = tensors[name]
        return padded

    def remove(self, padded: Tensors) -> dict[str, Array]:
        return {name: np.asarray(padded[name])[place].copy() for name, place in self.places.items()}
