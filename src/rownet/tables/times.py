"""The grammar of dates, times and durations, and what a column shows about two-digit years."""

import re
from collections.abc import Collection
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from rownet.tables.notation import Zone
from rownet.tables.units import CLOCK, HOURS_MINUTES, MINUTES_SECONDS

DAY = 86_400
USUAL_LAST_YEAR = 2068  # as strptime has it

_EPOCH = date(1970, 1, 1).toordinal()
_TIME_OF_DATE = re.compile(
    r"(?:T|,? +|,? at |(?<=[A-Z]{3}\d{4}):)(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([AP]M)?"
    r" ?(Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?$",
    re.I,
)
_DURATION = re.compile(
    r"(?:(-?\d{1,6}) days?,? \+?)?(-?)(\d{1,4}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d+))? ?([AP]M)?",
    re.I,
)
_COUNTED = re.compile(
    r"(P)?(?:(\d+) ?d(?:ays?)? ?)?T?(?:(\d+) ?h(?:rs?|ours?)? ?)?(?:(\d+) ?m(?:ins?)? ?)?"
    r"(?:(\d+(?:\.\d+)?) ?s(?:ecs?)?)?",
    re.I,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?(?:/\d{4}-\d\d-\d\d)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d)"
_PERIODS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_YEAR}(?:[-/]|-?M)(?P<month>\d\d)",
        rf"{_YEAR}[年M](?P<month>\d\d?)月?",
        rf"(?P<month>\d\d?)/{_YEAR}",
        rf"(?P<month>\d\d)-{_YEAR}",
        rf"{_YEAR}[-/ ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        rf"{_YEAR}-?W(?P<week>\d\d)",
    )
]
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_BIRTH = re.compile(r"birth|born|\bdob\b|_dob|dob_", re.I)


class Day(NamedTuple):
    """A date's midnight, in seconds since 1970, with the day first and with the month first."""

    day_first: int | None
    month_first: int | None
    short: tuple[int, ...] = ()
    """Where the year has two digits: the date's three numbers, or that year if it is certain."""


_NO_DAY = Day(None, None)


def split_time(cell: str) -> tuple[str, float, Zone] | None:
    """A cell's date, the seconds from that date's midnight in UTC, and its zone."""
    if not (clock := _TIME_OF_DATE.search(cell)):
        return cell, 0.0, ""
    hour, minute, second, half, utc, sign, zone_hours, zone_minutes = clock.groups("")
    if int(hour) > (12 if half else 23):
        return None
    offset = int(f"{sign}1") * (60 * int(zone_hours or 0) + int(zone_minutes or 0))
    minutes = 60 * _hours(hour, half) + int(minute) - offset
    zone: Zone = "offset" if offset else "UTC" if utc or sign else ""
    return cell[: clock.start()], 60 * minutes + float(second.replace(",", ".") or 0), zone


def duration(cell: str) -> tuple[float, str] | None:
    """The seconds in a duration or a time of day, and the unit that tells its form."""
    if parts := _DURATION.fullmatch(cell):
        days, sign, first, second, third, fraction, half = parts.groups("")
        if half and int(first) > 12:
            return None
        seconds = 3600 * _hours(first, half) + 60 * int(second) + int(third or 0)
        if fraction and not third:  # 1:23.4 has minutes first
            seconds //= 60
        unit = MINUTES_SECONDS if int(first) >= 24 else HOURS_MINUTES
        value = int(days or 0) * DAY + int(f"{sign}1") * (seconds + float(f"0.{fraction}"))
        return value, CLOCK if days or third or fraction or half else unit
    if parts := _COUNTED.fullmatch(cell):
        counts = parts.groups("")[1:]
        if sum(map(bool, counts)) >= (1 if cell.startswith("PT") else 2):
            sizes = (DAY, 3600, 60, 1)
            return sum(float(n or 0) * size for n, size in zip(counts, sizes, strict=True)), CLOCK
    return None


def _hours(hour: str, half: str) -> int:
    return int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)


