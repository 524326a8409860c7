"""Help text that is generated from the one declaration of each option."""

import annotationlib
import ast
import inspect
import textwrap
from dataclasses import fields
from functools import cache
from itertools import pairwise
from types import ModuleType
from typing import Any


@cache
def meanings(module: ModuleType) -> dict[str, str]:
    """The docstring under each attribute, which Python itself does not keep."""
    found = {}
    for declared in ast.parse(inspect.getsource(module)).body:
        for pair in pairwise(declared.body if isinstance(declared, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


def with_parameters[T](cls: type[T]) -> type[T]:
    """Fill in `{parameters}` in a dataclass's docstring, from the docstrings of its fields."""
    declared: Any = cls
    known: dict[str, str] = {}
    for owner in cls.__mro__:
        if annotationlib.get_annotations(owner) and owner.__module__.startswith("rownet."):
            known = meanings(inspect.getmodule(owner)) | known
    entries = []
    for each in sorted(fields(declared), key=lambda each: bool(each.kw_only)):
        meaning = textwrap.indent(textwrap.fill(known[each.name], 88), "    ")
        entries.append(f"{each.name} : {_spelled(each.type)}, default={each.default!r}\n{meaning}")
    cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("{parameters}", "\n".join(entries))
    return cls


def _spelled(hint: Any) -> str:
    text = inspect.formatannotation(hint).replace("collections.abc.", "").replace("typing.", "")
    return text.removesuffix(" | None").replace("Any", "object")
