"""The options under which a saved model goes on training."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from rownet.model import Model
from rownet.training.options import ClassOptions, NetworkOptions, RegressionOptions, TrainingOptions
from rownet.training.settings import RUNNING

FOLLOWERS = {
    "optimizer": ("learning_rate", "momentum", "weight_decay"),
    "validation_fraction": ("patience", "restore_best"),
}
"""Settings whose saved values may not suit a new value of another."""


def options_to_go_on(model: Model, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The model's own settings, with `changes`, for a warm start."""
    own = RegressionOptions if model.task == "regression" else ClassOptions
    names = {each.name for part in (NetworkOptions, TrainingOptions, own) for each in fields(part)}
    names -= {*RUNNING, "device"}
    names -= {name for leader in changes for name in FOLLOWERS.get(leader, ())}
    if model.task == "multiclass":
        names.remove("threshold")
    saved = {name: value for name, value in model.about["settings"].items() if name in names}
    return {**saved, **changes, "warm_start": True}
