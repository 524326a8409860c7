"""The units that a number may carry, and how one converts to another."""

import math
import re

CURRENCY = "[$€£¥₹₩]|USD|EUR|GBP|CHF"
_CURRENCY_CODES = {"USD": "$", "EUR": "€", "GBP": "£"}

# Times on a clock are read as seconds. With two parts, the first is hours unless the column's
# unit is MINUTES_SECONDS.
CLOCK, HOURS_MINUTES, MINUTES_SECONDS = "h:mm:ss", "h:mm", "m:ss"

# Each line is one dimension: the spellings of a unit, and its size in the line's base unit.
_DIMENSIONS: list[dict[str, float]] = [
    {"μg|mcg": 1e-6, "mg": 1e-3, "g": 1, "kg|kgs|Kg|KG": 1e3, "lb|lbs": 453.59237, "oz": 28.349523},
    {"nm": 1e-9, "μm": 1e-6, "mm": 1e-3, "cm": 0.01, "m": 1, "km|kms": 1e3}
    | {"in|inch|inches": 0.0254, "ft|feet": 0.3048, "mi|miles": 1609.344},
    {"mm2": 1e-6, "cm2": 1e-4, "m2|sqm": 1, "km2": 1e6, "ha": 1e4, "ft2|sqft|sq ft": 0.09290304},
    {"mm3": 1e-6, "ml|mL|cc|CC|cm3": 1e-3, "l|L": 1, "m3": 1e3},
    {"ms": 1e-3, f"s|sec|seconds|{CLOCK}|{HOURS_MINUTES}|{MINUTES_SECONDS}": 1.0}
    | {"min|mins|minute|minutes": 60, "h|hr|hrs|hour|hours": 3600, "day|days": 86_400.0}
    | {"week|weeks": 604_800, "month|months": 2_629_746, "yr|yrs|year|years": 31_556_952},
    {"m/s": 1, "km/h|kph": 1 / 3.6, "mph": 0.44704},
    {"W": 1, "kW": 1e3, "MW": 1e6, "hp|bhp|HP": 745.69987},
    {"Wh": 1, "kWh": 1e3, "MWh": 1e6},
    {
        "Pa": 1,
        "hPa|mbar": 100,
        "kPa": 1e3,
        "MPa": 1e6,
        "bar": 1e5,
        "psi": 6894.757,
        "mmHg": 133.322,
    },
    {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    {"KB|kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12},
    {"mg/L|mg/l": 1, "mg/dL|mg/dl": 10, "g/L|g/l": 1e3, "g/dL|g/dl": 1e4},
    *({name: 1.0} for name in ("mmol/L|mmol/l", "ppm", "rpm", "bpm", "kcal", "mAh", "mpg", "kmpl")),
]
_SIZES = {
    name: (dimension, size)
    for dimension, sizes in enumerate(_DIMENSIONS)
    for names, size in sizes.items()
    for name in names.split("|")
}
MEASURE = "|".join(re.escape(name) for name in _SIZES if ":" not in name)
UNIT = rf"{CURRENCY}|%|°[CF]?|{MEASURE}"


def plain_unit(unit: str) -> str:
    """One spelling for each currency."""
    return _CURRENCY_CODES.get(unit, unit)


def converted(value: float, unit: str, wanted: str | None) -> float:
    """The value in the `wanted` unit; NaN if it cannot be had. A bare number is in that unit."""
    if wanted == MINUTES_SECONDS and unit in (HOURS_MINUTES, MINUTES_SECONDS):
        return value / 60
    if not wanted or not unit or unit == wanted or {unit, wanted} in ({"°", "°C"}, {"°", "°F"}):
        return value
    if {unit, wanted} == {"°C", "°F"}:
        return (value - 32) / 1.8 if unit == "°F" else 1.8 * value + 32
    (dimension, size), (other, wanted_size) = _SIZES.get(unit, (-1, 1)), _SIZES.get(wanted, (-2, 1))
    return value * (size / wanted_size) if dimension == other else math.nan
