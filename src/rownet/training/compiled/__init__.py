"""The built-in network's learner: JAX, with the step loop compiled."""

from rownet.training.compiled.learner import CompiledBackend

__all__ = ["CompiledBackend"]
