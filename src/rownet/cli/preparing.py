"""What the commands that learn from a table have in common."""

from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields, replace
from typing import Any

from rownet.cli.columns import show_columns, show_task
from rownet.cli.files import column_names
from rownet.cli.flags import DIRECTIONS, flag, given_settings, read_options
from rownet.cli.screen import Screen, counted
from rownet.cli.task import implied_task
from rownet.data.examples import Examples
from rownet.data.labelled import Labelled, Uses, read_labelled
from rownet.errors import RownetError
from rownet.estimators import NetClassifier, NetRegressor
from rownet.features.levels import UNKNOWN, Levels
from rownet.settings.checks import checked
from rownet.tables.write import keeps_types


def uses_of(args: Namespace, fold: str | None = None) -> Uses:
    roles = dict(given_settings(args).get("columns", {}))
    for role in ("category", "number", "text", "drop"):
        for name in column_names(getattr(args, role, ()), args):
            if roles.setdefault(name, role) != role:
                raise RownetError(f"Column {name!r} is given two roles: {roles[name]} and {role}.")
    return Uses(
        targets=column_names(args.target, args),
        roles=roles,
        group=args.group,
        time=getattr(args, "time", None),
        weight=getattr(args, "weight", None),
        fold=fold,
        keep=column_names(getattr(args, "keep", ()), args),
        also=tuple(filter(None, [getattr(args, "by", None)])),
        keep_as_text=not keeps_types(getattr(args, "output", None)),
    )


def settings_of(args: Namespace) -> dict[str, Any]:
    """The settings that were given, with those whose flags name columns."""
    signs: dict[str, int] = {}
    for word, (sign, _) in DIRECTIONS.items():
        for name in column_names(getattr(args, word, ()), args):
            if signs.setdefault(name, sign) != sign:
                raise RownetError(f"Column {name!r} cannot be both --increasing and --decreasing.")
    return given_settings(args) | ({"monotonic_cst": signs} if signs else {})


def prepare(args: Namespace, screen: Screen, fold: str | None = None) -> tuple[Labelled, Any]:
    """Read the table, say what is in it, and set up the estimator that the flags describe."""
    settings = settings_of(args)
    checked(settings)
    implied = implied_task(settings | {"metric": args.metric, "interval": args.interval})
    data = read_labelled(args.table, read_options(args), uses_of(args, fold), args.task, implied)
    if (targets := data.targets) is None:
        raise RownetError("--target needs the name of a column.")
    show_size(screen, args.table, data)
    show_columns(screen, data.roles, data.uses.set_apart)
    show_task(screen, targets.task, targets.names, targets.classes.tolist(), data.task_reason)
    screen.stage("")
    settings = _with_labels(settings, targets.classes.tolist()) | {"columns": data.columns}
    return data, estimator_for(targets.task, settings, screen)


def _with_labels(settings: dict[str, Any], classes: list[Any]) -> dict[str, Any]:
    """A class may be typed in any spelling that the file could have, such as TRUE for True."""
    known = Levels(tuple(map(str, classes)))

    def label(word: str) -> Any:
        return word if (code := known.code(word)) == UNKNOWN else classes[code - 1]

    named = {"positive": label(settings["positive"])} if "positive" in settings else {}
    if isinstance(weights := settings.get("class_weight"), dict):
        named["class_weight"] = {label(word): weight for word, weight in weights.items()}
    return settings | named


def estimator_for(task: str, settings: dict[str, Any], screen: Screen) -> Any:
    kind, other = (
        (NetRegressor, "classification") if task == "regression" else (NetClassifier, "regression")
    )
    known = {each.name for each in fields(kind)}
    if unfit := [name for name in settings if name not in known]:
        raise RownetError(f"{flag(unfit[0])} is for {other}. Leave it out, or give --task {other}.")
    return kind(**{"verbose": int(not screen.quiet), **settings})


def show_size(screen: Screen, source: str, data: Labelled) -> None:
    n_columns = len({*(each.name for each in data.roles), *data.uses.set_apart})
    size = f"{counted(len(data.features), 'row')}, {counted(n_columns, 'column')}"
    screen.say(
        ("standard input" if source == "-" else source, "bold"),
        f": {size}",
        (f" ({data.form})", "dim"),
    )
    for note in data.notes:
        screen.note(note)


def steering(data: Labelled) -> dict[str, Any]:
    """The arguments of `fit` beside X and y."""
    uses = data.uses
    names = {"groups": uses.group, "times": uses.time, "sample_weight": uses.weight}
    return {argument: data.column(name) for argument, name in names.items()}


def examples_of(data: Labelled) -> Examples:
    """The rows of the run, with the roles that were shown."""
    assert data.targets is not None
    uses, given = data.uses, steering(data).values()
    examples = Examples.of(data.features, data.targets, *given, roles=data.feature_roles)
    names = {"group": tuple(uses.groups), "time": () if uses.time is None else (uses.time,)}
    return replace(examples, steering={use: each for use, each in names.items() if each})


def scoring_options(
    args: Namespace, screen: Screen, scored: Labelled, fits: bool = True
) -> dict[str, Any]:
    names = ("metric", "baselines", "alpha", "max_correlation", "split") if fits else ("metric",)
    by = {} if args.by is None else {"by": scored.steering.select([args.by])}
    coverage = {} if args.interval is None else {"coverage": args.interval}
    given = {name: getattr(args, name) for name in names}
    return given | coverage | by | {"on_stage": screen.stage}


def cluster(args: Namespace) -> AbstractContextManager[Any]:
    if args.scheduler is None:
        return nullcontext()
    from rownet.training.cluster import connected

    return connected(args.scheduler)
