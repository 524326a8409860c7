"""Write a model as ONNX, by running the code that predicts on ndonnx instead of NumPy."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rownet.atomic import PathLike, check_writable, replacing
from rownet.errors import RownetError, listed, needs_extra
from rownet.features.encoder import Encoder
from rownet.features.encoders import Cells
from rownet.objectives.distribution import USUAL_LEVELS
from rownet.tables.table import Array
from rownet.version import __version__

with needs_extra("onnx", "Export to ONNX"):
    import ndonnx as ndx
    from spox.opset.ai.onnx.v17 import matmul

    from rownet.model.onnx_lookups import level_codes, recurring_codes, without_codes

if TYPE_CHECKING:
    from rownet.model.model import Model

MAX_BYTES = 2e9
"""Protocol Buffers cannot hold more."""


class _Namespace:
    """ndonnx, but for two functions."""

    def __getattr__(self, name: str) -> Any:
        return getattr(ndx, name)

    @staticmethod
    def take(array: ndx.Array, indexes: ndx.Array, axis: int) -> ndx.Array:
        """ndonnx's takes only int64."""
        return ndx.take(array, ndx.astype(indexes, ndx.int64), axis=axis)

    @staticmethod
    def matmul(left: ndx.Array, right: ndx.Array) -> ndx.Array:
        """ndonnx's builds a large guard against empty arrays. A spare row does that job here."""
        return ndx.asarray(matmul(left.unwrap_spox(), right.unwrap_spox()))


XP = _Namespace()


def export(model: Model, path: PathLike, levels: Sequence[float] | None = None) -> None:
    """Write one ONNX file, with the preprocessing inside.

    It takes one vector for each column that the model uses: float64 for numbers and for dates
    (seconds since 1970) with NaN for a blank, and strings for categories with "" for a blank.
    It gives `prediction`, and `probabilities` for classes or `quantiles` at any `levels`.
    """
    _require_exportable(model)
    levels = list(filter(model.reaches, USUAL_LEVELS)) if levels is None else list(levels)
    levels = levels and model.require_levels(levels)
    check_writable(path)
    schema, head = model.encoder.schema, model.head
    columns = {
        name: ndx.argument(
            shape=("rows",), dtype=ndx.utf8 if name in schema.levels else ndx.float64
        )
        for name in schema.needed
    }
    cells = _cells(model.encoder, columns)
    inputs = model.encoder.transform(XP, cells)
    with_spare_row = model.responses(XP, cells, inputs)
    responses = with_spare_row[1:, :]
    if head.task == "regression":
        results = {"prediction": responses[:, 0] if len(head.names) == 1 else responses}
        if levels:
            quantiles = model.quantiles(XP, cells, inputs, with_spare_row, levels)
            results["quantiles"] = quantiles[1:, ...]
    else:
        labels = _labels(head.classes, head.choose(XP, responses))
        results = {"prediction": labels, "probabilities": responses}

    graph = ndx.build(columns, {_unlike(name, columns): each for name, each in results.items()})
    graph.producer_name, graph.producer_version = "rownet", __version__
    about = {"task": head.task, "targets": head.names, "classes": head.classes.tolist()}
    for key, value in (about | ({"quantiles": levels} if levels else {})).items():
        graph.metadata_props.add(key=key, value=json.dumps(value))
    with replacing(path) as temporary:
        temporary.write_bytes(graph.SerializeToString())


def _require_exportable(model: Model) -> None:
    if "" in model.encoder.schema.needed:
        raise RownetError("ONNX needs a name for each input. Name the column with a blank header.")
    if texts := list(model.encoder.texts):
        raise RownetError(
            f"The model reads the words of {listed(texts)}, and ONNX has no standard operator that "
            f'hashes words. Fit with columns={{{texts[0]!r}: "category"}} or --category, or drop '
            "the column."
        )
    if hidden := [name for name, each in model.encoder.schema.levels.items() if each.salt]:
        raise RownetError(
            f"The levels of {listed(hidden)} may name people, so the model holds only their "
            "hashes, which ONNX cannot compute. Replace them with codes, or drop the column."
        )
    size = sum(tensor.nbytes for each in model.members for tensor in each.tensors.values())
    if size > MAX_BYTES:
        raise RownetError(
            f"The weights take {size / 1e9:.1f} GB, and an ONNX file holds {MAX_BYTES / 1e9:g} "
            "GB. Use a lower n_members or narrower hidden layers."
        )


def _cells(encoder: Encoder, columns: Mapping[str, ndx.Array]) -> Cells:
    schema = encoder.schema
    no_columns = ndx.zeros_like(next(iter(columns.values())), dtype=ndx.int32)[:, None][:, :0]

    def matrix(names: Sequence[str], blank: Any) -> ndx.Array:
        """The columns side by side, under a spare row: onnxruntime fails on some empty arrays."""
        spare = ndx.asarray(np.full((1, len(names)), blank))
        if not names:
            return ndx.concat([spare, ndx.astype(no_columns, spare.dtype)])
        return ndx.concat([spare, ndx.stack([columns[name] for name in names], axis=1)])

    quantities = matrix([each.name for each in schema.quantities], np.nan)
    quantities = without_codes(schema.quantities, quantities)
    codes = recurring = matrix([], np.int32(0))
    if schema.levels:
        codes = level_codes(list(schema.levels.values()), matrix(list(schema.levels), ""))
    if len(encoder.recurring.source):
        recurring = recurring_codes(encoder.recurring, quantities)
    return Cells(quantities, codes, recurring)


def _labels(classes: Array, indexes: ndx.Array) -> ndx.Array:
    known = ndx.asarray(np.array(classes.tolist()))
    return ndx.reshape(ndx.take(known, ndx.reshape(indexes, (-1,))), indexes.dynamic_shape)


def _unlike(name: str, taken: Mapping[str, object]) -> str:
    """Inputs and outputs share their names' space, and a column may be called anything."""
    return _unlike(f"{name}_", taken) if name in taken else name
