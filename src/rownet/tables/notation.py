"""How a column's cells are written. A model saves it, and reads later rows by it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from rownet.errors import RownetError

Zone = Literal["", "UTC", "offset"]
"""Times without a zone, in UTC, or in any other zone."""


@dataclass(frozen=True, slots=True)
class Notation:
    """How the cells of one column are written. None means that they did not show it.

    Parameters
    ----------
    decimal : {"point", "comma"}, optional
        The decimal mark, which settles `1,234`.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, which settles `03/04/2024`.
    last_year : int, optional
        The latest year that two digits can stand for.
    zone : {"", "UTC", "offset"}, optional
        Whether times have no zone, are in UTC, or are in another zone.
    unit : str, optional
        The unit that cells are converted to. "" is for bare numbers too large to be fractions.
    max_fraction : float, optional
        Among percentages, the largest bare number that is taken for a fraction.
    missing : tuple of str
        Codes that stand for a blank, such as "-999".
    limits_are_blank : bool, optional
        Whether `<1` is unreadable, as it was when a model of format 1 was trained.

    Examples
    --------
    >>> Notation(decimal="comma", unit="kg").as_json()
    {'decimal': 'comma', 'unit': 'kg'}
    """

    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    last_year: int | None = None
    zone: Zone | None = None
    unit: str | None = None
    max_fraction: float | None = None
    missing: tuple[str, ...] = ()
    limits_are_blank: bool | None = None

    def check_zone(self, column: str, zone: str | None) -> None:
        """Refuse times that gained or lost a zone, since their clock would shift."""
        if (self.zone, zone) == ("offset", ""):
            raise RownetError(
                f"Column {column!r} had a time zone in training, and now has none. "
                "Give the times their zone, or an offset such as +02:00."
            )
        if self.zone == "" and zone:
            raise RownetError(
                f"Column {column!r} had no time zone in training, and now has one. "
                "Convert the times to the clock that training used, and take the zone off."
            )

    def check_bare(self, column: str, largest: float) -> None:
        """Refuse numbers that lost their percent sign, given the largest that has no sign."""
        if self.max_fraction is not None and largest > self.max_fraction:
            raise RownetError(
                f"Column {column!r} held percentages in training, but holds {largest:g} with no "
                f"percent sign. Write it as {largest:g}% or {100 * largest:g}%, whichever is meant."
            )

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value not in (None, ())}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Notation:
        return cls(**{**saved, "missing": tuple(saved.get("missing", ()))})


UNSETTLED = Notation()
