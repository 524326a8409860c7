"""Plots that lay predictions over the truth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from rownet.atomic import PathLike
from rownet.errors import RownetError, listed
from rownet.limits import MAX_CLASSES
from rownet.model.contributions import rounded
from rownet.plot.canvas import MAX_PANELS, SQUARE, WIDE, Panels, canvas, drawn, panels, record
from rownet.plot.data import (
    categories,
    columns_of,
    joined_categories,
    numbers,
    only_column,
    predict,
    same_length,
)
from rownet.plot.marks import GUIDE, bar_groups, dot_entries, dots, noting_sample, thinned
from rownet.plot.style import BLUE, COLOURS, INK, PALE_BLUE, RED, legend, name_axes, percent, swatch
from rownet.tables.frames import as_column, as_table
from rownet.tables.table import Array, Column, Numbers, Text

GRID_STEPS = 256
MAX_INTERVALS = 200
RESIDUAL_SIDES = ("predicted", "true \N{MINUS SIGN} predicted")


def predicted_against_true(
    y: Any,
    predicted: Any,
    *,
    folds: Any = None,
    ax: Panels | None = None,
    path: PathLike | None = None,
) -> Panels:
    """Predictions against the truth, a panel for each target.

    Parameters
    ----------
    y, predicted : one column or several
    folds : one column, optional
        Each row's fold, which colours it.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.predicted_against_true(y, model.predict(X))  # doctest: +SKIP
    """
    return _against(y, predicted, folds, False, ax, path)


def residuals(
    y: Any,
    predicted: Any,
    *,
    folds: Any = None,
    ax: Panels | None = None,
    path: PathLike | None = None,
) -> Panels:
    """True minus predicted, against the prediction.

    Parameters
    ----------
    y, predicted, folds
        As for `predicted_against_true`.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.residuals(y, model.predict(X))  # doctest: +SKIP
    """
    return _against(y, predicted, folds, True, ax, path)


def _against(
    y: Any, predicted: Any, folds: Any, residual: bool, ax: Panels | None, path: PathLike | None
) -> Panels:
    targets, guesses = columns_of(y), list(columns_of(predicted).values())
    if len(targets) != len(guesses):
        raise RownetError(f"y has {len(targets)} column(s), but predicted has {len(guesses)}.")
    pairs = {
        name: (numbers(name, column), numbers("predicted", guess))
        for (name, column), guess in zip(targets.items(), guesses[:MAX_PANELS], strict=False)
    }
    same_length(y=next(iter(targets.values())), predicted=guesses[0])
    groups = None
    if folds is not None:
        same_length(predicted=guesses[0], folds=folds)
        groups = categories(as_column(folds))
        groups = Text(groups.codes, tuple(f"fold {name}" for name in groups.levels))
    size = (3.3, 3.1) if len(pairs) > 1 else WIDE if residual else SQUARE
    with panels(ax, path, len(pairs), size) as axes:
        for panel, (name, (true, guess)) in zip(axes, pairs.items(), strict=True):
            rows = thinned(true, guess, true - guess)
            fold = groups.spread(np.array(groups.levels, object), None) if groups else None
            record(panel, target=name, true=true, predicted=guess, fold=fold)
            x, height = (guess, true - guess) if residual else (true, guess)
            dots(panel, x[rows], height[rows], groups.take(rows) if groups else None)
            ends = np.sort(x[rows])[[0, -1]] if len(rows) else np.empty(0)
            panel.plot(ends, ends * 0 if residual else ends, **GUIDE)
            below, beside = RESIDUAL_SIDES if residual else ("true", "predicted")
            below = noting_sample(below, len(rows), len(true))
            name_axes(panel, below, beside, title="" if name == "y" else name)
        legend(axes, dot_entries(groups))
    return drawn(axes)


def intervals(
    y: Any,
    predicted: Any,
    lower: Any,
    upper: Any,
    *,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """Each row's interval and its true value, in the order of the predictions.

    Parameters
    ----------
    y, predicted : one column each
    lower, upper : one column each
        What `predict_interval` gave.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.intervals(y, model.predict(X), *model.predict_interval(X))  # doctest: +SKIP
    """
    given = {"y": y, "predicted": predicted, "lower": lower, "upper": upper}
    named = [only_column(values, argument) for argument, values in given.items()]
    true, guess, low, high = columns = [numbers(*each) for each in named]
    same_length(**dict(zip(given, columns, strict=True)))
    order = np.argsort(guess, kind="stable")
    rows = order[np.unique(np.linspace(0, len(order) - 1, MAX_INTERVALS).astype(int))]
    at, missed = np.linspace(0, 1, len(rows)), ((true < low) | (true > high))[rows]
    with canvas(ax, path) as ax:
        record(ax, true=true, predicted=guess, lower=low, upper=high)
        ax.vlines(at, low[rows], high[rows], color=PALE_BLUE, linewidth=min(4, 230 / len(rows)))
        entries = {"interval": swatch(PALE_BLUE, linewidth=4)}
        (entries["predicted"],) = ax.plot(at, guess[rows], color=BLUE, linewidth=1.4)
        for name, side, shade, shape in (("held", ~missed, INK, "."), ("missed", missed, RED, "x")):
            (entries[name],) = ax.plot(at[side], true[rows][side], shape, color=shade, markersize=4)
        ax.xaxis.set_major_formatter(percent)
        name_axes(ax, noting_sample("rank of the prediction", len(rows), len(true)), named[0][0])
        legend([ax], entries)
    return ax


def coverage(result: Any, *, ax: Axes | None = None, path: PathLike | None = None) -> Axes:
    """How often the intervals held the truth, in each fifth of the predictions.

    Parameters
    ----------
    result : Evaluation
        Of a regression with one target.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.coverage(rownet.evaluate(model, X, y), path="coverage.svg")  # doctest: +SKIP
    """
    found = getattr(result, "coverage", None)
    if found is None or not found.fifths:
        raise RownetError("This plot takes the evaluation of one target that has intervals.")
    names = [f"{rounded(each.low)} to {rounded(each.high)}" for each in found.fifths]
    held = np.array([each.measured for each in found.fifths])
    with canvas(ax, path) as ax:
        for each in found.fifths:
            record(ax, **each.as_dict())
        bar_groups(ax, names, {"": held})
        asked = ax.axvline(found.asked, color=INK, linewidth=1, linestyle="--")
        ax.set_xlim(0, 1.02)
        ax.xaxis.set_major_formatter(percent)
        name_axes(ax, "rows whose interval held the truth", "prediction", share=0.6)
        legend([ax], {f"asked for ({percent(found.asked)})": asked})
    return ax


def fitted_line(
    model: Any, x: Any, y: Any, *, ax: Axes | None = None, path: PathLike | None = None
) -> Axes:
    """The rows of one feature and the line or curve that a model draws through them.

    Parameters
    ----------
    model
        Anything with `predict` that was fitted on `x` alone.
    x, y : one column each
        The feature and the target.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.fitted_line(model, x, y)  # doctest: +SKIP
    """
    (name, column), (target, truth) = only_column(x, "x"), only_column(y, "y")
    same_length(x=column, y=truth)
    inputs, heights = _plain_numbers(name, column), numbers(target, truth)
    rows = thinned(inputs, heights)
    along = np.linspace(np.nanmin(inputs), np.nanmax(inputs), GRID_STEPS)
    fitted = numbers(*only_column(predict(model, x, {name: along}), "the prediction"))
    with canvas(ax, path) as ax:
        dots(ax, inputs[rows], heights[rows])
        (line,) = ax.plot(along, fitted, color=RED, linewidth=2)
        name_axes(ax, noting_sample(name, len(rows), len(inputs)), target)
        legend([ax], {"rows": swatch(BLUE, marker="o", markersize=4), "fit": line})
    return ax


def decision_boundary(
    model: Any,
    X: Any,
    y: Any,
    *,
    test: tuple[Any, Any] | None = None,
    ax: Panels | None = None,
    path: PathLike | None = None,
) -> Panels:
    """The class that a model of two features predicts across the plane, under the true classes.

    Parameters
    ----------
    model
        Anything with `predict`.
    X, y : table and targets
        Two columns of numbers. Each combination of several labels is a class.
    test : (X, y), optional
        Rows for a second panel.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.decision_boundary(model, X, y)  # doctest: +SKIP
    """
    table = as_table(X)
    if len(table.columns) != 2:
        raise RownetError(
            f"A decision boundary needs two columns, but X has {listed(table.columns)}."
        )
    names, labels = list(table.columns), list(columns_of(y))
    splits = {"": (X, y)} if test is None else {"training": (X, y), "test": test}
    points, truths = [], []
    for features, truth in splits.values():
        points.append(np.array([_plain_numbers(name, as_table(features)[name]) for name in names]))
        truths.append(_combined(truth, labels))
        same_length(X=points[-1].T, y=truths[-1])
    low, high = np.nanmin(np.hstack(points), axis=1), np.nanmax(np.hstack(points), axis=1)
    margin = np.where(high > low, (high - low) * 0.06, 0.5)
    xs, ys = np.linspace(low - margin, high + margin, GRID_STEPS).T
    mesh = dict(zip(names, map(np.ravel, np.meshgrid(xs, ys)), strict=True))
    classes = joined_categories([*truths, _combined(predict(model, X, mesh), labels)])
    if len(classes.levels) > MAX_CLASSES:
        raise RownetError("A decision boundary needs a classifier; this model predicts quantities.")
    *codes, regions = np.split(classes.codes, np.cumsum([len(each) for each in truths]))
    tints = to_rgba_array(COLOURS, alpha=0.22)[regions.reshape(GRID_STEPS, -1) % len(COLOURS)]
    with panels(ax, path, len(splits), (4.2, 4.0) if test else SQUARE) as axes:
        for panel, title, xy, true in zip(axes, splits, points, codes, strict=True):
            extent = (xs[0], xs[-1], ys[0], ys[-1])
            panel.imshow(tints, extent=extent, origin="lower", aspect="auto", interpolation="none")
            rows = thinned(*xy)
            dots(panel, xy[0, rows], xy[1, rows], Text(true[rows], classes.levels), alpha=0.9)
            panel.grid(False)
            name_axes(panel, noting_sample(names[0], len(rows), len(true)), names[1], title)
        legend(axes, dot_entries(classes))
    return drawn(axes)


def _plain_numbers(name: str, column: Column) -> Array:
    if not isinstance(column, Numbers) or not np.isfinite(column.values).any():
        raise RownetError(f"This plot needs numbers in {name!r}. For other columns, plot effects.")
    return numbers(name, column)


def _combined(y: Any, labels: list[str]) -> Column:
    """The classes of y or, given several labels, the combinations of them."""
    columns = list(columns_of(y).values())
    if len(columns) == 1:
        return columns[0]
    flags = np.column_stack([numbers("y", column) == 1 for column in columns])
    packed = np.packbits(flags, axis=1, bitorder="little")
    _, firsts, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    names = (" + ".join(np.array(labels)[row]) or "(none)" for row in flags[firsts])
    return Text(codes, tuple(names))
