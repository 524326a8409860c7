"""Presets: what each setting is when the user leaves it unset."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import joblib

from rownet.errors import RownetError
from rownet.features.targets import Task
from rownet.objectives.losses import CrossEntropy, Squared
from rownet.settings import recipe
from rownet.settings.resolved import PER_LAYER, Settings
from rownet.settings.schedules import Constant

# PyTorch's learning rate, momentum and weight decay for each optimiser. Muon's rate is rownet's.
TEXTBOOK_OPTIMIZERS = {
    "sgd": (1e-3, 0.0, 0.0),
    "adagrad": (1e-2, 0.0, 0.0),
    "adadelta": (1.0, 0.0, 0.0),
    "rmsprop": (1e-2, 0.0, 0.0),
    "adam": (1e-3, 0.9, 0.0),
    "adamw": (1e-3, 0.9, 1e-2),
    "muon": (2e-2, 0.95, 0.0),
}
ADAM_BETAS_IN_MUON = (0.9, 0.95)
"""Muon steps the hidden layers' weights, and AdamW the rest."""
OWN_OPTIMIZER = (1e-3, 0.0, 0.0)


class Shape(NamedTuple):
    """All that a preset knows of a table."""

    task: Task
    n_rows: int
    has_own_validation: bool = False
    n_columns: int = 1


def resolve(given: Mapping[str, Any], shape: Shape, **kept: Any) -> Settings:
    """Fill in checked options from their preset, and refuse combinations that cannot work.

    `kept` stands in for the preset's own choices, in a warm start.
    """
    preset = given.get("preset", "default")
    values = _plain(given) if preset == "plain" else _recipe(preset, given, shape)
    values = _shared(shape) | values | {**kept, **given, "given": frozenset(given)}
    if values["optimizer"] != "muon":  # the variants' rates are Muon's
        values["given"] |= {"learning_rate", "momentum", "weight_decay"}
    for name in PER_LAYER:
        values[name] = _per_layer(name, values[name], len(values["hidden"]))
    if values["n_jobs"] < 0:
        values["n_jobs"] = max(1, joblib.cpu_count() + 1 + values["n_jobs"])
    if not values["validation_fraction"] and not shape.has_own_validation:
        _refuse_what_needs_validation(given)
        values["restore_best"] = False
        values["recipe"] = replace(values["recipe"], overrun=math.inf, smoothing=0.0)
    settings = Settings(**values)
    _check_together(settings, given, shape.task)
    return settings


def _shared(shape: Shape) -> dict[str, Any]:
    regression = shape.task == "regression"
    return {
        "preset": "default",
        "batch_norm": (False,),
        "columns": {},
        "monotonic_cst": {},
        "scale_target": regression,
        "keep_outliers": not regression,
        "class_weight": "none",
        "threshold": 0.5,
        "positive": None,
        "loss": Squared() if regression else CrossEntropy(),
        "l1": 0.0,
        "shuffle": True,
        "patience": 0,
        "monitor": "loss",
        "metrics": (),
        "restore_best": True,
        "time_limit": math.inf,
        "callbacks": (),
        "checkpoint": None,
        "warm_start": False,
        "device": "cpu",
        "n_jobs": -1,
        "random_state": secrets.randbits(31),
        "verbose": 0,
    }


def _optimizer(name: Any, constants: Mapping[str, tuple[float, float, float]]) -> dict[str, Any]:
    rate, momentum, decay = constants[name] if isinstance(name, str) else OWN_OPTIMIZER
    if hasattr(name, "update"):
        rate = 1.0  # a ready Optax transformation has its own rate, which the schedule multiplies
    return {"optimizer": name, "learning_rate": rate, "momentum": momentum, "weight_decay": decay}


def _plain(given: Mapping[str, Any]) -> dict[str, Any]:
    return _optimizer(given.get("optimizer", "adam"), TEXTBOOK_OPTIMIZERS) | {
        "hidden": (64, 64),
        "activation": ("relu",),
        "dropout": (0.0,),
        "n_members": 1,
        "scaling": "standard",
        "schedule": Constant(),
        "batch_size": 128,
        "max_epochs": 100,
        "validation_fraction": 0.2,
        "recipe": recipe.TEXTBOOK,
    }