@lru_cache(maxsize=8192)
def day_of(cell: str, year_first: bool, last_year: int) -> Day:
    """A date without its time. A month, a quarter or a week stands for its first day."""

    def midnight(year: str, month: str, day: str) -> int | None:
        full = int(year) if len(year) == 4 else last_year - (last_year - int(year)) % 100
        return _midnight(full, int(month), int(day))

    if parts := _YEAR_FIRST.fullmatch(cell):
        return _certain(midnight(*parts.groups()))
    if parts := _YEAR_LAST.fullmatch(cell):
        first, separator, second, last = parts.groups()
        meanings = midnight(last, second, first), midnight(last, first, second)
        if len(last) == 4:
            return Day(*meanings)
        if separator != "/" and len(first + second) < 4:
            return _NO_DAY  # 1.2.10 is a version
        if year_first or (meanings == (None, None) and int(first) > 31):
            meanings = (midnight(first, second, last),) * 2
        return Day(*meanings, (int(first), int(second), int(last)))
    if parts := next(filter(None, (period.fullmatch(cell) for period in _PERIODS)), None):
        return _certain(_start_of(**{name: int(n) for name, n in parts.groupdict().items()}))
    spaced = re.sub(r"^(\d\d?)([a-z]{3})(\d\d|\d{4})$", r"\1 \2 \3", cell.lower())  # 15FEB2024
    words = re.split(r"[-/., ]+", _WEEKDAY.sub("", spaced))
    names = [word for word in words if word in _MONTHS]
    numbers = [re.sub(r"(st|nd|rd|th)$", "", word) for word in words if word not in _MONTHS]
    if len(numbers) == 1 and re.fullmatch(rf"[a-z]+-\d\d|[a-z]+\W+\d{{4}}|{_YEAR}\W[a-z]+", spaced):
        numbers.insert(0, "1")
    if len(names) != 1 or not re.fullmatch(r"\d\d? (\d\d){1,2}|\d{4} \d\d?", " ".join(numbers)):
        return _NO_DAY
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    seconds = midnight(year, str(_MONTHS[names[0]]), day)
    return Day(seconds, seconds, (int(year),) if len(year) == 2 else ())


def _certain(seconds: int | None) -> Day:
    return Day(seconds, seconds)


def _midnight(year: int, month: int, day: int) -> int | None:
    try:
        return (date(year, month, day).toordinal() - _EPOCH) * DAY
    except ValueError:
        return None


def _start_of(year: int, month: int = 0, quarter: int = 0, week: int = 0) -> int | None:
    if not week:
        return _midnight(year, 3 * quarter - 2 if quarter else month, 1)
    try:
        return (date.fromisocalendar(year, week, 1).toordinal() - _EPOCH) * DAY
    except ValueError:
        return None


def year_comes_first(dates: Collection[tuple[int, ...]]) -> bool | None:
    """Whether dates such as 24-03-01 start with the year; None if that is as likely as not.

    Days change faster than years, so the end that takes more values holds the day.
    """
    triples = [each for each in dates if len(each) == 3]
    if not triples or not all(_midnight(2000 + y, m, d) is not None for y, m, d in triples):
        return False
    firsts, lasts = {each[0] for each in triples}, {each[2] for each in triples}
    if max(firsts) > 31 or len(lasts) >= max(28, 2 * len(firsts)):
        return True
    return None if len(lasts) >= 5 and len(lasts) > 2 * len(firsts) else False


def last_year_of(years: Collection[int], column: str) -> int:
    """The latest year that two digits stand for, chosen so that the years lie close together."""
    this_year = date.today().year
    if _BIRTH.search(column):
        return this_year
    ordered = sorted(years)
    gaps = {
        (b - a) % 100 or 100: a for a, b in zip(ordered, [*ordered[1:], ordered[0]], strict=True)
    }
    usual = USUAL_LAST_YEAR % 100
    usual_gap = (
        min((y - usual - 1) % 100 for y in years) + min((usual - y) % 100 for y in years) + 1
    )
    if usual_gap > 20:
        return USUAL_LAST_YEAR
    widest = max(gaps)
    if widest <= 5:
        return this_year
    return 1999 + (gaps[widest] + widest // 2 + 1) % 100
