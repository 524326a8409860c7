"""For two classes: what each threshold would decide on the scored rows."""

import numpy as np

from rownet.evaluation.results import Decisions, Threshold
from rownet.metrics.formulas import Scored
from rownet.metrics.thresholds import Sweep

USUAL_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
FRACTIONS_CALLED = np.linspace(0, 1, 101)


def decisions_of(scored: Scored, own_threshold: float) -> Decisions | None:
    table = Sweep.of(scored, np.unique([*USUAL_THRESHOLDS, own_threshold]))
    if not table.n_positive:
        return None
    rows_per_weight = len(scored.targets) / table.n_rows
    thresholds = tuple(
        Threshold(
            threshold=float(table.thresholds[at]),
            called=float(table.called[at] / table.n_rows),
            precision=float(table.precision[at]) if table.called[at] else None,
            recall=float(table.recall[at]),
            false_positives=float(table.false_alarms[at] * rows_per_weight),
            false_negatives=float((table.n_positive - table.hits[at]) * rows_per_weight),
        )
        for at in range(len(table.thresholds))
    )
    sweep = Sweep.of(scored)
    called, found = np.r_[0, sweep.called[::-1] / sweep.n_rows, 1], np.r_[0, sweep.recall[::-1], 1]
    gains = np.interp(FRACTIONS_CALLED, called, found)
    return Decisions(thresholds, tuple(FRACTIONS_CALLED.round(2).tolist()), tuple(gains.tolist()))
