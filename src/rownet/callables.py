"""Look at the parameters of a user's function or class."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name things that only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
