"""Each column's contribution to each row's prediction, from the model alone."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rownet.model.attribution import Comparison, attribute
from rownet.model.contributions import Contributions
from rownet.model.joint import mixed_inputs
from rownet.model.summaries import summaries_of
from rownet.model.telling_words import telling_words
from rownet.model.trend_parts import Evaluated, rises, trend_parts
from rownet.tables.table import Array, Table

if TYPE_CHECKING:
    from rownet.model.model import Model

CELLS_PER_BLOCK, BLOCK_ROWS = 1_000_000, (16, 1024)
"""The encoder gives up to 1,024 rows as one chunk."""
RESPONSES_AT_ONCE = 32
SOFTMAX_STEPS = 6
SMALLEST_PROBABILITY = 1e-300


def explain(model: Model, X: Any) -> Contributions:
    """The work of `Model.explain`."""
    schema = model.encoder.schema
    table = schema.align(X)
    responses = model.respond(table)
    shown = shown_responses(model)
    wanted = np.tile(list(shown.values()), (len(table), 1))
    base, parts = contributions(model, table, responses, wanted)
    values = np.zeros((len(table), len(schema.roles), len(shown)))
    values[:, [each.role != "drop" for each in schema.roles]] = parts.mT
    leading = responses.argmax(axis=1) * (model.task != "regression")
    last = 0 if len(shown) == 1 else slice(None)
    return Contributions(
        columns=[each.name for each in schema.roles],
        outputs=list(shown),
        are_probabilities=model.task != "regression",
        base=base[list(shown.values())][last],
        values=values[..., last],
        words={name: telling_words(model, name, table, leading) for name in model.encoder.texts},
        table=table,
    )


def shown_responses(model: Model) -> dict[str, int]:
    """The targets, labels or classes, and their places in `respond`. Of two classes, one."""
    names = model.target_names if model.task in ("regression", "multilabel") else model.classes
    places = [model.positive] if model.task == "binary" else range(len(names))
    return {str(names[at]): at for at in places}


def contributions(
    model: Model, table: Table, responses: Array, wanted: Array
) -> tuple[Array, Array]:
    """The base [responses], and the parts [rows, wanted, columns in use] of each row's `wanted`."""
    if folds := getattr(model, "parts", ()):  # a mean of models has the mean of their parts
        each = [contributions(fold, table, fold.respond(table), wanted) for fold in folds]
        return np.mean([one[0] for one in each], axis=0), np.mean([one[1] for one in each], axis=0)
    encoder, n_columns = model.encoder, len(model.encoder.schema.needed)
    made_up_cells = summaries_of(model).background_cells(encoder)
    made_up = encoder.transform(np, made_up_cells)
    other = Evaluated.of(model, made_up_cells, made_up)
    base = model.head.respond(np, other.outputs, other.course).mean(axis=0)
    parts = np.zeros((*wanted.shape, n_columns))
    n_at_once = min(wanted.shape[1], RESPONSES_AT_ONCE)
    cells_per_row = n_at_once * (other.outputs.size + 8 * n_columns)
    step = int(np.clip(CELLS_PER_BLOCK // cells_per_row, *BLOCK_ROWS))
    with np.errstate(invalid="ignore"):  # OpenBLAS can raise this flag on finite numbers
        for start in range(0, len(table), step):
            rows = slice(start, start + step)
            (cells,) = encoder.cells(table.take(rows))
            inputs, mixed = (
                encoder.transform(np, cells),
                mixed_inputs(encoder, cells, made_up_cells),
            )
            compared = Comparison(encoder, inputs, made_up, mixed)
            own = Evaluated.of(model, cells, inputs)
            for first in range(0, wanted.shape[1], n_at_once):
                block = rows, slice(first, first + n_at_once)
                slopes = _slopes(model, own, other, wanted[block]) / len(other.outputs)
                for member, weight in zip(model.members, model.weights, strict=True):
                    parts[block] += weight * attribute(member, compared, slopes)
            if model.head.trends:
                by_target = trend_parts(model, own, other)
                parts[rows] += np.take_along_axis(by_target, wanted[rows, :, None], axis=1)
    # What float32 has rounded away goes to the columns in proportion to their parts.
    left = np.take_along_axis(responses - base, wanted, axis=1) - parts.sum(axis=2)
    sizes = np.abs(parts) + SMALLEST_PROBABILITY
    parts += sizes / sizes.sum(axis=2, keepdims=True) * left[..., None]
    return base, parts


def _slopes(model: Model, own: Evaluated, other: Evaluated, wanted: Array) -> Array:
    """Secants of the link between rows and background: [rows, wanted, background, outputs]."""
    if model.task == "multiclass":
        return _softmax_slopes(model, own.outputs, other.outputs, wanted)
    rise = rises(model.head, own, other)[0]
    n_outputs = 1 if model.task == "binary" else rise.shape[2]
    run = (own.outputs[:, None] - other.outputs)[..., :n_outputs]
    secants = np.take_along_axis((rise / np.where(run, run, 1)).mT, wanted[..., None], axis=1)
    is_own_output = np.minimum(wanted, n_outputs - 1)[..., None, None] == np.arange(n_outputs)
    return np.asarray(secants[..., None] * is_own_output)


def _softmax_slopes(model: Model, own: Array, other: Array, wanted: Array) -> Array:
    """Softmax's Jacobian is exact for a finite step too, at the logarithmic means of its two ends.

    The line between two rows is walked in a few steps, since other classes may lead along it.
    """
    along = np.linspace(0, 1, SOFTMAX_STEPS + 1)[:, None]
    path = other[:, None] + along * (own[:, None] - other)[:, :, None]
    chances = model.head.respond(np, path.reshape(-1, path.shape[-1]), None).reshape(path.shape)
    chances = np.maximum(chances, SMALLEST_PROBABILITY)
    rise, run = np.diff(chances, axis=2), np.diff(np.log(chances), axis=2)
    means = np.where(np.abs(run) > 1e-8, rise / np.where(run, run, 1), chances[:, :, 1:])
    of_wanted = np.take_along_axis(means, wanted[:, None, None], axis=3)
    jacobians = -of_wanted.mT @ (means / means.sum(axis=3, keepdims=True))
    is_wanted = wanted[:, None, :, None] == np.arange(path.shape[-1])
    jacobians += is_wanted * of_wanted.sum(axis=2)[..., None]
    return np.asarray(jacobians.swapaxes(1, 2) * model.head.scale / SOFTMAX_STEPS)
