"""What a model asks of its members, and the built-in network as one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from rownet.features.inputs import Inputs, Namespace, Tensor
from rownet.network.forward import Architecture, forward, last_hidden_layer
from rownet.network.initial import is_trained, linear_layers
from rownet.tables.table import Array

ROWS_PER_PASS = 512
"""More rows at once would spill a layer's outputs from the processor's cache."""


class Layer(NamedTuple):
    name: str
    n_inputs: int
    n_outputs: int
    n_parameters: int
    activation: str = "none"
    batch_norm: bool = False
    dropout: float = 0.0
    embeds: bool = False
    """Whether it works beside other such layers, on the way to the first dense one."""


class Member(Protocol):
    kind: ClassVar[str]
    """The name under which `rownet.loading` finds its class."""
    closed_form: ClassVar[bool]
    """Whether it is solved for at once, so that a warm start cannot go on from it."""

    @property
    def tensors(self) -> Mapping[str, Array]:
        """Everything that the member has learned."""

    def outputs(self, inputs: Inputs, xp: Namespace = np) -> Tensor:
        """Logits, or scaled targets: [rows, outputs]."""

    def representation(self, inputs: Inputs) -> Array:
        """What its last linear layer takes: [rows, units]."""

    def layers(self) -> list[Layer]: ...

    def as_json(self) -> dict[str, Any]:
        """Whatever rebuilds it from its tensors."""


@dataclass(frozen=True, eq=False)
class Network:
    """The built-in network."""

    kind: ClassVar[str] = "network"
    closed_form: ClassVar[bool] = False

    architecture: Architecture
    tensors: Mapping[str, Array]

    @np.errstate(invalid="ignore")  # OpenBLAS can raise this flag on finite numbers
    def outputs(self, inputs: Inputs, xp: Namespace = np) -> Tensor:
        tensors, dtype = self.tensors, inputs.direct.dtype
        if xp is not np or dtype == np.float64:
            tensors = {name: xp.astype(xp.asarray(each), dtype) for name, each in tensors.items()}
        if xp is not np or len(inputs.direct) <= ROWS_PER_PASS:
            return forward(xp, self.architecture, tensors, inputs)
        starts = range(0, len(inputs.direct), ROWS_PER_PASS)
        pieces = (inputs.take(slice(start, start + ROWS_PER_PASS)) for start in starts)
        return np.concat([forward(np, self.architecture, tensors, p) for p in pieces], axis=-2)

    @np.errstate(invalid="ignore")
    def representation(self, inputs: Inputs) -> Array:
        tensors = {name: each.astype(np.float64) for name, each in self.tensors.items()}
        return np.asarray(last_hidden_layer(np, self.architecture, tensors, inputs), np.float32)

    def layers(self) -> list[Layer]:
        shape, layers = self.architecture, []
        if "numbers.mix" in self.tensors:
            n_numbers, n_mixes, _ = self.tensors["numbers.mix"].shape
            size = self._size("numbers")
            width = n_numbers * (n_mixes + 1)
            layers.append(Layer("number embedding", n_numbers, width, size, embeds=True))
        if "levels.table" in self.tensors:
            n_levels, width = self.tensors["levels.table"].shape
            layers.append(Layer("level embedding", n_levels, width, n_levels * width, embeds=True))
        for at, name in enumerate(linear_layers(shape)):
            n_inputs, n_outputs = self.tensors[f"{name}.weight"].shape
            size = self._size(name) + self._size(f"norm{at}") + (at == 0) * self._size("direct")
            if name == "output":
                layers.append(Layer(name, n_inputs, n_outputs, size))
            else:
                parts = shape.activation[at], shape.batch_norm[at], shape.dropout[at]
                layers.append(Layer(f"hidden {at + 1}", n_inputs, n_outputs, size, *parts))
        if "monotone.units" in self.tensors:
            n_columns, _, n_units = self.tensors["monotone.units"].shape
            n_outputs = layers[-1].n_outputs - 2 * n_units
            layers.append(Layer("monotone", n_columns, n_outputs, self._size("monotone")))
        return layers

    def _size(self, layer: str) -> int:
        names = (name for name in self.tensors if name.startswith(f"{layer}.") and is_trained(name))
        return sum(self.tensors[name].size for name in names)

    def as_json(self) -> dict[str, Any]:
        return {"architecture": asdict(self.architecture)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], tensors: Mapping[str, Array]) -> Self:
        parts = {name: tuple(part) for name, part in saved["architecture"].items()}
        return cls(Architecture(**parts), tensors)


class LinearMember(Network):
    """Ridge or logistic regression: a network without hidden layers."""

    kind = "linear"
    closed_form = True

    @classmethod
    def of(cls, tensors: Mapping[str, Array]) -> Self:
        kept = {name: each.astype(np.float32) for name, each in tensors.items() if each.size}
        return cls(Architecture((), (), (), ()), kept)


class KernelMember(LinearMember):
    """The same, on each row's nearness to some centres."""

    kind = "kernel"

    def outputs(self, inputs: Inputs, xp: Namespace = np) -> Tensor:
        """In float64, since the weights of neighbouring centres are large and nearly cancel."""
        numbers, direct = (xp.astype(part, xp.float64) for part in inputs[:2])
        return super().outputs(inputs._replace(numbers=numbers, direct=direct), xp)


def stacked(members: Sequence[Member], weights: Array) -> list[tuple[Member, Array]]:
    """Join networks of one shape along a leading axis, so that a few rows cost one pass.

    At that size float64 is no slower, and keeps a row's answer the same wherever it stands.
    """
    alike: dict[object, list[int]] = {}
    for at, member in enumerate(members):
        key: object = at
        if isinstance(member, Network):
            shapes = frozenset((name, tensor.shape) for name, tensor in member.tensors.items())
            key = member.architecture.activation, shapes
        alike.setdefault(key, []).append(at)
    stacks = []
    for positions in alike.values():
        first = members[positions[0]]
        if isinstance(first, Network):
            parts = {n: [members[at].tensors[n] for at in positions] for n in first.tensors}
            tensors = {name: np.stack(each, dtype=np.float64) for name, each in parts.items()}
            first = Network(first.architecture, tensors)
        stacks.append((first, weights[positions]))
    return stacks
