"""`rownet cv` and `rownet evaluate`."""

from argparse import Namespace
from collections.abc import Sequence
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
from rownet.cli.screen import Screen, counted
from rownet.data.labelled import Labelled, read_to_score
from rownet.errors import RownetError
from rownet.evaluation import holdout
from rownet.evaluation.crossval import cross_validate
from rownet.evaluation.predictions import Predictions
from rownet.loading import load
from rownet.model import Model
from rownet.model.streaming import PredictionStream, beside
from rownet.tables.listing import can_be_read_twice
from rownet.tables.read import read_header
from rownet.tables.table import Column, Numbers, Text
from rownet.tables.write import keeps_types, write_chunks, write_table


def cv(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args, tables=["output", "predictions"])
    if args.keep and args.output is None and args.predict is None:
        raise RownetError("--keep names columns for the out-of-fold predictions. Give -o FILE too.")
    if (args.predict is None) != (args.predictions is None):
        raise RownetError("Give --predict TABLE and --predictions FILE together.")
    test_columns = _header(args.predict, args)  # a missing file is better found before training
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
    if args.save is not None:
        result.model.save(args.save)
    summary = conclude(args, screen, result, data)
    if args.output is not None:
        screen.say("Wrote the out-of-fold predictions to ", (args.output, "bold"))
    if args.save is not None:
        screen.say("Saved the mean of the folds' models as ", (args.save, "bold"))
    if args.predict is not None:
        keep = [name for name in data.uses.keep if test_columns is None or name in test_columns]
        _predict(args, screen, result.model, keep)
    return summary | {"output": args.output, "saved": args.save, "predictions": args.predictions}


def _predict(args: Namespace, screen: Screen, model: Model, keep: Sequence[str]) -> None:
    verbatim = not keeps_types(args.predictions)
    stream = PredictionStream(model, args.predict, read_options(args), keep, verbatim=verbatim)
    write_chunks(stream, args.predictions)
    for surprise in stream.surprises:
        screen.note(f"{args.predict}: {surprise}")
    rows = counted(stream.n_rows, "prediction")
    screen.say(f"Wrote {rows} by the mean of the folds' models to ", (args.predictions, "bold"))


def _header(source: str | None, args: Namespace) -> list[str] | None:
    if source is None or (
        not can_be_read_twice(source) and (source == "-" or Path(source).exists())
    ):
        return None  # a pipe can be read only once
    return read_header(source, read_options(args))


def evaluate(args: Namespace, screen: Screen) -> Summary:
    check_outputs(args)
    model, uses = load(args.model), uses_of(args)
    uses = replace(uses, targets=uses.targets or model.target_names)
    remembered = [name for use in ("group", "time") for name in model.about.get(use, ())]
    if remembered and (header := _header(args.table, args)):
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
