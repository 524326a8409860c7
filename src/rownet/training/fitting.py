"""One fit from end to end: a table and options in; a model, its settings and its history out."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.features.inputs import Inputs
from rownet.features.roles import decide_roles
from rownet.features.targets import Targets
from rownet.model import Model
from rownet.tables.table import Table
from rownet.training.calibration import calibrated_head
from rownet.training.checkpoint import Checkpoint
from rownet.training.checks import checked
from rownet.training.crew import Crew
from rownet.training.dataset import Dataset, checked_weights, class_weights, goals_of, start_head
from rownet.training.ensemble import train_ensemble
from rownet.training.history import History
from rownet.training.learner import Backend
from rownet.training.linear_member import fit_linear_member
from rownet.training.memory import require_memory
from rownet.training.presets import Shape, resolve
from rownet.training.resuming import folds_key, head_after, head_to_go_on, shape_of, trained_members
from rownet.training.search import Search
from rownet.training.settings import Settings
from rownet.training.splits import Splitter
from rownet.training.trials import Roster
from rownet.training.watch import Watch
from rownet.version import __version__

_THREAD_POOLS = ThreadpoolController()


@dataclass(frozen=True)
class Examples:
    """What `fit` was given."""

    table: Table
    targets: Targets
    sample_weight: Any = None
    groups: Any = None
    times: Any = None
    X_val: Any = None
    y_val: Any = None


class Fitted(NamedTuple):
    model: Model
    settings: Settings
    history: History
    interrupted: bool


def fit(
    backend: Backend, options: Mapping[str, Any], examples: Examples, previous: Model | None = None
) -> Fitted:
    """`previous` is the model to go on from, in a warm start."""
    began = time.monotonic()
    _check_examples(examples)
    table, targets = examples.table, examples.targets
    shape = Shape(targets.task, table.n_rows, examples.X_val is not None)
    given = checked(options)
    settings = resolve(given, shape, **(shape_of(previous) if previous else {}))
    watch = Watch(settings, settings.n_members, began=began)
    # Members use the cores. NumPy's own threads would only contend with them.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        dataset = _prepare(backend, examples, settings, previous)
        device, together = backend.place(dataset, settings)
        settings = replace(settings, device=device)
        checkpoint = None
        if settings.checkpoint is not None:
            checkpoint = Checkpoint.open(settings.checkpoint, dataset, settings, repr(backend))
        try:
            crew = Crew(backend, dataset, watch, checkpoint, together)
            roster = Roster(crew, settings, trained_members(previous) if previous else ())
            # First, so that a time limit covers it.
            linear = fit_linear_member(roster.folds) if settings.linear_member else None
            searches = settings.preset == "best" and roster.validates
            ensemble = Search(roster).run() if searches else train_ensemble(roster)
        finally:
            watch.close()
        ensemble = linear.join(ensemble) if linear else ensemble
        head = calibrated_head(dataset, settings, ensemble.held)
    about = {"rownet": __version__, "n_rows": table.n_rows, "settings": settings.as_dict()}
    about |= {"given": sorted(given), "folds": folds_key(dataset, settings)}
    if previous:
        head = head_after(
            previous, head, same_folds=about["folds"] in ("own", previous.about["folds"])
        )
    about |= {"trials": ensemble.trials} if ensemble.trials else {}
    model = Model(dataset.encoder, ensemble.members, ensemble.shares, head, about)
    return Fitted(model, settings, ensemble.history, watch.interrupted)


def _check_examples(examples: Examples) -> None:
    table, targets = examples.table, examples.targets
    if table.n_rows != len(targets):
        raise RownetError(f"X has {table.n_rows:,} rows, but y has {len(targets):,}.")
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
    if (examples.X_val is None) != (examples.y_val is None):
        raise RownetError("Pass X_val and y_val together.")


def _prepare(
    backend: Backend, examples: Examples, settings: Settings, previous: Model | None
) -> Dataset:
    table, targets = examples.table, examples.targets
    splitter = Splitter.of(targets, examples.groups, examples.times)
    sample_weights = checked_weights(examples.sample_weight, table.n_rows)
    if not sample_weights.all():  # a row of no weight is a row that is not there
        rows = np.flatnonzero(sample_weights)
        table, targets, splitter = table.take(rows), targets.take(rows), splitter.take(rows)
        sample_weights = sample_weights[rows]
    head = start_head(targets, settings)
    if previous is None:
        encoder = _fit_encoder(backend, table, settings)
    else:
        encoder, head = previous.encoder, head_to_go_on(previous, head, settings)
    require_memory(encoder, targets, settings)
    inputs = encoder.encode(table)
    per_class = None
    if settings.class_weight != "none":
        per_class = class_weights(settings.class_weight, targets, sample_weights)
    if examples.X_val is not None:
        more_inputs, more = encoder.encode(examples.X_val), targets.like(examples.y_val)
        if len(more) != len(more_inputs.direct) or not len(more):
            raise RownetError(
                f"X_val has {len(more_inputs.direct):,} rows, and y_val {len(more):,}."
            )
        inputs = Inputs(*map(np.concatenate, zip(inputs, more_inputs, strict=True)))
        targets = replace(targets, values=np.concatenate([targets.values, more.values]))
        sample_weights = np.append(sample_weights, np.full(len(more), sample_weights.mean()))
    weights = sample_weights if per_class is None else sample_weights * per_class[targets.values]
    weights = (weights / weights[: table.n_rows].mean()).astype(np.float32)
    goals = goals_of(targets, head)
    return Dataset(encoder, head, inputs, targets, goals, weights, sample_weights, splitter)


def _fit_encoder(backend: Backend, table: Table, settings: Settings) -> Encoder:
    roles = decide_roles(table, settings.columns)
    if all(each.role == "drop" for each in roles):
        reasons = "; ".join(f"{each.name!r}: {each.reason}" for each in roles[:5])
        raise RownetError(f"No column is left to learn from ({reasons}).")
    return Encoder.fit(table, roles, settings.scaling, backend.style(settings))
