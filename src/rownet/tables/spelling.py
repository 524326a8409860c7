"""Numbers and dates as people spell them, one cell at a time and without Polars.

Some cells have two meanings: `1,234` and `03/04/2024`. A `Reading` holds both.
"""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from rownet.tables import times
from rownet.tables.notation import UNSETTLED, Notation
from rownet.tables.units import CURRENCY, MEASURE, plain_unit

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>"}
    | {"\\n", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {"#spill!", "#calc!"}
)
BOOLEANS = {"true": 1.0, "false": 0.0}

# Indices into Reading.values.
POINT, COMMA = 0, 1

# Polars runs these patterns as well.
CODE = r"^(?:0[0-9]+|[0-9]{16,})$"  # a float would lose the first zero or the last digits
THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
INVISIBLE = "\x1b\\[[0-9;]*m|[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
SHIELDED = r'^="(.*)"$'  # how exports keep a spreadsheet from dropping a code's first zeros

_MULTIPLES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
_DECORATED = re.compile(
    rf"(?P<sign>[-+(]?)(?:(?P<before>{CURRENCY}) ?)?(?P<inner>[-(]?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<multiple>[kKMB]|bn)??(?: ?(?P<after>{CURRENCY}|%|°[CF]?|{MEASURE}))?(?P<end>[-)]?)"
)
_PLAIN = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.I)
_WITH_MARK = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+"
        rf"{group}[0-9]{{3}})(?:{decimal}([0-9]*))?([eE].+)?"
    )
    for mark, decimal, group in [(POINT, r"\.", ","), (COMMA, ",", r"\.")]
}
_LIMIT = re.compile(r"(?P<side>[<>≤≥])=? ?(?P<limit>.+)|(?P<least>.+)\+")
_PAST_A_LIMIT = 0.02  # of the limit's size
_BYTE = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_NETWORK_ADDRESS = re.compile(rf"{_BYTE}(?:\.{_BYTE}){{3}}")
_EXCEL_EPOCH = 25_569  # 1970-01-01 as a spreadsheet's serial number
_LONGEST = 400  # no number or date is longer, and the patterns need not try


class Reading(NamedTuple):
    """What a cell means under each of two conventions; None where it means nothing."""

    values: tuple[float | None, float | None]
    first_is_usual: bool = False
    unit: str = ""
    """A number's unit, or a date's zone."""
    short: tuple[int, ...] = ()
    """As in `times.Day`."""

    def value(self, convention: int) -> float:
        """The meaning under `convention`, or else the only meaning."""
        value = self.values[convention]
        return value if value is not None else self.values[1 - convention] or 0.0


def cleaned(cell: str) -> str:
    """A composed cell, without padding, invisible marks or a spreadsheet's shield."""
    if not cell.isascii() or "\x1b" in cell:
        cell = unicodedata.normalize("NFC", re.sub(INVISIBLE, "", cell))
    cell = cell.strip()
    return re.sub(SHIELDED, r"\1", cell) if cell.startswith("=") else cell


def is_missing(cell: str) -> bool:
    """Whether the cell is blank, were it in a column of numbers or dates."""
    return cleaned(cell).lower() in MISSING_MARKERS


def looks_numeric(cell: str) -> bool:
    """Whether the cell is a number in any spelling. Markers such as `NaN` are not."""
    return read_number(cell) is not None


def are_codes(cells: Collection[str]) -> bool:
    """Whether cells that could each be a number are, taken together, codes.

    These are network addresses, labels such as 11E2, and versions that go on from 1.9 to 1.10.
    """
    cells = {cell for cell in cells if not is_missing(cell)}
    if all(map(_NETWORK_ADDRESS.fullmatch, cells)):
        return bool(cells)
    if all(re.fullmatch(r"[0-9]+(E[0-9]+)?", cell) for cell in cells):
        return any(re.match(r"[0-9]{2,}E", cell) for cell in cells)
    if not all(re.fullmatch(r"[0-9]+\.(0|[1-9][0-9]?)", cell) for cell in cells):
        return False
    long_minors = {minor for cell in cells if (minor := int(cell.partition(".")[2])) >= 10}
    counts_on = max(long_minors, default=0) < 10 + 2 * len(long_minors)
    return counts_on and any(cell.endswith(".10") and cell[:-1] in cells for cell in cells)


