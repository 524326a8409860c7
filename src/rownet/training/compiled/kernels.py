"""jax.numpy, with the few operations that XLA's CPU compiler handles badly spelled another way."""

from typing import Any

import jax
import jax.numpy as jnp

from rownet.features.inputs import Tensor


def materialised(x: Tensor) -> Tensor:
    """The same values, computed into a buffer of their own.

    XLA does not vectorise a loop that overwrites one of its inputs, and reuses an input's buffer
    only for a result of the same shape.
    """
    return jax.lax.optimization_barrier(x[None])[0]  # type: ignore[no-untyped-call]


@jax.custom_vjp
def _matmul(left: Tensor, right: Tensor) -> Tensor:
    return left @ right


def _matmul_backward(operands: tuple[Tensor, Tensor], slope: Tensor) -> tuple[Tensor, Tensor]:
    """A product with a transposed left side would be handed to another thread, and waited for."""
    left, right = operands
    slope = materialised(slope)
    return slope @ right.mT, materialised(left.mT) @ slope


_matmul.defvjp(lambda left, right: (left @ right, (left, right)), _matmul_backward)


@jax.custom_jvp
def _abs(x: Tensor) -> Tensor:
    return jnp.abs(x)


_abs.defjvps(lambda tangent, _, x: tangent * jnp.where(x < 0, -1.0, 1.0))


class _Namespace:
    matmul = staticmethod(_matmul)
    abs = staticmethod(_abs)

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)


XP = _Namespace()
