"""A bounded cache of compiled programs, shared by every member, fold and fit in the process."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import Any, cast

import jax
import jax.numpy as jnp

from rownet.training.compiled.step import StepConfig, run_steps

MAX_PROGRAMS = 64
"""Each holds about 4 MB and 90 memory mappings, of which Linux allows a process 65,530."""
CPU_OPTIONS: dict[str, Any] = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
}
"""These compile sooner than XLA's defaults, and the result runs no slower."""

_compiling = threading.Lock()


def program(config: StepConfig, arguments: Sequence[Any], device: Any) -> Callable[..., Any]:
    """`run_steps` for learners with these arguments: takes and returns a list, one for each."""
    leaves, structure = jax.tree.flatten(list(arguments))
    shapes = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    with _compiling:  # members that start together wait for one program, not one each
        return _compile(cast(Hashable, config), structure, shapes, device)


@lru_cache(maxsize=MAX_PROGRAMS)
def _compile(config: StepConfig, structure: Any, shapes: Any, device: Any) -> Callable[..., Any]:
    shaped: Any = jax.ShapeDtypeStruct
    on_device = jax.sharding.SingleDeviceSharding(device)
    arguments = structure.unflatten(shaped(*each, sharding=on_device) for each in shapes)
    options = CPU_OPTIONS if device.platform == "cpu" else None
    train_together = partial(_train_together, config)
    return jax.jit(train_together).lower(arguments).compile(options)


def _train_together(config: StepConfig, arguments: list[Any]) -> list[Any]:
    if len(arguments) == 1:
        return [run_steps(config, *arguments[0])]
    stacked = jax.tree.map(lambda *parts: jnp.stack(parts), *arguments)
    results = jax.vmap(partial(run_steps, config))(*stacked)
    return [jax.tree.map(lambda part, at=at: part[at], results) for at in range(len(arguments))]
