"""What a model remembers of its evaluation, and how later rows compare with that."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rownet.data.examples import Examples
from rownet.data.sketch import maybe_trained_on
from rownet.data.splits import instants
from rownet.errors import RownetError, listed
from rownet.evaluation.advice import Advice, Setting
from rownet.evaluation.dependence.sample import codes_of
from rownet.evaluation.plan import Plan
from rownet.evaluation.results import AtFit, Evaluation, Standing
from rownet.features.schema import quantity
from rownet.inspection.results import Note
from rownet.metrics.bootstrap import Interval
from rownet.metrics.registry import figure, label_of
from rownet.model import Model
from rownet.plain_data import to_json
from rownet.tables.frames import as_table
from rownet.tables.table import Array, Table

Measured = tuple[float, Interval | None]

CAUTION = 1.3
"""Widens 95% to about 99%, since the saved model is a refit of the one that was scored."""
COUNT_THEM = Setting("training_rows", True)


def record_of(result: Evaluation) -> dict[str, Any]:
    """For `Model.about`."""
    record = {n: to_json(getattr(result, n)) for n in ("scores", "intervals", "standard_errors")}
    if coverage := result.coverage:
        names = ("asked", "measured", "interval")
        record["coverage"] = {name: to_json(getattr(coverage, name)) for name in names}
    return record


def remembered_steering(model: Model, X: Any, use: str) -> tuple[Array | None, list[Note]]:
    """The groups or the times in the columns of X that gave them at fit. Blanks stand alone."""
    if not (names := model.about.get(use)):
        return None, []
    try:
        table = as_table(X, names).select(names)
        return (_groups(table) if use == "group" else _times(model, table)), []
    except RownetError:
        text = Advice(
            f"The model was fitted with {listed(names)} as its {use}, which these rows do not "
            "give. They are taken to be independent, so the 95% ranges may be too narrow. Add it, "
            "or give ",
            Setting(f"{use}s"),
            ".",
        )
        return None, [Note("split", text)]


def _groups(table: Table) -> Array:
    codes = np.stack([codes_of(column) for column in table.columns.values()], axis=1)
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def _times(model: Model, table: Table) -> Array:
    name, column = next(iter(table.columns.items()))
    role = next((e for e in model.encoder.roles if e.name == name and e.role == "date"), None)
    times = instants(column) if role is None else quantity(role, column)
    return np.nan_to_num(times, nan=0)


def new_rows(model: Model, data: Examples, may_be_all: bool) -> tuple[Array, list[Note]]:
    """The rows that the model was not trained on.

    If `may_be_all` and it has no held-out score to show, its whole training table is taken as a
    request for the training score.
    """
    suspect = maybe_trained_on(model.about, data)
    if not suspect.any():
        return np.arange(len(data)), []
    if suspect.all() and "scores" in model.about:
        text = (
            f"The model was trained on all {len(data):,} of these rows, so they cannot test it. "
            "Give new rows or, for a training score, set "
        )
        return np.arange(0), [Note("training rows", Advice(text, COUNT_THEM, "."))]
    if suspect.all() and may_be_all and len(data) == model.about["n_rows"]:
        text = "The model was trained on these very rows, so the scores say little about new ones."
        return np.arange(len(data)), [Note("training rows", text)]
    if suspect.all():
        raise RownetError(
            f"The model was trained on all {len(data):,} of these rows, so they cannot test it. "
            "Give new rows or, for a training score, add --training-rows (in Python: "
            "training_rows=True)."
        )
    note = Advice(
        f"The model was trained on some of these rows, so the {suspect.sum():,} of {len(data):,} "
        "that match its sketch of them are not scored. The sketch is coarse, and takes about one "
        "new row in five with them, at random. To score every row, set ",
        COUNT_THEM,
        ".",
    )
    return np.flatnonzero(~suspect), [Note("training rows", note)]


def as_at_fit(on_training_rows: Evaluation, about: Mapping[str, Any]) -> Evaluation:
    """Where no row is new, the only honest scores are those from the fit."""
    result = on_training_rows
    constant = result.baselines["constant"]
    constant = replace(constant, advantage=math.nan, advantage_interval=None, network_is="unknown")
    text = "No new row was given, so the model cannot be compared with a constant."
    return replace(
        result,
        n_scored=0,
        split="No row given is new to the model. These are its held-out scores from the fit.",
        scores=about["scores"],
        intervals={name: tuple(ends) for name, ends in about.get("intervals", {}).items()},
        standard_errors=about.get("standard_errors", {}),
        train_scores=result.scores,
        baselines={"constant": constant},
        comparison=replace(result.comparison, network_is="unknown", text=text),
        notes=(),
        per_class={},
        per_target={},
        per_subject=None,
        by=None,
        coverage=None,
        decisions=None,
    )


def beside_fit(result: Evaluation, about: Mapping[str, Any], plan: Plan) -> AtFit | None:
    before = about.get("scores", {})
    shared = [m for m in (plan.metric, *plan.metrics) if m.name in before.keys() & result.scores]
    if not shared:
        return None
    metric, name = shared[0], shared[0].name
    at_fit = before[name], about.get("intervals", {}).get(name)
    now_is = _standing((result.scores[name], result.intervals.get(name)), at_fit, metric.sign)
    text = (
        f"The {label_of(name)} is {figure(result.scores[name], name)} now, and was "
        f"{figure(before[name], name)} on held-out rows at fit{_WORDS[now_is]}."
    )
    now, then = result.coverage, about.get("coverage")
    if now is None or then is None or then["asked"] != now.asked:
        return AtFit(before, name, now_is, None, "unknown", text)
    coverage_is = _standing((now.measured, now.interval), (then["measured"], then["interval"]), 1)
    if now.interval is not None and now.interval[0] <= now.asked <= now.interval[1]:
        coverage_is = "level"  # the few rows at fit may all have been held, by luck
    text += (
        f" The {now.asked:.0%} intervals hold {now.measured:.1%} of the rows now, and held "
        f"{then['measured']:.1%}{_COVERAGE_WORDS[coverage_is]}."
    )
    return AtFit(before, name, now_is, then["measured"], coverage_is, text)


_WORDS = {
    "worse": ": worse, by more than chance",
    "better": ": better, by more than chance",
    "level": ": a gap that chance can explain",
    "unknown": "",
}
_COVERAGE_WORDS = _WORDS | {
    "worse": ": fewer, by more than chance",
    "better": ": more, by more than chance",
}


def _standing(now: Measured, then: Measured, sign: int) -> Standing:
    """The rows are independent, so the facing halves of the two intervals add in squares.

    This is Newcombe's (1998) interval for a difference.
    """
    (low, below), (high, above) = sorted((now, then), key=lambda each: each[0])
    if below is None or above is None:
        return "unknown"
    if high - low <= CAUTION * math.hypot(below[1] - low, high - above[0]):
        return "level"
    return "better" if sign * (now[0] - then[0]) > 0 else "worse"
