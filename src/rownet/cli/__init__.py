"""The `rownet` command: it parses and prints, and the other packages do the work."""

import atexit
import gc
import json
import os
import sys
from collections.abc import Sequence

from rownet.cli.parser import parse
from rownet.errors import RownetError
from rownet.plain_data import to_json

MISTAKE, INTERRUPTED, CLOSED_PIPE = 2, 130, 141
OBJECTS_PER_COLLECTION = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if argv is None:
        # The process is ours. Searching fresh modules for garbage costs a third of a short run.
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
    try:
        return _run(sys.argv[1:] if argv is None else list(argv))
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE


def _run(words: list[str]) -> int:
    try:
        args = parse(words)
        if args is not None:
            from rownet.cli.dispatch import dispatch

            summary = dispatch(args)
            if args.json and summary is not None:
                print(json.dumps(to_json(summary), allow_nan=False))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except (RownetError, OSError, MemoryError) as error:
        from rownet.cli.screen import Screen

        Screen().error(_message(error))
        return MISTAKE
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns, or --preset fast with --n-jobs 1."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
