"""A trained PyTorch module as a member of a model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from rownet.errors import RownetError
from rownet.features.inputs import Inputs, Namespace
from rownet.model import Layer
from rownet.tables.table import Array
from rownet.torch.building import build, input_dtype, set_weights, weights_of
from rownet.torch.devices import CPU, own_randomness
from rownet.torch.endings import Ending

ROWS_PER_PASS = 4096


@dataclass(frozen=True)
class Outline:
    """With the module's code and its weights, all that rebuilds a member."""

    n_inputs: int
    n_outputs: int
    seed: int
    """Builds the module again as it was, with any random constants outside its state."""
    ending: Ending
    layers: tuple[Layer, ...]


@dataclass(frozen=True, eq=False)
class TorchMember:
    kind: ClassVar[str] = "torch"
    closed_form: ClassVar[bool] = False

    module: nn.Module
    """On the CPU, in evaluation mode."""
    outline: Outline

    @classmethod
    def of(cls, source: Any, outline: Outline, weights: Mapping[str, Array]) -> "TorchMember":
        with own_randomness(outline.seed):
            module = build(source, outline.n_inputs, outline.n_outputs).eval()
            set_weights(module, weights)
            member = cls(module, outline)
            member._answer_to_probe()  # lazy layers finish here, not in threads that predict
        return member

    @property
    def tensors(self) -> dict[str, Array]:
        return weights_of(self.module)

    def outputs(self, inputs: Inputs, xp: Namespace = np) -> Array:
        if xp is not np:
            raise RownetError(
                "A model trained from a PyTorch module cannot be exported to ONNX: only rownet's "
                "own network can. Use save, and rownet.load(path, module=YourModule)."
            )
        return run(self.module, self.outline.ending, inputs.direct)

    def layers(self) -> list[Layer]:
        return list(self.outline.layers)

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self.outline), "probe": self._answer_to_probe().tolist()}

    @classmethod
    def from_json(
        cls, saved: Mapping[str, Any], tensors: Mapping[str, Array], module: Any
    ) -> "TorchMember":
        ending, layers = Ending(**saved["ending"]), tuple(Layer(*each) for each in saved["layers"])
        outline = Outline(saved["n_inputs"], saved["n_outputs"], saved["seed"], ending, layers)
        member = cls.of(module, outline, tensors)
        if not np.allclose(member._answer_to_probe(), saved["probe"], rtol=1e-3, atol=1e-3):
            raise RownetError(
                "This module takes the saved weights, but gives other outputs than the one that "
                "was trained. Pass the same module, with the same activations and arguments."
            )
        return member

    def _answer_to_probe(self) -> Array:
        """Outputs for made-up rows, which tell apart modules whose weights have the same names."""
        n_inputs = self.outline.n_inputs
        rows = (np.arange(2 * n_inputs).reshape(2, n_inputs) * 0.618 + 0.3) % 1
        with own_randomness(self.outline.seed):
            return np.nan_to_num(run(self.module, self.outline.ending, rows))


def run(module: nn.Module, ending: Ending, matrix: Array, device: torch.device = CPU) -> Array:
    """Logits or scaled targets, from a module in evaluation mode."""
    rows = torch.tensor(matrix, dtype=input_dtype(module), device=device)
    pieces = []
    with torch.no_grad():
        for piece in torch.split(rows, ROWS_PER_PASS):
            # A module that ends in squeeze() would drop the axis of a single row.
            raw = module(piece if len(piece) > 1 else piece.repeat(2, 1))
            pieces.append(ending.read(raw)[: len(piece)])
    return torch.cat(pieces).cpu().numpy()