def _recipe(preset: str, given: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
    constants = TEXTBOOK_OPTIMIZERS | recipe.OPTIMIZERS
    values = _optimizer(given.get("optimizer", "muon"), constants)
    values |= recipe.choose(preset, shape.task, shape.n_rows, shape.n_columns)
    rows_seen = values["max_epochs"] * min(shape.n_rows, values["recipe"].epoch_rows)
    for name in ("learning_rate", "weight_decay"):
        values[name] *= min(1.0, recipe.LONG_RUN * values["batch_size"] / rows_seen)
    changes: dict[str, Any] = {}
    if given.keys() & {"patience", "max_epochs", "monitor", "restore_best", "loss"}:
        # These judge by the usual loss.
        changes |= {"overrun": math.inf, "tolerance": 0.0, "efforts": ()}
    if preset != "best" and given.get("n_members", math.inf) <= recipe.N_FOLDS:
        changes["trial_folds"] = 0  # too few to compare variants, so each takes a fold of its own
        values["validation_fraction"] = 1 / recipe.N_FOLDS
    if given.keys() & {"n_members", "hidden", "loss"} or given.get("warm_start"):
        changes["closed_form"] = ()
    if "loss" in given:
        changes |= {"smoothing": 0.0, "inverse_temperatures": (1.0,)}
    if "max_epochs" in given:
        changes["epoch_rows"] = math.inf
    return values | {"recipe": replace(values["recipe"], **changes)}


def _per_layer(name: str, values: tuple[Any, ...], n_layers: int) -> tuple[Any, ...]:
    if len(values) not in (1, n_layers):
        raise RownetError(
            f"{name} has {len(values)} values, but hidden has {n_layers} layer(s). "
            "Give one value, or one for each layer."
        )
    return values * n_layers if len(values) == 1 else values


def _refuse_what_needs_validation(given: Mapping[str, Any]) -> None:
    needs = [name for name in ("patience", "restore_best") if given.get(name)]
    needs += ["threshold"] * (not isinstance(given.get("threshold", 0.5), float))
    needs += ["preset"] * (given.get("preset") == "best")
    if needs:
        raise RownetError(
            f"{needs[0]}={given[needs[0]]!r} needs validation rows, and validation_fraction=0 "
            "leaves none. Change one of them, or pass X_val and y_val."
        )


def _check_together(settings: Settings, given: Mapping[str, Any], task: Task) -> None:
    optimizer, loss = settings.optimizer, settings.loss
    has_momentum = isinstance(optimizer, str) and optimizer not in ("adagrad", "adadelta")
    conflicts = {
        "momentum does not apply to this optimizer.": settings.momentum and not has_momentum,
        "learning_rate does not apply to a ready Optax transformation, which has its own. "
        "Pass the function instead, as in optimizer=optax.lion.": (
            "learning_rate" in given and hasattr(optimizer, "update")
        ),
        "A classifier's loss is cross_entropy or a function.": (
            task != "regression" and not isinstance(loss, CrossEntropy) and not callable(loss)
        ),
        "loss='cross_entropy' is for classes, and this is a regression.": (
            task == "regression" and isinstance(loss, CrossEntropy)
        ),
        "threshold applies to two classes or to several labels, not to more classes.": (
            task == "multiclass" and "threshold" in given
        ),
        "positive applies to a target of two classes.": task != "binary" and "positive" in given,
        "class_weight applies to one target of classes. For several, pass sample_weight.": (
            task == "multilabel" and settings.class_weight != "none"
        ),
        "preset='best' searches until time_limit, so it needs a finite one.": (
            settings.preset == "best" and math.isinf(settings.time_limit)
        ),
        "warm_start does not apply to preset='best', which draws new networks.": (
            settings.warm_start and settings.preset == "best"
        ),
    }
    for message, applies in conflicts.items():
        if applies:
            raise RownetError(message)
