"""Activations, from operations that NumPy, JAX and ndonnx all have."""

from collections.abc import Callable

import numpy as np

from rownet.features.inputs import Namespace, Tensor

SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772


def relu(xp: Namespace, h: Tensor) -> Tensor:
    if xp is np:
        return np.maximum(h, 0)
    # A gradient of 0 at 0, as in PyTorch; `maximum` would give a half.
    return h * xp.astype(h > 0, h.dtype)


def sigmoid(xp: Namespace, h: Tensor) -> Tensor:
    # Through tanh, because 1 / (1 + exp(-h)) has a NaN gradient far below 0.
    return 0.5 + 0.5 * xp.tanh(0.5 * h)


def silu(xp: Namespace, h: Tensor) -> Tensor:
    half = 0.5 * h
    return half * (1 + xp.tanh(half))


def gelu(xp: Namespace, h: Tensor) -> Tensor:
    """The tanh form (Hendrycks and Gimpel, 2016): the array API has no erf."""
    return 0.5 * h * (1 + xp.tanh(0.7978845608028654 * (h + 0.044715 * h * h * h)))


def selu(xp: Namespace, h: Tensor) -> Tensor:
    positive = relu(xp, h)
    return SELU_SCALE * (positive + SELU_ALPHA * (xp.exp(h - positive) - 1))


ACTIVATIONS: dict[str, Callable[[Namespace, Tensor], Tensor]] = {
    "relu": relu,
    "tanh": lambda xp, h: xp.tanh(h),
    "sigmoid": sigmoid,
    "silu": silu,
    "gelu": gelu,
    "selu": selu,
    "none": lambda xp, h: h,
}
