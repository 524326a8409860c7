"""A trained PyTorch module as a member of a model."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from rownet.errors import RownetError
from rownet.features.inputs import Inputs, Namespace
from rownet.model import Layer
from rownet.tables.table import Array
from rownet.torch.building import build, set_weights, weights_of
from rownet.torch.devices import CPU, own_randomness
from rownet.torch.endings import Ending
from rownet.torch.feeding import Arguments, Feed
from rownet.torch.layers import last_linear_input

ROWS_PER_PASS = 4096
VALUES_PER_PASS = 2**23
"""Of any one layer. A row of TabM can hold a hundred thousand."""


@dataclass(frozen=True)
class Outline:
    """With the module's code and its weights, all that rebuilds a member."""

    feed: Feed
    n_outputs: int
    seed: int
    """Builds the module again as it was, with any random constants outside its state."""
    ending: Ending
    layers: tuple[Layer, ...]

    def outputs(self, module: nn.Module, inputs: Inputs, device: torch.device = CPU) -> Array:
        """Logits or scaled targets, from a module in evaluation mode."""
        rows = self.feed.arguments(module, inputs, device)
        return self.in_passes(lambda some: self.ending.read(self.feed.call(module, some)), rows)

    @torch.no_grad()
    def in_passes(self, function: Callable[[Arguments], Tensor], rows: Arguments) -> Array:
        widest = max((max(each.n_inputs, each.n_outputs) for each in self.layers), default=0)
        step = min(ROWS_PER_PASS, 1 + VALUES_PER_PASS // (1 + widest))
        pieces = []
        for some in zip(*(torch.split(each, step) for each in rows), strict=True):
            # A module that ends in squeeze() would drop the axis of a single row.
            padded = some if len(some[0]) > 1 else tuple(each.repeat(2, 1) for each in some)
            pieces.append(function(padded)[: len(some[0])])
        return torch.cat(pieces).cpu().numpy()


@dataclass(frozen=True, eq=False)
class TorchMember:
    kind: ClassVar[str] = "torch"
    closed_form: ClassVar[bool] = False

    module: nn.Module
    """On the CPU, in evaluation mode."""
    outline: Outline

    @classmethod
    def of(cls, source: Any, outline: Outline, weights: Mapping[str, Array]) -> TorchMember:
        with own_randomness(outline.seed):
            module = build(source, outline.feed, outline.n_outputs).eval()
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
        return self.outline.outputs(self.module, inputs)

    def representation(self, inputs: Inputs) -> Array:
        outline = self.outline

        def of(rows: Arguments) -> Tensor:
            given = last_linear_input(self.module, outline.feed, rows).float()
            has_heads = outline.ending.pooled_as and given.ndim > 2
            return (given.mean(dim=1) if has_heads else given).flatten(1)

        some = inputs if len(inputs.direct) else outline.feed.made_up()  # to learn the width
        return outline.in_passes(of, outline.feed.arguments(self.module, some))[
            : len(inputs.direct)
        ]

    def layers(self) -> list[Layer]:
        return list(self.outline.layers)

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self.outline), "probe": self._answer_to_probe().tolist()}

    @classmethod
    def from_json(
        cls, saved: Mapping[str, Any], tensors: Mapping[str, Array], module: Any
    ) -> TorchMember:
        ending, layers = Ending(**saved["ending"]), tuple(Layer(*each) for each in saved["layers"])
        outline = Outline(Feed(**saved["feed"]), saved["n_outputs"], saved["seed"], ending, layers)
        member = cls.of(module, outline, tensors)
        if not np.allclose(member._answer_to_probe(), saved["probe"], rtol=1e-3, atol=1e-3):
            raise RownetError(
                "This module takes the saved weights, but gives other outputs than the one that "
                "was trained. Pass the same module, with the same activations and arguments."
            )
        return member

    def _answer_to_probe(self) -> Array:
        """Outputs for made-up rows, which tell apart modules whose weights have the same names."""
        with own_randomness(self.outline.seed):
            return np.nan_to_num(self.outputs(self.outline.feed.made_up()))
