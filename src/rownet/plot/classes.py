"""Plots of how well classes are predicted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from rownet.atomic import PathLike
from rownet.errors import RownetError, did_you_mean, listed
from rownet.features.targets import Targets
from rownet.limits import MAX_CLASSES
from rownet.plot.canvas import SQUARE, canvas, notice, record
from rownet.plot.data import (
    columns_of,
    crosstab,
    joined_categories,
    only_column,
    row_shares,
    same_length,
    spelled,
)
from rownet.plot.marks import GUIDE, colour_key, heatmap, heatmap_size, noting_sample
from rownet.plot.style import COLOURS, GREY, colour, legend, marker, name_axes, percent, swatch
from rownet.tables.table import Array, sample_rows

MAX_PROBABILITIES = 2_000_000
OUTCOMES = ("true positive", "false negative", "false positive", "true negative")

Curve = tuple[Array, Array, float]


def confusion_matrix(
    y: Any, predicted: Any, *, ax: Axes | None = None, path: PathLike | None = None
) -> Axes:
    """True against predicted classes: counts, shaded by their share of the true class.

    With several labels, each label has a row of its true and false positives and negatives.

    Parameters
    ----------
    y, predicted : one column each
        The classes, or several columns of 0/1 labels.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.confusion_matrix(y, model.predict(X))  # doctest: +SKIP
    """
    several = len(columns_of(y)) > 1
    counts, names = _label_counts(y, predicted) if several else _class_counts(y, predicted)
    shares = row_shares(counts.reshape(-1, 2)).reshape(-1, 4) if several else row_shares(counts)
    cells = np.char.mod("%d", counts)
    if len(names) > 5:
        cells[counts == 0] = ""
    width, height = heatmap_size(names)
    with canvas(ax, path, (6.4 if several else width, height)) as ax:
        across = OUTCOMES if several else names
        image = heatmap(ax, shares, cells, names, across, cmap="Blues", vmin=0, vmax=1)
        for name, row in zip(names, counts, strict=True):
            record(ax, true=name, predicted=across, rows=row)
        colour_key(ax, image, "share of the true class", FuncFormatter(percent))
        name_axes(ax, *(("", "label") if several else ("predicted", "true")))
    return ax


def _class_counts(y: Any, predicted: Any) -> tuple[Array, Sequence[str]]:
    true, guessed = only_column(y, "y")[1], only_column(predicted, "predicted")[1]
    same_length(y=true, predicted=guessed)
    both = joined_categories([true, guessed])
    if len(both.levels) > MAX_CLASSES:
        raise RownetError(
            f"y and predicted hold {len(both.levels):,} different values. Pass classes, "
            "or use predicted_against_true for quantities."
        )
    return crosstab(both.take(slice(len(true))), both.take(slice(len(true), None))), both.levels


def _label_counts(y: Any, predicted: Any) -> tuple[Array, Sequence[str]]:
    true = Targets.of(y, classify=True)
    guessed = true.like(predicted)
    same_length(y=true, predicted=guessed)
    outcomes = 3 - 2 * true.values - guessed.values
    return np.array([np.bincount(each, minlength=4) for each in outcomes.T]), true.names


def roc(
    y: Any,
    probabilities: Any,
    *,
    classes: Any = None,
    positive: Any = None,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """The ROC curve of the positive class, or of each class or label against the rest.

    Parameters
    ----------
    y : one column
        The true classes, or several columns of 0/1 labels.
    probabilities : array or mapping
        What `predict_proba` gave, or a mapping from model names to that.
    classes : sequence, optional
        Names the columns of `probabilities`. It is needed only if `y` lacks a class.
    positive : label, optional
        The one class to draw.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.roc(y, model.predict_proba(X))  # doctest: +SKIP
    """

    def curve(truth: Array, scores: Array) -> Curve:
        false, true, _ = _sklearn("metrics").roc_curve(truth, scores)
        return false, true, float(np.trapezoid(true, false))

    sides = ("false positive rate", "true positive rate")
    return _curves(_Scores(y, probabilities, classes, positive), curve, "AUC", sides, ax, path)


def precision_recall(
    y: Any,
    probabilities: Any,
    *,
    classes: Any = None,
    positive: Any = None,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """Precision against recall, with the average precision (AP).

    Parameters
    ----------
    y, probabilities, classes, positive
        As for `roc`.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.precision_recall(y, model.predict_proba(X))  # doctest: +SKIP
    """

    def curve(truth: Array, scores: Array) -> Curve:
        precision, recall, _ = _sklearn("metrics").precision_recall_curve(truth, scores)
        average = -np.diff(recall) @ precision[:-1]
        # Steps, since straight lines between the points would flatter the model.
        return np.repeat(recall, 2)[1:-1], np.repeat(precision[:-1], 2), average

    sides = ("recall", "precision")
    return _curves(_Scores(y, probabilities, classes, positive), curve, "AP", sides, ax, path)


def gains(
    y: Any,
    probabilities: Any,
    *,
    classes: Any = None,
    positive: Any = None,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """How much of a class is found by taking the likeliest rows first.

    Parameters
    ----------
    y, probabilities, classes, positive
        As for `roc`.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.gains(y, model.predict_proba(X))  # doctest: +SKIP
    """

    def curve(truth: Array, scores: Array) -> Curve:
        false, found, _ = _sklearn("metrics").roc_curve(truth, scores)
        taken = found * truth.mean() + false * (1 - truth.mean())
        return taken, found, float(10 * np.interp(0.1, taken, found))

    scores = _Scores(y, probabilities, classes, positive)
    return _curves(scores, curve, "top-tenth lift", ("rows taken", "cases found"), ax, path)


def _sklearn(module: str) -> Any:
    """Imported on first use, so that a loaded model's plots do without it."""
    return import_module(f"sklearn.{module}")


