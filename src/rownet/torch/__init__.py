"""Train your own PyTorch module with rownet's encoding, loop and reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rownet.errors import needs_extra

with needs_extra("torch", "rownet.torch"):
    import_module("torch")

if TYPE_CHECKING:
    from rownet.torch.convert import to_torch
    from rownet.torch.estimators import TorchClassifier, TorchRegressor

__all__ = ["TorchClassifier", "TorchRegressor", "to_torch"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that loading a module's weights does not import scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module 'rownet.torch' has no attribute {name!r}")
    home = "convert" if name == "to_torch" else "estimators"
    return getattr(import_module(f"rownet.torch.{home}"), name)
