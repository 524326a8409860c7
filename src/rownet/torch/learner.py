"""One PyTorch module in training, and the back end that steps it."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rownet.data.encoded import EncodedData
from rownet.errors import RownetError
from rownet.features.encoders import Style
from rownet.features.inputs import Inputs
from rownet.model.archive import digest
from rownet.settings.resolved import Settings
from rownet.tables.table import Array
from rownet.torch.building import set_weights, weights_of
from rownet.torch.devices import accelerator, find_device, own_randomness
from rownet.torch.examining import examined, style_for
from rownet.torch.feeding import Arguments
from rownet.torch.layers import has_batch_norm
from rownet.torch.losses import Criterion, target_tensor
from rownet.torch.member import TorchMember
from rownet.torch.optimizers import Clipping, Descent
from rownet.training.learner import NO_ROW, Job, Stretch, Tensors

STARTING = 0
UNKNOWN_SHARE = 0.01
"""At least this share of each category's cells are unknown in training, so code 0 is learned."""
SECONDS_PER_STRETCH = 0.1
PRODUCTS_FOR_A_GPU = 2e7
"""Parameters times rows in a batch. With fewer, a step is mostly dispatch, which no GPU speeds."""


class TorchLearner:
    def __init__(self, source: Any, clipping: Clipping, dataset: EncodedData, job: Job) -> None:
        settings, self.source = job.settings, source
        self.device = device = find_device(settings.device)
        self.seed = int(job.rng(STARTING).integers(2**31))
        start = job.start.outline.seed if isinstance(job.start, TorchMember) else self.seed
        module, self.outline = examined(source, dataset, settings, start)
        self.signature = _signature(module, isinstance(source, nn.Module), clipping)
        if job.start:
            set_weights(module, job.start.tensors)
        self.module = module.to(device)
        self.smallest_batch = 2 if has_batch_norm(module) else 1
        n_full, left_over = divmod(len(job.train), job.batch_size)
        n_batches = n_full + (left_over >= self.smallest_batch)
        self.descent = Descent(self.module, settings, clipping, n_batches, device)
        self.hidden_shares = _hidden_shares(dataset, job, device)
        self.dataset = dataset
        self.encoded_targets = target_tensor(dataset.encoded_targets, device)
        weighted = bool(np.ptp(dataset.weights) > 0)
        self.row_weights = torch.tensor(dataset.weights, device=device) if weighted else None
        self.criterion = Criterion.of(settings.loss, dataset, self.outline.ending.paired, device)
        self.steps_per_stretch = 2

    def advance(self, stretch: Stretch) -> float:
        """The host waits for the device once, at the end."""
        if not len(stretch.rates):
            return 0.0
        began = time.monotonic()
        sizes = np.count_nonzero(stretch.batches != NO_ROW, axis=1)
        batches = torch.from_numpy(stretch.batches).to(self.device)
        inputs = self.dataset.take(stretch.batches)
        parts = self.outline.feed.arguments(self.module, inputs, self.device)
        losses = []
        self.module.train()
        with own_randomness(self.seed, self.device) as reseed, torch.enable_grad():
            for at, rate in enumerate(stretch.rates.tolist()):
                # For each step, so that the model does not depend on where stretches begin.
                reseed(self.seed + stretch.first_step + at)
                rows = at, slice(sizes[at])
                arguments = self._with_unknowns(*(each[rows] for each in parts))
                mean_loss = partial(self._mean_loss, arguments, batches[rows])
                losses.append(self.descent.step(mean_loss, rate))
        total = float(torch.stack(losses).cpu().numpy() @ sizes)
        seconds_per_step = (time.monotonic() - began + 1e-6) / len(sizes)
        self.steps_per_stretch = max(1, int(SECONDS_PER_STRETCH / seconds_per_step))
        return total

    def _with_unknowns(self, *arguments: Tensor) -> Arguments:
        if self.hidden_shares is None:
            return arguments
        numbers, codes = arguments
        return numbers, codes * (torch.rand(codes.shape, device=self.device) >= self.hidden_shares)

    def _mean_loss(self, arguments: Arguments, rows: Tensor) -> Tensor:
        raw = self.outline.feed.call(self.module, arguments)
        if len(rows) == 1 and raw.ndim < 2:  # squeeze() has dropped the axis of the rows
            raw = raw.reshape(1, -1)
        outputs = self.outline.ending.of_each_head(raw)
        if len(outputs) > len(rows):
            rows = rows.repeat_interleave(len(outputs) // len(rows))
        weights = None if self.row_weights is None else self.row_weights.index_select(0, rows)
        return self.criterion.mean(outputs, self.encoded_targets.index_select(0, rows), weights)

    def end_epoch(self, cost: float) -> float:
        self.descent.end_epoch(cost)
        return self.descent.rate

    def outputs(self, inputs: Inputs) -> Array:
        with own_randomness(self.seed, self.device):
            return self.outline.outputs(self.module.eval(), inputs, self.device)

    def row_losses(self, outputs: Array, encoded_targets: Array) -> Array:
        truth = target_tensor(encoded_targets, self.device)
        losses = self.criterion.of_rows(torch.tensor(outputs, device=self.device), truth)
        return losses.cpu().numpy().astype(np.float64)

    def weights(self) -> Tensors:
        return weights_of(self.module)

    def member(self, weights: Tensors) -> TorchMember:
        return TorchMember.of(self.source, self.outline, weights)

    def state(self) -> Tensors:
        parts = {"weights": self.weights(), "memory": self.descent.memory()}
        state = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
        return state | {"signature": self.signature}

    def restore(self, state: Tensors) -> None:
        if not np.array_equal(state["signature"], self.signature):
            raise RownetError(
                "The checkpoint is from a run with another module or clipping. "
                "Delete its folder, or name another."
            )

        def part(prefix: str) -> Tensors:
            return {n.removeprefix(prefix): v for n, v in state.items() if n.startswith(prefix)}

        set_weights(self.module, part("weights/"))
        self.descent.restore(part("memory/"))


@dataclass(frozen=True, repr=False)
class TorchBackend:
    source: Any
    """The module's class, a factory or an instance."""
    clipping: Clipping

    def style(self, settings: Settings) -> Style:
        return style_for(self.source)

    def place(self, dataset: EncodedData, settings: Settings) -> tuple[str, int]:
        name = str(settings.device)
        if name == "auto":
            _, outline = examined(self.source, dataset, settings, seed=0)
            size, n_rows = settings.batch_size, len(dataset.encoded_targets)
            n_parameters = sum(layer.n_parameters for layer in outline.layers)
            products = n_parameters * (n_rows if size == "full" else min(size, n_rows))
            name = accelerator() if products >= PRODUCTS_FOR_A_GPU else "cpu"
        find_device(name)
        return name, 1

    def learner(self, dataset: EncodedData, job: Job) -> TorchLearner:
        return TorchLearner(self.source, self.clipping, dataset, job)

    def advance(self, learners: Sequence[Any], stretches: Sequence[Stretch]) -> list[float]:
        return [each.advance(stretch) for each, stretch in zip(learners, stretches, strict=True)]

    def __repr__(self) -> str:
        return "torch"


def _hidden_shares(dataset: EncodedData, job: Job, device: torch.device) -> Tensor | None:
    """How often to hide each category's level. Rare levels are unknown already."""
    if not dataset.encoder.widths.levels:
        return None
    n_unknown = sum((inputs.levels == 0).sum(axis=0) for _, inputs in dataset.chunks(job.train))
    shares = np.maximum(UNKNOWN_SHARE - n_unknown / len(job.train), 0)
    return torch.tensor(shares, dtype=torch.float32, device=device) if shares.any() else None


def _signature(module: nn.Module, has_own_weights: bool, clipping: Clipping) -> Array:
    """Tells a checkpoint of this module from one of another."""
    text = re.sub(r" at 0x\w+", "", f"{module!r} {clipping}")
    summed = digest(text, weights_of(module) if has_own_weights else {})
    return np.frombuffer(summed.encode(), np.uint8)
