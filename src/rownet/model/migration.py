"""Bring the contents of a format 1 file to format 2, in place, with the same predictions."""

from collections.abc import MutableMapping
from typing import Any

import numpy as np

from rownet.features.encoders.quantities import LARGEST_INPUT
from rownet.tables.table import Array

Folders = MutableMapping[str, dict[str, Array]]

QUANTITY_TENSORS = (
    *("fill", "centre", "scale", "range", "flagged", "embedded", "unembedded", "skewed"),
    *("ramp_start", "ramp_end", "ramp_slope", "rank_base"),
)


def from_format_1(saved: dict[str, Any], folders: Folders) -> None:
    plan = folders.pop("encoder")
    folders.update(_encoders(plan))
    saved["about"]["first_format"] = 1
    for role in saved["encoder"]["roles"]:
        role["notation"] = {"limits_are_blank": True}
    has_linear = saved["about"].get("settings", {}).get("linear_member")
    for at, member in enumerate(saved["members"]):
        if member["kind"] == "network":
            tensors = folders[f"member{at}"]
            _reorder_inputs(tensors, plan)
            if has_linear and "layer0.weight" not in tensors:
                member["kind"] = "linear"
        elif member["kind"] == "torch":
            member["feed"] = {"n_inputs": member.pop("n_inputs")}
    if (errors := folders["head"].pop("error_quantiles", None)) is not None:
        n_columns = sum(each["role"] != "drop" for each in saved["encoder"]["roles"])
        for at, column in enumerate(errors.T):
            folders[f"distribution{at}"] = _one_width(column, n_columns)


def _encoders(plan: dict[str, Array]) -> Folders:
    """Format 1 had one plan for all roles."""
    n_keyed = len(plan["key_column"]) - len(plan["tie_source"])
    quantities = {
        "cycle_source": plan["part_source"],
        "cycles": np.stack([plan[f"part_{name}"] for name in ("offset", "period", "step")]),
        "limits": np.outer([-1, 1], np.full(len(plan["fill"]), LARGEST_INPUT)),
    }
    categories = ("hot_column", "hot_code", "level_column", "level_count")
    return {
        "encoder.quantities": quantities | {name: plan[name] for name in QUANTITY_TENSORS},
        "encoder.categories": {name: plan[name] for name in categories}
        | {"key_column": plan["key_column"][:n_keyed]},
        "encoder.recurring": {
            "source": plan["tie_source"],
            "count": plan["tie_count"],
            "values": plan["tie_value"].astype(np.float64),
            "exact_from": np.array([np.finfo(np.float32).max], np.float64),
        },
    }


def _reorder_inputs(tensors: dict[str, Array], plan: dict[str, Array]) -> None:
    """The tails of skewed numbers came after the one-hot levels, and now come before them."""
    n_tails, first = len(plan["skewed"]), len(plan["unembedded"]) + len(plan["flagged"])
    n_mixes = tensors["numbers.mix"].shape[1] if "numbers.mix" in tensors else 0
    weight = "layer0.weight" if "layer0.weight" in tensors else "output.weight"
    starts = {"direct.scale": first, weight: first + len(plan["embedded"]) * (n_mixes + 1)}
    for name in starts.keys() & tensors.keys():
        block = slice(starts[name], starts[name] + len(plan["hot_code"]) + n_tails)
        tensors[name] = tensors[name].copy()
        tensors[name][block] = np.roll(tensors[name][block], n_tails, axis=0)


def _one_width(errors: Array, n_columns: int) -> dict[str, Array]:
    """Format 1 had absolute errors, at even steps of coverage, that served every row."""
    half = np.linspace(0, 0.5, len(errors))
    return {
        "origin": np.array(0.0),
        "unit": np.array(1.0),
        "ramp_column": np.empty(0, np.int32),
        "ramp_start": np.empty(0),
        "ramp_end": np.empty(0),
        "slopes": np.empty((0, 3)),
        "intercepts": np.zeros(3),
        "knots": np.zeros(1),
        "levels": np.concatenate(
            [0.5 - half[:0:-1], [0.5 - 1e-12, 0.5, 0.5 + 1e-12], 0.5 + half[1:]]
        ),
        "table": np.concatenate([-errors[::-1], [0], errors])[None],
        "widening": np.zeros(n_columns),
        "support": np.array([-np.inf, np.inf]),
        "n_rows": np.array(np.inf),
    }
