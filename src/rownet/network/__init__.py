"""Layers and the forward pass, as pure functions of parameters on any array library."""
