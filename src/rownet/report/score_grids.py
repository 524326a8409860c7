"""An evaluation's scores as tables."""

from collections.abc import Mapping

from rownet.evaluation.results import Baseline, Breakdown, Evaluation
from rownet.metrics.registry import figure, label_of
from rownet.report.conclusion import interval_text
from rownet.report.page import Cell, Grid, cells

MAX_COEFFICIENTS, MAX_EQUATIONS = 50, 3


def baselines_grid(result: Evaluation) -> Grid:
    metric = result.comparison.metric
    models: dict[str, Evaluation | Baseline] = {"the network": result}
    models |= {each.label: each for each in result.baselines.values()}
    others = [name for name in result.headline if name != metric]
    ends = [end for each in models.values() for end in each.intervals.get(metric, ())]
    rows = []
    for name, each in models.items():
        span = None
        if metric in each.intervals and min(ends) < max(ends):
            marks = (*each.intervals[metric], each.scores[metric])
            low, high, point = (100 * ((at - min(ends)) / (max(ends) - min(ends))) for at in marks)
            span = (low, high, point)
        standing = each.network_is if isinstance(each, Baseline) else ""
        rows.append(
            [
                Cell(name.removeprefix("a ").removeprefix("the ").capitalize()),
                Cell("no better" if standing == "level" else standing),
                _score(each.scores, metric, each.intervals),
                Cell(span=span),
                *(_score(each.scores, other) for other in others),
            ]
        )
    direction = "lower is better" if result.comparison.lower_is_better else "higher is better"
    header = ["model", "network is", label_of(metric), direction]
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
    columns = {"held out" if result.job != "evaluate" else "score": result.scores}
    if result.fold_scores:
        columns["standard error"] = result.standard_errors
    if result.twins and result.twins.scores_without:
        columns["without twins"] = result.twins.scores_without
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


def breakdown_grid(kind: str, parts: Mapping[str, Breakdown]) -> Grid:
    names = list(dict.fromkeys(name for each in parts.values() for name in each.scores))
    rows = [
        [*cells(part, f"{each.n_rows:,}"), *(_score(each.scores, n, each.intervals) for n in names)]
        for part, each in parts.items()
    ]
    header = [kind, "rows", *(label_of(name) for name in names)]
    return Grid(f"Each {kind}", header, rows, "l" + "r" * (len(header) - 1))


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
