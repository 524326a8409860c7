"""An evaluation's scores as tables."""

from collections.abc import Collection, Mapping

from rownet.evaluation.results import (
    Baseline,
    Breakdown,
    Coverage,
    Decisions,
    Evaluation,
    Segments,
    Subjects,
)
from rownet.metrics.registry import figure, label_of
from rownet.report.conclusion import interval_text, other_scores
from rownet.report.page import Cell, Grid, cells, short

MAX_COEFFICIENTS, MAX_EQUATIONS = 50, 3


def baselines_grid(result: Evaluation) -> Grid:
    metric = result.comparison.metric
    models: dict[str, Evaluation | Baseline] = {"the network": result}
    models |= {each.label: each for each in result.baselines.values()}
    others = [name for name in result.headline if name != metric]
    rows = []
    for (name, each), span in zip(models.items(), _spans(models.values(), metric), strict=True):
        standing = each.network_is if isinstance(each, Baseline) else ""
        rows.append(
            [
                Cell(name.removeprefix("a ").removeprefix("the ").capitalize()),
                Cell("no better" if standing == "level" else standing),
                _score(each.scores, metric, each.intervals),
                span,
                *(_score(each.scores, other) for other in others),
            ]
        )
    header = ["model", "network is", label_of(metric), _direction(result)]
    return Grid(
        "",
        [*header, *(label_of(name) for name in others)],
        rows,
        "llrl" + "r" * len(others),
        "Lines are 95% intervals. Each verdict compares two models on the same resampled rows, so "
        "it can be clear even where their lines overlap.",
        stress_first=True,
    )


def metrics_grid(result: Evaluation) -> Grid:
    first = "score" if result.job == "evaluate" else "held out"
    columns: dict[str, Mapping[str, float]]
    columns = {"mean over folds" if result.fold_scores else first: result.scores}
    if result.fold_scores:
        columns["standard error"] = result.standard_errors
    columns |= other_scores(result)
    if result.train_scores:
        columns["training rows"] = result.train_scores
    first, *others = columns
    rows = [
        [
            Cell(label_of(name)),
            _score(result.scores, name),
            Cell(detail=interval_text(result.intervals, name)),
            *(_score(columns[other], name) for other in others),
        ]
        for name in result.scores
    ]
    header = ["metric", first, "95% interval", *others]
    return Grid("Every metric", header, rows, "l" + "r" * (len(header) - 1))


def _spans(parts: Collection[Evaluation | Baseline | Breakdown], metric: str) -> list[Cell]:
    """Each one's interval and score, drawn on a common scale."""
    marks = [
        (*each.intervals[metric], each.scores[metric]) if metric in each.intervals else ()
        for each in parts
    ]
    ends = [end for each in marks for end in each]
    if not ends or min(ends) == max(ends):
        return [Cell()] * len(marks)
    scaled = ([100 * ((at - min(ends)) / (max(ends) - min(ends))) for at in e] for e in marks)
    return [Cell(span=(each[0], each[1], each[2])) if each else Cell() for each in scaled]


def segments_grid(result: Evaluation, by: Segments) -> Grid:
    metric, parts = result.comparison.metric, by.values
    others = [name for name in result.headline if name != metric]
    rows = [
        [
            *cells(value, f"{each.n_rows:,}"),
            _score(each.scores, metric, each.intervals),
            span,
            *(_score(each.scores, name, each.intervals) for name in others),
        ]
        for (value, each), span in zip(parts.items(), _spans(parts.values(), metric), strict=True)
    ]
    header = [
        short(by.column),
        "rows",
        label_of(metric),
        _direction(result),
        *map(label_of, others),
    ]
    caption = f"Ranges and lines are 95% intervals.{_pooled(result)}"
    return Grid(f"By {short(by.column)}", header, rows, "lrrl" + "r" * len(others), caption)


def subjects_grid(result: Evaluation, subjects: Subjects) -> Grid:
    scored: dict[str, Evaluation | Subjects]
    scored = {f"{result.n_scored:,} rows": result, f"{subjects.n_subjects:,} subjects": subjects}
    rows = [
        [Cell(unit), *(_score(each.scores, name, each.intervals) for name in result.headline)]
        for unit, each in scored.items()
    ]
    caption = "Each subject's rows weigh as much together as any other's."
    if subjects.averaged:
        caption = "Each subject counts once, with the mean of its rows' predictions."
    header = ["scored over", *map(label_of, result.headline)]
    return Grid("Rows and subjects", header, rows, "l" + "r" * len(result.headline), caption)


