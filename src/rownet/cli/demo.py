"""`rownet demo`: the commands that a user would type, on a table that scikit-learn ships."""

from argparse import Namespace
from pathlib import Path

import polars as pl
from sklearn.datasets import load_breast_cancer

from rownet.cli.dispatch import Summary, dispatch
from rownet.cli.parser import parse
from rownet.cli.screen import Screen
from rownet.errors import RownetError, listed
from rownet.tables.write import write_table

FILES = ("tumours.csv", "new.csv", "diagnosis.rownet", "report.html", "predictions.csv")
NEW_EVERY = 100


def demo(args: Namespace, screen: Screen) -> Summary:
    folder = Path(args.output)
    folder.mkdir(parents=True, exist_ok=True)
    taken = [name for name in FILES if (folder / name).exists()]
    if taken and FILES[0] not in taken:  # so not from an earlier demo
        raise RownetError(f"The demo would replace {listed(taken)} in {folder}. Use another -o.")
    table, new, model, report, predictions = (str(folder / name) for name in FILES)
    rows = _tumours()
    is_new = pl.col("id") % NEW_EVERY == 0
    write_table(rows.filter(~is_new), table)
    write_table(rows.filter(is_new), new)
    screen.say("Is a breast tumour malignant? The Wisconsin table measures its cells' nuclei.")

    def run(*words: str) -> Summary:
        command = parse(list(words))
        assert command is not None
        command.json, command.quiet = args.json, args.quiet
        screen.say()
        screen.say((f"$ {command.typed}", "bold cyan"))
        return dispatch(command) or {}

    preset = ["--preset", args.preset] if "preset" in args else []
    summary = run("fit", table, "--target", "diagnosis", "-o", model, "--report", report, *preset)
    run("predict", model, new, "--keep", "id", "-o", predictions)
    made = pl.read_csv(predictions, glob=False)
    lines = [
        (str(at), label, *(f"{p:.3f}" for p in chances)) for at, label, *chances in made.rows()
    ]
    screen.say()
    screen.table(made.columns, lines, "rlrr")
    screen.say()
    screen.say("Open ", (report, "bold"), " in a browser, then try a table of your own.")
    return summary | {"report": report, "predictions": predictions}


def _tumours() -> pl.DataFrame:
    shipped = load_breast_cancer()
    frame = pl.from_numpy(shipped.data, schema=shipped.feature_names.tolist())
    frame = frame.with_columns(diagnosis=pl.Series(shipped.target_names[shipped.target]))
    return frame.with_row_index("id", offset=1)
