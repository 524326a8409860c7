"""Join a network's small tensors into two vectors, for the optimiser.

Each tensor that is stepped alone costs several kernels, and compiling takes time for each kernel.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from rownet.features.inputs import Namespace, Tensor


def is_hidden_weight(name: str) -> bool:
    return name.startswith("layer") and name.endswith("weight")


def is_decayed(name: str) -> bool:
    """Whether the recipe's weight decay applies to this tensor."""
    return not name.endswith(("bias", "gain", "frequency", "phase"))


class Packing(NamedTuple):
    vectors: tuple[tuple[str, tuple[tuple[str, tuple[int, ...]], ...]], ...] = ()
    """Each vector's name, and the names and shapes of the tensors in it."""

    @classmethod
    def of(cls, parameters: Mapping[str, Tensor]) -> Packing:
        vectors: dict[str, list[tuple[str, tuple[int, ...]]]] = {}
        for name, tensor in sorted(parameters.items()):
            if not is_hidden_weight(name) and name != "levels.table":
                vector = "packed.weight" if is_decayed(name) else "packed.bias"
                vectors.setdefault(vector, []).append((name, tensor.shape))
        return cls(tuple((vector, tuple(parts)) for vector, parts in vectors.items()))

    def pack(self, xp: Namespace, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        packed = dict(tensors)
        for vector, parts in self.vectors:
            packed[vector] = xp.concat([packed.pop(name).ravel() for name, _ in parts])
        return packed

    def unpack(self, packed: Mapping[str, Tensor]) -> dict[str, Tensor]:
        tensors = dict(packed)
        for vector, parts in self.vectors:
            values, start = tensors.pop(vector), 0
            for name, shape in parts:
                tensors[name] = values[start : start + math.prod(shape)].reshape(shape)
                start += math.prod(shape)
        return tensors
