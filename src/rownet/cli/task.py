"""The task that the flags imply, for a target of whole numbers that could be either."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from rownet.data.task import Kind
from rownet.metrics.registry import implied_kind
from rownet.settings.checks import checked
from rownet.settings.options import ClassOptions, RegressionOptions


def implied_task(given: Mapping[str, Any]) -> tuple[Kind, str] | None:
    """The task and the word that implies it."""
    return next(_hints({name: value for name, value in given.items() if value is not None}), None)


def _hints(given: Mapping[str, Any]) -> Iterator[tuple[Kind, str]]:
    for name in (given.get("monitor"), *given.get("metrics", ()), given.get("metric")):
        if kind := implied_kind(name):
            yield kind, str(name)
    if "loss" in given:
        for_classes = checked({"loss": given["loss"]})["loss"].name == "cross_entropy"
        yield "classification" if for_classes else "regression", given["loss"]
    for_numbers = [*(each.name for each in fields(RegressionOptions)), "interval"]
    yield from (("classification", e.name) for e in fields(ClassOptions) if e.name in given)
    yield from (("regression", name) for name in for_numbers if name in given)