def thresholds_grid(result: Evaluation, decisions: Decisions) -> Grid:
    rows = [
        [
            Cell(f"{each.threshold:.3g}", "in use" * (each.threshold == result.threshold)),
            *cells(f"{each.called:.1%}", "" if each.precision is None else f"{each.precision:.3f}"),
            *cells(f"{each.recall:.3f}", f"{each.false_positives:,.0f}"),
            Cell(f"{each.false_negatives:,.0f}"),
        ]
        for each in decisions.thresholds
    ]
    header = ["threshold", "called", "precision", "recall", "false alarms", "missed"]
    caption = (
        f"What calling a row {short(result.positive)} above each probability would do. A threshold "
        "that is picked from this table has used these rows, so score it on others."
    )
    return Grid("Thresholds", header, rows, "lrrrrr", caption)


def fifths_grid(coverage: Coverage) -> Grid:
    rows = [
        cells(f"{figure(e.low)} to {figure(e.high)}", f"{e.measured:.1%}", figure(e.mean_width))
        for e in coverage.fifths
    ]
    rows.append(cells("all", f"{coverage.measured:.1%}", figure(coverage.mean_width)))
    caption = f"Each fifth of the rows should be near {coverage.asked:.0%}."
    if coverage.pinball_loss is not None:
        caption += f" The quantiles' mean pinball loss is {figure(coverage.pinball_loss)}."
    header = ["predictions", "held the truth", "mean width"]
    return Grid("Coverage by fifth", header, rows, "lrr", caption)


def _direction(result: Evaluation) -> str:
    return "lower is better" if result.comparison.lower_is_better else "higher is better"


def _pooled(result: Evaluation) -> str:
    return " These pool the rows of all folds." * bool(result.fold_scores)


def breakdown_grid(result: Evaluation, kind: str, parts: Mapping[str, Breakdown]) -> Grid:
    names = list(dict.fromkeys(name for each in parts.values() for name in each.scores))
    rows = [
        [*cells(part, f"{each.n_rows:,}"), *(_score(each.scores, n, each.intervals) for n in names)]
        for part, each in parts.items()
    ]
    header = [kind, "rows", *(label_of(name) for name in names)]
    return Grid(f"Each {kind}", header, rows, "l" + "r" * (len(header) - 1), _pooled(result))


def folds_grid(result: Evaluation) -> Grid:
    rows = [
        [Cell(str(number)), *(_score(scores, name) for name in result.headline)]
        for number, scores in zip(result.fold_labels, result.fold_scores, strict=True)
    ]
    header = ["fold", *(label_of(name) for name in result.headline)]
    return Grid("Each fold", header, rows, "l" + "r" * len(result.headline))


def coefficient_grids(result: Evaluation) -> list[Grid]:
    linear = {
        name: each.coefficients for name, each in result.baselines.items() if each.coefficients
    }
    outputs = list(next(iter(linear.values()), ()))
    grids = []
    for output in outputs if len(outputs) <= MAX_EQUATIONS else ():
        equations = {name: each[output] for name, each in linear.items() if output in each}
        sizes = next(iter(equations.values())).standardised
        shown = sorted(sizes, key=lambda name: -abs(sizes[name]))[:MAX_COEFFICIENTS]
        rows = [cells("(intercept)", *(f"{each.intercept:.4g}" for each in equations.values()))]
        rows += [
            cells(name, *(f"{each.per_unit[name] + 0.0:.4g}" for each in equations.values()))
            for name in shown
        ]
        changed = output if result.task == "regression" else f"the log odds of {output}"
        dates = " (seconds, for a date)" * any(each.role == "date" for each in result.roles)
        cut = f" These are the {len(shown)} strongest of {len(sizes):,}." * (
            len(shown) < len(sizes)
        )
        grids.append(
            Grid(
                f"Linear coefficients for {output}",
                ["input", *(result.baselines[name].label for name in equations)],
                rows,
                "l" + "r" * len(equations),
                f"The change in {changed} for each input's own unit{dates}.{cut}",
            )
        )
    return grids


def _score(
    scores: Mapping[str, float], name: str, intervals: dict[str, tuple[float, float]] | None = None
) -> Cell:
    return (
        Cell(figure(scores[name], name), interval_text(intervals or {}, name))
        if name in scores
        else Cell()
    )
