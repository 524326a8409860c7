"""Make a module of one's own from a class, a factory or an instance, and move its weights."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from rownet.errors import RownetError
from rownet.tables.table import Array
from rownet.torch.feeding import Feed
from rownet.torch.signatures import is_bare_factory, size_keywords


def build(source: Any, feed: Feed, n_outputs: int) -> nn.Module:
    """A module on the CPU that shares nothing with the caller's objects."""
    is_factory = callable(source) and not isinstance(source, nn.Module)
    made = _called(source, feed, n_outputs) if is_factory else source
    if not isinstance(made, nn.Module):
        raise RownetError(
            "module must be a torch.nn.Module, or a class or function that makes one from "
            f"(n_inputs, n_outputs), but it gave {made!r}."
        )
    return _copied(made).cpu()  # a factory too may hand out layers that the caller keeps


def _called(factory: Any, feed: Feed, n_outputs: int) -> Any:
    sizes: dict[str, Any] = {"n_inputs": feed.n_inputs, "n_outputs": n_outputs}
    keywords = None
    if feed.cardinalities is not None:
        counts = list(feed.cardinalities)
        sizes = {"n_num": feed.n_inputs, "cardinalities": counts, "n_outputs": n_outputs}
        keywords = size_keywords(factory, sizes)
    try:
        if is_bare_factory(factory):
            return factory()
        return factory(**keywords) if keywords else factory(*sizes.values())
    except TypeError as error:
        raise RownetError(
            f"module is called as module({', '.join(sizes)}), here with {tuple(sizes.values())}, "
            f"and that failed: {error}. Give it other arguments through functools.partial, or "
            "pass an instance."
        ) from error


def _copied(module: nn.Module) -> nn.Module:
    """deepcopy fails on lazy buffers and on weight_norm's weights, so it is handed their copies."""
    empty = (each for each in module.buffers() if isinstance(each, nn.UninitializedBuffer))
    copies: dict[int, Any] = {id(each): nn.UninitializedBuffer() for each in empty}
    for part in module.modules():
        tensors = (each for each in vars(part).values() if isinstance(each, torch.Tensor))
        copies |= {id(each): each.detach().clone() for each in tensors if not each.is_leaf}
    return copy.deepcopy(module, copies)


def as_array(tensor: torch.Tensor) -> Array:
    """A copy on the host. NumPy has no bfloat16, and float32 holds it exactly."""
    dtype = torch.float32 if tensor.dtype == torch.bfloat16 else tensor.dtype
    return tensor.detach().to("cpu", dtype, copy=True).numpy()


def weights_of(module: nn.Module) -> dict[str, Array]:
    state = module.state_dict()
    for name, value in state.items():
        if not isinstance(value, torch.Tensor):
            raise RownetError(
                f"The module's state holds {name!r}, which is not a tensor and so cannot be saved "
                "without pickle. Keep it in a buffer."
            )
    return {name: as_array(tensor) for name, tensor in state.items()}


def set_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    try:
        module.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    except RuntimeError as error:
        raise RownetError(
            f"These weights were trained in another module. {' '.join(str(error).split())}"
        ) from None
