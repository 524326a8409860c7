"""One fit from end to end: a table and options in; a model, its settings and its history out."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rownet.data.encoded import EncodedData, class_weights
from rownet.data.examples import Examples
from rownet.ensemble.calibration import calibrated_head
from rownet.ensemble.linear_member import fit_linear_member
from rownet.ensemble.preparing import encode_targets, start_head
from rownet.ensemble.resuming import folds_key, head_after, head_to_go_on, shape_of, trained_members
from rownet.ensemble.search import Search
from rownet.ensemble.trials import JobPlanner
from rownet.ensemble.variants import train_ensemble
from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.features.inputs import Inputs
from rownet.model import Model
from rownet.settings.checks import checked
from rownet.settings.presets import Shape, resolve
from rownet.settings.resolved import Settings
from rownet.training.checkpoint import Checkpoint
from rownet.training.executor import Executor
from rownet.training.history import History
from rownet.training.learner import Backend
from rownet.training.memory import require_memory
from rownet.training.progress import Progress
from rownet.version import __version__

_THREAD_POOLS = ThreadpoolController()


class Fitted(NamedTuple):
    model: Model
    settings: Settings
    history: History
    interrupted: bool


def fit(
    backend: Backend,
    options: Mapping[str, Any],
    examples: Examples,
    validation: Examples | None = None,
    previous: Model | None = None,
) -> Fitted:
    """`previous` is the model to go on from, in a warm start."""
    began = time.monotonic()
    _check_examples(examples)
    table, targets = examples.table, examples.targets
    shape = Shape(targets.task, examples.n_rows_in_run, validation is not None)
    given = checked(options)
    settings = resolve(given, shape, **(shape_of(previous) if previous else {}))
    progress = Progress(settings, settings.n_members, began=began)
    # Members use the cores. NumPy's own threads would only contend with them.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        dataset = _prepare(backend, examples, validation, settings, previous)
        device, together = backend.place(dataset, settings)
        settings = replace(settings, device=device)
        checkpoint = None
        if settings.checkpoint is not None:
            checkpoint = Checkpoint.open(settings.checkpoint, dataset, settings, repr(backend))
        try:
            executor = Executor(backend, dataset, progress, checkpoint, together)
            planner = JobPlanner(executor, settings, trained_members(previous) if previous else ())
            # First, so that a time limit covers it.
            linear = fit_linear_member(planner.folds) if settings.linear_member else None
            searches = settings.preset == "best" and planner.validates
            ensemble = Search(planner).run() if searches else train_ensemble(planner)
        finally:
            progress.close()
        ensemble = linear.join(ensemble) if linear else ensemble
        head = calibrated_head(dataset, settings, ensemble.held)
    about = {"rownet": __version__, "n_rows": table.n_rows, "settings": settings.as_dict()}
    about |= {"given": sorted(given), "folds": folds_key(dataset, settings)}
    if previous:
        head = head_after(
            previous, head, same_folds=about["folds"] in ("own", previous.about["folds"])
        )
    about |= {"trials": ensemble.trials} if ensemble.trials else {}
    model = Model(dataset.encoder, ensemble.members, ensemble.weights, head, about)
    return Fitted(model, settings, ensemble.history, progress.interrupted)


def _check_examples(examples: Examples) -> None:
    table, targets = examples.table, examples.targets
    if table.n_rows < 2:
        raise RownetError(f"Fitting needs at least 2 rows, but there is {table.n_rows} sample.")
    if not table.columns:
        raise RownetError(
            f"The table has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is "
            "required. Keep a column beside the target."
        )
    if targets.task == "multiclass" and len(targets.classes) < 2:
        raise RownetError(
            f"The target {targets.names[0]!r} holds one class, {targets.classes.tolist()[0]!r}. "
            "A classifier needs at least two."
        )
    if all(each.role == "drop" for each in examples.roles):
        reasons = "; ".join(f"{each.name!r}: {each.reason}" for each in examples.roles[:5])
        raise RownetError(f"No column is left to learn from ({reasons}).")


def _prepare(
    backend: Backend,
    examples: Examples,
    validation: Examples | None,
    settings: Settings,
    previous: Model | None,
) -> EncodedData:
    if not examples.weights_or_ones().all():  # a row of no weight is a row that is not there
        examples = examples.take(np.flatnonzero(examples.weights_or_ones()))
    table, targets, splitter = examples.table, examples.targets, examples.splitter
    sample_weights = examples.weights_or_ones()
    head = start_head(targets, settings)
    if previous is None:
        encoder = Encoder.fit(table, examples.roles, settings.scaling, backend.style(settings))
    else:
        encoder, head = previous.encoder, head_to_go_on(previous, head, settings)
    require_memory(encoder, targets, settings)
    inputs = encoder.encode(table)
    per_class = None
    if settings.class_weight != "none":
        per_class = class_weights(settings.class_weight, targets, sample_weights)
    if validation is not None:
        more_inputs, more = encoder.encode(validation.table), targets.like(validation.targets)
        inputs = Inputs(*map(np.concatenate, zip(inputs, more_inputs, strict=True)))
        targets = replace(targets, values=np.concatenate([targets.values, more.values]))
        sample_weights = np.append(sample_weights, np.full(len(more), sample_weights.mean()))
    weights = sample_weights if per_class is None else sample_weights * per_class[targets.values]
    weights = (weights / weights[: table.n_rows].mean()).astype(np.float32)
    encoded_targets = encode_targets(targets, head)
    return EncodedData(
        encoder, head, inputs, targets, encoded_targets, weights, sample_weights, splitter
    )
