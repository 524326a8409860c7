"""Encode the rows of a fit."""

import numpy as np

from rownet.data.encoded import class_index
from rownet.errors import RownetError
from rownet.features.targets import Targets, default_positive
from rownet.model.head import Head
from rownet.objectives.losses import Poisson
from rownet.settings.resolved import Settings
from rownet.tables.table import Array


def start_head(targets: Targets, settings: Settings) -> Head:
    """How outputs map to the target before any calibration."""
    ones, zeros = np.ones(targets.n_outputs), np.zeros(targets.n_outputs)
    names = targets.task, targets.names, targets.classes
    if targets.task != "regression":
        chosen = settings.positive
        return Head(
            *names,
            link="softmax" if targets.task == "multiclass" else "sigmoid",
            scale=ones,
            offset=zeros,
            positive=default_positive(targets.classes)
            if chosen is None
            else class_index("positive", chosen, targets),
            threshold=0.5 if isinstance(settings.threshold, str) else settings.threshold,
        )
    size = np.abs(targets.values).max(axis=0)
    values = targets.values / np.where(size > 0, size, 1)  # so that squares cannot overflow
    centre, spread = values.mean(axis=0) * size, values.std(axis=0) * size
    if isinstance(settings.loss, Poisson):
        if (values < 0).any():
            raise RownetError("loss='poisson' is for counts, but the target has negative values.")
        offset = np.log(np.where(centre > 0, centre, 1)) if settings.scale_target else zeros
        return Head(*names, link="exp", scale=ones, offset=offset)
    if not settings.scale_target:
        return Head(*names, link="identity", scale=ones, offset=zeros)
    spread = np.where(spread > 0, spread, 1e-9 * (size + 1e-9))
    return Head(*names, link="identity", scale=spread, offset=centre)


def encode_targets(targets: Targets, head: Head) -> Array:
    if targets.task == "multiclass":
        return targets.values.astype(np.int32)
    values = targets.values.reshape(len(targets), -1)
    if head.link == "exp":
        values = values / np.exp(head.offset)
    elif head.link == "identity":
        values = values / head.scale - head.offset / head.scale
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
