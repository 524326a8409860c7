"""The terminal. All text passes through here, so that a user's text stays text."""

import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

Cell = str | tuple[str, str]
"""Text, or text and its style."""

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
WIDEST_TERMINAL, WIDTH_IN_A_FILE = 100, 160
LONGEST_NAME = 32


class Screen:
    """Results go to standard output, unless it is set `aside` for data. The rest never does."""

    def __init__(self, aside: bool = False, quiet: bool = False) -> None:
        self.quiet = quiet
        self._noted: set[str] = set()
        self._remarks = _console(sys.stderr)
        self._results = self._remarks if aside else _console(sys.stdout)

    def say(self, *cells: Cell) -> None:
        _paragraph(self._results, _text(*cells))

    def section(self, title: str, detail: str = "") -> None:
        self.say()
        self.say((title, "bold"), f" {detail}" if detail else "")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Cell]], sides: str) -> None:
        """`sides` has a letter for each column: left, right, or wrapped if the line is full."""
        table = Table(box=None, pad_edge=False, show_header=any(header), header_style="dim")
        for name, side in zip(header, sides, strict=True):
            table.add_column(
                _text(name),
                justify="right" if side == "r" else "left",
                no_wrap=side != "w",
                overflow="fold",
            )
        for row in rows:
            table.add_row(*map(_text, row))
        console = self._results
        for line in console.render_lines(table, console.options.update_width(console.width - 2)):
            text = Text.assemble("  ", *((part.text, part.style or "") for part in line))
            text.rstrip()
            console.print(text)

    def stage(self, stage: str) -> None:
        if not self.quiet:
            _paragraph(self._remarks, _text((stage, "dim")))

    def note(self, text: str) -> None:
        """Once, however many folds or members it holds for."""
        if text not in self._noted:
            self._noted.add(text)
            _paragraph(self._remarks, _text(("Note: ", "yellow"), text))

    def error(self, text: str) -> None:
        _paragraph(self._remarks, _text(("Error: ", "bold red"), text))


def short(name: object) -> str:
    """A name that fits a column, with both its ends."""
    text, half = str(name), LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def some(names: Sequence[object], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(short, names[:most])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """After `rownet fit ... | head`, the model is still wanted."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def _console(stream: TextIO) -> Console:
    if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
        stream.reconfigure(errors="backslashreplace")
    console = _Console(file=stream, force_jupyter=False)
    console.width = min(console.width, WIDEST_TERMINAL) if console.is_terminal else WIDTH_IN_A_FILE
    return console


def _paragraph(console: Console, text: Text) -> None:
    """A file gets whole lines, which can be searched."""
    console.print(text, soft_wrap=not console.is_terminal)


def _text(*cells: Cell) -> Text:
    text = Text()
    for cell in cells:
        words, style = (cell, "") if isinstance(cell, str) else cell
        text.append(CONTROLS.sub(lambda found: ascii(found[0])[1:-1], words), style)
    return text
