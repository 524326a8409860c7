"""pandas' periods as Arrow and Parquet store them: a count since 1970, and a frequency."""

import json
from typing import Any

import numpy as np

from rownet.errors import RownetError
from rownet.tables.table import Array
from rownet.tables.times import DAY

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTHS_IN = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_SECONDS_IN = {"D": DAY, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}


def are_periods(dtype: Any) -> bool:
    """Whether a Polars dtype holds them."""
    return bool(hasattr(dtype, "ext_name") and dtype.ext_name() == "pandas.period")


def period_starts(periods: Any) -> Array:
    """When each period of a Polars series starts, in seconds since 1970. NaN is a blank."""
    frequency = json.loads(periods.dtype.ext_metadata())["freq"]
    unit, _, ends_on = frequency.lstrip("0123456789").partition("-")
    counts = np.asarray(periods.ext.storage().to_numpy(), np.float64)
    if unit in _SECONDS_IN:
        return counts * _SECONDS_IN[unit]
    if unit == "W":  # the week numbered 0 that ends on a Sunday began on 22 December 1969
        return np.asarray((7 * counts - 10 + _WEEKDAYS.index(ends_on or "SUN")) * DAY)
    if unit not in _MONTHS_IN:
        raise RownetError(f"Periods of {frequency!r} cannot be read. Store them as timestamps.")
    months = _MONTHS_IN[unit] * np.nan_to_num(counts) + _MONTHS.index(ends_on or "DEC") - 11
    seconds = months.astype(np.int64).astype("M8[M]").astype("M8[s]").astype(np.int64)
    return np.asarray(np.where(np.isnan(counts), np.nan, seconds))
