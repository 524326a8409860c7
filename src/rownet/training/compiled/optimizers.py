"""Optimisers, chained from Optax's parts with PyTorch's constants."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from rownet.errors import RownetError
from rownet.settings.presets import ADAM_BETAS_IN_MUON
from rownet.training.compiled.kernels import materialised
from rownet.training.compiled.packing import is_decayed, is_hidden_weight

NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
TEXTBOOK_ITERATIONS = 5
NARROW, SMALL_BATCH = 64, 128
"""The recipe iterates three times, which weak interactions need. Up to this rank and batch it
makes do with two, since iterating then takes much of a step."""


class Constants(NamedTuple):
    """They may be traced, so that one compiled program serves all their values."""

    momentum: Any = 0.0
    weight_decay: Any = 0.0
    first_layer_rate: Any = 1.0
    adam_rate: Any = 1.0
    """As in the Recipe."""
    n_inputs: Any = 1.0
    """The first layer's inputs, without padding."""


def transformation(
    optimizer: Any, textbook: bool, rate: Any, constants: Constants, batch_size: int = 1
) -> optax.GradientTransformation:
    momentum = constants.momentum
    penalty = optax.add_decayed_weights(constants.weight_decay, mask=None if textbook else _decayed)
    descend = optax.scale(-rate)
    adam = optax.scale_by_adam(momentum, 0.999 if textbook else 0.95)
    match optimizer:
        case "sgd":
            parts = [penalty, optax.trace(momentum), descend]
        case "adagrad":
            parts = [penalty, optax.scale_by_rss(0.0, eps=1e-20), descend]
        case "adadelta":
            parts = [penalty, optax.scale_by_adadelta(0.9, 1e-6), descend]
        case "rmsprop":
            rms = optax.scale_by_rms(0.99, 1e-8, eps_in_sqrt=False)
            parts = [penalty, rms, optax.trace(momentum), descend]
        case "adam":
            parts = [penalty, adam, descend]
        case "adamw":
            parts = [adam, penalty, descend]
        case "muon":
            orthogonal = _muon(constants, textbook, batch_size)
            muon = optax.chain(optax.trace(momentum, nesterov=True), orthogonal, penalty)
            others = optax.chain(
                optax.scale_by_adam(*ADAM_BETAS_IN_MUON),
                penalty,
                optax.scale(constants.adam_rate),
            )
            parts = [optax.partition({True: muon, False: others}, _in_hidden_layers), descend]
        case optax.GradientTransformation():
            parts = [penalty, optimizer, optax.scale(rate)]
        case _ if callable(optimizer):
            parts = [penalty, optimizer(rate)]
        case _:
            raise RownetError(
                f"optimizer must be a name or an Optax transformation, not {optimizer!r}."
            )
    return optax.chain(*parts)


def init_optimizer_state(optimizer: Any, textbook: bool, parameters: dict[str, Any]) -> Any:
    return transformation(optimizer, textbook, 1.0, Constants()).init(parameters)


def _in_hidden_layers(parameters: dict[str, Any]) -> dict[str, bool]:
    return {name: is_hidden_weight(name) for name in parameters}


def _decayed(parameters: dict[str, Any]) -> dict[str, bool]:
    return {name: is_decayed(name) for name in parameters}


def _muon(constants: Constants, textbook: bool, batch_size: int) -> optax.GradientTransformation:
    """Muon's step (Jordan et al., 2024), without the state and compile time of Optax's own."""

    def step(path: Any, update: jax.Array) -> jax.Array:
        fan_in, gain = update.shape[0], 1.0
        if path[0].key == "layer0.weight":
            fan_in, gain = constants.n_inputs, constants.first_layer_rate
        widening = jnp.maximum(1, update.shape[1] / fan_in) ** 0.5
        is_small = min(update.shape) <= NARROW and batch_size <= SMALL_BATCH
        n_iterations = TEXTBOOK_ITERATIONS if textbook else 2 if is_small else 3
        return _orthogonal(update, n_iterations) * (gain * widening)

    return optax.stateless(lambda updates, _: jax.tree.map_with_path(step, updates))


def _orthogonal(matrix: jax.Array, n_iterations: int) -> jax.Array:
    """Bring every singular value near 1, by Newton-Schulz iteration on the shorter side."""
    a, b, c = NEWTON_SCHULZ
    tall = matrix.shape[0] > matrix.shape[1]
    x = materialised((matrix.T if tall else matrix) / (jnp.linalg.norm(matrix) + 1e-7))
    diagonal = a * np.eye(len(x), dtype=np.float32)
    for _ in range(n_iterations):
        gram = x @ x.T
        x = materialised(diagonal + b * gram + c * (gram @ gram)) @ x
    return jnp.asarray(materialised(x).T if tall else x)
