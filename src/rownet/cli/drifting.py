"""`rownet drift`."""

from argparse import Namespace

from rownet.cli.dispatch import Alarm, Summary
from rownet.cli.files import check_outputs
from rownet.cli.flags import read_options
from rownet.cli.reporting import write_report
from rownet.cli.screen import Screen, short, some
from rownet.inspection.drift import Drift, drift_of_chunks
from rownet.loading import load
from rownet.model.contributions import rounded
from rownet.model.streaming import model_chunks

MAX_COLUMNS, MAX_PREDICTIONS = 20, 5


def drift(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args)
    model = load(args.model)
    chunks = model_chunks(model, args.table, read_options(args))
    result = drift_of_chunks(model, (table for table, _ in chunks))
    screen.say((result.text, "bold yellow" if result.moved else "bold green"))
    _show_moves(screen, result)
    if result.later_dates:
        screen.say(f"{some(result.later_dates, 5)} moved on in time, which is no alarm.")
    write_report(args, screen, result)
    return (Alarm if result.moved else dict)(result.as_dict())


def _show_moves(screen: Screen, result: Drift) -> None:
    if columns := result.columns[: min(len(result.drifted), MAX_COLUMNS)]:
        rows = [
            (short(e.column), e.condition, f"{e.at_fit:.1%}", f"{e.now:.1%}", f"{e.reliance:.0%}")
            for e in columns
        ]
        screen.say()
        screen.table(["column", "rows that are", "at fit", "now", "reliance"], rows, "lwrrr")
    if len(result.drifted) > MAX_COLUMNS:
        screen.say(f"  and {len(result.drifted) - MAX_COLUMNS:,} more, which --json lists")
    if moved := [each for each in result.predictions if each.drifted][:MAX_PREDICTIONS]:
        means = [(short(each.output), rounded(each.at_fit), rounded(each.now)) for each in moved]
        screen.say()
        screen.table(["mean prediction", "at fit", "now"], means, "lrr")
