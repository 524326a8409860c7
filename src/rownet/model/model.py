"""A fitted model: it predicts, describes itself and is saved, and needs only NumPy."""

import numbers
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.features.encoders import Cells
from rownet.features.inputs import Inputs, Namespace, Tensor
from rownet.features.surprises import Surprise, find_surprises
from rownet.features.targets import Task
from rownet.model.archive import Folders, write_archive
from rownet.model.contributions import Contributions
from rownet.model.explaining import explain
from rownet.model.head import Head
from rownet.model.members import Layer, Member, stacked
from rownet.model.partitions import by_partition, is_partitioned
from rownet.model.summaries import Summaries
from rownet.model.summary import Summary, summarise
from rownet.network.monotone import snapped
from rownet.objectives.distribution import USUAL_LEVELS, checked_levels
from rownet.plain_data import Displayed
from rownet.tables.table import Array, Table, Text

FEW_ROWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """What `rownet.load` returns, and an estimator holds as `model_`.

    X is a pandas, Polars or Arrow table, an array, a dict (one row, or whole columns) or a list
    of dicts. Named columns are matched by name.
    """

    encoder: Encoder
    members: tuple[Member, ...]
    weights: Array
    """Each member's weight in the blend."""
    head: Head
    about: dict[str, Any] = field(default_factory=dict)
    """Settings, versions and scores, saved with the model."""
    summaries: Summaries | None = None
    """Of the training table, for `explain` and `rownet.drift`. Format 1 had none."""

    @property
    def task(self) -> Task:
        return self.head.task

    @property
    def target_names(self) -> tuple[str, ...]:
        return self.head.names

    @property
    def classes(self) -> Array:
        return self.head.classes

    @property
    def positive(self) -> int:
        """Of two classes, the index of the one that `threshold` applies to."""
        return self.head.positive

    @property
    def threshold(self) -> float:
        return self.head.threshold

    @property
    def n_members(self) -> int:
        return len(self.members)

    def predict(self, X: Any) -> Any:
        """One label or value for each row.

        Parameters
        ----------
        X : table
            Any table, an array, a dict (one row, or whole columns) or a list of dicts.

        Returns
        -------
        ndarray
            [rows], or [rows, targets]. For a Dask DataFrame, a lazy Series or DataFrame.

        Examples
        --------
        >>> model.predict({"age": 41, "plan": "basic"})  # doctest: +SKIP
        """
        if is_partitioned(X):
            return by_partition(X, self.predict, self.target_names)
        return self.head.predictions(self.respond(X))

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class, or of each label.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray
            [rows, classes] with the classes in sorted order, or [rows, labels]. For a Dask
            DataFrame, a lazy DataFrame.

        Examples
        --------
        >>> risk = model.predict_proba(X)[:, 1]  # doctest: +SKIP
        """
        if self.task == "regression":
            raise RownetError("A regression model has no probabilities. Use predict_interval.")
        if is_partitioned(X):
            names = self.target_names if self.task == "multilabel" else self.classes.tolist()
            return by_partition(X, self.respond, names)
        return self.respond(X)

    def transform(self, X: Any) -> Any:
        """Each row's learned representation, for clustering, search or another model.

        It is the first network's last hidden layer, or the input of a PyTorch module's last
        linear layer. The units of different networks do not correspond, so they are not averaged.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        ndarray
            [rows, units] float32. For a Dask DataFrame, a lazy DataFrame.

        Examples
        --------
        >>> clusters = KMeans(5).fit_predict(model.transform(X))  # doctest: +SKIP
        """
        if is_partitioned(X):
            return by_partition(X, self.transform, None)
        chunks = self.encoder.chunks(self._aligned(X))
        return np.concat([self.members[0].representation(each) for each in chunks])

    def decide(self, probabilities: Array) -> Array:
        """The indexes into `classes` that `predict` gives for these probabilities."""
        return np.asarray(self.head.choose(np, probabilities))

    def with_threshold(self, threshold: float) -> Model:
        """A copy that decides at another probability. The probabilities stay as they are.

        Parameters
        ----------
        threshold : float
            The positive class, or a label, is predicted above this probability.

        Examples
        --------
        >>> eager = model.with_threshold(0.3)  # doctest: +SKIP
        """
        if self.task not in ("binary", "multilabel"):
            raise RownetError(f"A threshold applies to two classes or labels, not to {self.task}.")
        if not isinstance(threshold, numbers.Real) or not 0 <= float(threshold) < 1:
            raise RownetError(f"threshold must be at least 0 and below 1, not {threshold!r}.")
        return replace(self, head=replace(self.head, threshold=float(threshold)))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Bounds for each row's true value, as wide as that row calls for.

        Parameters
        ----------
        X : table
            The rows.
        coverage : float
            The fraction of true values that the bounds should hold.

        Returns
        -------
        lower, upper : ndarray
            Each shaped as `predict` is.

        Examples
        --------
        >>> lower, upper = model.predict_interval(X, 0.8)  # doctest: +SKIP
        """
        bounds = self.predict_quantiles(X, interval_levels(coverage))
        return bounds[:, 0], bounds[:, 1]

    def predict_quantiles(self, X: Any, levels: Sequence[float] = USUAL_LEVELS) -> Array:
        """Quantiles of each row's true value. They never cross.

        Parameters
        ----------
        X : table
            The rows.
        levels : sequence of float
            Each between 0 and 1.

        Returns
        -------
        ndarray
            [rows, levels], with a last axis for several targets.

        Examples
        --------
        >>> low, median, high = model.predict_quantiles(X, [0.1, 0.5, 0.9]).T  # doctest: +SKIP
        """
        return self.respond_with_quantiles(X, levels)[1]

    def respond_with_quantiles(self, X: Any, levels: Sequence[float]) -> tuple[Array, Array]:
        """What `respond` and `predict_quantiles` give, from one pass through the members."""
        levels = self.require_levels(levels)
        values, quantiles = [], []
        for cells in self.encoder.cells(self._aligned(X)):
            inputs = self.encoder.transform(np, cells)
            values.append(self.responses(np, cells, inputs))
            quantiles.append(self.quantiles(np, cells, inputs, values[-1], levels))
        return np.concat(values), np.concat(quantiles)

    def reaches(self, level: float) -> bool:
        """Whether this model can give the quantile at `level`."""
        distributions = self.head.distributions
        return bool(distributions) and all(each.reaches(level) for each in distributions)

    def require_levels(self, levels: Sequence[float]) -> list[float]:
        """The levels as a list, or the reason why this model cannot give their quantiles."""
        if self.task != "regression":
            raise RownetError("Intervals are for regression, and this model is a classifier.")
        levels = checked_levels(levels)
        if not self.head.distributions:
            raise RownetError("Intervals need validation rows: fit with validation_fraction > 0.")
        for each in self.head.distributions:
            each.require(levels)
        return levels

    def quantiles(
        self, xp: Namespace, cells: Cells, inputs: Inputs, values: Tensor, levels: Sequence[float]
    ) -> Tensor:
        """The quantiles around these predicted values, on any array library."""
        novelty = self.encoder.novelty(xp, cells)
        by_target = [
            each.quantiles(xp, values[:, at : at + 1], inputs, novelty, levels)
            for at, each in enumerate(self.head.distributions)
        ]
        return xp.stack(by_target, axis=2) if len(by_target) > 1 else by_target[0]

    def respond(self, X: Any) -> Array:
        """Probabilities or values, always with two axes."""
        return self.respond_to_aligned(self._aligned(X))

    def respond_to_aligned(self, table: Table) -> Array:
        """The same for a table that the schema has aligned. Unreadable cells get no warning."""
        encoder = self.encoder
        chunks = encoder.cells(table)
        return np.concat([self.responses(np, each, encoder.transform(np, each)) for each in chunks])

    def responses(self, xp: Namespace, cells: Cells, inputs: Inputs) -> Tensor:
        """The same for some encoded rows, on any array library."""
        return self.head.respond(xp, self.outputs(inputs, xp), self.head.course(xp, cells))

    def outputs(self, inputs: Inputs, xp: Namespace = np) -> Tensor:
        """The members' outputs, blended: [rows, outputs]."""
        if xp is np and not len(inputs.direct):
            return np.empty((0, len(self.head.scale)))
        if not self.encoder.monotone:
            return sum(self._blend(inputs, xp))
        numbers, direct = (xp.astype(each, xp.float64) for each in inputs[:2])
        return snapped(xp, sum(self._blend(inputs._replace(numbers=numbers, direct=direct), xp)))

    def _blend(self, inputs: Inputs, xp: Namespace) -> Iterator[Tensor]:
        if xp is np and len(inputs.direct) <= FEW_ROWS:
            for stack, weights in self._stacks:
                yield (weights[:, None, None] * stack.outputs(inputs)).sum(axis=0)
        else:
            for weight, member in zip(self.weights.tolist(), self.members, strict=True):
                yield weight * xp.astype(member.outputs(inputs, xp), xp.float64)

    @cached_property
    def _stacks(self) -> list[tuple[Member, Array]]:
        return stacked(self.members, self.weights)

    def explain(self, X: Any) -> Contributions:
        """Each column's contribution to each row's prediction.

        Parameters
        ----------
        X : table
            The rows.

        Returns
        -------
        Contributions
            Its `base` plus a row's `values` is that row's prediction, or its probability.

        Examples
        --------
        >>> model.explain(X).reasons(row=0, top=3)  # doctest: +SKIP
        """
        return explain(self, X)

    def with_summaries(self, X: Any) -> Model:
        """A copy whose `explain` and `rownet.drift` compare new rows with these.

        Parameters
        ----------
        X : table
            The training rows, or others that should count as usual.

        Examples
        --------
        >>> rownet.load("old.rownet").with_summaries(X_train).save("new.rownet")  # doctest: +SKIP
        """
        return replace(self, summaries=Summaries.of(self, self.encoder.schema.align(X)))

    def surprises(self, X: Any) -> list[Surprise]:
        """Counts of unseen levels, new blanks, unreadable cells and far-out values, by column."""
        return find_surprises(self.encoder, self.encoder.schema.align(X))

    def _aligned(self, X: Any) -> Table:
        table = self.encoder.schema.align(X)
        if any(isinstance(table[each.name], Text) for each in self.encoder.schema.quantities):
            for surprise in find_surprises(self.encoder, table):
                if surprise.kind == "unreadable":
                    warnings.warn(str(surprise), stacklevel=4)
        return table

    def layers(self) -> list[Layer]:
        """The layers of the first member."""
        return self.members[0].layers()

    def summary(self) -> Summary:
        """The layers, their shapes and their parameter counts, as text."""
        return summarise(self.head, self.members)

    def save(self, path: PathLike) -> None:
        """Write one file for `rownet.load`, whole or not at all. It holds no code or training rows.

        Parameters
        ----------
        path : path
            The file to write.

        Examples
        --------
        >>> model.save("model.rownet")  # doctest: +SKIP
        """
        write_archive(path, "model", *self.saved())

    def saved(self) -> tuple[dict[str, Any], Folders]:
        """What the file holds: a description for JSON, and tensors."""
        description = {
            "encoder": self.encoder.as_json(),
            "head": self.head.as_json(),
            "members": [{"kind": each.kind, **each.as_json()} for each in self.members],
            "shares": self.weights.tolist(),
            "about": self.about,
        }
        folders = {f"member{at}": member.tensors for at, member in enumerate(self.members)}
        folders |= {"summaries": self.summaries.tensors} if self.summaries else {}
        return description, folders | self.encoder.folders | self.head.folders

    def export(self, path: PathLike, quantiles: Sequence[float] | None = None) -> None:
        """Write an ONNX file that takes raw columns. It needs the onnx extra.

        Parameters
        ----------
        path : path
            The file to write.
        quantiles : sequence of float, optional
            For a regression, the levels of the output `quantiles`. By default, those of 0.05,
            0.1, 0.25, 0.5, 0.75, 0.9 and 0.95 that the model can give. `()` leaves it out.

        Examples
        --------
        >>> model.export("prices.onnx", quantiles=[0.1, 0.9])  # doctest: +SKIP
        """
        from rownet.model.onnx import export

        export(self, path, quantiles)

    def __repr__(self) -> str:
        names = ", ".join(self.target_names)
        return f"<rownet.Model: {self.task} of {names}, {self.n_members} member(s)>"


def interval_levels(coverage: float) -> list[float]:
    """The quantiles that bound a central interval."""
    if not isinstance(coverage, numbers.Real) or not 0 < coverage < 1:
        raise RownetError(f"coverage is a share between 0 and 1, such as 0.9, not {coverage}.")
    return [0.5 - coverage / 2, 0.5 + coverage / 2]
