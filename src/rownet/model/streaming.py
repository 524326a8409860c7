"""Predictions for a file of any size, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from rownet.atomic import PathLike
from rownet.features.surprises import Kind, Surprise
from rownet.model.model import Model, interval_levels
from rownet.model.remarks import flag_column, reason_columns
from rownet.tables.read import Piece, ReadOptions, scan_table
from rownet.tables.table import Array, Table


@dataclass(eq=False)
class PredictionStream:
    """Frames with one row for each row of a file, for `rownet.tables.write.write_chunks`.

    The columns are those in `keep`, the targets, then `p_<class>` or the bounds and quantiles.

    Parameters
    ----------
    model : Model
    source : str or path
        As for `rownet.read_table`.
    options : ReadOptions, optional
    keep : sequence of str
        Columns to copy, as the file has them.
    coverage : float, optional
        Adds `lower` and `upper`, which should hold this share of the true values.
    verbatim : bool
        Labels and kept columns stay text, as a text file needs them.
    quantiles : sequence of float
        Adds a column such as `q_0.9` for each level.
    reasons : int, optional
        Adds this many of each row's largest contributions, each as column, value and effect.
    flags : bool
        Adds `flags`, which says what in a row training did not prepare the model for.

    Examples
    --------
    >>> write_chunks(PredictionStream(model, "new.csv", keep=["id"]), "out.csv")  # doctest: +SKIP
    """

    model: Model
    source: PathLike
    options: ReadOptions = field(default_factory=ReadOptions)
    keep: Sequence[str] = ()
    coverage: float | None = None
    verbatim: bool = False
    quantiles: Sequence[float] = ()
    reasons: int | None = None
    flags: bool = False
    n_rows: int = field(default=0, init=False)
    _counts: Counter[tuple[str, Kind]] = field(default_factory=Counter, init=False)

    @property
    def surprises(self) -> list[Surprise]:
        """Over all the rows so far."""
        return [Surprise(*where, rows) for where, rows in self._counts.items()]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        model, levels = self.model, self._levels()
        self.n_rows, self._counts = 0, Counter()
        for table, piece in model_chunks(model, self.source, self.options, self.keep):
            self.n_rows += len(table)
            self._counts.update({each[:2]: each.rows for each in model.surprises(table)})
            if model.task == "regression":
                responses, answers = _values(model, table, levels)
            else:
                responses = model.respond(table)
                answers = _labels(model, responses, self.verbatim)
            remarks = {"flags": flag_column(model, table)} if self.flags else {}
            if self.reasons is not None:
                remarks = reason_columns(model, table, responses, self.reasons) | remarks
            answers |= {name + "_" * (name in answers): each for name, each in remarks.items()}
            yield beside(piece.copies(typed=not self.verbatim), answers)

    def _levels(self) -> dict[str, float]:
        """The quantile for each column's name. A refusal comes before the file is read."""
        levels = {f"q_{float(level)}": level for level in self.quantiles}
        if self.coverage is not None:
            lower, upper = interval_levels(self.coverage)
            levels = {"lower": lower, "upper": upper} | levels
        if levels:
            self.model.require_levels(list(levels.values()))
        return levels


def model_chunks(
    model: Model, source: PathLike, options: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[tuple[Table, Piece]]:
    """Every row of a file, read as the model's training table was, a chunk at a time.

    Each table comes with its piece of the file, which has the row numbers and the `keep` columns.
    """
    schema = model.encoder.schema
    request: dict[str, Any] = {"columns": schema.needed, "copy": keep, **schema.reading()}
    with scan_table(source, options, every_row=True, **request) as scan:
        scan.warn()
        for piece in scan.pieces():
            yield schema.align(piece.table()), piece


def beside(kept: Sequence[pl.Series], answers: Mapping[str, Any]) -> pl.DataFrame:
    """The kept columns, then the answers. A kept column that has an answer's name gets `_given`."""
    taken, columns = {*answers, *(each.name for each in kept)}, {}
    for each in kept:
        name = each.name
        while each.name in answers and name in taken:
            name += "_given"
        columns[name] = each
    return pl.DataFrame({**columns, **answers})


def _values(
    model: Model, table: Table, levels: Mapping[str, float]
) -> tuple[Array, dict[str, Any]]:
    names = model.target_names
    if levels:
        responses, quantiles = model.respond_with_quantiles(table, list(levels.values()))
        quantiles = quantiles.reshape(len(table), len(levels), len(names))
    else:
        responses = model.respond(table)
    answers = dict(zip(names, responses.T, strict=True))
    for target, name in enumerate(names):
        suffix = f"_{name}" if len(names) > 1 or name in levels else ""
        answers |= {each + suffix: quantiles[:, at, target] for at, each in enumerate(levels)}
    return responses, answers


def _labels(model: Model, responses: Array, as_text: bool) -> dict[str, Any]:
    names = model.target_names
    classes = [str(label) if as_text else label for label in model.classes.tolist()]
    chosen = model.decide(responses).reshape(len(responses), len(names))
    labels = {name: pl.Series(classes).gather(chosen[:, at]) for at, name in enumerate(names)}
    outputs = names if model.task == "multilabel" else classes
    return labels | {f"p_{name}": responses[:, at] for at, name in enumerate(outputs)}
