"""An evaluation in the terminal: scores beside the baselines, then what they come to."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rownet.cli.dispatch import Summary
from rownet.cli.reporting import wants_report, write_report
from rownet.cli.screen import Cell, Screen, short
from rownet.cli.settings import in_flags
from rownet.data.labelled import Labelled
from rownet.evaluation.baselines import BASELINE_LABELS
from rownet.evaluation.explain import explained
from rownet.evaluation.results import Evaluation
from rownet.inspection.exploration import Exploration
from rownet.inspection.results import Importance, Note
from rownet.metrics.measures import METRIC_LABELS, figure

MAX_PARTS, MAX_IMPORTANT, BAR_WIDTH = 12, 15, 20
ABOUT_SETTINGS = ("baselines", "time")
PART_METRICS = ("precision", "recall", "f1", "r2", "rmse", "mae")


def conclude(args: Namespace, screen: Screen, result: Evaluation, data: Labelled) -> Summary:
    """Show a result, and write its report if one is wanted."""
    if args.importance or wants_report(args):
        result = explained(result, screen.stage)
    screen.section("Scores" if result.job == "evaluate" else "Held-out scores")
    screen.say(result.split)
    _show_scores(screen, result)
    _show_parts(screen, result)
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
    metrics = result.headline
    rows: list[Sequence[Cell]] = [_row("network", result.scores, metrics, "bold")]
    if result.fold_scores:
        rows.append(_row("  standard error", result.standard_errors, metrics, "dim"))
    elif result.intervals:
        for end, name in enumerate(("  95% from", "      to")):
            ends = {metric: interval[end] for metric, interval in result.intervals.items()}
            rows.append(_row(name, ends, metrics, "dim"))
    for name, baseline in reversed(result.baselines.items()):
        rows.append(_row(BASELINE_LABELS[name].removeprefix("a "), baseline.scores, metrics))
    screen.say()
    screen.table(["", *(METRIC_LABELS[each] for each in metrics)], rows, "w" + "r" * len(metrics))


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
    header = ["target" if result.per_target else "class", "rows", *map(METRIC_LABELS.get, metrics)]
    screen.say()
    screen.table([str(each) for each in header], rows, "wr" + "r" * len(metrics))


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
    if filtered := [each for each in result.roles if each.reason.startswith("correlated with")]:
        screen.say(f"The correlation filter dropped {len(filtered):,} column(s).")
    screen.say((result.comparison.text, "green" * (result.comparison.network_is == "better")))
    if verdict := result.verdict:
        style = "bold green" if verdict.kind == "well fitted" else "bold yellow"
        advice = in_flags(verdict.advice)
        screen.say((f"{verdict.kind.capitalize()}.", style), f" {verdict.text} {advice}")
    if coverage := result.coverage:
        screen.say(
            f"The {coverage.asked:.0%} prediction intervals held the truth in "
            f"{coverage.measured:.1%} of scored rows."
        )
    for note in result.notes:
        screen.note(in_flags(note.text) if note.kind in ABOUT_SETTINGS else note.text)
