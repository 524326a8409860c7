"""Encode the rows of a fit."""

import warnings
from dataclasses import replace

import numpy as np

from rownet.data.encoded import EncodedData, class_index, class_weights
from rownet.data.examples import Examples
from rownet.ensemble.constraints import signs_of
from rownet.ensemble.resuming import head_to_go_on
from rownet.ensemble.screening import screen
from rownet.ensemble.text import with_text
from rownet.ensemble.trends import find_trends
from rownet.errors import listed
from rownet.features.encoder import Encoder
from rownet.features.encoders import Style
from rownet.features.targets import Targets, default_positive
from rownet.model import Model
from rownet.model.head import Head
from rownet.objectives.objective import Objective
from rownet.objectives.outliers import wild_targets
from rownet.objectives.trend import Trend
from rownet.settings.resolved import Settings
from rownet.tables.table import Array, Table, mapped
from rownet.training.memory import require_memory


def usable(examples: Examples, settings: Settings) -> Examples:
    """Without the rows that have no weight, or a target that cannot be a measurement."""
    if examples.weights is not None and not examples.weights.all():
        examples = examples.take(np.flatnonzero(examples.weights))
    values = examples.targets.values
    if settings.keep_outliers or not (wild := wild_targets(values)).any():
        return examples
    cells = values[wild][np.arange(wild.sum()), np.abs(values[wild]).argmax(axis=1)]
    warnings.warn(
        f"Left out {wild.sum():,} row(s) whose target lies too far from all others to be a "
        f"measurement: {listed(np.unique(cells).tolist())}. If it is one, pass keep_outliers=True.",
        stacklevel=2,
    )
    return examples.take(np.flatnonzero(~wild))


def encode(
    examples: Examples,
    validation: Examples | None,
    settings: Settings,
    style: Style,
    previous: Model | None,
) -> EncodedData:
    """The user's own validation rows go last."""
    table, targets, sample_weights = examples.table, examples.targets, examples.weights_or_ones()
    objective = Objective.of(targets, settings.loss)
    head = _start_head(objective, targets, settings)
    signs = signs_of(settings.monotonic_cst, examples.roles, head)
    if previous is None:
        encoder = Encoder.fit(table, examples.roles, settings.scaling, style, signs)
        if settings.recipe.follows_trends:
            head = replace(head, trends=find_trends(encoder, examples, objective))
    else:
        encoder, head = previous.encoder, head_to_go_on(previous, head, settings)
    tables = [table, *([] if validation is None else [validation.table])]
    if validation is not None:
        more = targets.like(validation.targets)
        targets = replace(targets, values=np.concatenate([targets.values, more.values]))
        sample_weights = np.append(sample_weights, np.full(len(more), sample_weights.mean()))
    course = _course(encoder, head, tables)
    values = head.without_trends(targets.values, course)
    # From here on, inputs are chosen for what the trends leave over.
    examples = replace(examples, targets=replace(targets, values=values[: len(table)]))
    if previous is None and course is not None:
        head = replace(_start_head(objective, examples.targets, settings), trends=head.trends)
    if previous is None and style == "rich":
        encoder = screen(encoder, examples, left_alone=signs)
    texts: list[Array] = []
    # Words that were learned from more rows keep their weights, which a small batch would lose.
    if previous is None or len(examples) >= previous.about["n_rows"]:
        encoder, texts = with_text(encoder, examples)
    require_memory(encoder, targets, settings)
    weights = sample_weights
    if settings.class_weight != "none":
        per_class = class_weights(settings.class_weight, examples.targets, weights[: len(table)])
        weights = weights * per_class[targets.values]
    if course is not None:
        weights = weights * np.mean(
            [*map(Trend.precision, head.trends, course.T, strict=True)], axis=0
        )
    inputs, mean = encoder.encode(*tables, texts=texts), weights[: len(table)].mean()
    weights = mapped(lambda each: (each / mean).astype(np.float32), weights)
    encoded = mapped(lambda each: objective.encode(each, head.scale, head.offset), values)
    return EncodedData(
        encoder,
        objective,
        head,
        inputs,
        targets,
        encoded,
        weights,
        sample_weights,
        examples.splitter,
        course,
    )


def _course(encoder: Encoder, head: Head, tables: list[Table]) -> Array | None:
    """None where it is 0 for every row, as it is if trends only go on beyond the training rows."""
    if not any(each.is_removed or len(tables) > 1 for each in head.trends):
        return None
    chunks = (each for table in tables for each in encoder.cells(encoder.schema.align(table)))
    return np.concatenate([np.asarray(head.course(np, each)) for each in chunks])


def _start_head(objective: Objective, targets: Targets, settings: Settings) -> Head:
    """How outputs map to the target before any calibration."""
    scale, offset = objective.scaling(targets.values, settings.scale_target)
    head = Head(targets.task, targets.names, targets.classes, objective.link, scale, offset)
    if targets.task == "regression":
        return head
    chosen = settings.positive
    return replace(
        head,
        positive=default_positive(targets.classes)
        if chosen is None
        else class_index("positive", chosen, targets),
        threshold=settings.threshold if isinstance(settings.threshold, float) else 0.5,
    )
