"""From a table's numbers and level codes to a network's inputs, on any array library."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Namespace = Any
"""An array API namespace: NumPy, jax.numpy or ndonnx.

Write `xp.matmul`, because ndonnx takes a hundred times as long to export `@`."""
Tensor = Any
"""An array of that namespace."""

LARGEST_INPUT = 1e9
SOFT_LIMIT = 3.0


class Inputs(NamedTuple):
    numbers: Tensor
    """[rows, numbers] float32: quantities that the network may embed."""
    direct: Tensor
    """[rows, direct] float32: what goes straight to the first layer."""
    levels: Tensor
    """[rows, large categories] int32: rows of the embedding table; 0 is unknown."""
    keys: Tensor
    """[rows, keyed columns] int32: rows of a member's table of target means; 0 is unknown."""

    def take(self, rows: Any) -> "Inputs":
        return Inputs(*(part[rows] for part in self))


def date_parts(xp: Namespace, plan: Mapping[str, Tensor], quantities: Tensor) -> Tensor:
    """Append each date's place in the year, the week or the day: [rows, quantities + parts]."""
    if not plan["part_source"].shape[0]:
        return quantities
    seconds = xp.take(quantities, plan["part_source"], axis=1) + plan["part_offset"]
    within = seconds - xp.floor(seconds / plan["part_period"]) * plan["part_period"]
    return xp.concat([quantities, xp.floor(within / plan["part_step"])], axis=1)


def scale(xp: Namespace, plan: Mapping[str, Tensor], values: Tensor) -> Tensor:
    """Centre and scale in float64, so that neither 1e300 nor a timestamp loses anything."""
    filled = xp.where(xp.isfinite(values), values, plan["fill"])
    scaled = filled / plan["scale"] - plan["centre"] / plan["scale"]
    return xp.astype(xp.minimum(xp.maximum(scaled, -LARGEST_INPUT), LARGEST_INPUT), xp.float32)


def soft_clip(xp: Namespace, scaled: Tensor) -> Tensor:
    """Clip smoothly to ±SOFT_LIMIT, which tames outliers and keeps their order."""
    return scaled / xp.sqrt(1 + scaled * scaled * SOFT_LIMIT**-2)


def transform(
    xp: Namespace, plan: Mapping[str, Tensor], quantities: Tensor, codes: Tensor, rich: bool
) -> Inputs:
    """Apply an Encoder's plan.

    quantities: [rows, numbers and dates] float64, NaN for a blank.
    codes: [rows, categories + tied numbers] int32, 0 for an unknown level.
    """

    def columns(array: Tensor, name: str) -> Tensor:
        return xp.take(array, plan[name], axis=1)

    values = date_parts(xp, plan, quantities)
    scaled = scale(xp, plan, values)
    blanks = xp.astype(~xp.isfinite(columns(values, "flagged")), xp.float32)
    one_hot = xp.astype(columns(codes, "hot_column") == plan["hot_code"], xp.float32)
    if rich:
        scaled = soft_clip(xp, scaled)
    numbers, direct = columns(scaled, "embedded"), [columns(scaled, "unembedded"), blanks, one_hot]
    if plan["embedded"].shape[0]:
        # Halfway to its rank, a number keeps its distances and spreads its crowded stretches.
        ranks = _ranks(xp, plan, numbers)
        direct.append(columns(numbers - ranks, "skewed"))
        numbers = 0.5 * (numbers + ranks)
    large, keyed = columns(codes, "level_column"), columns(codes, "key_column")
    has_row = (large > 0) & (large <= plan["level_count"])
    return Inputs(
        numbers=numbers,
        direct=xp.concat(direct, axis=1),
        levels=(large + plan["level_offset"]) * xp.astype(has_row, xp.int32),
        keys=(keyed + plan["key_offset"]) * xp.astype(keyed > 0, xp.int32),
    )


def _ranks(xp: Namespace, plan: Mapping[str, Tensor], values: Tensor) -> Tensor:
    """Interpolate each column between its knots, as a sum of ramps: [rows, numbers]."""
    start, end = plan["ramp_start"][:, :, None], plan["ramp_end"][:, :, None]
    along = xp.minimum(xp.maximum(values.mT[:, None, :], start), end) - start
    # Summed in float64, so that a row's rank does not depend on its place in the batch.
    risen = xp.matmul(plan["ramp_slope"][:, None, :], xp.astype(along, xp.float64))
    return xp.astype(risen[:, 0, :].mT, xp.float32) + plan["rank_base"]
