"""A table goes in; a trained neural network, an honest score and one model file come out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rownet.errors import RownetError
from rownet.version import __version__

if TYPE_CHECKING:
    from rownet.estimators import NetClassifier as NetClassifier
    from rownet.estimators import NetRegressor as NetRegressor
    from rownet.model import Model as Model
    from rownet.model import load as load

# Imported on first use: JAX and scikit-learn take a second each, and predicting needs neither.
_HOMES = {
    "NetClassifier": "estimators",
    "NetRegressor": "estimators",
    "Model": "model",
    "load": "model",
}
_SUBPACKAGES = ("plot", "report")

__all__ = ["RownetError", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"rownet.{name}")
    if name in _HOMES:
        return getattr(import_module(f"rownet.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'rownet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
