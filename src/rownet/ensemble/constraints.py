"""Match `monotonic_cst` to the columns of a table, or refuse it by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from rownet.errors import RownetError, did_you_mean
from rownet.features.roles import ColumnRole
from rownet.model.head import Head


def signs_of(
    constraints: Mapping[Any, int] | Sequence[int], roles: Sequence[ColumnRole], head: Head
) -> dict[str, int]:
    """For each constrained column in use: 1 if the members' outputs must rise with it, else -1."""
    by_name = {each.name: each for each in roles}
    by_position = dict(enumerate(by_name))
    if not isinstance(constraints, Mapping):
        if constraints and len(constraints) != len(roles):
            raise RownetError(
                f"monotonic_cst has {len(constraints):,} values for {len(roles):,} columns. Give "
                'one for each column, or name some, as in {"income": 1, "debt": -1}.'
            )
        constraints = dict(zip(by_name, constraints, strict=False))
    signs: dict[str, int] = {}
    for key, sign in constraints.items():
        name = str(key) if str(key) in by_name else by_position.get(key, str(key))
        if name not in by_name:
            raise RownetError(
                f"monotonic_cst names {name!r}, which is not among the columns to learn from. "
                + did_you_mean(name, by_name)
            )
        if signs.setdefault(name, sign) != sign:
            raise RownetError(f"monotonic_cst gives {name!r} two directions. Keep one.")
        if sign and by_name[name].role not in ("number", "date", "drop"):
            raise RownetError(
                f"monotonic_cst names {name!r}, which has the role {by_name[name].role} "
                f"({by_name[name].reason}), so its values have no order. If they are numbers, "
                "give it the role number."
            )
    if any(signs.values()) and head.task not in ("regression", "binary"):
        kind = "several labels" if head.task == "multilabel" else f"{len(head.classes)} classes"
        raise RownetError(f"monotonic_cst is for regression or two classes, not for {kind}.")
    flip = 1 if head.positive else -1  # an output is the logit of the second class
    in_use = (name for name, each in by_name.items() if each.role != "drop")
    return {name: flip * signs[name] for name in in_use if signs.get(name)}
