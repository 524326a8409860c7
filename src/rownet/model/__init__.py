"""The fitted, predict-only model, its file and its export."""

from rownet.model.members import Layer, Member, Network
from rownet.model.model import Model

__all__ = ["Layer", "Member", "Model", "Network"]
