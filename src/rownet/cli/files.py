"""The files and columns that a command line names."""

import os
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rownet.atomic import check_writable
from rownet.cli.flags import read_options
from rownet.errors import RownetError
from rownet.tables.listing import can_be_read_twice, is_many, list_files
from rownet.tables.read import read_header
from rownet.tables.write import check_format

INPUTS = ("table", "model", "test", "predict")
OUTPUTS = ("output", "report", "history", "save", "predictions")


def check_outputs(args: Namespace, tables: Sequence[str] = ()) -> None:
    """Refuse now what would fail, or destroy an input, after the work is done.

    `tables` are the outputs that hold a table.
    """
    taken = {f"the {name} file": getattr(args, name, None) for name in INPUTS}
    for name in OUTPUTS:
        if (path := getattr(args, name, None)) is None:
            continue
        if path == "-":
            raise RownetError(f"--{name} needs a file name here, not standard output.")
        if Path(path).is_char_device() or Path(path).is_fifo():
            continue
        check_writable(path)
        if name in tables:
            check_format(path)
        # A warm start may replace the model that it began from.
        start = {} if name == "output" else {"the model": getattr(args, "warm_start", None)}
        for use, other in (taken | start).items():
            if other is not None and _is_among(Path(path), other):
                raise RownetError(f"--{name} {path} would overwrite {use}. Choose another name.")
        taken[f"the --{name} file"] = path
    if (folder := getattr(args, "figures", None)) is not None:
        _check_figures(Path(folder), taken)


def _check_figures(folder: Path, taken: Mapping[str, str | None]) -> None:
    if folder.exists() and not folder.is_dir():
        raise RownetError(f"--figures needs a folder, but {folder} is a file.")
    check_writable(folder / "figure-" if folder.is_dir() else folder)
    places = [folder, *folder.glob("figure-*")]
    for use, path in taken.items():
        if path is not None and any(_is_among(each, path) for each in places):
            raise RownetError(f"--figures {folder} would overwrite {use}. Choose another folder.")


def column_names(words: Sequence[str], args: Namespace) -> tuple[str, ...]:
    """Commas separate names, unless the table has a column of that very name."""
    in_doubt = any("," in word for word in words) and can_be_read_twice(args.table)
    header = read_header(args.table, read_options(args)) if in_doubt else []
    names = (name for word in words for name in ([word] if word in header else word.split(",")))
    return tuple(dict.fromkeys(name.strip() for name in names if name))


def _is_among(output: Path, source: str) -> bool:
    """Whether the output is this file, one of this folder or pattern, or standard input's file."""
    if not output.exists():
        return source != "-" and output.resolve() == Path(source).resolve()
    if source == "-":
        with suppress(OSError, AttributeError):  # standard input may be no file at all
            return os.path.samestat(output.stat(), os.fstat(sys.stdin.fileno()))
        return False
    files = list_files(source) if is_many(source) else [Path(source)]
    return any(file.exists() and output.samefile(file) for file in files)
