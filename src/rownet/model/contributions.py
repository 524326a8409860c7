"""What `explain` gives back."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rownet.errors import RownetError, did_you_mean
from rownet.plain_data import Result
from rownet.tables.frames import number_text
from rownet.tables.table import Array, Column, Dates, Table, Text


@dataclass(frozen=True)
class Reason(Result):
    """One column's contribution to one row."""

    column: str
    value: str | None
    """The row's cell, as text. None for a blank."""
    effect: float
    words: tuple[str, ...] = ()
    """Of a text, the words that mattered most."""

    @property
    def label(self) -> str:
        """Such as "age = 52". A text is given by its words."""
        if self.words:
            return f"{self.column}: {', '.join(self.words)}"
        return f"{self.column} is blank" if self.value is None else f"{self.column} = {self.value}"


@dataclass(frozen=True, eq=False)
class Contributions(Result):
    """How far each column moves each row's prediction from the average one.

    Attributes
    ----------
    columns : list of str
        The columns that the model was fitted on. One that it leaves out contributes 0.
    outputs : list of str
        The targets, labels or classes. Of two classes, only the positive one.
    are_probabilities : bool
        Whether the figures are probabilities, rather than in the target's units.
    base : float, or array [outputs]
        The average prediction. With a row's values it adds up to that row's prediction.
    values : array [rows, columns], or [rows, columns, outputs]
        The contributions.
    words : dict
        For each text column, each row's words that mattered most.

    Examples
    --------
    >>> found = model.explain(X)  # doctest: +SKIP
    >>> found.reasons(row=0, top=3)  # doctest: +SKIP
    """

    columns: list[str]
    outputs: list[str]
    are_probabilities: bool
    base: Any
    values: Array
    words: dict[str, list[tuple[str, ...]]]
    table: Table = field(repr=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def predictions(self) -> Array:
        """[rows], or [rows, outputs]."""
        return np.asarray(self.base + self.values.sum(axis=1))

    def take(self, rows: Array) -> Contributions:
        """The contributions to the rows at these positions."""
        words = {name: [each[row] for row in rows] for name, each in self.words.items()}
        return replace(self, values=self.values[rows], words=words, table=self.table.take(rows))

    def of(self, output: Any) -> Contributions:
        """The contributions to one target, label or class.

        Parameters
        ----------
        output : str or label
            One of `outputs`.
        """
        if str(output) not in self.outputs:
            hint = did_you_mean(output, self.outputs)
            raise RownetError(f"These contributions are not to {str(output)!r}. {hint}")
        if len(self.outputs) == 1:
            return self
        at = self.outputs.index(str(output))
        return replace(self, outputs=[str(output)], base=self.base[at], values=self.values[..., at])

    def leading(self) -> Contributions:
        """The contributions to each row's likeliest class or label, or to the first target."""
        if len(self.outputs) == 1 or not self.are_probabilities:
            return self.of(self.outputs[0])
        at = self.predictions.argmax(axis=1)
        values = self.values[np.arange(len(self)), :, at]
        return replace(self, outputs=["the likeliest"], base=self.base[at], values=values)

    @property
    def quantity(self) -> str:
        """What the first output is called: a target, or the probability of a class."""
        return f"probability of {self.outputs[0]}" if self.are_probabilities else self.outputs[0]

    def spelled(self, amount: float, sign: str = "") -> str:
        """A prediction or a contribution as text. With `sign="+"`, a rise gets its sign too."""
        return f"{amount:{sign}z.3f}" if self.are_probabilities else rounded(amount, sign)

    def leading_output(self, row: int) -> str:
        """The row's likeliest class or label, or the first target."""
        if not -len(self) <= row < len(self):
            raise RownetError(f"There is no row {row}: these are {len(self):,} rows, from 0.")
        predicted = np.ravel(self.base + self.values[row].sum(axis=0))
        return self.outputs[predicted.argmax() if self.are_probabilities else 0]

    def sizes(self) -> dict[str, float]:
        """Each column's mean absolute contribution, over rows and outputs, largest first."""
        totals = np.abs(np.atleast_3d(self.values)).mean(axis=2).sum(axis=0) / max(1, len(self))
        return {self.columns[at]: float(totals[at]) for at in np.argsort(-totals, kind="stable")}

    def reasons(self, row: int = 0, top: int = 3, output: Any = None) -> list[Reason]:
        """The largest contributions to one row, each with the cell behind it.

        Parameters
        ----------
        row : int
            Its position, from 0.
        top : int
            How many to give at most. A column that contributes 0 is not among them.
        output : str or label, optional
            By default the row's likeliest class or label, or the first target.
        """
        leading = self.leading_output(row)
        effects = self.of(leading if output is None else output).values[row]
        largest = np.argsort(-np.abs(effects), kind="stable")[:top]
        return [
            Reason(
                name := self.columns[at],
                cell_texts(self.table[name].take(np.array([row])))[0],
                float(effects[at]),
                self.words[name][row] if name in self.words else (),
            )
            for at in largest
            if effects[at]
        ]

    def steps(self, row: int, top: int) -> list[tuple[str, float]]:
        """`reasons` as labels and effects, then all other columns as one, so that they add up."""
        effects = self.of(self.leading_output(row)).values[row]
        steps = [(each.label, each.effect) for each in self.reasons(row, top)]
        if n_others := int(np.count_nonzero(effects)) - len(steps):
            rest = float(effects.sum()) - sum(effect for _, effect in steps)
            steps.append((f"{n_others:,} other column{'s' * (n_others > 1)}", rest))
        return steps


def rounded(number: float, sign: str = "") -> str:
    """Four significant digits, but all of those before the point."""
    return f"{number:{sign},.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:{sign}z.4g}"


def cell_texts(column: Column) -> list[str | None]:
    """Each cell as it would be typed, a fraction to 7 digits. None for a blank."""
    if isinstance(column, Text):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    if isinstance(column, Dates):
        texts = np.datetime_as_string(column.seconds.astype("M8[s]"), "auto").tolist()
    elif column.values.dtype == bool:
        texts = [str(each) for each in column.values]
    else:
        texts = [number_text(e) if _is_code(e) else f"{e:.7g}" for e in column.values.tolist()]
    return [None if blank else text for text, blank in zip(texts, column.blanks(), strict=True)]


def _is_code(number: float) -> bool:
    """Whether every digit may matter."""
    return not number % 1 and abs(number) < 1e20
