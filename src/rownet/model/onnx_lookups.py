"""The look-ups that the array API cannot express, as ONNX operators.

Each serves all columns with one table, so that the graph does not grow with the columns.
"""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from string import ascii_lowercase, ascii_uppercase

import ndonnx as ndx
import numpy as np
from ndonnx.extensions import static_map
from spox.opset.ai.onnx import v17, v20, v21

from rownet.features.encoders.recurring import RecurringEncoder, comparable
from rownet.features.levels import TRUTH, UNKNOWN, Levels
from rownet.features.roles import ColumnRole
from rownet.tables.evidence import code_values
from rownet.tables.frames import LARGEST_EXACT

# Bounded, because casting a number that float64 cannot hold would fail the whole batch.
NUMBER = r"[+-]?([0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})(e[+-]?[0-9]{1,2})?"
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def level_codes(categories: Sequence[Levels], cells: ndx.Array) -> ndx.Array:
    """`Levels.code` of each cell: [rows, categories] strings -> int32."""
    trimmed = _trimmed(ndx.reshape(cells, (-1,)))
    names = [(*each.names, *each.missing) for each in categories]
    exact = _look_up(categories, names, trimmed)

    spellings = [[form for name in each for form in _spellings(name)] for each in names]
    lowered = _lowered(trimmed)
    loose = _look_up(categories, spellings, lowered)
    if numbers := _numbers_among(names):
        respelled = static_map(_as_numbers(lowered), numbers, "")
        by_value = _look_up(categories, [list(numbers.values())] * len(names), respelled)
        loose = ndx.where(loose != UNKNOWN, loose, by_value)
    codes = ndx.astype(ndx.where(exact != UNKNOWN, exact, loose), ndx.int32)
    return ndx.reshape(codes, (-1, len(categories)))  # an empty look-up loses the static width


def without_codes(roles: Sequence[ColumnRole], quantities: ndx.Array) -> ndx.Array:
    """NaN in place of each column's missing-value codes: [rows, quantities]."""
    per_column = [code_values(each.notation) for each in roles]
    for codes in zip_longest(*per_column, fillvalue=np.nan):
        quantities = ndx.where(quantities == ndx.asarray(np.array(codes)), np.nan, quantities)
    return quantities


def recurring_codes(encoder: RecurringEncoder, quantities: ndx.Array) -> ndx.Array:
    """`RecurringEncoder.codes`: [rows, columns whose numbers recur] int32."""
    distinct, pairs, codes = encoder.look_up
    values = ndx.take(quantities, ndx.asarray(encoder.source, dtype=ndx.int64), axis=1)
    values = comparable(ndx, values, ndx.asarray(encoder.exact_from))
    position = static_map(values, {value: at for at, value in enumerate(distinct.tolist())}, -1)
    wanted = position * len(encoder.count) + ndx.asarray(np.arange(len(encoder.count)))
    code_of = dict(zip(pairs.tolist(), codes.tolist(), strict=True))
    return ndx.astype(static_map(wanted, code_of, UNKNOWN), ndx.int32)


def _look_up(
    categories: Sequence[Levels], spellings: Sequence[Sequence[str]], cells: ndx.Array
) -> ndx.Array:
    """The codes of cells that have one of their column's spellings. `Levels` decides each."""
    prefixes = [f"{at}:" for at in range(len(categories))]
    code_of = {
        prefix + spelling: code
        for prefix, levels, known in zip(prefixes, categories, spellings, strict=True)
        for spelling in known
        if (code := levels.code(spelling)) != UNKNOWN
    }
    keys = ndx.asarray(np.array(prefixes)) + ndx.reshape(cells, (-1, len(prefixes)))
    return static_map(keys, code_of, UNKNOWN)


def _spellings(name: str) -> list[str]:
    """What `_lowered` makes of a name in each usual case, and the words for 1 and 0."""
    cases = name, name.lower(), name.upper(), name.title(), name.capitalize(), name.casefold()
    return [*(each.translate(_ASCII_LOWER) for each in cases), *TRUTH]


def _numbers_among(names: Sequence[Sequence[str]]) -> Mapping[float, str]:
    """One spelling for each number that some level stands for."""
    numbers = {}
    for name in (name for each in names for name in each):
        try:
            value = float(TRUTH.get(name.casefold(), name))
        except ValueError:
            continue
        if abs(value) < LARGEST_EXACT:
            numbers[value] = repr(value)
    return numbers


def _trimmed(cells: ndx.Array) -> ndx.Array:
    """ONNX has no strip, but a split into at most one piece takes the spaces off."""
    pieces, _ = v20.string_split(cells.unwrap_spox(), maxsplit=0)
    no_piece = ndx.full_like(cells, "")[:, None]
    return ndx.concat([ndx.asarray(pieces), no_piece], axis=1)[:, 0]


def _lowered(cells: ndx.Array) -> ndx.Array:
    """A to Z only: the C locale is the one that every machine has."""
    lowered = v17.string_normalizer(cells.unwrap_spox(), case_change_action="LOWER", locale="C")
    return ndx.asarray(v21.reshape(lowered, v21.const([-1])))


def _as_numbers(cells: ndx.Array) -> ndx.Array:
    is_number = ndx.asarray(v20.regex_full_match(cells.unwrap_spox(), pattern=NUMBER))
    return ndx.astype(ndx.where(is_number, cells, "NaN"), ndx.float64)
