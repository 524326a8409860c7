"""One encoder for each role. Each takes all of its columns at once, to stay fast."""

from rownet.features.encoders.base import Cells, ColumnEncoder, Input, Scaling, Style
from rownet.features.encoders.categories import CategoryEncoder
from rownet.features.encoders.quantities import QuantityEncoder
from rownet.features.encoders.recurring import RecurringEncoder

ENCODERS: dict[str, type[ColumnEncoder]] = {
    "quantities": QuantityEncoder,
    "categories": CategoryEncoder,
    "recurring": RecurringEncoder,
}
"""By the name that a model file knows each by, in the order in which their inputs are joined."""

__all__ = [
    "ENCODERS",
    "CategoryEncoder",
    "Cells",
    "ColumnEncoder",
    "Input",
    "QuantityEncoder",
    "RecurringEncoder",
    "Scaling",
    "Style",
]
