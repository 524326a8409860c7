"""One encoder for each role. But for text, each takes all of its columns at once, to stay fast."""

from rownet.features.encoders.base import Cells, ColumnEncoder, Input, RoleEncoder, Scaling, Style
from rownet.features.encoders.categories import CategoryEncoder
from rownet.features.encoders.derived import ContrastEncoder, CrossEncoder, StepEncoder
from rownet.features.encoders.monotone import MonotoneEncoder
from rownet.features.encoders.quantities import QuantityEncoder
from rownet.features.encoders.recurring import RecurringEncoder
from rownet.features.encoders.text import TextEncoder

ENCODERS: dict[str, type[RoleEncoder]] = {
    "quantities": QuantityEncoder,
    "categories": CategoryEncoder,
    "recurring": RecurringEncoder,
}
"""By the name that a model file knows each by, in the order in which their inputs are joined."""
DERIVED: dict[str, type[ColumnEncoder]] = {
    "contrasts": ContrastEncoder,
    "steps": StepEncoder,
    "crosses": CrossEncoder,
}
"""Those that screening may add after them."""

__all__ = [
    "DERIVED",
    "ENCODERS",
    "CategoryEncoder",
    "Cells",
    "ColumnEncoder",
    "Input",
    "MonotoneEncoder",
    "QuantityEncoder",
    "RecurringEncoder",
    "Scaling",
    "Style",
    "TextEncoder",
]
