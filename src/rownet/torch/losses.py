"""A named loss, or the user's own, as a function of tensors."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from rownet.data.encoded import EncodedData
from rownet.errors import RownetError
from rownet.objectives.losses import CrossEntropy, Loss

RowLosses = Callable[[Tensor, Tensor], Tensor]
"""Outputs and targets in; a loss for each row out or, where all rows weigh the same, their mean."""


def loss_function(
    loss: Any, dataset: EncodedData, paired: bool, weighted: bool, device: torch.device
) -> RowLosses:
    if isinstance(loss, CrossEntropy):
        return partial(_cross_entropy, reduction="none" if weighted else "mean")
    if isinstance(loss, Loss):
        return partial(loss.rows, torch)
    if isinstance(loss, nn.BCELoss) or loss is functional.binary_cross_entropy:
        raise RownetError(
            "A loss is given logits, even if the module ends in sigmoid, and BCELoss takes "
            "probabilities. Use nn.BCEWithLogitsLoss, or leave loss unset."
        )
    of_classes = isinstance(loss, nn.CrossEntropyLoss | nn.NLLLoss) or loss in (
        functional.cross_entropy,
        functional.nll_loss,
    )
    of_logits = isinstance(loss, nn.BCEWithLogitsLoss)
    of_logits |= loss is functional.binary_cross_entropy_with_logits
    task = dataset.head.task
    if isinstance(loss, nn.Module):
        loss = copy.deepcopy(loss).to(device)
        if weighted and hasattr(loss, "reduction"):
            loss.reduction = "none"
    by_class = task == "multiclass" or (
        task == "binary" and (of_classes or paired) and not of_logits
    )
    function = partial(_own_loss, loss, by_class, weighted)
    _try_out(function, dataset, device)
    return function


def _cross_entropy(outputs: Tensor, truth: Tensor, reduction: str) -> Tensor:
    if truth.ndim == 1:
        return functional.cross_entropy(outputs, truth, reduction=reduction)
    losses = functional.binary_cross_entropy_with_logits(outputs, truth, reduction=reduction)
    return losses.mean(dim=1) if losses.ndim else losses


def _own_loss(loss: Any, by_class: bool, weighted: bool, outputs: Tensor, truth: Tensor) -> Tensor:
    if by_class:
        if truth.ndim == 2:
            outputs, truth = functional.pad(outputs, (1, 0)), truth[:, 0].long()
        # Log-probabilities are logits too, so NLLLoss and CrossEntropyLoss both come out right.
        outputs = outputs.log_softmax(dim=1)
    losses: Tensor = loss(outputs, truth)
    if losses.ndim:
        return losses.reshape(len(outputs), -1).mean(dim=1)
    # Row by row, so that a function may return a mean and rows can still be weighted.
    return torch.vmap(loss)(outputs[:, None], truth[:, None]) if weighted else losses


def _try_out(function: RowLosses, dataset: EncodedData, device: torch.device) -> None:
    truth = target_tensor(dataset.encoded_targets[:8], device)
    outputs = torch.full((len(truth), dataset.targets.n_outputs), 0.25, device=device)
    task = dataset.head.task
    try:
        with torch.enable_grad():
            losses = function(outputs.requires_grad_(), truth)
            (gradient,) = torch.autograd.grad(losses.sum(), outputs)
    except (RuntimeError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise RownetError(
            f"The loss does not suit this {task} task. It is called as loss(outputs, targets) on "
            f"tensors, and must return a mean or one value for each row: {error}"
        ) from error
    if task != "regression" and not gradient.any():
        raise RownetError(
            f"The loss does not change with the module's {outputs.shape[1]} output(s), so nothing "
            "would be learned. For one output, use nn.BCEWithLogitsLoss."
        )


def target_tensor(truth: Any, device: torch.device) -> Tensor:
    return torch.tensor(truth, dtype=torch.long if truth.ndim == 1 else None, device=device)
