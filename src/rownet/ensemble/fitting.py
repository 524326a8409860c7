"""One fit from end to end: a table and options in; a model, its settings and its history out."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from rownet.data.examples import Examples
from rownet.data.sketch import remembered
from rownet.ensemble.calibration import calibrated_head
from rownet.ensemble.closed_form import MemberFitter, join
from rownet.ensemble.kernel_member import fit_kernel_member
from rownet.ensemble.linear_member import fit_linear_member
from rownet.ensemble.preparing import encode, usable
from rownet.ensemble.resuming import folds_key, head_after, shape_of, trained_members
from rownet.ensemble.search import Search
from rownet.ensemble.trials import JobPlanner
from rownet.ensemble.variants import train_ensemble
from rownet.errors import RownetError
from rownet.metrics.thresholds import threshold_chooser
from rownet.model import Model
from rownet.model.summaries import Summaries
from rownet.settings.checks import checked
from rownet.settings.presets import Shape, resolve
from rownet.settings.resolved import Settings
from rownet.training.checkpoint import Checkpoint
from rownet.training.executor import Executor
from rownet.training.history import History
from rownet.training.learner import Backend
from rownet.training.progress import Progress
from rownet.version import __version__

FITTERS: dict[str, MemberFitter] = {"linear": fit_linear_member, "kernel": fit_kernel_member}
"""By the names in `Recipe.closed_form`."""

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
    n_columns = sum(each.role != "drop" for each in examples.roles)
    shape = Shape(examples.targets.task, examples.n_rows_in_run, validation is not None, n_columns)
    given = checked(options)
    settings = resolve(given, shape, **(shape_of(previous) if previous else {}))
    if not isinstance(settings.threshold, float):  # a mistaken goal must not cost a training
        threshold_chooser(settings.threshold, shape.task)
    examples, validation = usable(examples, settings), validation and usable(validation, settings)
    progress = Progress(settings, settings.n_members, began=began)
    # Members use the cores. NumPy's own threads would only contend with them.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        dataset = encode(examples, validation, settings, backend.style(settings), previous)
        device, together = backend.place(dataset, settings)
        settings = replace(settings, device=device)
        checkpoint = None
        if settings.checkpoint is not None:
            checkpoint = Checkpoint.open(settings.checkpoint, dataset, settings, repr(backend))
        try:
            executor = Executor(backend, dataset, progress, checkpoint, together)
            planner = JobPlanner(executor, settings, trained_members(previous) if previous else ())
            # First, so that a time limit covers them.
            candidates = [FITTERS[kind](planner.folds) for kind in settings.recipe.closed_form]
            searches = settings.preset == "best" and planner.validates
            ensemble = Search(planner).run() if searches else train_ensemble(planner)
        finally:
            progress.close()
        for candidate in filter(None, candidates):
            ensemble = join(ensemble, candidate, planner.folds)
        model = Model(dataset.encoder, ensemble.members, ensemble.weights, dataset.head)
        head = calibrated_head(model, examples.table, dataset, settings, ensemble.held)
    about = {"rownet": __version__, "n_rows": len(examples), "settings": settings.as_dict()}
    about |= {"given": sorted(given), "folds": folds_key(dataset, settings)}
    about |= remembered(examples, previous.about if previous else {})
    if previous:
        about |= {name: previous.about[name] for name in previous.about.keys() & {"first_format"}}
        # Where variants are compared, a member may go on from one that saw its validation rows.
        same_folds = about["folds"] == previous.about["folds"] and not settings.recipe.trial_folds
        head = head_after(previous, head, same_folds or about["folds"] == "own")
    about |= {"trials": ensemble.trials} if ensemble.trials else {}
    model = replace(model, head=head, about=about)
    model = replace(model, summaries=Summaries.of(model, examples.table, examples.splitter.groups))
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
