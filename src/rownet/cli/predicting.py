"""`rownet predict`."""

import json
import sys
import warnings
from argparse import Namespace

from rownet.cli.dispatch import Summary
from rownet.cli.files import check_outputs, column_names
from rownet.cli.flags import read_options
from rownet.cli.screen import Screen, counted
from rownet.loading import load
from rownet.model.streaming import PredictionStream
from rownet.tables.write import keeps_types, write_chunks

MAX_SURPRISES = 20


def predict(args: Namespace, screen: Screen) -> Summary | None:
    args.output = None if args.output == "-" else args.output
    check_outputs(args, tables=["output"])
    inline = args.json and args.output is None
    typed = inline or keeps_types(args.output)
    keep = column_names(args.keep, args)
    model = load(args.model)
    stream = PredictionStream(
        model if args.threshold is None else model.with_threshold(args.threshold),
        args.table,
        read_options(args),
        keep,
        args.interval,
        verbatim=not typed,
        quantiles=args.quantiles,
        reasons=args.reasons,
        flags=args.flags,
    )
    # The model warns of unreadable cells in each chunk. They are counted once, below.
    warnings.filterwarnings("ignore", "Column .* text that cannot be read")
    if inline:
        _write_json(stream)
    else:
        write_chunks(stream, args.output)
    surprises = sorted(stream.surprises, key=lambda each: -each.rows)
    for surprise in surprises[:MAX_SURPRISES]:
        screen.note(str(surprise))
    if len(surprises) > MAX_SURPRISES:
        screen.note(f"And {len(surprises) - MAX_SURPRISES:,} more such counts; --json lists all.")
    if args.output:
        screen.stage(f"Wrote {counted(stream.n_rows, 'prediction')} to {args.output}")
    return None if inline else _summary(stream) | {"output": args.output}


def _summary(stream: PredictionStream) -> Summary:
    return {"n_rows": stream.n_rows, "surprises": [each._asdict() for each in stream.surprises]}


def _write_json(stream: PredictionStream) -> None:
    """One object, written a chunk at a time."""
    write, lead = sys.stdout.buffer.write, '{"predictions": ['
    for chunk in stream:
        if chunk.height:
            write((lead + chunk.write_json()[1:-1]).encode())
            lead = ","
    write(f"{lead.removeprefix(',')}], {json.dumps(_summary(stream))[1:]}\n".encode())
