"""List a module's layers, in the order in which rows pass through them."""

import threading
from contextlib import ExitStack
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from rownet.errors import RownetError
from rownet.model import Layer
from rownet.torch.feeding import Arguments, Feed


def has_batch_norm(module: nn.Module) -> bool:
    return any(isinstance(each, _BatchNorm) for each in module.modules())


def trace_layers(module: nn.Module, feed: Feed, rows: Arguments) -> tuple[Layer, ...]:
    """Each parameter counts once: for the innermost part that holds it and is called."""
    layers: list[Layer] = []
    counted: set[int] = set()

    def note(path: str, part: nn.Module, given: tuple[Any, ...], returned: Any) -> None:
        fresh = [each for each in part.parameters() if id(each) not in counted]
        counted.update(map(id, fresh))
        size, kind = sum(each.numel() for each in fresh), type(part).__name__
        if layers and isinstance(part, _BatchNorm):
            size += layers[-1].n_parameters
            layers[-1] = layers[-1]._replace(batch_norm=True, n_parameters=size)
        elif fresh:
            name = f"{kind} {path}" if path.isdecimal() else path or kind
            layers.append(Layer(name, _width(given), _width(returned), size))
        elif layers and isinstance(part, nn.Dropout):
            layers[-1] = layers[-1]._replace(dropout=part.p)
        elif layers and type(part).__module__ == nn.ReLU.__module__:
            layers[-1] = layers[-1]._replace(activation=kind.lower())

    with ExitStack() as hooks:
        for path, part in module.named_modules():
            hooks.enter_context(part.register_forward_hook(partial(note, path)))
        feed.call(module, tuple(each.clone() for each in rows))
    return tuple(layers)


def last_linear_input(module: nn.Module, feed: Feed, rows: Arguments) -> Tensor:
    """What the linear layer that is called last was given."""
    last: list[Tensor] = []
    thread = threading.get_ident()

    def note(part: nn.Module, given: tuple[Any, ...]) -> None:
        if given and threading.get_ident() == thread:  # other threads may share the module
            last[:] = given[:1]

    with ExitStack() as hooks:
        for part in module.modules():
            # By their attributes, so that TabM's ensembles of linear layers count.
            if hasattr(part, "in_features") and hasattr(part, "out_features"):
                hooks.enter_context(part.register_forward_pre_hook(note))
        feed.call(module, rows)
    if not last or len(last[0]) != len(rows[0]):
        raise RownetError(
            "transform gives the input of a module's last linear layer, and this module calls no "
            "nn.Linear on a tensor of [rows, ...] last."
        )
    return last[0]


def _width(value: Any) -> int:
    """The values for each row in a tensor, or in the first of several."""
    if isinstance(value, tuple | list) and value:
        return _width(value[0])
    return value.shape[1:].numel() if isinstance(value, Tensor) else 0
