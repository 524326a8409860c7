"""What an evaluation comes to, in plain words."""

from collections.abc import Iterator, Mapping

from rownet.evaluation.results import Evaluation
from rownet.metrics.registry import figure, label_of
from rownet.report.page import Card, Finding, Tone, in_words, short

STANDINGS: dict[str, tuple[str, Tone]] = {
    "better": ("Beats the baselines", "good"),
    "level": ("No better than a baseline", "caution"),
    "worse": ("Worse than a baseline", "caution"),
    "unknown": ("Too few rows to compare", "neutral"),
}
MAX_DRIVERS = 3


def lead(result: Evaluation) -> str:
    """How good the network is, in the terms that a reader without statistics would ask for."""
    if not result.n_scored:
        return "The model was trained on all of these rows, so they cannot test it."
    scores, constant = result.scores, result.baselines["constant"].scores
    rows = "these rows" if result.job == "evaluate" else "rows it has never seen"
    if result.grouped and result.job != "evaluate":
        rows = "groups it has never seen"
    if result.task == "multilabel":
        right = sum(each.scores["accuracy"] for each in result.per_target.values())
        return f"On {rows}, the network gets {right / len(result.per_target):.1%} of labels right."
    if result.task != "regression":
        return (
            f"On {rows}, the network picks the right class {scores['accuracy']:.1%} of the time. "
            f"Always picking the commonest is right {constant['accuracy']:.1%} of the time."
        )
    if len(result.target_names) > 1 and "r2" in scores:
        share = f"{scores['r2']:.0%}" if scores["r2"] > 0 else "none"
        return f"On {rows}, the network explains {share} of a target's variance, on average."
    return (
        f"On {rows}, the network is off by {figure(scores['mae'])} on average. "
        f"Always guessing the mean is off by {figure(constant['mae'])}."
    )


def basis(result: Evaluation) -> str:
    sentences = [result.split]
    if result.intervals:
        sentences.insert(0, "Ranges are 95% intervals.")
    if result.fold_scores:
        sentences.append("Each score is the mean over the folds.")
    if result.refitted:
        sentences.append("The model was then refitted on every row.")
    if result.task == "binary":
        goal = result.provenance.settings.get("threshold")
        chosen = f", a threshold chosen for {goal} on validation rows" * isinstance(goal, str)
        sentences.append(
            f"The positive class, {short(result.positive)}, is predicted when its probability "
            f"reaches {result.threshold:.3g}{chosen}."
        )
    return " ".join(sentences)


def cards(result: Evaluation) -> list[Card]:
    other, scores = next(iter(other_scores(result).items()), ("", {}))
    return [
        Card(
            label_of(name),
            figure(result.scores[name], name),
            interval_text(result.intervals, name),
            f"{other}: {figure(scores[name], name)}" if name in scores else "",
        )
        for name in result.headline
    ]


def other_scores(result: Evaluation) -> dict[str, Mapping[str, float]]:
    """Scores to set beside the headline's, by label, the most telling first."""
    others: dict[str, Mapping[str, float]] = {}
    if check := result.split_check:
        others[check.other_label] = check.other_scores
    if result.at_fit and result.n_scored:
        others["at fit"] = result.at_fit.scores
    if result.per_subject:
        others["by subject"] = result.per_subject.scores
    if (twins := result.twins) and twins.counted:
        others["without twins"] = twins.scores_without
    elif twins:
        others["with copies"] = twins.scores_with
    return {label: scores for label, scores in others.items() if scores}


def interval_text(intervals: dict[str, tuple[float, float]], name: str) -> str:
    return " to ".join(figure(end, name) for end in intervals.get(name, ()))


def findings(result: Evaluation) -> list[Finding]:
    """Whatever undermines the scores comes first."""
    remarks = [Finding.of(note) for note in result.notes]
    cautions = [each for each in remarks if each.tone == "caution"]
    return [*cautions, *_judgements(result), *(each for each in remarks if each not in cautions)]


def _judgements(result: Evaluation) -> Iterator[Finding]:
    heading, tone = STANDINGS[result.comparison.network_is]
    if result.comparison.network_is == "better" and len(result.baselines) == 1:
        heading = "Beats a constant guess"
    yield Finding(heading, tone, result.comparison.text)
    if (at_fit := result.at_fit) and result.n_scored:
        tone = "caution" if "worse" in (at_fit.now_is, at_fit.coverage_is) else "neutral"
        yield Finding("Beside the fit", tone, at_fit.text)
    if verdict := result.verdict:
        tone = "good" if verdict.kind == "well fitted" else "caution"
        yield Finding(verdict.kind.capitalize(), tone, f"{verdict.text} {verdict.advice}")
    if result.explanation:
        found = result.explanation.importance
        triples = zip(found.columns, found.means, found.standard_errors, strict=True)
        clear = [name for name, mean, error in triples if mean > 2 * error][:MAX_DRIVERS]
        text = "Shuffling any one column does no clear harm."
        if clear and result.baselines["constant"].network_is == "better":
            text = f"The predictions rest most on {in_words(clear)}."
        elif clear:
            text = "Nothing reliably: the network does not clearly beat a constant guess."
        yield Finding("What drives it", "neutral", text)
    if coverage := result.coverage:
        width = f", and are {figure(coverage.mean_width)} wide on average"
        text = (
            f"The {coverage.asked:.0%} prediction intervals held the truth in "
            f"{coverage.measured:.1%} of scored rows{width * (len(result.target_names) == 1)}."
        )
        yield Finding("Prediction intervals", "neutral", text)
