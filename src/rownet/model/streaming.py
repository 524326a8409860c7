"""Predictions for a file of any size, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from rownet.atomic import PathLike
from rownet.features.surprises import Kind, Surprise
from rownet.model.model import Model
from rownet.tables.read import ReadOptions, scan_table
from rownet.tables.table import Array


@dataclass(eq=False)
class PredictionStream:
    """Frames with one row for each row of `source`, for `rownet.tables.write.write_chunks`.

    The columns are those in `keep`, the targets, then `p_<class>` or the interval's bounds.
    """

    model: Model
    source: PathLike
    options: ReadOptions = field(default_factory=ReadOptions)
    keep: Sequence[str] = ()
    coverage: float | None = None
    verbatim: bool = False
    """For a text file: labels, and kept columns that the model does not use, stay text."""
    n_rows: int = field(default=0, init=False)
    _counts: Counter[tuple[str, Kind]] = field(default_factory=Counter, init=False)

    @property
    def surprises(self) -> list[Surprise]:
        """Over all the rows so far."""
        return [Surprise(*where, rows) for where, rows in self._counts.items()]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        model, schema = self.model, self.model.encoder.schema
        verbatim = [name for name in self.keep if self.verbatim and name not in schema.needed]
        self.n_rows, self._counts = 0, Counter()
        request = schema.reading()
        request["text"] += verbatim
        columns = list(dict.fromkeys([*schema.needed, *self.keep]))
        with scan_table(self.source, self.options, columns=columns, **request) as scan:
            scan.warn()
            for piece in scan.pieces():
                table = schema.align(piece.table())
                self.n_rows += len(table)
                self._counts.update({each[:2]: each.rows for each in model.surprises(table)})
                bounds = (
                    None if self.coverage is None else model.predict_interval(table, self.coverage)
                )
                answers = _answers(model, model.respond(table), bounds, self.verbatim)
                kept = piece.frame().select(pl.selectors.by_name(self.keep)) if self.keep else ()
                yield beside(list(kept), answers)


def beside(kept: Sequence[pl.Series], answers: Mapping[str, Any]) -> pl.DataFrame:
    """The kept columns, then the answers. A kept column that has an answer's name gets `_given`."""
    taken, columns = {*answers, *(each.name for each in kept)}, {}
    for each in kept:
        name = each.name
        while each.name in answers and name in taken:
            name += "_given"
        columns[name] = each
    return pl.DataFrame({**columns, **answers})


def _answers(model: Model, responses: Array, bounds: Any, as_text: bool) -> dict[str, Any]:
    names = model.target_names
    if model.task == "regression":
        answers = dict(zip(names, responses.T, strict=True))
        for at, name in enumerate(names):
            if bounds is not None:
                suffix = f"_{name}" if len(names) > 1 or name in ("lower", "upper") else ""
                answers[f"lower{suffix}"] = bounds[0].reshape(responses.shape)[:, at]
                answers[f"upper{suffix}"] = bounds[1].reshape(responses.shape)[:, at]
        return answers
    classes = [str(label) if as_text else label for label in model.classes.tolist()]
    chosen = model.decide(responses).reshape(len(responses), len(names))
    labels = {name: pl.Series(classes).gather(chosen[:, at]) for at, name in enumerate(names)}
    outputs = names if model.task == "multilabel" else classes
    return labels | {f"p_{name}": responses[:, at] for at, name in enumerate(outputs)}
