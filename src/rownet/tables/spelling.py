"""Numbers and dates as people spell them, one cell at a time and without Polars.

Some cells have two meanings: `1,234` and `03/04/2024`. A `Reading` holds both, and `Evidence`
from the other cells picks one.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rownet.errors import RownetError, listed

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>"}
    | {"\\n", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
BOOLEANS = {"true": 1.0, "false": 0.0}

# Indices into Reading.values.
POINT, COMMA = 0, 1

# Polars runs these two patterns as well.
CODE = r"^(?:0[0-9]+|[0-9]{16,})$"  # a float would lose the first zero or the last digits
THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_CURRENCY = "[$€£¥₹₩]|USD|EUR|GBP|CHF"
_MEASURE = "[kmμ]?g|lbs?|oz|[kcmμn]?m[23]?|mi|ft|m?[lL]|m?s|min|h|km/h|m/s|mph|k?Wh?|k?Pa|k?Hz"
UNIT = rf"{_CURRENCY}|%|°[CF]?|{_MEASURE}"
_DECORATED = re.compile(
    rf"(?P<sign>[-+(]?)(?:(?P<before>{_CURRENCY}) ?)?(?P<inner>[-(]?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<after> ?(?:{_CURRENCY}|%|°[CF]?)| (?:{_MEASURE}))?(?P<end>[-)]?)"
)
_PLAIN = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.I)
_WITH_MARK = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+"
        rf"{group}[0-9]{{3}})(?:{decimal}([0-9]*))?([eE].+)?"
    )
    for mark, decimal, group in [(POINT, r"\.", ","), (COMMA, ",", r"\.")]
}
_CLOCK = re.compile(
    r"(?:T|,? +|,? at )(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([AP]M)?"
    r" ?(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?$",
    re.I,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_EPOCH = date(1970, 1, 1).toordinal()
_DAY = 86_400
_EXCEL_EPOCH = 25_569  # 1970-01-01 as a spreadsheet's serial number
_LONGEST = 400  # no number or date is longer, and the patterns need not try


class Reading(NamedTuple):
    """What a cell means under each of two conventions; None where it means nothing."""

    values: tuple[float | None, float | None]
    first_is_usual: bool = False
    unit: str = ""

    def value(self, convention: int) -> float:
        """The meaning under `convention`, or else the only meaning."""
        value = self.values[convention]
        return value if value is not None else self.values[1 - convention] or 0.0


@dataclass
class Evidence:
    """What the cells of one column say about the convention that it follows."""

    proven: set[int] = field(default_factory=set)
    doubt: str | None = None  # a cell with two meanings
    first_is_usual: bool = True
    units: set[str] = field(default_factory=set)

    def add(self, cell: str, reading: Reading) -> None:
        first, second = reading.values
        if first is None or second is None:
            self.proven.add(int(first is None))
        elif first != second and (
            self.doubt is None or (self.first_is_usual and not reading.first_is_usual)
        ):
            self.doubt, self.first_is_usual = cell, reading.first_is_usual
        if reading.unit or first or second:
            self.units.add(reading.unit)

    @property
    def mixes_units(self) -> bool:
        """A bare number goes with any unit but percent, beside which it has two meanings."""
        return len(self.units - {""}) > 1 or self.units == {"", "%"}

    def convention(self, proven_nearby: Set[int] = frozenset()) -> int | None:
        """The convention to read with, or None if that would be a guess."""
        if self.doubt is None:
            return int(self.proven == {1})
        proven = self.proven or proven_nearby
        if len(proven) == 1:
            return next(iter(proven))
        return 0 if self.first_is_usual and not proven else None


def is_missing(cell: str) -> bool:
    """Whether the cell is blank, were it in a column of numbers or dates."""
    return cell.strip().lower() in MISSING_MARKERS


def looks_numeric(cell: str) -> bool:
    """Whether the cell is a number in any spelling. Markers such as `NaN` are not."""
    return read_number(cell) is not None


def parse_numbers(cells: Sequence[str], column: str) -> np.ndarray:
    """The cells as float64: NaN for markers and unreadable cells, 1 and 0 for true and false."""
    readings = [read_number(cell) or read_boolean(cell) for cell in cells]
    evidence = _weigh(cells, readings)
    if evidence.mixes_units:
        units = listed(sorted(unit or "none" for unit in evidence.units))
        raise RownetError(
            f"Column {column!r} mixes the units {units}. "
            "Convert it to one unit, or make it a category."
        )
    convention = evidence.convention()
    if convention is None:
        raise RownetError(
            f"Column {column!r} holds {evidence.doubt!r}, which could have decimals or thousands. "
            "Convert the column to numbers first."
        )
    return _values(readings, convention)


def parse_dates(cells: Sequence[str], column: str, expected: bool = False) -> np.ndarray | None:
    """The cells as seconds since 1970 (UTC), NaN for markers; None if they are not all dates.

    Where dates are `expected`, a cell that is no date is NaN too, and the result is never None.
    """
    readings = []
    for cell in cells:
        readings.append(read_date_or_serial(cell) if expected else read_date(cell))
        if not (readings[-1] or expected or is_missing(cell)):
            return None
    if not (expected or any(readings)):
        return None
    evidence = _weigh(cells, readings)
    convention = evidence.convention()
    if convention is None:
        raise RownetError(
            f"Column {column!r} holds {evidence.doubt!r}, which could have the day or the month "
            "first. Convert the column to dates first, or write them as YYYY-MM-DD."
        )
    return _values(readings, convention)


def _weigh(cells: Sequence[str], readings: Sequence[Reading | None]) -> Evidence:
    evidence = Evidence()
    for cell, reading in zip(cells, readings, strict=True):
        if reading:
            evidence.add(cell, reading)
    return evidence


def _values(readings: Sequence[Reading | None], convention: int) -> np.ndarray:
    return np.array([r.value(convention) if r else np.nan for r in readings], np.float64)


Reader = Callable[[str], Reading | None]


def read_boolean(cell: str) -> Reading | None:
    """True as 1 and false as 0, in any case."""
    value = BOOLEANS.get(cell.strip().lower())
    return None if value is None else Reading((value, value))


def read_number(cell: str) -> Reading | None:
    """The cell's value with a decimal point and with a decimal comma."""
    cell = _folded(cell)
    if _PLAIN.fullmatch(cell) and not re.match(THOUSANDS_OR_DECIMALS, cell):
        return Reading((float(cell), None if "." in cell else float(cell)))
    parts = _DECORATED.fullmatch(cell)
    if not parts:
        return None
    signs = parts["sign"] + parts["inner"] + parts["end"]
    if signs not in ("", "+", "-", "()"):
        return None
    unit = (parts["before"] or "") + (parts["after"] or "").strip()
    divisor = (-1 if signs in ("-", "()") else 1) * (100 if unit == "%" else 1)
    point, comma = (_magnitude(parts["digits"], mark, divisor) for mark in (POINT, COMMA))
    if point is None and comma is None:
        return None
    return Reading((point, comma), first_is_usual="," not in cell, unit=unit)


