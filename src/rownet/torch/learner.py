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
from rownet.torch.building import build, input_dtype, set_weights, weights_of
from rownet.torch.devices import accelerator, find_device, own_randomness
from rownet.torch.endings import find_ending, try_out
from rownet.torch.layers import has_batch_norm, trace_layers
from rownet.torch.losses import loss_function, target_tensor
from rownet.torch.member import Outline, TorchMember, run
from rownet.torch.optimizers import Descent
from rownet.training.learner import NO_ROW, Job, Stretch, Tensors

STARTING = 0
N_TRIAL_ROWS = 13
"""An uncommon width, so that outputs with their axes swapped do not pass for right."""
SECONDS_PER_STRETCH = 0.1
PRODUCTS_FOR_A_GPU = 2e7
"""Parameters times rows in a batch. With fewer, a step is mostly dispatch, which no GPU speeds."""


class TorchLearner:
    def __init__(self, source: Any, dataset: EncodedData, job: Job) -> None:
        settings, self.source = job.settings, source
        self.device = device = find_device(settings.device)
        self.seed = int(job.rng(STARTING).integers(2**31))
        start = job.start.outline.seed if isinstance(job.start, TorchMember) else self.seed
        module, self.outline = _examined(source, dataset, settings, start)
        self.signature = _signature(module, isinstance(source, nn.Module))
        if job.start:
            set_weights(module, job.start.tensors)
        self.module = module.to(device)
        self.descent = Descent(self.module, settings, device)
        self.dataset = dataset
        self.encoded_targets = target_tensor(dataset.encoded_targets, device)
        weighted = bool(np.ptp(dataset.weights) > 0)
        self.row_weights = torch.tensor(dataset.weights, device=device) if weighted else None
        paired = self.outline.ending.paired
        self.loss = loss_function(settings.loss, dataset, paired, weighted, device)
        self.smallest_batch = 2 if has_batch_norm(module) else 1
        self.steps_per_stretch = 2

    def advance(self, stretch: Stretch) -> float:
        """The host waits for the device once, at the end."""
        if not len(stretch.rates):
            return 0.0
        began = time.monotonic()
        sizes = np.count_nonzero(stretch.batches != NO_ROW, axis=1)
        batches = torch.from_numpy(stretch.batches).to(self.device)
        matrix = torch.from_numpy(self.dataset.take(stretch.batches).direct)
        matrix = matrix.to(self.device, input_dtype(self.module))
        losses = []
        self.module.train()
        with own_randomness(self.seed, self.device) as reseed, torch.enable_grad():
            for at, rate in enumerate(stretch.rates.tolist()):
                # For each step, so that the model does not depend on where stretches begin.
                reseed(self.seed + stretch.first_step + at)
                batch = matrix[at, : sizes[at]], batches[at, : sizes[at]]
                losses.append(self.descent.step(partial(self._mean_loss, *batch), rate))
        total = float(torch.stack(losses).cpu().numpy() @ sizes)
        seconds_per_step = (time.monotonic() - began + 1e-6) / len(sizes)
        self.steps_per_stretch = max(1, int(SECONDS_PER_STRETCH / seconds_per_step))
        return total

    def _mean_loss(self, matrix: Tensor, rows: Tensor) -> Tensor:
        raw = self.module(matrix)
        outputs = self.outline.ending.read(raw if len(rows) > 1 else raw.reshape(1, -1))
        losses = self.loss(outputs, self.encoded_targets.index_select(0, rows))
        if self.row_weights is not None:
            losses = losses * self.row_weights.index_select(0, rows)
        return losses.mean() if losses.ndim else losses

    def outputs(self, inputs: Inputs) -> Array:
        with own_randomness(self.seed, self.device):
            return run(self.module.eval(), self.outline.ending, inputs.direct, self.device)

    def row_losses(self, outputs: Array, encoded_targets: Array) -> Array:
        given = (
            torch.tensor(outputs, device=self.device),
            target_tensor(encoded_targets, self.device),
        )
        with torch.no_grad():
            return np.broadcast_to(
                self.loss(*given).cpu().numpy().astype(np.float64), len(encoded_targets)
            )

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
                "The checkpoint is from a run with another module. "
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

    def style(self, settings: Settings) -> Style:
        return "matrix"

    def place(self, dataset: EncodedData, settings: Settings) -> tuple[str, int]:
        name = str(settings.device)
        if name == "auto":
            _, outline = _examined(self.source, dataset, settings, seed=0)
            size, n_rows = settings.batch_size, len(dataset.encoded_targets)
            n_parameters = sum(layer.n_parameters for layer in outline.layers)
            products = n_parameters * (n_rows if size == "full" else min(size, n_rows))
            name = accelerator() if products >= PRODUCTS_FOR_A_GPU else "cpu"
        find_device(name)
        return name, 1

    def learner(self, dataset: EncodedData, job: Job) -> TorchLearner:
        return TorchLearner(self.source, dataset, job)

    def advance(self, learners: Sequence[Any], stretches: Sequence[Stretch]) -> list[float]:
        return [each.advance(stretch) for each, stretch in zip(learners, stretches, strict=True)]

    def __repr__(self) -> str:
        return "torch"


def _examined(
    source: Any, dataset: EncodedData, settings: Settings, seed: int
) -> tuple[nn.Module, Outline]:
    """A fresh module, checked against the table, and what was learned about it."""
    task, n_outputs = dataset.head.task, dataset.objective.width
    spread_out = np.linspace(0, len(dataset.splitter.strata) - 1, N_TRIAL_ROWS).astype(int)
    matrix = dataset.take(spread_out).direct
    with own_randomness(seed):
        module = build(source, matrix.shape[1], n_outputs).eval()
        rows = torch.tensor(matrix, dtype=input_dtype(module))
        try_out(module, rows)  # gives lazy layers their weights
        untouched = weights_of(module)
        ending = find_ending(module, rows, task, n_outputs, settings.scale_target)
        layers = trace_layers(module.eval(), rows)
        set_weights(module, untouched)
    return module, Outline(matrix.shape[1], n_outputs, seed, ending, layers)


def _signature(module: nn.Module, has_own_weights: bool) -> Array:
    """Tells a checkpoint of this module from one of another."""
    text = re.sub(r" at 0x\w+", "", repr(module))
    summed = digest(text, weights_of(module) if has_own_weights else {})
    return np.frombuffer(summed.encode(), np.uint8)
