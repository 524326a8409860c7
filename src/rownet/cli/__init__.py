"""The `rownet` command: it parses and prints, and the other packages do the work."""

import atexit
import errno
import gc
import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from rownet.cli.parser import parse
from rownet.errors import RownetError
from rownet.plain_data import to_json
from rownet.signals import unwinding_on_signals

ALARM, MISTAKE, FAULT, SIGNALLED, CLOSED_PIPE = 1, 2, 70, 128, 141
OBJECTS_PER_COLLECTION = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if argv is None:
        # The process is ours. Searching fresh modules for garbage costs a third of a short run.
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
    with unwinding_on_signals() as received:
        try:
            return _run(sys.argv[1:] if argv is None else list(argv))
        except KeyboardInterrupt:
            with suppress(OSError):  # after a hang-up, there is no terminal
                print("\nInterrupted.", file=sys.stderr)
            return SIGNALLED + (received[0] if received else signal.SIGINT)
        except BrokenPipeError:
            # Python flushes standard output as it exits, and would complain again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return CLOSED_PIPE


def _run(words: list[str]) -> int:
    status = 0
    try:
        args = parse(words)
        if args is not None:
            from rownet.cli.dispatch import Alarm, dispatch

            summary = dispatch(args)
            status = ALARM * isinstance(summary, Alarm)
            if args.json and summary is not None:
                print(json.dumps(to_json(summary), allow_nan=False))
        sys.stdout.flush()
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in a compiled library is no Exception
        if is_closed_pipe(error):
            raise BrokenPipeError from None
        is_mistake = isinstance(error, RownetError | OSError | MemoryError)
        if not is_mistake and os.environ.get("ROWNET_TRACEBACK"):
            raise
        from rownet.cli.screen import Screen

        Screen().error(_message(error))
        return MISTAKE if is_mistake else FAULT
    return status


def is_closed_pipe(error: BaseException) -> bool:
    """Windows reports a write to one as an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid)


def _message(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns, or --preset fast with --n-jobs 1."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, RownetError | OSError):
        return str(error)
    cause = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
    return f"This is a fault in rownet ({cause}). To see where, set ROWNET_TRACEBACK=1."
