"""The record of a run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rownet.model import Model

if TYPE_CHECKING:
    import polars as pl

Record = dict[str, Any]
"""One row of the history."""


@dataclass(frozen=True)
class Epoch:
    """What a callback is given."""

    member: int
    epoch: int
    """Counted from 1."""
    scores: Mapping[str, float]
    """This epoch's losses and metrics, its learning_rate and its seconds."""
    model: Callable[[], Model] = field(repr=False)
    """Call it, during the callback, for a model of this member as it now stands."""


class History(dict[str, list[Any]]):
    """Columns by name, with one row for each member and epoch. Any data frame takes it."""

    @classmethod
    def of(cls, records: Iterable[Record]) -> History:
        rows = list(records)
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names})

    def records(self) -> list[Record]:
        return [dict(zip(self, row, strict=True)) for row in zip(*self.values(), strict=True)]

    def followed_by(self, later: History) -> History:
        """Both runs as one, as after a warm start: each member's epochs count on."""
        last = dict(zip(self["member"], self["epoch"], strict=True))
        rows = [row | {"best": False} for row in self.records()]
        rows += [r | {"epoch": r["epoch"] + last.get(r["member"], 0)} for r in later.records()]
        return History.of(sorted(rows, key=lambda row: row["member"]))

    def to_polars(self) -> "pl.DataFrame":  # noqa: UP037, since inspect.signature would evaluate it
        import polars as pl

        return pl.DataFrame(dict(self))

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(dict(self))
