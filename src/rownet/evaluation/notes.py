"""What a reader must know before trusting the scores, in sentences."""

from collections.abc import Iterator, Mapping, Sequence

from rownet.errors import listed
from rownet.evaluation.baselines import BASELINE_LABELS, planned_baselines
from rownet.evaluation.fold_result import FoldResult
from rownet.evaluation.plan import Plan
from rownet.evaluation.results import Baseline, Duplicates
from rownet.evaluation.scoring import Scorer, Scores
from rownet.features.targets import Targets
from rownet.inspection.notes import NOTABLE_SHARE_OF_TWINS
from rownet.inspection.results import Note
from rownet.metrics.measures import METRIC_LABELS, figure


def about_twins(
    twins: Duplicates | None, scores: Mapping[str, float], shown: Sequence[str]
) -> Iterator[Note]:
    if twins is None or twins.share < NOTABLE_SHARE_OF_TWINS:
        return
    text = (
        f"{twins.n_rows:,} scored rows ({twins.share:.0%}) have a twin among the training rows: "
        "a row with the same value in every column used."
    )
    without = twins.scores_without
    changes = [
        f"{METRIC_LABELS[n]} is {figure(without[n], n)} ({figure(scores[n], n)} on all)"
        for n in shown
        if n in scores and n in without
    ]
    yield Note(
        "twins", f"{text} On the rows with no twin, {', '.join(changes)}." if changes else text
    )


def about_baselines(
    baselines: Mapping[str, Baseline], trials: Sequence[FoldResult], targets: Targets, plan: Plan
) -> Iterator[Note]:
    n_train, remedy = min(trial.n_train for trial in trials), 'baselines="full"'
    if left_out := [name for name in planned_baselines(targets, plan) if name not in baselines]:
        names = ", ".join(BASELINE_LABELS[name] for name in left_out)
        yield Note(
            "baselines", f"Left out as too slow on this table: {names}. To run all, set {remedy}."
        )
    sampled = [
        f"{BASELINE_LABELS[name]} on {each.n_train:,}"
        for name, each in baselines.items()
        if each.n_train < n_train
    ]
    if sampled:
        yield Note(
            "baselines",
            f"To save time, baselines trained on a sample of the {n_train:,} rows, which favours "
            f"the network: {', '.join(sampled)}. To train them on all, set {remedy}.",
        )


def about_time(trials: Sequence[FoldResult]) -> Iterator[Note]:
    limits = [trial.settings.get("time_limit") or 0 for trial in trials]
    if starved := sum(limit < limits[0] / 2 for limit in limits):
        yield Note(
            "time",
            f"The time limit ran short: {starved} fold(s) had under half the time of the first, "
            "which lowers the scores. Raise time_limit or use fewer folds.",
        )


def about_filter(trials: Sequence[FoldResult], plan: Plan) -> Iterator[Note]:
    if names := dict.fromkeys(name for trial in trials for name in trial.filtered):
        where = " in one fold or more" if len(trials) > 1 else ""
        reason = f"for a correlation of {plan.max_correlation:g} or more with another column"
        yield Note("filter", f"Dropped{where} {reason}: {listed(names, most=10)}.")


def about_scoring(scorer: Scorer, scores: Scores, n_known_classes: int) -> Iterator[Note]:
    targets = scorer.targets
    if scorer.pools:
        yield Note(
            "scoring",
            "Some folds are too small or too uniform to score alone, so their predictions are "
            "scored together.",
        )
    if not scorer.bootstrap.resamples:
        yield Note("scoring", "Too few rows or groups were scored to give intervals.")
    elif scores.values.get("accuracy") == 1:
        n_units = scorer.bootstrap.n_units
        yield Note(
            "scoring",
            "No scored row was wrong, so resampling shows no doubt. With so few, an error rate "
            f"of up to {1 - 0.05 ** (1 / n_units):.1%} is still plausible.",
        )
    if undefined := [METRIC_LABELS[name] for name in scores.figures if name not in scores.values]:
        yield Note("scoring", f"Not defined on the scored rows: {', '.join(undefined)}.")
    if unseen := targets.classes[n_known_classes:].tolist():
        yield Note(
            "classes", f"The model has no class {listed(unseen)}; those rows count as errors."
        )
    if (scorer.bootstrap.weights != 1).any():
        yield Note("scoring", "Each row counts in the scores by its weight.")
