"""Warm starts: what a model keeps when it goes on training."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.errors import RownetError
from rownet.model import Member, Model
from rownet.model.archive import digest
from rownet.model.head import Head
from rownet.settings.options import ClassOptions, NetworkOptions, RegressionOptions, TrainingOptions
from rownet.settings.resolved import RUNNING, Settings

FIXED = (
    "preset",
    "hidden",
    "batch_norm",
    "n_members",
    "scaling",
    "columns",
    "scale_target",
    "monotonic_cst",
)
FOLLOWERS = {
    "optimizer": ("learning_rate", "momentum", "weight_decay"),
    "validation_fraction": ("patience", "restore_best"),
}
"""Settings whose saved values may not suit a new value of another."""


def options_to_go_on(model: Model, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The model's own settings, with `changes`, for a warm start."""
    own = RegressionOptions if model.task == "regression" else ClassOptions
    names = {each.name for part in (NetworkOptions, TrainingOptions, own) for each in fields(part)}
    names = (names & set(model.about["given"])) - {*RUNNING, "device"}
    names -= {name for leader in changes for name in FOLLOWERS.get(leader, ())}
    saved = {name: value for name, value in model.about["settings"].items() if name in names}
    return {**saved, **changes, "warm_start": True}


def shape_of(previous: Model) -> dict[str, Any]:
    """What a preset would otherwise choose afresh for another number of rows."""
    settings = previous.about["settings"]
    return {"hidden": tuple(settings["hidden"]), "n_members": settings["n_members"]}


def trained_members(previous: Model) -> list[Member]:
    return [each for each in previous.members if not each.closed_form]


def head_to_go_on(previous: Model, head: Head, settings: Settings) -> Head:
    """The head for the new rows, with the scale and the trends that the weights are used to."""
    before, now, old = previous.about["settings"], settings.as_dict(), previous.head
    changed = [name for name in FIXED if before.get(name, now[name]) != now[name]]
    if old.classes.tolist() != head.classes.tolist() or old.scale.shape != head.scale.shape:
        changed.append("the target's classes or columns")
    elif old.link != head.link:
        changed.append("loss, to or from poisson, tweedie or gamma")
    if changed:
        raise RownetError(f"warm_start cannot go on after a change of {', '.join(changed)}.")
    if head.task != "regression":
        return head
    return replace(head, scale=old.scale, offset=old.offset, trends=old.trends)


def folds_key(dataset: EncodedData, settings: Settings) -> str:
    """Equal for two fits in which each member validates on the same rows."""
    if len(dataset.own_validation):
        return "own"
    drawn = f"{settings.random_state} {settings.validation_fraction}"
    return digest(drawn, {"targets": dataset.targets.values})[:16]


def head_after(previous: Model, head: Head, same_folds: bool) -> Head:
    """In other folds, members may validate on rows that they once trained on.

    Calibration on those would flatter the model, so the earlier one stands.
    """
    old = previous.head
    if old.bounds is not None and head.bounds is not None:
        both = np.concatenate([old.bounds, head.bounds])
        head = replace(head, bounds=np.stack([both.min(axis=0), both.max(axis=0)]))
    if same_folds:
        return head
    return replace(head, scale=old.scale, offset=old.offset, distributions=old.distributions)
