"""Results and settings as data that JSON can hold."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any


class Displayed:
    """Something that a notebook shows as the head of its report."""

    def _repr_html_(self) -> str | None:
        # By name, since the report stands above every package that has something to show.
        html: str | None = import_module("rownet.report").fragment(self)
        return html


class Result(Displayed):
    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON. Models and single rows, which `repr` omits, are omitted here too."""
        return dict(to_json(self))


class Spelled:
    """A setting's value that users can also type as text, such as `quantile:level=0.9`."""

    name: str

    def spelled(self) -> str:
        constants = ",".join(f"{key}={value}" for key, value in vars(self).items())
        return f"{self.name}:{constants}" if constants else self.name


def to_json(value: Any) -> Any:
    """Dicts, lists, text and finite numbers. NaN becomes None, and code becomes its name."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Spelled):
        return value.spelled()
    if is_dataclass(value) and not isinstance(value, type):
        return {
            each.name: to_json(getattr(value, each.name)) for each in fields(value) if each.repr
        }
    if isinstance(value, Mapping):
        return {str(key): to_json(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return [to_json(each) for each in value]
    if hasattr(value, "tolist"):
        return to_json(value.tolist())
    if hasattr(value, "__name__"):
        return value.__name__
    # A repr with an address in it would differ from run to run.
    return type(value).__name__ if " at 0x" in (text := str(value)) else text
