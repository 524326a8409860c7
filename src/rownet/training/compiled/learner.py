"""One built-in network in training, and the back end that steps it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np

from rownet.data.encoded import EncodedData
from rownet.features.encoders import Style
from rownet.features.inputs import Inputs
from rownet.model import Network
from rownet.network.initial import Widths, init_parameters, is_trained, linear_layers
from rownet.network.monotone import monotone_parameters
from rownet.objectives.losses import Loss
from rownet.settings.resolved import Settings
from rownet.tables.table import Array
from rownet.training import log_link
from rownet.training.compiled.devices import find_device, place
from rownet.training.compiled.feed import Feed
from rownet.training.compiled.optimizers import Constants, init_optimizer_state
from rownet.training.compiled.packing import Packing
from rownet.training.compiled.padding import Padding
from rownet.training.compiled.programs import MAX_PROGRAMS, program
from rownet.training.compiled.step import Hyperparameters, State, StepConfig, row_losses
from rownet.training.compiled.user_loss import require_independent_rows
from rownet.training.informed_init import inform
from rownet.training.learner import Job, Stretch, Tensors
from rownet.training.target_encoding import fit_target_encoding

STARTING = 0


class CompiledLearner:
    def __init__(self, dataset: EncodedData, job: Job) -> None:
        settings, inputs, rng = job.settings, dataset.encoder.widths, job.rng(STARTING)
        self.architecture = architecture = settings.architecture
        if not isinstance(settings.loss, Loss):
            n_outputs = dataset.targets.n_outputs
            require_independent_rows(settings.loss, n_outputs, dataset.encoded_targets)
        seed = int(rng.integers(2**32))
        self.curvature = curvature = log_link.curvature(dataset, settings, job.start)
        as_learned = log_link.on_log_scale(dataset, curvature)
        means = fit_target_encoding(as_learned, job, seed) if inputs.keys else None
        self.fixed = {"keys.means": means.table} if means else {}
        self.fixed |= {"output.curvature": np.array([curvature], np.float32)} if curvature else {}
        if means and job.start:  # levels that the new rows lack keep their means
            np.copyto(means.table, job.start.tensors["keys.means"], where=means.table == 0)
        widths = Widths(
            numbers=inputs.numbers,
            direct=inputs.direct + (inputs.keys * means.table.shape[1] if means else 0),
            level_columns=inputs.levels,
            levels=dataset.encoder.n_levels,
            outputs=dataset.objective.width,
        )
        tensors = init_parameters(
            architecture, widths, rng, settings.recipe.frequency, settings.recipe.loudness
        )
        if settings.recipe.informed_start:
            inform(tensors, as_learned, job.train, means, settings.recipe.smallest_scale)
        if monotone := dataset.encoder.monotone:
            tensors |= monotone_parameters(tensors, len(monotone.source), rng)
        has_levels = bool(dataset.encoder.schema.levels)
        self.padding = Padding.of(widths, tensors, linear_layers(architecture)[0], has_levels)
        start = self.padding.add(job.start.tensors if job.start else tensors)
        trained = {name: each for name, each in start.items() if is_trained(name)}
        self.config = StepConfig(
            replace(architecture, dropout=tuple(map(float, settings.has_dropout))),
            settings.loss,
            settings.optimizer,
            not settings.recipe.tuned_steps,
            l1=settings.l1 > 0,
            # A user's optimiser may treat each tensor by its name or its shape.
            packing=Packing.of(trained) if isinstance(settings.optimizer, str) else Packing(),
        )
        self.device = find_device(settings.device)
        hyperparameters = _hyperparameters(settings, sum(widths.blocks), curvature, seed)
        self.now, self.hyperparameters = jax.device_put(
            (_init_state(self.config, start), hyperparameters), self.device
        )
        n_weights = sum(each.size for each in tensors.values())
        self.feed = Feed(dataset, job, means, self.padding.widths, n_weights)
        self.steps_per_stretch = self.feed.n_steps
        self.smallest_batch = 2 if any(settings.batch_norm) else 1
        self.program: Callable[..., Any] | None = None
        self._own_loss = jax.jit(partial(row_losses, settings.loss))

    def outputs(self, inputs: Inputs) -> Array:
        return np.asarray(self.member(self.weights()).outputs(inputs))

    def row_losses(self, outputs: Array, encoded_targets: Array) -> Array:
        loss = self.config.loss
        if isinstance(loss, Loss):
            return log_link.judging(loss, self.curvature)(outputs, encoded_targets)
        return np.asarray(self._own_loss(outputs, encoded_targets))

    def weights(self) -> Tensors:
        packed = self.now.averages or self.now.parameters
        named = self.config.packing.unpack({n: np.asarray(each) for n, each in packed.items()})
        return self.padding.remove(named | self.now.statistics)

    def member(self, weights: Tensors) -> Network:
        return Network(self.architecture, {**weights, **self.fixed})

    def state(self) -> Tensors:
        return {str(at): np.asarray(leaf) for at, leaf in enumerate(jax.tree.leaves(self.now))}

    def restore(self, state: Tensors) -> None:
        leaves = [state[str(at)] for at in range(len(state))]
        self.now = jax.device_put(
            jax.tree.unflatten(jax.tree.structure(self.now), leaves), self.device
        )


class CompiledBackend:
    def style(self, settings: Settings) -> Style:
        return settings.recipe.style

    def place(self, dataset: EncodedData, settings: Settings) -> tuple[str, int]:
        return place(dataset, settings)

    def learner(self, dataset: EncodedData, job: Job) -> CompiledLearner:
        return CompiledLearner(dataset, job)

    def advance(self, learners: Sequence[Any], stretches: Sequence[Stretch]) -> list[float]:
        arguments = [
            (each.now, each.hyperparameters, *each.feed.gather(stretch))
            for each, stretch in zip(learners, stretches, strict=True)
        ]
        first = learners[0]
        first.program = first.program or program(first.config, arguments, first.device)
        losses = []
        for learner, (state, loss) in zip(learners, first.program(arguments), strict=True):
            learner.now = state
            losses.append(float(loss))
        return losses

    def __repr__(self) -> str:
        return "built-in"


def _hyperparameters(
    settings: Settings, n_inputs: int, curvature: float, seed: int
) -> Hyperparameters:
    recipe, as_float = settings.recipe, partial(np.array, dtype=np.float32)
    rates = recipe.first_layer_rate, recipe.adam_rate
    constants = settings.momentum, settings.weight_decay, *rates, n_inputs
    others = settings.l1, settings.dropout, recipe.level_dropout, curvature
    return Hyperparameters._make(
        [Constants._make(map(as_float, constants)), *map(as_float, others), np.uint32(seed)]
    )


def _init_state(config: StepConfig, tensors: Tensors) -> State:
    parameters = {name: each for name, each in tensors.items() if is_trained(name)}
    parameters = config.packing.pack(np, parameters)
    statistics = {name: each for name, each in tensors.items() if not is_trained(name)}
    if isinstance(config.optimizer, str):
        # The named optimisers start from zeros, and JAX would compile a program for each shape.
        shapes = tuple((name, each.shape) for name, each in parameters.items())
        memory = _optimizer_state_shapes(config.optimizer, config.textbook, shapes)
        memory = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), memory)
    else:
        memory = init_optimizer_state(config.optimizer, config.textbook, parameters)
    # Batch norm's statistics belong to the present weights, not to their average.
    return State(
        parameters, statistics, memory, {} if config.textbook or statistics else parameters
    )


@lru_cache(maxsize=MAX_PROGRAMS)
def _optimizer_state_shapes(
    optimizer: str, textbook: bool, shapes: tuple[tuple[str, Any], ...]
) -> Any:
    parameters = {name: np.empty(shape, np.float32) for name, shape in shapes}
    return jax.eval_shape(partial(init_optimizer_state, optimizer, textbook), parameters)
