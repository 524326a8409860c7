"""Names that have moved to `registry` and `formulas`, until their last users follow."""

from rownet.metrics.formulas import row_losses, spread
from rownet.metrics.registry import METRICS, figure

__all__ = ["LOWER_IS_BETTER", "METRIC_LABELS", "figure", "row_losses", "spread"]

METRIC_LABELS = {name: each.label for name, each in METRICS.items()}
LOWER_IS_BETTER = frozenset(name for name, each in METRICS.items() if each.sign < 0)
