"""A named loss, or the user's own, as a function of tensors."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rownet.data.encoded import EncodedData
from rownet.errors import RownetError
from rownet.objectives.losses import CrossEntropy, Loss

LossFunction = Callable[[Tensor, Tensor], Tensor]
"""Outputs and targets in; a loss for each row out, or one number for them all."""

N_TRIAL_ROWS = 256
ROWS_PER_PASS = 2048
"""A loss that compares rows takes memory by the square of their number."""
FAILURES = (RuntimeError, ValueError, TypeError, AttributeError, IndexError)


@dataclass(frozen=True)
class Criterion:
    function: LossFunction

    @classmethod
    def of(cls, loss: Any, dataset: EncodedData, paired: bool, device: torch.device) -> Criterion:
        weighted = bool(np.ptp(dataset.weights) > 0)
        if isinstance(loss, CrossEntropy):
            return cls(partial(_cross_entropy, reduction="none" if weighted else "mean"))
        if isinstance(loss, Loss):
            return cls(partial(loss.rows, torch))
        function = _own_function(loss, dataset.head.task, paired, weighted, device)
        outputs, truth = _trial_rows(dataset, device)
        whole = _try_out(function, outputs, truth, dataset.head.task)
        if weighted and not whole.ndim:
            by_row = partial(_row_by_row, function)
            with suppress(*FAILURES):
                if torch.allclose(by_row(outputs, truth).mean(), whole, rtol=1e-5, atol=0):
                    return cls(by_row)
        return cls(function)

    def mean(self, outputs: Tensor, truth: Tensor, weights: Tensor | None) -> Tensor:
        """A loss that has no value for each row, such as a pairwise one, has weighted gradients."""
        losses = self.function(outputs, truth)
        if weights is None:
            return losses.mean() if losses.ndim else losses
        if losses.ndim:
            return (losses * weights).mean()
        outputs.register_hook(lambda gradient: gradient * weights[:, None])  # type: ignore[no-untyped-call]
        return losses

    @torch.no_grad()
    def of_rows(self, outputs: Tensor, truth: Tensor) -> Tensor:
        """[rows]. Where the loss is one number, the rows that it was taken on share it."""
        losses = outputs.new_empty(len(outputs))
        n_passes = -(-len(outputs) // ROWS_PER_PASS)
        for first in range(n_passes):  # interleaved, since the rows may be sorted by their target
            rows = slice(first, None, n_passes)
            losses[rows] = self.function(outputs[rows].contiguous(), truth[rows].contiguous())
        return losses


def _cross_entropy(outputs: Tensor, truth: Tensor, reduction: str) -> Tensor:
    if truth.ndim == 1:
        return functional.cross_entropy(outputs, truth, reduction=reduction)
    losses = functional.binary_cross_entropy_with_logits(outputs, truth, reduction=reduction)
    return losses.mean(dim=1) if losses.ndim else losses


def _own_function(
    loss: Any, task: str, paired: bool, weighted: bool, device: torch.device
) -> LossFunction:
    if isinstance(loss, nn.BCELoss) or loss is functional.binary_cross_entropy:
        raise RownetError(
            "A loss is given logits, even if the module ends in sigmoid, and BCELoss takes "
            "probabilities. Use nn.BCEWithLogitsLoss, or leave loss unset."
        )
    inner = getattr(loss, "func", loss)
    of_classes = isinstance(loss, nn.CrossEntropyLoss | nn.NLLLoss)
    of_classes |= inner in (functional.cross_entropy, functional.nll_loss)
    of_logits = isinstance(loss, nn.BCEWithLogitsLoss)
    of_logits |= inner is functional.binary_cross_entropy_with_logits
    if isinstance(loss, nn.Module):
        loss = copy.deepcopy(loss).to(device)
        if weighted and hasattr(loss, "reduction"):
            loss.reduction = "none"
    by_class = task == "multiclass" or (
        task == "binary" and (of_classes or paired) and not of_logits
    )
    return partial(_own_loss, loss, by_class)


def _own_loss(loss: Any, by_class: bool, outputs: Tensor, truth: Tensor) -> Tensor:
    if by_class:
        if truth.ndim == 2:
            outputs, truth = functional.pad(outputs, (1, 0)), truth[:, 0].long()
        # Log-probabilities are logits too, so NLLLoss and CrossEntropyLoss both come out right.
        outputs = outputs.log_softmax(dim=1)
    losses: Tensor = loss(outputs, truth)
    return losses.reshape(len(outputs), -1).mean(dim=1) if losses.ndim else losses


def _row_by_row(function: LossFunction, outputs: Tensor, truth: Tensor) -> Tensor:
    losses: Tensor = torch.vmap(function)(outputs[:, None], truth[:, None])
    return losses


def _trial_rows(dataset: EncodedData, device: torch.device) -> tuple[Tensor, Tensor]:
    """Made-up outputs, and real targets among which are every class and each target's extremes."""
    targets, rng = dataset.encoded_targets, np.random.default_rng(0)
    if targets.ndim == 1:
        rare = np.unique(targets, return_index=True)[1]
    else:
        rare = np.concatenate([targets.argmin(axis=0), targets.argmax(axis=0)])
    rows = np.concatenate([rng.integers(len(targets), size=N_TRIAL_ROWS), rare])
    outputs = rng.uniform(0.1, 0.9, (len(rows), dataset.objective.width)).astype(np.float32)
    return torch.tensor(outputs, device=device), target_tensor(targets[rows], device)


def _try_out(function: LossFunction, outputs: Tensor, truth: Tensor, task: str) -> Tensor:
    outputs = outputs.clone().requires_grad_()
    try:
        with torch.enable_grad():
            losses = function(outputs, truth)
            (gradient,) = torch.autograd.grad(losses.sum(), outputs)
    except FAILURES as error:
        raise RownetError(
            f"The loss does not suit this {task} task. It is called as loss(outputs, targets) on "
            f"tensors, and must return one number, or one for each row: {error}"
        ) from error
    if not gradient.any():
        advice = " For one output, use nn.BCEWithLogitsLoss." * (task == "binary")
        raise RownetError(
            f"The loss does not change with the module's {outputs.shape[1]} output(s), so nothing "
            f"would be learned.{advice}"
        )
    return losses.detach()


def target_tensor(truth: Any, device: torch.device) -> Tensor:
    return torch.tensor(truth, dtype=torch.long if truth.ndim == 1 else None, device=device)
