"""A table goes in; a trained neural network, an honest score and one model file come out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rownet.errors import RownetError
from rownet.version import __version__

if TYPE_CHECKING:
    from rownet.estimators import NetClassifier as NetClassifier
    from rownet.estimators import NetRegressor as NetRegressor
    from rownet.evaluation.crossval import cross_validate as cross_validate
    from rownet.evaluation.holdout import evaluate as evaluate
    from rownet.evaluation.holdout import fit_and_score as fit_and_score
    from rownet.inspection.correlation import CorrelationFilter as CorrelationFilter
    from rownet.inspection.drift import drift as drift
    from rownet.inspection.effects import effect_curves as effect_curves
    from rownet.inspection.exploration import explore as explore
    from rownet.inspection.importance import permutation_importance as permutation_importance
    from rownet.loading import load as load
    from rownet.model import Model as Model
    from rownet.objectives.losses import Huber as Huber
    from rownet.objectives.losses import Quantile as Quantile
    from rownet.objectives.losses import Tweedie as Tweedie
    from rownet.settings.schedules import Cosine as Cosine
    from rownet.settings.schedules import Linear as Linear
    from rownet.settings.schedules import OneCycle as OneCycle
    from rownet.settings.schedules import Plateau as Plateau
    from rownet.tables.read import ReadOptions as ReadOptions
    from rownet.tables.read import read_table as read_table
    from rownet.tables.write import write_table as write_table
    from rownet.training.history import Epoch as Epoch

# Imported on first use: JAX and scikit-learn take a second each, and predicting needs neither.
_HOMES = {
    "NetClassifier": "estimators",
    "NetRegressor": "estimators",
    "load": "loading",
    "Model": "model",
    "ReadOptions": "tables.read",
    "read_table": "tables.read",
    "write_table": "tables.write",
    "CorrelationFilter": "inspection.correlation",
    "cross_validate": "evaluation.crossval",
    "drift": "inspection.drift",
    "effect_curves": "inspection.effects",
    "evaluate": "evaluation.holdout",
    "explore": "inspection.exploration",
    "fit_and_score": "evaluation.holdout",
    "permutation_importance": "inspection.importance",
    "Cosine": "settings.schedules",
    "Linear": "settings.schedules",
    "OneCycle": "settings.schedules",
    "Plateau": "settings.schedules",
    "Huber": "objectives.losses",
    "Quantile": "objectives.losses",
    "Tweedie": "objectives.losses",
    "Epoch": "training.history",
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
