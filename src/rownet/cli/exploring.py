"""`rownet explore`."""

from argparse import Namespace
from collections.abc import Sequence

from rownet.cli.columns import role_cell, show_task
from rownet.cli.dispatch import Summary
from rownet.cli.files import check_outputs
from rownet.cli.flags import read_options
from rownet.cli.preparing import show_size, uses_of
from rownet.cli.reporting import write_report
from rownet.cli.results import summary_of
from rownet.cli.screen import Cell, Screen, short, some
from rownet.data.labelled import read_labelled
from rownet.inspection import exploration
from rownet.inspection.exploration import ColumnSummary
from rownet.tables.frames import as_column
from rownet.tables.table import Table

MAX_COLUMNS, MAX_PAIRS = 40, 5


def explore(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args)
    data = read_labelled(args.table, read_options(args), uses_of(args), args.task)
    show_size(screen, args.table, data)
    y, task = None, None
    if (targets := data.targets) is not None:
        task = "regression" if targets.task == "regression" else "classification"
        values = targets.values if task == "regression" else targets.classes[targets.values]
        columns = map(as_column, values.reshape(len(targets), -1).T)
        y = Table(dict(zip(targets.names, columns, strict=True)), len(targets))
    result = exploration.explore(
        data.features, y, task=task, columns=data.columns, groups=data.column(args.group)
    )
    if targets is not None:
        show_task(screen, targets.task, targets.names, targets.classes.tolist(), data.task_reason)
    _show_summaries(screen, result.targets, result.columns)
    if result.correlated:
        pairs = result.correlated[:MAX_PAIRS]
        screen.section("Most correlated")
        rows = [(short(each.first), short(each.second), f"{each.r:+.2f}") for each in pairs]
        screen.table([""] * 3, rows, "wwr")
    screen.say()
    for note in result.notes:
        screen.note(note.text)
    write_report(args, screen, result)
    return summary_of(result, data)


def _show_summaries(
    screen: Screen, targets: Sequence[ColumnSummary], columns: Sequence[ColumnSummary]
) -> None:
    ranked = sorted(columns, key=lambda each: -(each.strength or 0))
    rows = [_line(each, ("target", "green")) for each in targets]
    rows += [_line(each, role_cell(each.role)) for each in ranked[:MAX_COLUMNS]]
    screen.say()
    screen.table(["column", "role", "tells" * bool(targets), "values"], rows, "llrw")
    if len(columns) > MAX_COLUMNS:
        screen.say(f"  and {len(columns) - MAX_COLUMNS:,} more, which --json lists")
    if targets:
        meaning = "tells: how well the column alone tells the target, from 0 to 1"
        screen.say((f"  {meaning}", "dim"))


def _line(column: ColumnSummary, role: Cell) -> Sequence[Cell]:
    if column.role == "drop":
        values = column.reason
    elif column.statistics:
        low, middle, high = (_value(column.statistics[at]) for at in ("min", "median", "max"))
        values = f"{low} to {high}, median {middle}"
    else:
        more = f" and {column.n_distinct - 3:,} more" if column.n_distinct > 3 else ""
        values = some(list(column.commonest)[:3], 3) + more
    blank = f"; {column.n_blank:,} blank" if column.n_blank else ""
    strength = "" if column.strength is None else f"{column.strength:.2f}"
    return short(column.name), role, strength, values + blank


def _value(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
