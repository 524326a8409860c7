"""What was read: each column's role and why, and the task."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rownet.cli.screen import Cell, Screen, short, some
from rownet.features.roles import ColumnRole

MAX_LINES = 24
MAX_LINES_FOR_A_ROLE = 5
MAX_NAMES, MAX_CLASSES = 2, 8
STYLES = {
    "number": "cyan",
    "category": "magenta",
    "date": "blue",
    "text": "green",
    "drop": "yellow",
}
USES = {
    "group": "no group is on both sides of a split",
    "weight": "each row's weight",
    "fold": "each row's fold",
}


def show_columns(
    screen: Screen, roles: Sequence[ColumnRole], set_apart: Mapping[str, str] | None = None
) -> None:
    rows: list[Sequence[Cell]] = [
        (short(name), (use, "green"), USES[use])
        for name, use in (set_apart or {}).items()
        if use in USES
    ]
    screen.say()
    if len(roles) <= MAX_LINES:
        rows += [(short(each.name), role_cell(each.role), each.reason) for each in roles]
        screen.table(["column", "role", "why"], rows, "llw")
    else:
        screen.table(["columns", "role", "why"], rows + _grouped(roles), "wlw")


def role_cell(role: str) -> Cell:
    return role, STYLES[role]


def _grouped(roles: Sequence[ColumnRole]) -> list[Sequence[Cell]]:
    """One line for the columns that share a role and a reason."""
    rows: list[Sequence[Cell]] = []
    for role in STYLES:
        by_reason = defaultdict(list)
        for each in roles:
            if each.role == role:
                by_reason[each.reason].append(each.name)
        lines = sorted(by_reason.items(), key=lambda line: -len(line[1]))
        if rest := [name for _, names in lines[MAX_LINES_FOR_A_ROLE:] for name in names]:
            lines[MAX_LINES_FOR_A_ROLE:] = [("various; --json lists all", rest)]
        rows += [(some(names, MAX_NAMES), role_cell(role), reason) for reason, names in lines]
    return rows


def show_task(
    screen: Screen, task: str, names: Sequence[str], classes: Sequence[object], reason: str = ""
) -> None:
    kind = "regression" if task == "regression" else "classification"
    kind = f"multi-label {kind}" if task == "multilabel" else kind
    screen.section(some(names, MAX_CLASSES) + ":", f"{kind} ({reason})" if reason else kind)
    if task in ("binary", "multiclass"):
        screen.say(f"The classes are {some(classes, MAX_CLASSES)}.")