def calibration(
    y: Any,
    probabilities: Any,
    *,
    classes: Any = None,
    positive: Any = None,
    bins: int = 10,
    ax: Axes | None = None,
    path: PathLike | None = None,
) -> Axes:
    """How often an outcome came true against the probability it was given.

    Among many classes the outcome is the likeliest class; several labels are pooled.

    Parameters
    ----------
    y, probabilities, classes, positive
        As for `roc`.
    bins : int
        The most points on a curve.
    ax : Axes, optional
    path : path, optional
        Where to draw, and an SVG or PNG file to write.

    Examples
    --------
    >>> plot.calibration(y, model.predict_proba(X))  # doctest: +SKIP
    """
    scores = _Scores(y, probabilities, classes, positive)
    with canvas(ax, path, SQUARE) as ax:
        entries: dict[str, Artist] = {}
        for at, (model, given) in enumerate(scores.models.items()):
            truth = scores.truth
            if scores.exclusive:
                truth, given = truth[np.arange(len(given)), given.argmax(axis=1)], given.max(axis=1)
            observed, expected = _sklearn("calibration").calibration_curve(
                truth.ravel(),
                given.ravel().clip(0, 1),
                pos_label=True,
                n_bins=int(np.clip(given.size // 15, 2, bins)),
                strategy="quantile",
            )
            look: dict[str, Any] = {"color": colour(at), "marker": marker(at), "markersize": 5}
            (entries[model or "model"],) = ax.plot(expected, observed, **look)
            record(ax, model=model or None, probability=expected, observed=observed)
        (entries["perfectly calibrated"],) = ax.plot([0, 1], [0, 1], zorder=1, **GUIDE)
        outcome = "the likeliest class" if scores.exclusive else "a label"
        outcome = scores.names[0] if len(scores.names) == 1 else outcome
        _unit_square(ax, scores, f"probability of {outcome}", "observed share")
        legend([ax], entries)
    return ax


class _Scores:
    """For each class of interest: its name, its rows, and each model's probabilities of it."""

    def __init__(self, y: Any, probabilities: Any, classes: Any, positive: Any) -> None:
        targets = Targets.of(y, classify=True)
        single = targets.values.ndim == 1
        own = [spelled(each) for each in (targets.classes if single else targets.names)]
        names = own if classes is None or not single else [spelled(each) for each in classes]
        if unknown := [name for name in own if name not in names]:
            raise RownetError(f"y holds {listed(unknown)}, which classes lacks.")
        self.n_rows = len(targets)
        rows = sample_rows(self.n_rows, MAX_PROBABILITIES // len(names))
        truth = targets.values[rows] == 1
        if single:
            positions = np.array([names.index(name) for name in own])
            truth = positions[targets.values[rows], None] == np.arange(len(names))
        shown = list(range(len(names)))
        if positive is not None:
            if spelled(positive) not in names:
                raise RownetError(
                    f"There is no class {positive!r}. {did_you_mean(positive, names)}"
                )
            shown = [names.index(spelled(positive))]
        elif single and len(names) == 2:
            shown = [1]
        self.names, self.truth = [names[at] for at in shown], truth[:, shown]
        self.exclusive = single and len(shown) > 1
        self.models: dict[str, Array] = {}
        named = probabilities if isinstance(probabilities, Mapping) else {"": probabilities}
        for model, given in named.items():
            same_length(y=targets, probabilities=given)
            given = np.asarray(given)[rows].reshape(len(rows), -1)
            if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
                raise RownetError("Probabilities must be finite numbers, as predict_proba gives.")
            if given.shape[1] != len(names) and not given.shape[1] == len(shown) == 1:
                raise RownetError(
                    f"There are {given.shape[1]} column(s) of probabilities for {len(names)} "
                    "classes. Pass all that predict_proba gave, and classes=model.classes_."
                )
            self.models[str(model)] = given if given.shape[1] == 1 else given[:, shown]

    def __iter__(self) -> Iterator[tuple[str, Array, Array]]:
        """Each model's scores for each class that some rows have and some lack."""
        for model, given in self.models.items():
            for name, truth, scores in zip(self.names, self.truth.T, given.T, strict=True):
                if truth.any() and not truth.all():
                    words = (model, name if len(self.names) > 1 or not model else "")
                    yield ": ".join(filter(None, words)), truth, scores


def _curves(
    scores: _Scores,
    curve: Callable[[Array, Array], Curve],
    area: str,
    sides: tuple[str, str],
    ax: Axes | None,
    path: PathLike | None,
) -> Axes:
    curves = {name: curve(truth, given) for name, truth, given in scores}
    if not curves:
        return notice(ax, path, "A curve needs rows both in and out of a class.")
    crowded = len(curves) > len(COLOURS)
    named = sorted(curves, key=lambda name: curves[name][2])[:5] if crowded else list(curves)
    with canvas(ax, path, SQUARE) as ax:
        for name, (x, y, _) in curves.items():
            record(ax, curve=name, **dict(zip(sides, (x, y), strict=True)))
        entries: dict[str, Artist] = {}
        for at, name in enumerate(named):
            x, y, value = curves.pop(name)
            (entries[f"{name} ({area} {value:.2f})"],) = ax.plot(
                *_outline(x, y, 400), color=colour(at), linewidth=1.6, zorder=3
            )
        if curves:
            gap = [[np.nan], [np.nan]]
            rest = [np.c_[_outline(x, y, 60), gap] for x, y, _ in curves.values()]
            ax.plot(*np.hstack(rest), color=GREY, linewidth=0.6, alpha=0.5)
            entries[f"{len(curves):,} with higher {area}"] = swatch(GREY, linewidth=0.6)
        if area != "AP" or len(scores.names) == 1:
            chance = [0, 1] if area != "AP" else [scores.truth.mean()] * 2
            (entries["chance"],) = ax.plot([0, 1], chance, **GUIDE)
        _unit_square(ax, scores, *sides)
        legend([ax], entries)
    return ax


def _outline(x: Array, y: Array, most: int) -> Array:
    """At most `most` points of a curve, evenly spaced along it."""
    points: Array = np.array([x, y])
    if len(x) <= most:
        return points
    steps: Array = np.abs(np.diff(points)).sum(axis=0)
    travelled: Array = np.cumulative_sum(steps, include_initial=True)
    kept: Array = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], most)))
    return points.take(kept, axis=1)


def _unit_square(ax: Axes, scores: _Scores, x: str, y: str) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.locator_params(nbins=6)
    name_axes(ax, noting_sample(x, len(scores.truth), scores.n_rows), y)
