"""What the encoders of all roles have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rownet.features.inputs import Namespace, Tensor
from rownet.features.schema import Schema
from rownet.tables.table import Array

Scaling = Literal["standard", "minmax", "robust", "none"]
Style = Literal["matrix", "codes", "plain", "rich"]
"""matrix: one array of numbers. codes: that, with every category as codes instead of one-hot.
plain: with only large categories as codes. rich: for the default recipe, with soft clipping, ranks
and keys for target means."""
Part = Literal["numbers", "direct", "levels", "keys"]
"""A field of `Inputs`."""


class Cells(NamedTuple):
    """Some rows as the schema reads them. NumPy and ONNX each have their own look-ups for this."""

    quantities: Tensor
    """[rows, numbers and dates] float64. NaN is a blank."""
    codes: Tensor
    """[rows, categories] int32. 0 is an unknown level."""
    recurring: Tensor
    """[rows, columns whose numbers recur] int32. 0 is any other number."""
    texts: Sequence[Tensor] = ()
    """For each text column, [rows, its inputs] float32. Only NumPy can read these."""


class Input(NamedTuple):
    """One column of a network's inputs."""

    name: str
    column: str
    """The table's column that it comes from."""
    centre: float = 0.0
    scale: float = 1.0
    """In `Encoder.matrix`, the input is (raw value - centre) / scale."""
    n_codes: int = 0
    """Of a level or a key: its codes run from 1 to this."""
    partner: str | None = None
    """A second column that it comes from."""


@dataclass(frozen=True, eq=False)
class ColumnEncoder(ABC):
    """Every field is an array, and is saved in the model file under its name."""

    @abstractmethod
    def encode(self, xp: Namespace, cells: Cells, style: Style) -> dict[Part, list[Tensor]]:
        """Blocks of [rows, inputs] for each part. Levels and keys count from 1 in each column."""

    @abstractmethod
    def describe(self, schema: Schema) -> dict[Part, list[Input]]:
        """The columns of those blocks."""

    @property
    def tensors(self) -> dict[str, Array]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def on(self, xp: Namespace) -> Self:
        """With its arrays as constants of another array library."""
        if xp is np:
            return self
        return type(self)(**{name: xp.asarray(each) for name, each in self.tensors.items()})


class RoleEncoder(ColumnEncoder):
    """One that is fitted without the target."""

    @classmethod
    @abstractmethod
    def fit(
        cls, schema: Schema, columns: Mapping[str, Array], scaling: Scaling, style: Style
    ) -> Self:
        """`columns` are the training rows, as `Schema.coerce` gives them."""


def indexes(values: ArrayLike) -> Array:
    return np.array(values, np.int32)
