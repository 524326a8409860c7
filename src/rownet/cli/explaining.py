"""`rownet explain`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from rownet.cli.dispatch import Summary
from rownet.cli.files import check_outputs, column_names
from rownet.cli.flags import read_options
from rownet.cli.reporting import write_report
from rownet.cli.screen import Cell, Screen, counted, short
from rownet.errors import RownetError
from rownet.loading import load
from rownet.model.contributions import Contributions
from rownet.model.remarks import effect_columns
from rownet.model.streaming import beside, model_chunks
from rownet.model.summaries import summaries_of
from rownet.tables.table import Table
from rownet.tables.write import keeps_types, write_chunks

ROWS_SHOWN = 1000
MAX_COLUMNS, MAX_ROWS, BAR_WIDTH = 15, 5, 20

Chunk = tuple[Table, list[pl.Series]]
"""Some rows, and their cells in the columns to keep."""


def explain(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args, tables=["output"])
    if args.keep and args.output is None:
        raise RownetError("--keep names columns for the contributions' file. Give -o FILE too.")
    model, keep = load(args.model), column_names(args.keep, args)
    summaries_of(model)
    pieces = model_chunks(model, args.table, read_options(args), keep)
    typed = keeps_types(args.output)
    chunks: Iterator[Chunk] = ((table, each.copies(typed)) for table, each in pieces if len(table))
    chunks = chunks if args.row is None else _only_row(chunks, args.row)
    if (head := next(chunks, None)) is None:
        raise RownetError("The table has no rows to explain.")
    shown = model.explain(head[0].take(slice(ROWS_SHOWN)))
    sizes = []

    def every_row() -> Iterator[tuple[Contributions, list[pl.Series]]]:
        for table, kept in chain([head], chunks):
            sizes.append(len(table))
            is_shown = table is head[0] and len(table) == len(shown)
            yield shown if is_shown else model.explain(table), kept

    summary: Summary = {"output": args.output}
    if args.output is not None:
        write_chunks((beside(kept, effect_columns(e)) for e, kept in every_row()), args.output)
    elif args.json:
        parts = [each for each, _ in every_row()]
        words = {name: [w for each in parts for w in each.words[name]] for name in shown.words}
        values = np.concatenate([each.values for each in parts])
        summary |= replace(shown, values=values, words=words).as_dict()
    (_show_row if len(shown) == 1 else _show_rows)(screen, shown)
    if args.output is not None:
        screen.say(f"Wrote {counted(sum(sizes), 'row')} to ", (args.output, "bold"))
    write_report(args, screen, shown)
    return summary | {"n_rows": sum(sizes)}


def _only_row(chunks: Iterable[Chunk], number: int) -> Iterator[Chunk]:
    n_before = 0
    for table, kept in chunks:
        if 0 <= (at := number - 1 - n_before) < len(table):
            yield table.take(slice(at, at + 1)), [each[at : at + 1] for each in kept]
            return
        n_before += len(table)
    raise RownetError(f"There is no row {number}: the table has rows 1 to {n_before:,}.")


def _show_row(screen: Screen, found: Contributions) -> None:
    one = found.of(found.leading_output(0))
    steps = one.steps(0, MAX_COLUMNS)
    longest = max((abs(effect) for _, effect in steps), default=0)
    rows: list[Any] = [[("average", "dim"), one.spelled(one.base), ""]]
    rows += [[label, one.spelled(effect, "+"), _bar(effect, longest)] for label, effect in steps]
    rows.append([("this row", "bold"), (one.spelled(one.predictions[0]), "bold"), ""])
    screen.say((f"Contributions to {one.quantity}", "bold"))
    screen.table([""] * 3, rows, "wrl")


def _show_rows(screen: Screen, found: Contributions) -> None:
    sizes = [(name, size) for name, size in found.sizes().items() if size][:MAX_COLUMNS]
    screen.say(("Mean contribution", "bold"), f" by size, in rows 1 to {len(found):,}")
    rows = [(short(name), found.spelled(size), _bar(size, sizes[0][1])) for name, size in sizes]
    screen.table([""] * 3, rows, "wrl")
    lines = []
    for row in range(min(len(found), MAX_ROWS)):
        one = found.of(found.leading_output(row))
        reasons = (f"{short(e.label)} ({one.spelled(e.effect, '+')})" for e in one.reasons(row))
        predicted = f"{short(one.outputs[0])} {one.spelled(one.predictions[row])}"
        lines.append((str(row + 1), predicted, ", ".join(reasons)))
    screen.say()
    screen.table(["row", "predicted", "largest reasons (--row N gives all)"], lines, "rlw")


def _bar(amount: float, longest: float) -> Cell:
    return "■" * round(BAR_WIDTH * abs(amount) / (longest or 1)), "cyan" if amount > 0 else "yellow"
