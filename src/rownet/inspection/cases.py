"""A few held-out rows worth looking at, with their reasons: typical ones, and the worst."""

from collections.abc import Sequence

import numpy as np

from rownet.data.examples import Examples
from rownet.inspection.importance import HeldOut
from rownet.inspection.results import Case
from rownet.metrics.formulas import row_losses, spread
from rownet.metrics.outputs import predict_values, widened
from rownet.model import Model
from rownet.tables.table import Array

N_TYPICAL, N_WORST = 3, 5


def cases_of(held_out: HeldOut, positions: Sequence[Array]) -> tuple[Case, ...]:
    """The rows around the median loss, then those with the highest. Each model explains its own.

    `positions` gives each model's rows' places in the user's table.
    """
    losses = [
        row_losses(data.targets, widened(predict_values(model, data.table), data.targets))
        for model, data in held_out
    ]
    owners = np.repeat(np.arange(len(losses)), [len(each) for each in losses])
    rows = np.concatenate([np.arange(len(each)) for each in losses])
    ranked = np.argsort(-np.concatenate(losses), kind="stable")
    worst = ranked[: min(N_WORST, len(ranked) // 2)]
    typical = ranked[max(len(worst), (len(ranked) - N_TYPICAL) // 2) :][:N_TYPICAL]
    found: dict[int, Case] = {}
    for owner, (model, data) in enumerate(held_out):
        own = [at for at in (*typical, *worst) if owners[at] == owner]
        described = _cases(model, data, rows[own], positions[owner], np.isin(own, worst))
        found |= zip(own, described, strict=True)
    return tuple(found[at] for at in (*typical, *worst))


def _cases(model: Model, data: Examples, rows: Array, places: Array, is_worst: Array) -> list[Case]:
    explained, targets, cases = model.explain(data.table.take(rows)), data.targets, []
    for at, row in enumerate(rows):
        one = explained.take(np.array([at]))
        if targets.values.ndim == 1:
            output, truth = one.leading_output(0), targets.classes.tolist()[targets.values[row]]
        else:  # the target or label that is furthest off
            errors = np.abs(np.ravel(one.predictions) - targets.values[row])
            furthest = np.argmax(errors / spread(targets.values) ** (model.task == "regression"))
            output, truth = one.outputs[furthest], targets.values[row, furthest].item()
        one = one.of(output)
        kind = "worst" if is_worst[at] else "typical"
        predicted = float(one.predictions[0])
        cases.append(Case(kind, int(places[row]), output, truth, predicted, one.reasons(), one))
    return cases