def read_boolean(cell: str) -> Reading | None:
    """True as 1 and false as 0, in any case."""
    value = BOOLEANS.get(cell.strip().lower())
    return None if value is None else Reading((value, value))


def read_number(cell: str) -> Reading | None:
    """The cell's value with a decimal point and with a decimal comma. A duration is seconds."""
    cell = _folded(cell)
    if _PLAIN.fullmatch(cell) and not re.match(THOUSANDS_OR_DECIMALS, cell):
        return Reading((float(cell), None if "." in cell else float(cell)))
    if not (parts := _DECORATED.fullmatch(cell)):
        found = times.duration(cell)
        return found and Reading((found[0], found[0]), unit=found[1])
    signs = parts["sign"] + parts["inner"] + parts["end"]
    unit, multiple = (parts["before"] or "") + (parts["after"] or ""), parts["multiple"] or ""
    if parts["before"] and parts["after"] == "m":  # £1.2m
        unit, multiple = parts["before"], "M"
    if signs not in ("", "+", "-", "()") or (multiple == "B" and not unit):  # 4B is a seat
        return None
    divisor = (-1 if signs in ("-", "()") else 1) * (100 if unit == "%" else 1)
    sizes = (_magnitude(parts["digits"], mark) for mark in (POINT, COMMA))
    point, comma = (size and size * _MULTIPLES[multiple] / divisor for size in sizes)
    if point is None and comma is None:
        return None
    return Reading((point, comma), first_is_usual="," not in cell, unit=plain_unit(unit))


def read_measurement(cell: str) -> Reading | None:
    """As `read_number`, where a number is expected: also true, and `<1` as just under 1."""
    if reading := read_number(cell) or read_boolean(cell):
        return reading
    parts = _LIMIT.fullmatch(_folded(cell))
    if not parts or not (reading := read_number(parts["limit"] or parts["least"])):
        return None
    step = -_PAST_A_LIMIT if parts["side"] in ("<", "≤") else _PAST_A_LIMIT
    point, comma = (None if v is None else v + step * (abs(v) or 1) for v in reading.values)
    return reading._replace(values=(point, comma))


def _magnitude(digits: str, mark: int) -> float | None:
    parts = _WITH_MARK[mark].fullmatch(digits)
    if not parts or not (parts[1] or parts[2]):
        return None
    if parts[3] and not parts[1].isdigit():  # 1.234e5 has no thousands
        return None
    whole = re.sub(r"\D", "", parts[1])
    return float(f"{whole}.{parts[2] or 0}{parts[3] or ''}")


def _folded(cell: str) -> str:
    """Full-width digits, thin spaces and typographic signs as their ASCII forms."""
    if len(cell := cleaned(cell)) > _LONGEST:
        return ""
    if cell.isascii():
        return cell
    if any(unicodedata.category(character) == "No" for character in re.sub("[mt][²³]", "", cell)):
        return ""  # folding would turn 10² into 102
    cell = unicodedata.normalize("NFKC", cell).replace("\u2019", "'")
    return cell.replace("\u2212", "-").replace("\u2013", "-")


def read_date(cell: str, notation: Notation = UNSETTLED) -> Reading | None:
    """The cell's seconds since 1970 (UTC) with the day first and with the month first."""
    if not (parts := times.split_time(_folded(cell))):
        return None
    text, seconds, zone = parts
    last_year = notation.last_year or times.USUAL_LAST_YEAR
    day = times.day_of(text, notation.date_order == "ymd", last_year)
    first, other = (None if midnight is None else midnight + seconds for midnight in day[:2])
    if first is None and other is None:
        return None
    return Reading((first, other), bool(re.fullmatch(r".+\..+\. ?\d{4}", text)), zone, day.short)


def read_date_or_serial(cell: str, notation: Notation = UNSETTLED) -> Reading | None:
    """As `read_date`, where a date is expected: also 20240131 and a spreadsheet's 45322."""
    if re.fullmatch(r"[0-9]{8}", cell):
        cell = f"{cell[:4]}-{cell[4:6]}-{cell[6:]}"
    elif re.fullmatch(r"[1-9][0-9]{4}(?:[.,][0-9]+)?", cell):
        seconds = round((float(cell.replace(",", ".")) - _EXCEL_EPOCH) * times.DAY, 3)
        return Reading((seconds, seconds))
    return read_date(cell, notation)