def _magnitude(digits: str, mark: int, divisor: int) -> float | None:
    parts = _WITH_MARK[mark].fullmatch(digits)
    if not parts or not (parts[1] or parts[2]):
        return None
    if parts[3] and not parts[1].isdigit():  # 1.234e5 has no thousands
        return None
    whole = re.sub(r"\D", "", parts[1])
    return float(f"{whole}.{parts[2] or 0}{parts[3] or ''}") / divisor


def _folded(cell: str) -> str:
    """Full-width digits, thin spaces and typographic signs as their ASCII forms."""
    cell = cell.strip()
    if len(cell) > _LONGEST:
        return ""
    if cell.isascii():
        return cell
    if any(unicodedata.category(character) == "No" for character in cell.replace("m²", "")):
        return ""  # folding would turn 10² into 102
    cell = unicodedata.normalize("NFKC", cell).replace("\u2019", "'")
    return cell.replace("\u2212", "-").replace("\u2013", "-")


def read_date(cell: str, year_first: bool = False) -> Reading | None:
    """The cell's seconds since 1970 (UTC) with the day first and with the month first."""
    cell, seconds = _folded(cell), 0.0
    if clock := _CLOCK.search(cell):
        hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("")
        if int(hour) > (12 if half else 23):
            return None
        hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
        zone = int(f"{sign}1") * (60 * int(zone_hours or 0) + int(zone_minutes or 0))
        seconds = 60 * (60 * hours + int(minute) - zone) + float(second.replace(",", ".") or 0)
        cell = cell[: clock.start()]
    first, other = (None if day is None else day + seconds for day in _days(cell, year_first))
    if first is None and other is None:
        return None
    return Reading((first, other), first_is_usual=bool(re.fullmatch(r".+\..+\. ?\d{4}", cell)))


def read_date_or_serial(cell: str, year_first: bool = False) -> Reading | None:
    """As `read_date`, where a date is expected: also 20240131 and a spreadsheet's 45322."""
    if re.fullmatch(r"[0-9]{8}", cell):
        cell = f"{cell[:4]}-{cell[4:6]}-{cell[6:]}"
    elif re.fullmatch(r"[1-9][0-9]{4}(?:[.,][0-9]+)?", cell):
        seconds = round((float(cell.replace(",", ".")) - _EXCEL_EPOCH) * _DAY, 3)
        return Reading((seconds, seconds))
    return read_date(cell, year_first)


@lru_cache(maxsize=8192)
def _days(cell: str, year_first: bool) -> tuple[int | None, int | None]:
    if parts := _YEAR_FIRST.fullmatch(cell):
        year, month, day = parts.groups()
    elif parts := _YEAR_LAST.fullmatch(cell):
        first, separator, second, year = parts.groups()
        if len(year) == 2 and separator != "/" and len(first + second) < 4:
            return None, None  # 1.2.10 is a version
        if len(year) == 4 or not year_first:
            return _midnight(year, second, first), _midnight(year, first, second)
        year, month, day = first, second, year
    else:
        words = re.split(r"[-/., ]+", _WEEKDAY.sub("", cell.lower()))
        names = [word for word in words if word in _MONTHS]
        numbers = [re.sub(r"(st|nd|rd|th)$", "", word) for word in words if word not in _MONTHS]
        if len(names) != 1 or not re.fullmatch(r"\d\d? (\d\d){1,2}|\d{4} \d\d?", " ".join(numbers)):
            return None, None
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        month = str(_MONTHS[names[0]])
    return (_midnight(year, month, day),) * 2


def _midnight(year: str, month: str, day: str) -> int | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # as strptime has it
    try:
        return (date(century + int(year), int(month), int(day)).toordinal() - _EPOCH) * _DAY
    except ValueError:
        return None
