"""An evaluation in the terminal: scores beside the baselines, then what they come to."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rownet.cli.dispatch import Summary
from rownet.cli.reporting import wants_report, write_report
from rownet.cli.screen import Cell, Screen, short
from rownet.cli.settings import in_flags
from rownet.data.labelled import Labelled
from rownet.evaluation.explain import explained
from rownet.evaluation.results import Coverage, Evaluation
from rownet.inspection.exploration import Exploration
from rownet.inspection.results import Importance, Note
from rownet.metrics.registry import figure, label_of

MAX_PARTS, MAX_IMPORTANT, BAR_WIDTH = 12, 15, 20
PART_METRICS = ("precision", "recall", "f1", "r2", "rmse", "mae")


def conclude(args: Namespace, screen: Screen, result: Evaluation, data: Labelled) -> Summary:
    """Show a result, and write its report if one is wanted."""
    if args.importance or wants_report(args):
        result = explained(result, screen.stage)
    screen.section("Scores" if result.job == "evaluate" else "Held-out scores")
    screen.say(result.split)
    _show_scores(screen, result)
    _show_parts(screen, result)
    _show_segments(screen, result)
    if args.importance and result.explanation:
        _show_importance(screen, result.explanation.importance)
    screen.say()
    _show_findings(screen, result)
    screen.say()
    read = (Note("reading", text) for text in data.notes)
    write_report(args, screen, replace(result, notes=(*result.notes, *read)))
    return summary_of(result, data)


def summary_of(result: Evaluation | Exploration, data: Labelled) -> Summary:
    summary = result.as_dict()
    summary["notes"] += [{"kind": "reading", "text": text} for text in data.notes]
    n_blank = data.frame.height - len(data.rows) if data.targets is not None else 0
    return summary | {"task_reason": data.task_reason or None, "n_blank_targets": n_blank}


def _show_scores(screen: Screen, result: Evaluation) -> None:
    metrics, n_folds = result.headline, len(result.fold_scores)
    rows: list[Sequence[Cell]] = [_row("network", result.scores, metrics, "bold")]
    if n_folds:
        rows.append(_row("  standard error", result.standard_errors, metrics, "dim"))
    elif result.intervals:
        for end, name in enumerate(("  95% from", "      to")):
            ends = {metric: interval[end] for metric, interval in result.intervals.items()}
            rows.append(_row(name, ends, metrics, "dim"))
    rows += [_row(f"  {name}", scores, metrics) for name, scores in _other_views(result)]
    for baseline in reversed(result.baselines.values()):
        rows.append(_row(baseline.label.removeprefix("a "), baseline.scores, metrics))
    title = f"mean of {n_folds} folds" if n_folds else ""
    screen.say()
    screen.table([title, *map(label_of, metrics)], rows, "w" + "r" * len(metrics))


def _other_views(result: Evaluation) -> Iterator[tuple[str, Mapping[str, float]]]:
    """The network's scores on other rows, or with its rows counted another way."""
    if subjects := result.per_subject:
        yield f"by subject ({subjects.n_subjects:,})", subjects.scores
    if check := result.split_check:
        yield check.other_label, check.other_scores
    if result.twins and not result.twins.counted:
        yield "with copies of training rows", result.twins.scores_with
    if result.at_fit:
        yield "held out at fit", result.at_fit.scores


def _row(
    name: str, scores: Mapping[str, float], metrics: Sequence[str], style: str = ""
) -> list[Cell]:
    figures = [figure(scores[metric], metric) if metric in scores else "" for metric in metrics]
    return [(text, style) for text in (name, *figures)]


def _show_parts(screen: Screen, result: Evaluation) -> None:
    parts = result.per_target or result.per_class
    if not 0 < len(parts) <= MAX_PARTS:
        return
    metrics = [name for name in PART_METRICS if any(name in each.scores for each in parts.values())]
    rows = [
        [short(name), f"{part.n_rows:,}", *_row(name, part.scores, metrics)[1:]]
        for name, part in parts.items()
    ]
    header = [_pooled("target" if result.per_target else "class", result), "rows"]
    screen.say()
    screen.table([*header, *map(label_of, metrics)], rows, "wr" + "r" * len(metrics))


def _pooled(title: str, result: Evaluation) -> str:
    return f"{title}, all folds pooled" if result.fold_scores else title


def _show_segments(screen: Screen, result: Evaluation) -> None:
    if result.by is None:
        return
    first, *others = dict.fromkeys((result.comparison.metric, *result.headline))
    rows = []
    for value, part in result.by.values.items():
        ends = " to ".join(figure(end, first) for end in part.intervals.get(first, ()))
        _, score, *more = _row(value, part.scores, [first, *others])
        rows.append([short(value), f"{part.n_rows:,}", score, (ends, "dim"), *more])
    header = [_pooled(short(result.by.column), result), "rows", label_of(first), "95% range"]
    screen.say()
    screen.table([*header, *map(label_of, others)], rows, "wrrr" + "r" * len(others))


def _show_importance(screen: Screen, importance: Importance) -> None:
    longest = max(*importance.means, 1e-12)
    triples = zip(importance.columns, importance.means, importance.standard_errors, strict=True)
    rows: list[Sequence[Cell]] = [
        (
            short(name),
            f"{mean:z.3f}",
            (f"± {error:.3f}", "dim"),
            ("■" * round(BAR_WIDTH * mean / longest), "cyan"),
        )
        for name, mean, error in list(triples)[:MAX_IMPORTANT]
    ]
    screen.section("Importance", f"(the {importance.measure} when a column is shuffled)")
    screen.table([""] * 4, rows, "wrrl")


def _show_findings(screen: Screen, result: Evaluation) -> None:
    if result.task == "binary":
        screen.say(
            f"The positive class is {short(result.positive)}, "
            f"from a probability of {result.threshold:.3g}."
        )
    screen.say((result.comparison.text, "green" * (result.comparison.network_is == "better")))
    if verdict := result.verdict:
        style = "bold green" if verdict.kind == "well fitted" else "bold yellow"
        advice = in_flags(verdict.advice)
        screen.say((f"{verdict.kind.capitalize()}.", style), f" {verdict.text} {advice}")
    if result.at_fit:
        worse = "worse" in (result.at_fit.now_is, result.at_fit.coverage_is)
        screen.say((result.at_fit.text, "bold yellow" * worse))
    if result.coverage:
        screen.say(_coverage_text(result.coverage))
    for note in result.notes:
        screen.note(in_flags(note.text))


def _coverage_text(coverage: Coverage) -> str:
    text = (
        f"The {coverage.asked:.0%} prediction intervals held the truth in {coverage.measured:.1%} "
        "of scored rows"
    )
    if fifths := ", ".join(f"{each.measured:.0%}" for each in coverage.fifths):
        text += f" ({fifths} from the lowest fifth of predictions to the highest)"
    text += f", and are {figure(coverage.mean_width)} wide on average."
    loss = coverage.pinball_loss
    return text if loss is None else f"{text} The quantiles' pinball loss is {figure(loss)}."
