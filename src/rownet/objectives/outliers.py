"""Tell a wild target, such as 999999 or -999 typed for "unknown", from an honest heavy tail."""

import re

import numpy as np

from rownet.tables.table import Array

MIN_ROWS, MIN_TAIL, MAX_TAIL = 20, 10, 40
MIN_LEAP = 4.0
"""A wild value lies at least this many times as far from the median as the next one."""
CHANCE, CHANCE_FOR_A_CODE = 1e-5, 1e-3
"""How unlikely that leap must be, for a tail as heavy as the one below it."""
FRACTION_OF_STRAYS, MIN_STRAYS, MAX_STRAYS = 0.003, 2, 3000
"""More far values than this, if they are not codes, are a part of the data."""
MAX_FRACTION_OF_CODES = 0.3
_CODE = re.compile(
    r"-?9{2,}[0-9]?(\.9+)?|-([1-8])\2{2,}|-[1-9]0+|-?(32767|32768|65535|214748364[78])"
)


def wild_targets(values: Array) -> Array:
    """For targets [rows, targets]: whether each row holds a value that cannot be a measurement."""
    wild = np.zeros(len(values), bool)
    for column in values.T if len(values) >= MIN_ROWS else ():
        ordered = np.sort(column)
        for sign in (1, -1):
            inwards = ordered[::-sign]
            if (least := _least_wild(inwards, sign)) is not None:
                wild |= column >= least if sign > 0 else column <= least
    return wild


def _least_wild(inwards: Array, sign: int) -> float | None:
    """Of values sorted from one end, the wild one nearest to the others."""
    n_rows = len(inwards)
    most = min(MAX_STRAYS, max(MIN_STRAYS, int(FRACTION_OF_STRAYS * n_rows)))
    firsts = np.flatnonzero(np.append(True, inwards[1:] != inwards[:-1]))[: most + 2 * MAX_TAIL]
    distinct, counts = inwards[firsts], np.diff(firsts)
    distances = sign * (distinct / 2 - inwards[n_rows // 2] / 2)
    # Against the whole bulk, since one side of a skewed target may be very short.
    floor = abs(inwards[int(0.35 * n_rows)] / 2 - inwards[int(0.65 * n_rows)] / 2)
    found, strays, codes = None, 0, 0
    for at, value in enumerate(distinct[:-2].tolist()):
        is_code = bool(_CODE.fullmatch(f"{value:.15g}"))
        count = int(counts[at])
        codes, strays = codes + count * is_code, strays + count * (not is_code)
        too_many = strays > most or codes > MAX_FRACTION_OF_CODES * n_rows
        if too_many or not value or distances[at] <= 0:
            break
        if distances[at] >= MIN_LEAP * (distances[at + 1] + floor):
            below = distances[at + 1 :][:MAX_TAIL]
            chance = _chance_of_leap(distances[at] + floor, below[below > 0] + floor, at + 1)
            found = value if chance < (CHANCE if strays else CHANCE_FOR_A_CODE) else found
        if not strays and _is_far_code(value, distinct[at + 1 :], inwards[firsts[at + 1] :]):
            found = value
    return found


def _chance_of_leap(distance: float, below: Array, rank: int) -> float:
    """In a Pareto tail, the k-th gap between sorted logarithms, times k, is exponential.

    The gaps below give its mean (Hill, 1975). Few gaps leave that unsure, and excuse more.
    """
    if len(below) < MIN_TAIL:
        return 1.0
    gaps = -np.diff(np.log(below)) * np.arange(1, len(below))
    return float((1 + rank * np.log(distance / below[0]) / gaps.sum()) ** -len(gaps))


def _is_far_code(value: float, distinct: Array, others: Array) -> bool:
    """A negative code among amounts, or any code far from a scale of few steps such as 1 to 5."""
    if value < 0 <= min(others[0], others[-1]):
        return bool(value <= -99)
    steps = len(distinct) <= min(MAX_TAIL, len(others) / 10)
    return bool(steps and abs(value - others[0]) > 2 * MIN_LEAP * abs(others[0] - others[-1]))
