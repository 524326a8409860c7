"""What a reader must know before trusting the scores, in sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rownet.data.examples import Examples
from rownet.errors import listed
from rownet.evaluation.advice import Advice, Setting
from rownet.evaluation.baselines import BASELINE_LABELS, planned_baselines
from rownet.evaluation.fold_result import FoldResult
from rownet.evaluation.plan import Plan
from rownet.evaluation.results import Baseline, Coverage, Duplicates
from rownet.evaluation.scoring import Scorer, Scores
from rownet.features.targets import Targets, Task
from rownet.inspection.notes import NOTABLE_SHARE_OF_TWINS
from rownet.inspection.results import Note
from rownet.metrics.registry import HEADLINES, figure, label_of

NOTABLE_SHORTFALL = 0.03
"""Of coverage. It must also be three standard errors, since calibration has its own error."""


def about_wild_targets(data: Examples) -> Iterator[Note]:
    if data.trusted is not None and not data.trusted.all():
        rows = np.flatnonzero(~data.trusted)
        values = data.targets.values[rows]
        farthest = np.abs(values - np.median(data.sample(5000).targets.values, axis=0)).argmax(1)
        wild = np.unique(values[np.arange(len(rows)), farthest])
        text = (
            f"In {len(rows):,} row(s) the target lies far from all the others, as a typing error "
            f"or a code for a missing value would: {', '.join(f'{v:.12g}' for v in wild[:3])}"
            f"{' and more' if len(wild) > 3 else ''}. Those rows are neither learned nor scored. "
            "If they are real, fit with "
        )
        yield Note("wild targets", Advice(text, Setting("keep_outliers", True), "."))


def about_twins(twins: Duplicates | None, task: Task) -> Iterator[Note]:
    if twins is None or (twins.counted and twins.share < NOTABLE_SHARE_OF_TWINS):
        return
    without, every = twins.scores_without, twins.scores_with
    changes = [
        f"{label_of(n)} is {figure(without[n], n)} ({figure(every[n], n)} on all)"
        for n in HEADLINES[task][:3]
        if n in every and n in without
    ]
    text = (
        f"{twins.n_rows:,} held-out rows ({twins.share:.0%}) have a twin among the training rows: "
        "a row with the same value in every column used."
    )
    text += f" On the rows with no twin, {', '.join(changes)}." if changes else ""
    if not twins.counted:
        left_out = " They are more than chance gives, so they are not scored. To score them, set "
        text = Advice(text, left_out, Setting("split", "random"), ".")
    yield Note("twins", text)


def about_coverage(coverage: Coverage | None, n_rows: int) -> Iterator[Note]:
    if coverage is None:
        return
    asked = coverage.asked
    error = max(coverage.standard_error or 0, math.sqrt(asked * (1 - asked) / n_rows))
    if asked - coverage.measured > max(NOTABLE_SHORTFALL, 3 * error):
        yield Note(
            "coverage",
            f"The {asked:.0%} prediction intervals are too narrow for these rows: they hold only "
            f"{coverage.measured:.0%} of them. Do not rely on them for such rows.",
        )


def about_baselines(
    baselines: Mapping[str, Baseline], folds: Sequence[FoldResult], targets: Targets, plan: Plan
) -> Iterator[Note]:
    n_train, remedy = min(fold.n_train for fold in folds), Setting("baselines", "full")
    if left_out := [name for name in planned_baselines(targets, plan) if name not in baselines]:
        names = ", ".join(BASELINE_LABELS[name] for name in left_out)
        text = f"Left out as too slow on this table: {names}. To run all, set "
        yield Note("baselines", Advice(text, remedy, "."))
    sampled = [f"{b.label} on {b.n_train:,}" for b in baselines.values() if b.n_train < n_train]
    if sampled:
        text = (
            f"To save time, baselines trained on a sample of the {n_train:,} rows, which favours "
            f"the network: {', '.join(sampled)}. To train them on all, set "
        )
        yield Note("baselines", Advice(text, remedy, "."))


def about_time(folds: Sequence[FoldResult]) -> Iterator[Note]:
    limits = [fold.settings.get("time_limit") or 0 for fold in folds]
    if starved := sum(limit < limits[0] / 2 for limit in limits):
        text = (
            f"The time limit ran short: {starved} fold(s) had under half the time of the first, "
            "which lowers the scores. Use fewer folds, or a longer "
        )
        yield Note("time", Advice(text, Setting("time_limit"), "."))


def about_filter(plan: Plan) -> Iterator[Note]:
    if plan.filtered:
        reason = f"for a correlation of {plan.max_correlation:g} or more with another column"
        yield Note("filter", f"Dropped {reason}: {listed(plan.filtered, most=10)}.")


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
    if undefined := [label_of(name) for name in scores.figures if name not in scores.values]:
        yield Note("scoring", f"Not defined on the scored rows: {', '.join(undefined)}.")
    if unseen := targets.classes[n_known_classes:].tolist():
        yield Note(
            "classes", f"The model has no class {listed(unseen)}; those rows count as errors."
        )
    if (scorer.bootstrap.weights != 1).any():
        yield Note("scoring", "Each row counts in the scores by its weight.")
