"""Read from a module's signatures what it takes, and how it is told the table's sizes."""

from functools import partial
from inspect import Parameter
from typing import Any

from torch import nn

from rownet.callables import parameters_of

SIZES = {
    "n_num": ("n_num", "n_num_features", "n_cont_features", "n_cont", "n_inputs"),
    "cardinalities": ("cardinalities", "cat_cardinalities"),
    "n_outputs": ("n_outputs", "d_out", "n_out", "n_classes"),
}
"""In the order in which they are passed, with the names that each is known by."""
OPEN_ENDED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def takes_codes(source: Any) -> bool:
    """Whether `forward` takes (x_num, x_cat) or, for a factory, whether it asks for the counts."""
    owner = source if isinstance(source, nn.Module) else _class_of(source)
    if owner is None:
        parameters = _parameters(source)
        named = any(each.name in SIZES["cardinalities"] for each in parameters)
        return named or sum(map(_is_required, parameters)) == len(SIZES)
    taken = [each for each in _parameters(owner.forward) if each.name != "self"]
    return len(taken) > 1 and (_is_required(taken[1]) or taken[1].name == "x_cat")


def is_bare_factory(source: Any) -> bool:
    """Whether it is called with nothing."""
    return callable(source) and not isinstance(source, nn.Module) and not _parameters(source)


def size_keywords(source: Any, sizes: dict[str, Any]) -> dict[str, Any] | None:
    """The sizes under the names that `source` takes, or None if they can only go by position.

    A known name takes its own size, and other required parameters take the rest in order.
    """
    parameters = _parameters(source)
    open_ended = any(each.kind == Parameter.VAR_KEYWORD for each in parameters)
    if open_ended and (owner := _class_of(source)):  # such as TabM.make(**kwargs)
        bound = getattr(source, "keywords", {})
        parameters += [each for each in _parameters(owner) if each.name not in bound]
    named = {each.name: each for each in parameters if each.kind not in OPEN_ENDED}
    names = {size: next((n for n in known if n in named), None) for size, known in SIZES.items()}
    if not any(names.values()):
        return None
    others = (n for n, each in named.items() if _is_required(each) and n not in names.values())
    names = {size: name or next(others, None) for size, name in names.items()}
    if open_ended:  # FTTransformer hands d_out on to its backbone
        names["n_outputs"] = names["n_outputs"] or "d_out"
    return {name: sizes[size] for size, name in names.items() if name}


def _class_of(source: Any) -> Any:
    """The class behind a partial or a class method, or None for a function."""
    source = source.func if isinstance(source, partial) else source
    owner = getattr(source, "__self__", source)
    return owner if isinstance(owner, type) and issubclass(owner, nn.Module) else None


def _parameters(function: Any) -> list[Parameter]:
    return list(parameters_of(function).values()) if callable(function) else []


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is Parameter.empty and parameter.kind not in OPEN_ENDED
