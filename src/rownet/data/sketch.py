"""A sketch of the training rows that shows when many come back, but cannot confirm any one.

It is a Bloom filter with one hash, made so small that about one new row in five matches too. The
targets play no part, so guesses at a row's target cannot be tested against it.
"""

import base64
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.data.identity import input_hashes
from rownet.tables.table import Array

Sketch = Mapping[str, Any]

BITS_PER_ROW = 4
MAX_ROWS = 500_000
"""A larger table is sketched in part, which keeps the sketch under 350 kB of text."""
MAX_SKETCHES = 4
CLEAR_EXCESS = math.log(2000)
"""The log likelihood ratio above which matches are not put down to chance."""


def remembered(data: Examples, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """What `Model.about` keeps of a fit's rows. `earlier` is that of a model that goes on."""
    steering = {use: list(names) for use, names in data.steering.items()}
    sketch = _sketch_of(data)
    others = [each for each in earlier.get("trained_on", ()) if each != sketch]
    before = {use: earlier[use] for use in ("group", "time") if use in earlier}
    return before | steering | {"trained_on": [*others, sketch][-MAX_SKETCHES:]}


def _sketch_of(data: Examples) -> Sketch:
    stride = math.ceil(len(data) / MAX_ROWS)
    hashes = input_hashes(data.roles, data.table.take(slice(None, None, stride)))
    if data.weights is not None and data.weights[::stride].any():
        hashes = hashes[data.weights[::stride] > 0]
    distinct, counts = np.unique(hashes, return_counts=True)
    bits = np.zeros(8 * math.ceil(BITS_PER_ROW * len(distinct) / 8), bool)
    bits[distinct % np.uint64(len(bits))] = True
    # A new row equals some training row about as often as a training row equals another.
    repeats = 1 - np.count_nonzero(counts == 1) / len(hashes)
    return {
        "bits": base64.b64encode(np.packbits(bits).tobytes()).decode(),
        "chance": round(float(repeats + (1 - repeats) * bits.mean()), 4),
    }


def maybe_trained_on(about: Mapping[str, Any], data: Examples) -> Array:
    """The rows that match a sketch which more rows match than chance explains."""
    suspect, hashes = np.zeros(len(data), bool), input_hashes(data.roles, data.table)
    # Equal rows match or miss together, so they count as one piece of evidence.
    distinct = np.unique(hashes)
    for sketch in about.get("trained_on", ()):
        bits = np.unpackbits(np.frombuffer(base64.b64decode(sketch["bits"]), np.uint8)) > 0
        size = np.uint64(len(bits))
        matched = float(bits[distinct % size].mean())
        if _excess(matched, sketch["chance"]) * len(distinct) > CLEAR_EXCESS:
            suspect |= bits[hashes % size]
    return suspect


def _excess(found: float, chance: float) -> float:
    """The log likelihood ratio for each row, of a fraction that lies above its chance."""
    if found <= chance:
        return 0.0
    misses = (1 - found) * math.log((1 - found) / (1 - chance)) if found < 1 else 0.0
    return found * math.log(found / chance) + misses
