"""A fitted `plain` network as a PyTorch module."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rownet.errors import RownetError
from rownet.model import Model, Network
from rownet.network.forward import NORM_EPSILON
from rownet.network.initial import linear_layers
from rownet.objectives.links import LARGEST_LOG
from rownet.tables.table import Array

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "silu": nn.SiLU,
    "gelu": partial(nn.GELU, approximate="tanh"),
    "selu": nn.SELU,
    "none": nn.Identity,
}


def to_torch(model: Any) -> PlainNetwork:
    """A copy of a `plain` model as a module, in evaluation mode, on the CPU.

    Parameters
    ----------
    model : estimator or Model
        Fitted or loaded.

    Examples
    --------
    >>> net = to_torch(rownet.load("plain.rownet"))  # doctest: +SKIP
    >>> net(net.encode(X))  # doctest: +SKIP
    """
    model = getattr(model, "model_", model)
    if not isinstance(model, Model):
        raise RownetError(f"to_torch needs a fitted model. Fit this {type(model).__name__} first.")
    networks = [each for each in model.members if isinstance(each, Network)]
    if not networks:
        raise RownetError("This model holds PyTorch modules already: see model_.members[0].module.")
    if model.encoder.style != "plain":
        raise RownetError("to_torch converts textbook networks only. Fit with preset='plain'.")
    if model.encoder.monotone:
        raise RownetError("to_torch cannot convert a model that was fitted with monotonic_cst.")
    return PlainNetwork(model, networks).eval()


class PlainNetwork(nn.Module):
    """Takes `encode(X)`. Returns [rows, outputs]: logits, or values in the target's own units."""

    weights: Tensor
    scale: Tensor
    offset: Tensor
    bounds: Tensor

    def __init__(self, model: Model, networks: list[Network]) -> None:
        super().__init__()
        self.encoder, self.gives_counts = model.encoder, model.head.link == "exp"
        n_coded = model.encoder.widths.levels
        self.members = nn.ModuleList(_sequential(each, n_coded) for each in networks)
        constants = {
            "weights": model.weights,
            "scale": model.head.scale,
            "offset": model.head.offset,
            "bounds": [[-np.inf], [np.inf]] if model.head.bounds is None else model.head.bounds,
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def encode(self, X: Any) -> Tensor:
        """A table as float32 [rows, inputs]: scaled numbers, one-hot levels, then any codes."""
        inputs = self.encoder.encode(X)
        return torch.from_numpy(np.hstack([inputs.direct, inputs.levels], dtype=np.float32))

    def forward(self, rows: Tensor) -> Tensor:
        blend = torch.stack([member(rows) for member in self.members], dim=-1) @ self.weights
        outputs = blend * self.scale + self.offset
        outputs = outputs.clamp_max(LARGEST_LOG).exp() if self.gives_counts else outputs
        return outputs.clamp(*self.bounds)


class EmbedLevels(nn.Module):
    """Replaces the last columns, the codes of large categories, with their embeddings."""

    def __init__(self, table: Array, n_coded: int) -> None:
        super().__init__()
        self.table, self.n_coded = nn.Parameter(torch.tensor(table)), n_coded

    def forward(self, rows: Tensor) -> Tensor:
        embedded = self.table[rows[:, -self.n_coded :].long()]
        return torch.cat([rows[:, : -self.n_coded], embedded.flatten(1)], dim=1)


def _sequential(network: Network, n_coded: int) -> nn.Sequential:
    shape, tensors = network.architecture, network.tensors
    steps = nn.Sequential(*([EmbedLevels(tensors["levels.table"], n_coded)] if n_coded else []))
    for at, name in enumerate(linear_layers(shape)):
        steps.append(_linear(tensors[f"{name}.weight"], tensors[f"{name}.bias"]))
        if name == "output":
            break
        if shape.batch_norm[at]:
            steps.append(norm := nn.BatchNorm1d(shape.hidden[at], eps=NORM_EPSILON))
            norm.weight.data = torch.tensor(tensors[f"norm{at}.gain"])
            norm.bias.data = torch.tensor(tensors[f"norm{at}.bias"])
            norm.running_mean = torch.tensor(tensors[f"norm{at}.mean"])
            norm.running_var = torch.tensor(tensors[f"norm{at}.variance"])
        steps.append(ACTIVATIONS[shape.activation[at]]())
        if shape.dropout[at]:
            steps.append(nn.Dropout(shape.dropout[at]))
    return steps


def _linear(weight: Array, bias: Array) -> nn.Linear:
    layer = nn.Linear(len(weight), len(bias), device="meta")  # draws no random numbers
    layer.weight = nn.Parameter(torch.tensor(weight.T).contiguous())
    layer.bias = nn.Parameter(torch.tensor(bias))
    return layer
