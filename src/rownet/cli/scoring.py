"""`rownet cv` and `rownet evaluate`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rownet.cli.dispatch import Summary
from rownet.cli.files import check_outputs
from rownet.cli.flags import read_options
from rownet.cli.preparing import cluster, examples_of, prepare, scoring_options, steering, uses_of
from rownet.cli.results import conclude
from rownet.cli.screen import Screen
from rownet.data.labelled import Labelled, read_to_score
from rownet.errors import RownetError
from rownet.evaluation import holdout
from rownet.evaluation.crossval import cross_validate
from rownet.evaluation.predictions import Predictions
from rownet.loading import load
from rownet.model.streaming import beside
from rownet.tables.read import read_header
from rownet.tables.table import Column, Numbers, Text
from rownet.tables.write import write_table


def cv(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args, tables=["output"])
    if args.keep and args.output is None:
        raise RownetError("--keep names columns for the out-of-fold predictions. Give -o FILE too.")
    column = None if args.folds.removeprefix("-").isdecimal() else args.folds
    data, estimator = prepare(args, screen, fold=column)
    with cluster(args):
        result = cross_validate(
            estimator,
            examples_of(data),
            None,
            folds=int(args.folds) if column is None else data.column(column),
            repeats=args.repeats,
            **scoring_options(args, screen, data),
        )
    if args.output is not None:
        write_table(_in_file_order(data, result.predictions), args.output)
    summary = conclude(args, screen, result, data)
    if args.output is not None:
        screen.say("Wrote the out-of-fold predictions to ", (args.output, "bold"))
    return summary | {"output": args.output}


def evaluate(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args)
    model, uses = load(args.model), uses_of(args)
    uses = replace(uses, targets=uses.targets or model.target_names)
    remembered = [name for use in ("group", "time") for name in model.about.get(use, ())]
    if remembered and _can_be_read_twice(args.table):
        header = read_header(args.table, read_options(args))
        uses = replace(uses, also=(*uses.also, *(name for name in remembered if name in header)))
    data = read_to_score(args.table, read_options(args), uses, model.encoder.roles, model.classes)
    for note in (*data.notes, *model.surprises(data.features)):
        screen.note(str(note))
    return score(args, screen, model, data)


def score(args: Namespace, screen: Screen, model: Any, data: Labelled) -> Summary:
    result = holdout.evaluate(
        model,
        replace(data.features, columns=data.steering.columns | data.features.columns),
        data.targets,
        training_rows=getattr(args, "training_rows", False),
        **steering(data),
        **scoring_options(args, screen, data, fits=False),
    )
    return conclude(args, screen, result, data)


def _can_be_read_twice(source: str) -> bool:
    return source != "-" and not (Path(source).is_fifo() or Path(source).is_char_device())


def _in_file_order(data: Labelled, predictions: Predictions) -> pl.DataFrame:
    """One row for each row of the file, blank where it has no held-out prediction."""
    rows, held_out = predictions.without_blanks()
    places = pl.repeat(None, data.frame.height, dtype=pl.Int64, eager=True)
    places = places.scatter(data.rows[rows], np.arange(len(rows)))
    columns = held_out.as_table().columns
    answers = {name: _series(each).gather(places) for name, each in columns.items()}
    return beside([data.frame[name] for name in data.uses.keep], answers)


def _series(column: Column) -> pl.Series:
    if isinstance(column, Text):
        return pl.Series(column.levels).gather(column.codes)
    assert isinstance(column, Numbers)
    return pl.Series(column.values)
