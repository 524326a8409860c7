"""The words of a row's text that mattered most, by the linear model that reads that column."""

from typing import TYPE_CHECKING

import numpy as np

from rownet.features.schema import strings
from rownet.tables.table import Array, Table

if TYPE_CHECKING:
    from rownet.model.model import Model

MAX_WORDS = 5
MIN_FRACTION = 0.25
"""Of the effect of the row's strongest word."""
ALL_SCORES = -1
"""For two classes, which share one score, and for very many, whose scores are mixed."""


def telling_words(model: Model, name: str, table: Table, outputs: Array) -> list[tuple[str, ...]]:
    """For each row, the strongest first. `outputs` gives the place of each row's response."""
    encoder = model.encoder
    if encoder.texts[name].weights.shape[1] != len(model.head.scale) or model.task == "binary":
        outputs = np.full(len(outputs), ALL_SCORES)
    (role,) = (each for each in encoder.schema.texts if each.name == name)
    text = strings(role, table[name])
    wanted = list(zip(text.codes.tolist(), outputs.tolist(), strict=True))
    found = {
        (code, output): _strongest(encoder.texts[name].word_effects(text.levels[code]), output)
        for code, output in set(wanted)
        if code >= 0
    }
    return [found.get(each, ()) for each in wanted]


def _strongest(effects: dict[str, Array], output: int) -> tuple[str, ...]:
    if not effects:
        return ()
    words, by_score = list(effects), np.abs([*effects.values()])
    sizes = by_score.sum(axis=1) if output == ALL_SCORES else by_score[:, output]
    largest = np.argsort(-sizes, kind="stable")[:MAX_WORDS]
    return tuple(words[at] for at in largest if sizes[at] > MIN_FRACTION * sizes.max())
