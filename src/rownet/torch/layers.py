"""List a module's layers, in the order in which rows pass through them."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from rownet.model import Layer


def has_batch_norm(module: nn.Module) -> bool:
    return any(isinstance(each, _BatchNorm) for each in module.modules())


def trace_layers(module: nn.Module, rows: Tensor) -> tuple[Layer, ...]:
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
        module(rows.clone())
    return tuple(layers)


def _width(value: Any) -> int:
    """The values for each row in a tensor, or in the first of several."""
    if isinstance(value, tuple | list) and value:
        return _width(value[0])
    return value.shape[1:].numel() if isinstance(value, Tensor) else 0
