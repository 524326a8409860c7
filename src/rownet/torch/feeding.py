"""What a module's `forward` is given: one matrix, or numbers and category codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from rownet.features.encoder import Encoder
from rownet.features.inputs import Inputs
from rownet.tables.table import Array
from rownet.torch.devices import CPU

Arguments = tuple[Tensor, ...]
"""(x,), or (x_num, x_cat)."""


@dataclass(frozen=True)
class Feed:
    n_inputs: int
    cardinalities: list[int] | None = None
    """For a module that takes codes: how many each category has, with 0 for an unknown level."""
    none_if_empty: bool = False
    """TabM and FT-Transformer want None for a part without columns; `torch.cat` wants a tensor."""

    @classmethod
    def of(cls, encoder: Encoder) -> Feed:
        counts = [1 + each.n_codes for each in encoder.described.levels]
        return cls(encoder.widths.direct, counts if encoder.style == "codes" else None)

    @cached_property
    def _edges(self) -> Array:
        """The encoder numbers all levels in one run: where each column's begin, and the end."""
        return np.cumsum([0, *(count - 1 for count in self.cardinalities or ())])

    def arguments(self, module: nn.Module, inputs: Inputs, device: torch.device = CPU) -> Arguments:
        """Copies, so that a module may change them in place."""
        floats = (each.dtype for each in module.parameters() if each.is_floating_point())
        numbers = torch.tensor(inputs.direct, dtype=next(floats, torch.float32), device=device)
        if self.cardinalities is None:
            return (numbers,)
        codes = np.maximum(inputs.levels - self._edges[:-1], 0, dtype=np.int64)
        return numbers, torch.from_numpy(codes).to(device)

    def call(self, module: nn.Module, arguments: Arguments) -> Tensor:
        raw: Tensor = module(
            *(None if self.none_if_empty and not a.numel() else a for a in arguments)
        )
        return raw

    def made_up(self) -> Inputs:
        """Two rows: one of unknown levels, and one of the highest codes."""
        direct = (np.arange(2 * self.n_inputs).reshape(2, self.n_inputs) * 0.618 + 0.3) % 1
        levels = np.outer([0, 1], self._edges[1:])
        return Inputs(direct[:, :0], direct, levels, levels[:, :0])

    def __str__(self) -> str:
        if self.cardinalities is None:
            return f"{self.n_inputs:,} inputs"
        return f"{self.n_inputs:,} numbers and categories of {self.cardinalities} codes"
