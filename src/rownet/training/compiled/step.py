"""The program that is compiled: some training steps in a loop."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from rownet.features.inputs import Inputs, Tensor
from rownet.network.forward import Architecture, Parameters, Predicting, forward, from_log_scale
from rownet.objectives.losses import Loss, Squared
from rownet.objectives.objective import LossFunction
from rownet.training.compiled import user_loss
from rownet.training.compiled.kernels import XP
from rownet.training.compiled.optimizers import Constants, transformation
from rownet.training.compiled.packing import Packing

NORM_MOMENTUM = 0.1
SMALLEST_LOG_RATIO = -4.0
AVERAGING_POWER = 3
"""In the running average of the weights, step t counts as t to this power (Shamir and Zhang,
2013). So it follows the last quarter or so of a run, however long that has been."""


class StepConfig(NamedTuple):
    """All that a program depends on, beside the shapes of its arguments."""

    architecture: Architecture
    """With dropout as 0 or 1: whether a layer has any."""
    loss: Loss | LossFunction
    optimizer: Any
    textbook: bool
    l1: bool
    packing: Packing

    @property
    def is_built_in(self) -> bool:
        """Whether no code of the user's is part of the program."""
        return isinstance(self.optimizer, str) and type(self.loss).__module__.startswith("rownet.")


class Hyperparameters(NamedTuple):
    """Values that a program takes at run time, so that changing one compiles nothing."""

    optimizer: Constants
    l1: Tensor
    dropout: Tensor
    level_dropout: Tensor
    curvature: Tensor
    """Of the log link. 0 without one."""
    seed: Tensor


class Batches(NamedTuple):
    """The rows of some steps, gathered on the host. Each array is [steps, batch, ...].

    So no program depends on the number of rows in a table.
    """

    inputs: Inputs
    encoded_targets: Tensor
    weights: Tensor
    """Negative where a batch is padded."""
    rates: Tensor
    """[steps]."""


class State(NamedTuple):
    parameters: dict[str, Tensor]
    statistics: dict[str, Tensor]
    optimizer: Any
    averages: dict[str, Tensor]
    """The parameters to predict with. A textbook network has none."""


def run_steps(
    config: StepConfig,
    state: State,
    hyperparameters: Hyperparameters,
    batches: Batches,
    span: Tensor,
) -> tuple[State, Tensor]:
    """span: the steps taken before and the steps to take. Also returns the summed loss."""

    def step(at: Tensor, carried: tuple[State, Tensor]) -> tuple[State, Tensor]:
        batch = jax.tree.map(lambda part: part[at], batches)
        state, loss = _step(config, carried[0], hyperparameters, batch, span[0] + at)
        return state, carried[1] + loss

    return jax.lax.fori_loop(0, span[1], step, (state, jnp.float32(0)))  # type: ignore[no-any-return]


def row_losses(loss: Loss | LossFunction, outputs: Tensor, encoded_targets: Tensor) -> Tensor:
    if isinstance(loss, Loss):
        return loss.rows(jnp, outputs, encoded_targets)
    return user_loss.row_losses(loss, outputs, encoded_targets)


def _step(
    config: StepConfig,
    state: State,
    hyperparameters: Hyperparameters,
    batch: Batches,
    n_before: Tensor,
) -> tuple[State, Tensor]:
    present = (batch.weights >= 0).astype(jnp.float32)
    n_rows, seed = present.sum(), hyperparameters.seed + n_before.astype(jnp.uint32)

    def mean_loss(parameters: Parameters) -> tuple[Tensor, dict[str, Tensor]]:
        mode = _Training(config, hyperparameters, seed, present[:, None], n_rows)
        tensors = {**parameters, **state.statistics}
        outputs = forward(XP, config.architecture, tensors, batch.inputs, mode)
        weights = batch.weights * present / n_rows
        if isinstance(config.loss, Squared) and not config.textbook:
            outputs, weights = _through_log_link(hyperparameters.curvature, outputs, weights)
        losses = row_losses(config.loss, outputs, batch.encoded_targets)
        return jnp.sum(losses * weights), mode.statistics

    named = config.packing.unpack(state.parameters)
    (loss, statistics), gradients = jax.value_and_grad(mean_loss, has_aux=True)(named)
    if config.l1:
        for name in filter(lambda name: name.endswith("weight"), gradients):
            gradients[name] += hyperparameters.l1 * jnp.sign(named[name])
    gradients = config.packing.pack(jnp, gradients)
    optimizer = transformation(
        config.optimizer,
        config.textbook,
        batch.rates,
        hyperparameters.optimizer,
        len(batch.weights),
    )
    updates, memory = optimizer.update(gradients, state.optimizer, state.parameters)
    parameters = optax.apply_updates(state.parameters, updates)
    weight = (AVERAGING_POWER + 1) / (AVERAGING_POWER + 1 + n_before)
    averages = {n: mean + weight * (parameters[n] - mean) for n, mean in state.averages.items()}
    return State(parameters, statistics, memory, averages), loss * n_rows


def _through_log_link(curvature: Tensor, z: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """A squared error over the prediction has Poisson's gradient, which keeps the mean true."""
    has_link = curvature > 0
    outputs = jnp.where(has_link, from_log_scale(jnp, z, jnp.where(has_link, curvature, 1)), z)
    log_ratio = jnp.maximum(jax.lax.stop_gradient(curvature * z[:, 0]), SMALLEST_LOG_RATIO)
    return outputs, weights * jnp.exp(-log_ratio)


@dataclass
class _Training(Predicting):
    config: StepConfig
    hyperparameters: Hyperparameters
    seed: Tensor
    present: Tensor
    """[batch, 1]: 0 for padding."""
    n_rows: Tensor
    statistics: dict[str, Tensor] = field(default_factory=dict)
    """The running means and variances after this batch."""

    def drop_levels(self, levels: Tensor) -> Tensor:
        """Some look-ups go to the unknown level, which is how that one is trained."""
        return levels * (
            self._uniform(levels.shape, stream=0) >= self.hyperparameters.level_dropout
        )

    def drop_units(self, h: Tensor, layer: int) -> Tensor:
        if not self.config.architecture.dropout[layer]:
            return h
        rate = self.hyperparameters.dropout[layer]
        kept = self._uniform(h.shape, stream=layer + 1) >= rate
        return h * (kept * (1 / (1 - rate)))

    def moments(self, parameters: Parameters, h: Tensor, layer: int) -> tuple[Tensor, Tensor]:
        mean = jnp.sum(h * self.present, axis=0) / self.n_rows
        squares = jnp.sum(jnp.square(h - mean) * self.present, axis=0)
        unbiased = squares / jnp.maximum(self.n_rows - 1, 1)
        for name, value in {f"norm{layer}.mean": mean, f"norm{layer}.variance": unbiased}.items():
            self.statistics[name] = parameters[name] + NORM_MOMENTUM * (value - parameters[name])
        return mean, squares / self.n_rows

    def _uniform(self, shape: tuple[int, int], stream: int) -> Tensor:
        """From an integer hash: jax.random would cost more than the rest of the step."""
        cells = jnp.arange(shape[0] * shape[1], dtype=jnp.uint32).reshape(shape)
        start = _mix(self.seed * jnp.uint32(64) + jnp.uint32(stream))
        return (_mix(cells * jnp.uint32(0x9E3779B1) + start) >> 8).astype(jnp.float32) * 2.0**-24


def _mix(bits: Tensor) -> Tensor:
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x7FEB352D)
    return (bits ^ (bits >> 15)) * jnp.uint32(0x846CA68B)
