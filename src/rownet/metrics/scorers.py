"""The old way into the registry, until calibration calls `thresholds.threshold_chooser`."""

from types import SimpleNamespace
from typing import Any

from rownet.metrics import registry
from rownet.metrics.formulas import Scored


def metric_of(choice: Any, head: Any) -> Any:
    metric = registry.metric_of(choice, head.task)
    return SimpleNamespace(sign=metric.sign, measure=lambda *a: metric.value(Scored.of(*a)))
