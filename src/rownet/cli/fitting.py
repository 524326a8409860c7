"""`rownet fit` and `rownet tune`."""

from argparse import Namespace
from typing import Any

from rownet.cli.dispatch import Summary
from rownet.cli.files import check_outputs
from rownet.cli.flags import read_options
from rownet.cli.preparing import (
    cluster,
    estimator_for,
    examples_of,
    prepare,
    scoring_options,
    settings_of,
    show_size,
    steering,
    uses_of,
)
from rownet.cli.reporting import wants_report
from rownet.cli.results import conclude
from rownet.cli.scoring import score
from rownet.cli.screen import Screen, counted
from rownet.cli.settings import show_trials
from rownet.data.labelled import Labelled, read_to_score
from rownet.ensemble.resuming import options_to_go_on
from rownet.errors import RownetError
from rownet.evaluation.holdout import fit_and_score, refuse_earlier_times, refuse_shared_groups
from rownet.loading import load
from rownet.tables.table import Array
from rownet.tables.write import write_table
from rownet.training.history import History

TEST_STEERING = ("test_groups", "test_times", "test_weight")


def fit(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args, tables=["history"])
    if args.warm_start is not None:
        return _go_on(args, screen)
    data, estimator = prepare(args, screen)
    assert data.targets is not None
    test: dict[str, Any] = {"test": _share(args.test)}
    if held := _test_rows(args, screen, data, data.targets.classes):
        test = dict(zip(TEST_STEERING, steering(held).values(), strict=True))
        test["test"] = held.features, held.targets
    with cluster(args):
        result = fit_and_score(
            estimator,
            examples_of(data),
            None,
            refit=args.output is not None and not args.no_refit,
            **test,
            **scoring_options(args, screen, held or data),
        )
    _save(args, result.model)
    trials = result.model.model_.about.get("trials", [])
    show_trials(screen, trials)
    summary = conclude(args, screen, result, data)
    _say_saved(args, screen, result.model)
    return summary | {"trials": trials, "output": args.output}


tune = fit


def _go_on(args: Namespace, screen: Screen) -> Summary:
    """The saved model may have seen any row of the table, so only a test file can score it."""
    if _share(args.test) or (args.test is None and (wants_report(args) or args.importance)):
        raise RownetError("After --warm-start, only --test FILE gives rows that chose nothing.")
    if args.drop or args.category or args.number or args.text or args.max_correlation:
        raise RownetError("After --warm-start, each column keeps the role that the model gave it.")
    model = load(args.warm_start)
    data = read_to_score(
        args.table, read_options(args), uses_of(args), model.encoder.roles, model.classes
    )
    show_size(screen, args.table, data)
    held = _test_rows(args, screen, data, model.classes)
    estimator = estimator_for(model.task, options_to_go_on(model, settings_of(args)), screen)
    estimator.model_, estimator.history_ = model, History(member=[], epoch=[])
    with cluster(args):
        estimator.fit_examples(examples_of(data))
    _save(args, estimator)
    summary: Summary = {"scores": {}}
    if held is None:
        screen.note("No score: the model may have seen any of these rows. Give --test FILE.")
    else:
        summary = score(args, screen, estimator, held)
    _say_saved(args, screen, estimator)
    return summary | {"output": args.output}


def _share(test: str | None) -> float | None:
    try:
        return float(test or "")
    except ValueError:
        return None


def _test_rows(args: Namespace, screen: Screen, data: Labelled, classes: Array) -> Labelled | None:
    if args.test is None or _share(args.test) is not None:
        return None
    held = read_to_score(args.test, read_options(args), data.uses, data.roles, classes)
    for note in held.notes:
        screen.note(f"{args.test}: {note}")
    refuse_shared_groups(steering(data)["groups"], steering(held)["groups"])
    refuse_earlier_times(steering(data)["times"], steering(held)["times"])
    return held


def _save(args: Namespace, estimator: Any) -> None:
    if args.output is not None:
        estimator.save(args.output)
    if args.history is not None:
        write_table(estimator.history_.to_polars(), args.history)


def _say_saved(args: Namespace, screen: Screen, estimator: Any) -> None:
    if args.output is None:
        screen.say("No model was saved. Add ", ("-o model.rownet", "bold"), " to keep it.")
    else:
        rows = counted(estimator.model_.about["n_rows"], "row")
        screen.say(f"Saved the model, fitted on {rows}, as ", (args.output, "bold"))
