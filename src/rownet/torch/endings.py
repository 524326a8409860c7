"""Find out what a module puts out, and read that as logits or scaled targets."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from rownet.errors import RownetError
from rownet.features.targets import Task
from rownet.torch.feeding import Arguments, Feed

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
    pooled_as: Task | None = None
    """The task, for an ensemble such as TabM that gives [rows, heads, outputs]."""

    def of_each_head(self, raw: Tensor) -> Tensor:
        """[rows * heads, outputs] float32. Each head is trained on its own loss."""
        outputs = raw.float().flatten(0, -2) if raw.ndim > 1 else raw.float()[:, None]
        if self.undo == "softmax":
            outputs = outputs.clamp_min(SMALLEST_CHANCE).log()
        elif self.undo == "sigmoid":
            outputs = outputs.logit(LAST_STEP_BELOW_ONE)
        return outputs[:, 1:] - outputs[:, :1] if self.paired else outputs

    def read(self, raw: Tensor) -> Tensor:
        """[rows, outputs] float32: the heads' mean value, or the logit of their mean chance."""
        outputs = self.of_each_head(raw)
        if self.pooled_as is None:
            return outputs
        heads = torch.unflatten(outputs, 0, raw.shape[:2])
        if self.pooled_as == "regression":
            return heads.mean(dim=1)
        if self.pooled_as == "multiclass":
            return heads.log_softmax(dim=2).logsumexp(dim=1)
        return logsigmoid(heads).logsumexp(dim=1) - logsigmoid(-heads).logsumexp(dim=1)


def find_ending(
    module: nn.Module, feed: Feed, rows: Arguments, task: Task, n_outputs: int, scale_target: bool
) -> Ending:
    """Run the module on some rows. That also changes its batch-norm statistics."""
    raw = try_out(module.eval(), feed, rows)
    width = _checked_width(raw, len(rows[0]), task, n_outputs)
    trained = try_out(module.train(), feed, rows)
    _checked_width(trained, len(rows[0]), task, n_outputs)
    ending = _ending(raw, trained, task, width != n_outputs, scale_target)
    return replace(ending, pooled_as=task) if raw.ndim == 3 else ending


def _ending(raw: Tensor, trained: Tensor, task: Task, paired: bool, scale_target: bool) -> Ending:
    squash = _squash(raw)
    if task == "regression":
        if squash != "none" and scale_target:
            raise _refusal(squash, "which cannot reach a standardised target", "scale_target=False")
        return Ending()
    if _squash(trained) != squash:
        last = squash if squash != "none" else _squash(trained)
        raise _refusal(last, "but not both in training and in predicting")
    if squash == "none":
        return Ending(paired=paired)
    if squash == "sigmoid" and not paired and task != "multiclass":
        return Ending("sigmoid")
    if "sigmoid" in squash:
        raise _refusal(squash, "whose outputs are neither logits nor the chances of these classes")
    if task == "multilabel":
        raise _refusal(squash, "which allows a row only one of the labels")
    if not _adds_up(raw if squash == "softmax" else raw.exp()):
        raise _refusal(squash, "but not over two or more classes along the last dim")
    return Ending("softmax" if squash == "softmax" else "none", paired=task == "binary")


def try_out(module: nn.Module, feed: Feed, rows: Arguments) -> Any:
    numbers, *codes = (each.clone() for each in rows)
    try:
        with torch.enable_grad():  # a leaf allows no in-place step, hence the second copy
            return feed.call(module, (numbers.requires_grad_().clone(), *codes))
    except (
        RuntimeError,
        ValueError,
        IndexError,
        TypeError,
        AttributeError,
        AssertionError,
    ) as error:
        shapes = " and ".join(str(tuple(each.shape)) for each in rows)
        advice = (
            "Dates and blanks add numbers, and code 0 is for unknown levels, so pass a class or "
            "function of (n_num, cardinalities, n_outputs)"
            if codes
            else "Categories and blanks add inputs, so pass a class or function of (n_inputs, "
            "n_outputs), or begin with nn.LazyLinear. To be given (x_num, x_cat), a function takes "
            "(n_num, cardinalities, n_outputs)"
        )
        raise RownetError(
            f"The table is encoded as {feed}, and the module failed on rows of shape {shapes}: "
            f"{error}. {advice}."
        ) from error


def _checked_width(raw: Any, n_rows: int, task: Task, n_outputs: int) -> int:
    widths = (1, 2) if task == "binary" else (n_outputs,)
    if isinstance(raw, Tensor) and 1 <= raw.ndim <= 3 and len(raw) == n_rows:
        width = raw.shape[-1] if raw.ndim > 1 else 1
        if width in widths:
            return width
    found = f"shape {tuple(raw.shape)}" if isinstance(raw, Tensor) else type(raw).__name__
    raise RownetError(
        f"This {task} task needs {' or '.join(map(str, widths))} output(s) for each row: one "
        f"tensor of shape ({n_rows}, {widths[0]}) for {n_rows} rows, or ({n_rows}, heads, "
        f"{widths[0]}) from an ensemble. The module returned {found}."
    )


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
    if chances.ndim < 2 or chances.shape[-1] < 2 or (chances < 0).any():
        return False
    tolerance = max(1e-5, 4 * torch.finfo(chances.dtype).eps)
    return bool(((chances.sum(dim=-1) - 1).abs() < tolerance).all())


def _refusal(squash: str, reason: str, other_way: str = "") -> RownetError:
    otherwise = f", or use {other_way}" if other_way else ""
    return RownetError(f"The module ends in {squash}, {reason}. Remove that last step{otherwise}.")
