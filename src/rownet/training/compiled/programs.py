"""A bounded cache of compiled programs, shared by every member, fold and fit in the process."""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, cast

import jax
import jax.numpy as jnp

from rownet.training.compiled.disk_cache import load_or_compile
from rownet.training.compiled.step import StepConfig, run_steps

MAX_PROGRAMS = 64
"""Each holds about 4 MB and 90 memory mappings, of which Linux allows a process 65,530."""
CPU_OPTIONS: dict[str, Any] = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_parallel_codegen_split_count": 1,
    "xla_cpu_multi_thread_eigen": False,
}
"""Chosen for short compiling, and to keep each member on one thread."""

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
    on_device = jax.sharding.make_single_device_sharding(device)  # type: ignore[no-untyped-call]
    arguments = structure.unflatten(shaped(*each, sharding=on_device) for each in shapes)

    def compile_program() -> Any:
        lowered = jax.jit(partial(_train_together, config)).lower(arguments)
        if device.platform != "cpu":
            return lowered.compile()
        try:
            return lowered.compile(CPU_OPTIONS)
        except jax.errors.JaxRuntimeError:  # XLA's options come and go
            return lowered.compile(_known_options(device))

    if not config.is_built_in:  # a user's function has no name that outlives the process
        return cast(Callable[..., Any], compile_program())
    description = repr((config, structure, shapes))
    return cast(Callable[..., Any], load_or_compile(description, device, compile_program))


def _known_options(device: Any) -> dict[str, Any]:
    nothing, known = jax.jit(lambda x: x).lower(jax.device_put(0.0, device)), {}
    for name, value in CPU_OPTIONS.items():
        with suppress(jax.errors.JaxRuntimeError):
            nothing.compile({name: value})
            known[name] = value
    return known


def _train_together(config: StepConfig, arguments: list[Any]) -> list[Any]:
    if len(arguments) == 1:
        return [run_steps(config, *arguments[0])]
    stacked = jax.tree.map(lambda *parts: jnp.stack(parts), *arguments)
    results = jax.vmap(partial(run_steps, config))(*stacked)
    return [jax.tree.map(lambda part, at=at: part[at], results) for at in range(len(arguments))]
