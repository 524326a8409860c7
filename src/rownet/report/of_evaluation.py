"""The page for a fit, a cross-validation or an evaluation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rownet import plot
from rownet.evaluation.results import Evaluation
from rownet.inspection.results import Effect
from rownet.report import conclusion, score_grids
from rownet.report.of_contributions import cases_section, importance_picture, summary_picture
from rownet.report.of_model import roles_grid
from rownet.report.page import Page, Picture, Section, details_of, in_words, picture
from rownet.tables.table import Array

KINDS = {"fit": "Held-out score", "cv": "Cross-validation", "evaluate": "Evaluation"}
MAX_TARGETS_DRAWN = 6
MAX_FOLDS_COLOURED = 10
MAX_BARS = 15
MAX_CLASSES_IN_HALF = 10


def evaluation_page(result: Evaluation) -> Page:
    evidence = (_baselines, _errors, _intervals, _decisions, _drivers, _cases)
    sections = [section(result) for section in (*evidence * bool(result.n_scored), _training)]
    return Page(
        KINDS[result.job],
        f"Predicting {in_words(result.target_names)}",
        conclusion.lead(result),
        conclusion.basis(result),
        conclusion.cards(result),
        conclusion.findings(result),
        sections,
        details_of(result.provenance),
    )


def _baselines(result: Evaluation) -> Section:
    text = "Would a simpler or a more usual model do as well? All are scored on the same rows."
    if result.job == "evaluate":
        text = "The constant is the best one for these very rows."
    grids = [score_grids.baselines_grid(result)]
    return Section("Beside the baselines", text, grids=grids, in_notebook=True)


def _errors(result: Evaluation) -> Section:
    grids = [score_grids.metrics_grid(result)]
    if result.per_class:
        grids.append(score_grids.breakdown_grid(result, "class", result.per_class))
    if result.per_target:
        kind = "target" if result.task == "regression" else "label"
        grids.append(score_grids.breakdown_grid(result, kind, result.per_target))
    if result.by:
        grids.append(score_grids.segments_grid(result, result.by))
    if result.per_subject:
        grids.append(score_grids.subjects_grid(result, result.per_subject))
    if result.fold_scores:
        grids.append(score_grids.folds_grid(result))
    draw = _regression_pictures if result.task == "regression" else _class_pictures
    text = f"All from the {result.n_scored:,} scored rows."
    return Section("Where it is right and wrong", text, list(draw(result)), grids)


def _class_pictures(result: Evaluation) -> Iterator[Picture]:
    truth, outputs = result.predictions.truth, result.predictions.outputs
    confusion = picture(
        "Confusion matrix",
        "Rows by their true class and the class they were given.",
        plot.confusion_matrix,
        truth,
        replace(truth, values=outputs.decisions.astype(np.int32)),
    )
    yield replace(confusion, wide=outputs.values.shape[1] > MAX_CLASSES_IN_HALF)
    curves = {
        "ROC curve": (plot.roc, "The nearer the top left corner, the better the ranking."),
        "Precision and recall": (plot.precision_recall, "What finding more of a class costs."),
        "Calibration": (plot.calibration, "On the diagonal, probabilities mean what they say."),
    }
    for title, (draw, caption) in curves.items():
        yield picture(title, caption, draw, truth, outputs.values, positive=result.positive)


def _regression_pictures(result: Evaluation) -> Iterator[Picture]:
    predictions, drawn = result.predictions, slice(MAX_TARGETS_DRAWN)
    truth = predictions.truth
    truth = replace(truth, names=truth.names[drawn], values=truth.values[:, drawn])
    pair = truth, predictions.outputs.values[:, drawn]
    folds = predictions.folds if 1 < len(set(predictions.folds)) <= MAX_FOLDS_COLOURED else None
    caption = "Perfect predictions would lie on the line."
    yield picture(
        "Predicted against true", caption, plot.predicted_against_true, *pair, folds=folds
    )
    caption = "A curve or a funnel shows where the errors are not just noise."
    yield picture("Residuals", caption, plot.residuals, *pair)


def _intervals(result: Evaluation) -> Section:
    coverage, predictions = result.coverage, result.predictions
    if coverage is None or predictions.lower is None or predictions.upper is None:
        return Section("")
    truth, pictures = predictions.truth, []
    for at, name in enumerate(truth.names[:MAX_TARGETS_DRAWN]):
        columns = (
            each[:, at]
            for each in (predictions.outputs.values, predictions.lower, predictions.upper)
        )
        title, caption = f"{coverage.asked:.0%} intervals", "Rows from the lowest prediction up."
        pictures.append(
            picture(title, caption, plot.intervals, {name: truth.values[:, at]}, *columns)
        )
    grids = [score_grids.fifths_grid(coverage)] if coverage.fifths else []
    if coverage.fifths:
        caption = "Intervals should hold for low and for high predictions alike."
        pictures.append(picture("Coverage", caption, plot.coverage, result))
    return Section("How sure it is", "", pictures, grids)


def _decisions(result: Evaluation) -> Section:
    if result.decisions is None:
        return Section("")
    pair = result.predictions.truth, result.predictions.outputs.values
    caption = "How many of the cases are found by taking the likeliest rows first."
    gains = picture("Gains", caption, plot.gains, *pair, positive=result.positive)
    return Section("Deciding", "", [gains], [score_grids.thresholds_grid(result, result.decisions)])


def _drivers(result: Evaluation) -> Section:
    pictures = [*_explanation_pictures(result), *_coefficient_pictures(result)]
    text = (
        "This is what the model relies on, which need not be a cause. Correlated columns share "
        "their importance."
    )
    return Section("What drives it", text, pictures, score_grids.coefficient_grids(result))


def _cases(result: Evaluation) -> Section:
    return cases_section(result.explanation.cases if result.explanation else ())


def _explanation_pictures(result: Evaluation) -> Iterator[Picture]:
    if result.explanation is None:
        return
    n_used = sum(each.role != "drop" for each in result.roles)
    yield importance_picture(result.explanation.importance, n_used)
    if result.explanation.contributions is not None:
        yield summary_picture(result.explanation.contributions)
    label = {"regression": "prediction", "binary": f"probability of {result.positive}"}
    yield picture(
        "Effects",
        "The mean prediction when one column is set to a value and the others stay as they are.",
        plot.effects,
        {each.column: (_axis_values(each), _curves(each)) for each in result.explanation.effects},
        label=label.get(result.task, "probability"),
    )


def _curves(effect: Effect) -> object:
    """A single curve needs no legend."""
    return effect.curves if len(effect.curves) > 1 else next(iter(effect.curves.values()))


def _axis_values(effect: Effect) -> Array:
    kinds = {"date": "datetime64[s]", "category": "O", "text": "O", "number": "f8"}
    return np.array(effect.values, kinds[effect.role])


def _coefficient_pictures(result: Evaluation) -> Iterator[Picture]:
    single = {
        baseline.label: equation.standardised
        for baseline in result.baselines.values()
        for equation in baseline.coefficients.values()
        if len(baseline.coefficients) == 1
    }
    if single:
        yield picture(
            "The linear baselines' coefficients",
            "For one standard deviation of a number, or for having a level.",
            plot.coefficients,
            single,
            top=MAX_BARS if len(single) == 1 else 10,
        )


def _training(result: Evaluation) -> Section:
    pictures = []
    if result.history:
        run = "the first fold" if result.job == "cv" else "the fit that was scored"
        caption = f"The loss by epoch, in {run}."
        pictures.append(picture("Learning curves", caption, plot.learning_curves, result.history))
    model = result.held_out[0][0]
    if model.layers():
        caption = f"One of {model.n_members} members." if model.n_members > 1 else "Layer by layer."
        diagram = picture("The network", caption, plot.network_diagram, model)
        pictures.append(replace(diagram, wide=True))
    targets, scored = result.predictions.targets, result.predictions.rows
    if result.job == "fit" and len(scored) < len(targets) and len(targets.names) == 1:
        others = np.delete(np.arange(len(targets)), scored)
        splits = {"training": targets.take(others), "held out": targets.take(scored)}
        caption = "If the two differ much, the score also reflects that shift."
        pictures.append(picture("The target in each split", caption, plot.target_by_split, splits))
    return Section("The model and its data", "", pictures, [roles_grid(result.roles)])
