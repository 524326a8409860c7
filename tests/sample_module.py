"""A PyTorch module in a file of its own, so that another process can unpickle it."""

from torch import nn


def small_module(n_inputs, n_outputs):
    hidden = nn.Linear(n_inputs, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1)
    return nn.Sequential(*hidden, nn.Linear(16, n_outputs))
