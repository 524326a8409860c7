"""Try a fresh module on some rows of the table, before any training."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn

from rownet.data.encoded import EncodedData
from rownet.errors import RownetError
from rownet.features.encoders import Style
from rownet.settings.resolved import Settings
from rownet.torch.building import build, set_weights, weights_of
from rownet.torch.devices import own_randomness
from rownet.torch.endings import find_ending, try_out
from rownet.torch.feeding import Arguments, Feed
from rownet.torch.layers import trace_layers
from rownet.torch.member import Outline
from rownet.torch.signatures import is_bare_factory, takes_codes

N_TRIAL_ROWS = 13
"""An uncommon width, so that outputs with their axes swapped do not pass for right."""


def style_for(source: Any) -> Style:
    with own_randomness(0):
        return "codes" if takes_codes(source() if is_bare_factory(source) else source) else "matrix"


def examined(
    source: Any, dataset: EncodedData, settings: Settings, seed: int
) -> tuple[nn.Module, Outline]:
    """A fresh module, checked against the table, and what was learned about it."""
    task, n_outputs, feed = dataset.head.task, dataset.objective.width, Feed.of(dataset.encoder)
    inputs = dataset.take(
        np.linspace(0, len(dataset.splitter.strata) - 1, N_TRIAL_ROWS).astype(int)
    )
    inputs.levels[-2:] = feed.made_up().levels  # so that an embedding too small fails at once
    with own_randomness(seed):
        module = build(source, feed, n_outputs).eval()
        rows = feed.arguments(module, inputs)
        feed = _accepted(module, feed, rows)  # this also gives lazy layers their weights
        untouched = weights_of(module)
        ending = find_ending(module, feed, rows, task, n_outputs, settings.scale_target)
        layers = trace_layers(module.eval(), feed, rows)
        set_weights(module, untouched)
    return module, Outline(feed, n_outputs, seed, ending, layers)


def _accepted(module: nn.Module, feed: Feed, rows: Arguments) -> Feed:
    """If the table has no numbers or no categories, find how the module wants to be told."""
    try:
        try_out(module, feed, rows)
    except RownetError as refusal:
        if all(each.numel() for each in rows):
            raise
        feed = replace(feed, none_if_empty=True)
        try:
            try_out(module, feed, rows)
        except RownetError:
            raise refusal from refusal.__cause__
    return feed
