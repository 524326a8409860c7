"""The files that a folder or a pattern stands for."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from urllib.parse import unquote

from rownet.atomic import PathLike
from rownet.errors import RownetError

_TABLE = re.compile(
    r"\.(csv|tsv|tab|parquet|parq|pq|feather|arrow|ipc|jsonl|ndjson|xls[xmb]?|ods|arff)"
    r"(\.(gz|bz2|xz|zip))?$",
    re.I,
)
_ABOUT = re.compile(r"(readme|licen[cs]e)\b|.*\.(md|pdf|html?|names|crc|rownet)$", re.I)
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_many(source: PathLike) -> bool:
    """Whether this is a folder, or a pattern that is no file's own name."""
    is_pattern = re.search(r"[*?\[]", os.fspath(source)) and not os.path.lexists(source)
    return source != "-" and (bool(is_pattern) or Path(source).is_dir())


def can_be_read_twice(source: PathLike) -> bool:
    """A pipe cannot."""
    return source != "-" and (is_many(source) or Path(source).is_file())


def list_files(source: PathLike) -> dict[Path, dict[str, str | None]]:
    """The table files of a folder or pattern, with `part-2` before `part-10`.

    Each comes with its partition: the values that folders such as `year=2024` give it.
    """
    if Path(source).is_dir():
        root, matches = Path(source), [Path(source)]
    else:
        parts = Path(source).parts
        n_fixed = next(at for at, part in enumerate(parts) if re.search(r"[*?\[]", part))
        root = Path(*parts[:n_fixed])
        matches = list(map(Path, glob.glob(os.fspath(source), recursive=True)))  # noqa: PTH207
    found = set()
    for match in matches:
        if any((match / log).is_dir() for log in ("_delta_log", ".hoodie")):
            raise RownetError("It is a versioned table, which keeps deleted rows. Export it first.")
        inside = glob.glob("**", root_dir=match, recursive=True) if match.is_dir() else [""]  # noqa: PTH207
        found |= {(match / each).relative_to(root) for each in inside}
    filled = [each for each in found if (root / each).is_file() and (root / each).stat().st_size]
    tables = sorted(tables_among(filled), key=_natural_order)
    return {root / each: _partition(each) for each in tables}


def tables_among[AnyPath: PurePath](paths: Sequence[AnyPath]) -> list[AnyPath]:
    """Those with a table's suffix or, if none has, all but the documents. Never hidden files."""
    shown = [path for path in paths if not any(map(_is_hidden, path.parts))]
    tables = [path for path in shown if _TABLE.search(path.name)]
    return tables or [path for path in shown if not _ABOUT.match(path.name)]


def _is_hidden(name: str) -> bool:
    """Such as .DS_Store, Spark's _SUCCESS and Excel's ~$book.xlsx."""
    return name.startswith((".", "_", "~$")) and "=" not in name


def _natural_order(path: PurePath) -> list[str | int]:
    words = re.split(r"([0-9]+)", path.as_posix())
    return [*(int(word) if at % 2 else word for at, word in enumerate(words)), -1, path.name]


def _partition(path: PurePath) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in path.parts[:-1])
    return {
        unquote(key): None if value in ("", _BLANK_PARTITION) else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }
