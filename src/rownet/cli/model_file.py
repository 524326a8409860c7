"""`rownet info` and `rownet export`."""

from argparse import Namespace
from pathlib import Path

from rownet.cli.columns import show_columns, show_task
from rownet.cli.dispatch import Summary
from rownet.cli.files import check_outputs
from rownet.cli.screen import Screen, counted
from rownet.cli.settings import as_flags, show_trials
from rownet.loading import load
from rownet.model.contents import contents
from rownet.model.summary import layer_lines, which_network

SHOWN_SETTINGS = (
    *("preset", "hidden", "activation", "scaling", "loss", "optimizer", "learning_rate"),
    *("weight_decay", "schedule", "batch_size", "max_epochs", "random_state"),
)


def info(args: Namespace, screen: Screen) -> Summary:
    model = load(args.model)
    about, n_bytes = model.about, Path(args.model).stat().st_size
    binary = model.task == "binary"
    positive = model.classes.tolist()[model.positive] if binary else None
    screen.say(
        (args.model, "bold"),
        f": {n_bytes / 1000:,.0f} kB, fitted on {counted(about['n_rows'], 'row')}",
        f" by rownet {about['rownet']}",
    )
    show_columns(screen, model.encoder.roles)
    show_task(screen, model.task, model.target_names, model.classes.tolist())
    if binary:
        screen.say(
            f"The positive class is {positive}, from a probability of {model.threshold:.3g}."
        )
    screen.section("Layers", f"of {which_network(model.members)}")
    for line in layer_lines(model.layers()):
        screen.say(f"  {line}")
    screen.section("Settings", "(--json lists all)")
    settings = about["settings"]
    screen.table(
        ["", ""], as_flags({n: settings[n] for n in SHOWN_SETTINGS if n in settings}), "lw"
    )
    show_trials(screen, about.get("trials", ()))
    if scores := about.get("scores"):
        screen.section("Scores", "on held-out rows, when it was fitted")
        screen.table(["", ""], [(name, f"{value:.4g}") for name, value in scores.items()], "lr")
    screen.section("What the file holds", "")
    for line in contents(model):
        screen.say(f"  {line}")
    return about | {
        "holds": contents(model),
        "task": model.task,
        "target_names": model.target_names,
        "classes": model.classes.tolist(),
        "positive": positive,
        "threshold": model.threshold if binary else None,
        "roles": [each.as_json() for each in model.encoder.roles],
        "n_members": model.n_members,
        "layers": [each._asdict() for each in model.layers()],
        "n_bytes": n_bytes,
    }


def export(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args)
    model = load(args.model)
    model.export(args.output, args.quantiles)
    screen.say("Wrote ", (args.output, "bold"))
    return {"output": args.output}
