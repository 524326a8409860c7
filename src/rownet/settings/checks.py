"""Check each setting that a user gave, and bring it to one form."""

import math
import numbers
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from rownet.errors import RownetError, did_you_mean
from rownet.features.encoders import Scaling
from rownet.network.activations import ACTIVATIONS
from rownet.objectives.losses import LOSSES, Loss
from rownet.settings.schedules import SCHEDULES, Curve, Plateau

Check = Callable[[str, Any], Any]

PRESETS = ("plain", "fast", "default", "best")
OPTIMIZERS = ("sgd", "adagrad", "adadelta", "rmsprop", "adam", "adamw", "muon")
ALIASES = {
    "mse": "squared",
    "squared_error": "squared",
    "mae": "absolute",
    "absolute_error": "absolute",
    "log_loss": "cross_entropy",
    "onecycle": "one_cycle",
    "identity": "none",
}


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, each in the form that Settings holds."""
    given = {name: value for name, value in options.items() if value is not None}
    return {n: CHECKS[n](n, value) if n in CHECKS else value for n, value in given.items()}


def _refusal(name: str, value: Any, wanted: str) -> RownetError:
    return RownetError(f"{name} must be {wanted}, not {value!r}.")


def _whole(least: int) -> Check:
    def check(name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
            raise _refusal(name, value, f"a whole number of at least {least}")
        return int(value)

    return check


def _number(wanted: str, accepts: Callable[[float], bool]) -> Check:
    def check(name: str, value: Any) -> float:
        if not isinstance(value, numbers.Real) or not accepts(float(value)):
            raise _refusal(name, value, wanted)
        return float(value)

    return check


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise _refusal(name, value, "True or False")
    return bool(value)


def _one_of(known: Collection[str]) -> Check:
    def check(name: str, value: Any) -> str:
        spelled = str(value).strip().lower().replace("-", "_")
        spelled = spelled if spelled in known else ALIASES.get(spelled, spelled)
        if spelled not in known:
            raise RownetError(f"There is no {name} {value!r}. {did_you_mean(value, known)}")
        return spelled

    return check


def _each(check: Check) -> Check:
    def check_all(name: str, value: Any) -> tuple[Any, ...]:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(check(name, each) for each in (value if several else [value]))

    return check_all


def _function(name: str, value: Any) -> Any:
    if not callable(value):
        raise _refusal(name, value, "a function")
    return value


def _with_constants(name: str, text: str, kinds: Mapping[str, Any]) -> Any:
    """Build "quantile:0.9" or "plateau:factor=0.5,patience=25"."""
    head, _, tail = text.partition(":")
    kind = kinds[_one_of(kinds)(name, head)]
    known = [each.name for each in fields(kind)]
    constants = {}
    for position, item in enumerate(filter(None, tail.split(","))):
        key, _, number = item.rpartition("=")
        key = key.strip() or "".join(known[position : position + 1])
        if key not in known:
            raise RownetError(
                f"The constants of {name} {head!r} are: {', '.join(known) or 'none'}."
            )
        try:
            constants[key] = int(number) if number.strip().isdecimal() else float(number)
        except ValueError:
            raise _refusal(f"{key} in {name}", number, "a number") from None
    return kind(**constants)


def _loss(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return _with_constants(name, value, LOSSES)
    value = value() if isinstance(value, type) else value
    return value if isinstance(value, Loss) else _function(name, value)


def _schedule(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return _with_constants(name, value, SCHEDULES)
    if not isinstance(value, Curve | Plateau) or isinstance(value, type):
        raise _refusal(name, value, "a name, or an object such as rownet.Plateau(patience=25)")
    return value


def _class_weight(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {label: _NOT_NEGATIVE(name, weight) for label, weight in value.items()}
    return _one_of(("balanced", "none"))(name, value)


def _direction(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Real) or value not in (-1, 0, 1):
        raise _refusal(name, value, "1 (rising), -1 (falling) or 0 (free)")
    return int(float(value))


def _monotonic_cst(name: str, value: Any) -> Any:
    if hasattr(value, "items"):
        return {key: _direction(f"{name} of {key!r}", sign) for key, sign in value.items()}
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise _refusal(name, value, 'like {"income": 1, "debt": -1}, or one value for each column')
    return _each(_direction)(f"Each value of {name}", value)


def _random_state(name: str, value: Any) -> int:
    if isinstance(value, np.random.RandomState):
        return int(value.randint(2**31))
    return int(_whole(0)(name, value))


def _n_jobs(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or value == 0:
        raise _refusal(name, value, "a whole number other than 0 (-1 takes every core)")
    return int(value)


def _path(name: str, value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        raise _refusal(name, value, "the path of a folder")
    return value


_NOT_NEGATIVE = _number("a number of at least 0", lambda value: 0 <= value < math.inf)
_SHARE = _number("at least 0 and below 1", lambda value: 0 <= value < 1)

CHECKS: dict[str, Check] = {
    "preset": _one_of(PRESETS),
    "hidden": _each(_whole(1)),
    "activation": _each(_one_of(ACTIVATIONS)),
    "dropout": _each(_SHARE),
    "batch_norm": _each(_flag),
    "n_members": _whole(1),
    "scaling": _one_of(get_args(Scaling)),
    "monotonic_cst": _monotonic_cst,
    "scale_target": _flag,
    "keep_outliers": _flag,
    "class_weight": _class_weight,
    "threshold": lambda name, value: (
        _SHARE(name, value) if isinstance(value, numbers.Real) else value
    ),
    "loss": _loss,
    "optimizer": lambda name, v: _one_of(OPTIMIZERS)(name, v) if isinstance(v, str) else v,
    "learning_rate": _number("a number above 0", lambda value: 0 < value < math.inf),
    "momentum": _SHARE,
    "weight_decay": _NOT_NEGATIVE,
    "l1": _NOT_NEGATIVE,
    "schedule": _schedule,
    "batch_size": lambda name, value: value if value == "full" else _whole(1)(name, value),
    "shuffle": _flag,
    "max_epochs": _whole(1),
    "patience": _whole(0),
    "metrics": _each(lambda name, value: value),
    "restore_best": _flag,
    "validation_fraction": _SHARE,
    "time_limit": _number("a number of seconds above 0", lambda value: value > 0),
    "callbacks": _each(_function),
    "checkpoint": _path,
    "warm_start": _flag,
    "n_jobs": _n_jobs,
    "random_state": _random_state,
    "verbose": lambda name, value: _whole(0)(name, value + 0 if value in (True, False) else value),
}
