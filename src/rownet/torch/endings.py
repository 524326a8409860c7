"""Find out what a module puts out, and read that as logits or scaled targets."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from rownet.errors import RownetError
from rownet.features.targets import Task

SQUASHES = {
    "Softmax": "softmax",
    "SafeSoftmax": "softmax",
    "LogSoftmax": "log-softmax",
    "Sigmoid": "sigmoid",
    "LogSigmoid": "log-sigmoid",
}
"""By their names in autograd's graph, where layers and functional calls look alike."""
PASS_THROUGH = (
    *("Alias", "Clamp", "Clone", "Permute", "ReshapeAlias", "Select", "Slice", "Squeeze"),
    *("T", "ToCopy", "Transpose", "UnsafeView", "Unsqueeze", "View"),
)
SMALLEST_CHANCE = 1e-30
LAST_STEP_BELOW_ONE = 2.0**-24


@dataclass(frozen=True)
class Ending:
    undo: str = "none"
    """The last step, where it must be undone: softmax, sigmoid or none."""
    paired: bool = False
    """Two outputs for two classes, where rownet counts one: the log-odds of the second."""

    def read(self, raw: Tensor) -> Tensor:
        """[rows, outputs] float32."""
        outputs = raw.float() if raw.ndim == 2 else raw.float()[:, None]
        if self.undo == "softmax":
            outputs = outputs.clamp_min(SMALLEST_CHANCE).log()
        elif self.undo == "sigmoid":
            outputs = outputs.logit(LAST_STEP_BELOW_ONE)
        return outputs[:, 1:] - outputs[:, :1] if self.paired else outputs


def find_ending(
    module: nn.Module, rows: Tensor, task: Task, n_outputs: int, scale_target: bool
) -> Ending:
    """Run the module on some rows. That also changes its batch-norm statistics."""
    raw = try_out(module.eval(), rows)
    width = _checked_width(raw, len(rows), task, n_outputs)
    squash = _squash(raw)
    trained = try_out(module.train(), rows)
    _checked_width(trained, len(rows), task, n_outputs)
    if task == "regression":
        if squash != "none" and scale_target:
            raise _refusal(squash, "which cannot reach a standardised target", "scale_target=False")
        return Ending()
    if _squash(trained) != squash:
        last = squash if squash != "none" else _squash(trained)
        raise _refusal(last, "but not both in training and in predicting")
    if squash == "none":
        return Ending(paired=width != n_outputs)
    if squash == "sigmoid" and width == n_outputs and task != "multiclass":
        return Ending("sigmoid")
    if "sigmoid" in squash:
        raise _refusal(squash, "whose outputs are neither logits nor the chances of these classes")
    if task == "multilabel":
        raise _refusal(squash, "which allows a row only one of the labels")
    if not _adds_up(raw if squash == "softmax" else raw.exp()):
        raise _refusal(squash, "but not over two or more classes along dim=1")
    return Ending("softmax" if squash == "softmax" else "none", paired=task == "binary")


def try_out(module: nn.Module, rows: Tensor) -> Any:
    try:
        with torch.enable_grad():
            return module(rows.clone().requires_grad_().clone())  # a leaf allows no in-place step
    except (RuntimeError, ValueError, IndexError, TypeError) as error:
        raise RownetError(
            f"The table is encoded as {rows.shape[1]:,} inputs, and the module failed on a tensor "
            f"of shape {tuple(rows.shape)}: {error}. Categories and blanks add inputs, so pass a "
            "class or function of (n_inputs, n_outputs), or begin with nn.LazyLinear."
        ) from error


def _checked_width(raw: Any, n_rows: int, task: Task, n_outputs: int) -> int:
    widths = (1, 2) if task == "binary" else (n_outputs,)
    shapes = [(n_rows, width) for width in widths] + [(n_rows,)] * (n_outputs == 1)
    if not isinstance(raw, Tensor) or tuple(raw.shape) not in shapes:
        found = f"shape {tuple(raw.shape)}" if isinstance(raw, Tensor) else type(raw).__name__
        raise RownetError(
            f"This {task} task needs {' or '.join(map(str, widths))} output(s) for each row: "
            f"one tensor of shape {shapes[0]} for {n_rows} rows. The module returned {found}."
        )
    return raw.numel() // n_rows


def _squash(raw: Tensor) -> str:
    node = raw.grad_fn
    while node and (step := node.name().partition("Backward")[0]) in PASS_THROUGH:
        node = node.next_functions[0][0]
    if node and step in SQUASHES:
        return SQUASHES[step]
    # A softmax that is written out by hand shows only in its values.
    if _adds_up(raw):
        return "softmax"
    return "log-softmax" if _adds_up(raw.exp()) else "none"


def _adds_up(chances: Tensor) -> bool:
    """Whether each row is a distribution over two or more classes."""
    if chances.ndim < 2 or chances.shape[1] < 2 or (chances < 0).any():
        return False
    tolerance = max(1e-5, 4 * torch.finfo(chances.dtype).eps)
    return bool(((chances.sum(dim=1) - 1).abs() < tolerance).all())


def _refusal(squash: str, reason: str, other_way: str = "") -> RownetError:
    otherwise = f", or use {other_way}" if other_way else ""
    return RownetError(f"The module ends in {squash}, {reason}. Remove that last step{otherwise}.")
