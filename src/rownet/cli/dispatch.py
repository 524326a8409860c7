"""Hand parsed arguments to their command, importing only that one."""

import warnings
from argparse import Namespace
from importlib import import_module
from typing import Any

from rownet.cli.parser import COMMANDS
from rownet.cli.screen import Screen

Summary = dict[str, Any]
"""What --json prints."""


class Alarm(Summary):
    """The summary of a command that found what it watches for, and so exits with 1."""


def dispatch(args: Namespace) -> Summary | None:
    """None if the command has written its own JSON."""
    screen = Screen(aside=args.json, quiet=args.quiet)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: screen.note(str(message))
        # A compile cache that is full or damaged costs a second, and changes no result.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
        home = import_module(f"rownet.cli.{COMMANDS[args.command].module}")
        summary: Summary | None = getattr(home, args.command)(args, screen)
    return summary
