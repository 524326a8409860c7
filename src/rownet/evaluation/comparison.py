"""The network against each baseline, on the same rows and the same resamples."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rownet.evaluation.baselines import BASELINE_LABELS, BaselineRun
from rownet.evaluation.results import Baseline, Coefficients, Comparison, Standing
from rownet.evaluation.scoring import Scorer, Scores
from rownet.metrics.bootstrap import Interval
from rownet.metrics.registry import Metric, figure, label_of

MAX_OUTPUTS_RANKED = 20
RANKING = ("roc_auc", "average_precision")


def score_runs(runs: Sequence[BaselineRun], scorer: Scorer, metric: Metric) -> Scores:
    """One baseline's runs, one for each fold. Very many classes are slow to rank, so are not."""
    if scorer.targets.n_outputs > MAX_OUTPUTS_RANKED and metric.name not in RANKING:
        scorer = replace(scorer, metrics=[m for m in scorer.metrics if m.name not in RANKING])
    return scorer.score([run.outputs for run in runs])


def beside_network(
    name: str,
    runs: Sequence[BaselineRun],
    scores: Scores,
    network: Scores,
    scorer: Scorer,
    metric: Metric,
) -> Baseline:
    with np.errstate(invalid="ignore"):
        lead = metric.sign * (network.figures[metric.name] - scores.figures[metric.name])
    interval = scorer.bootstrap.interval(lead)
    return Baseline(
        BASELINE_LABELS.get(name, name),
        scores.values,
        scores.intervals,
        scores.standard_errors,
        float(lead[0]),
        interval,
        _standing(interval),
        min(run.n_train for run in runs),
        _mean_coefficients(runs),
    )


def compare(
    scores: Mapping[str, float], baselines: Mapping[str, Baseline], compared: Metric
) -> Comparison:
    """To be called better, the network must clearly beat every baseline."""
    metric, lower = compared.name, compared.sign < 0
    order: list[Standing] = ["worse", "level", "unknown", "better"]
    # A baseline has no deviance if it predicts a negative amount.
    baselines = {n: b for n, b in baselines.items() if metric in b.scores or n == "constant"}
    standing = min((each.network_is for each in baselines.values()), key=order.index)
    alike = [name for name, each in baselines.items() if each.network_is == standing]
    rival = min(alike, key=lambda name: baselines[name].advantage)
    if baselines["constant"].network_is == standing == "level" and baselines[rival].advantage >= 0:
        rival = "constant"
    name = baselines[rival].label
    if metric not in scores or metric not in baselines[rival].scores:
        return Comparison(
            metric, lower, rival, "unknown", "The scored rows do not allow a comparison."
        )
    ours, theirs = figure(scores[metric], metric), figure(baselines[rival].scores[metric], metric)
    pair = f"{label_of(metric)} {ours} against {theirs}"
    strongest = ", the strongest baseline" if len(baselines) > 1 else ""
    if baselines[rival].n_train < baselines["constant"].n_train:
        strongest += f" (trained on a sample of {baselines[rival].n_train:,} rows)"
    texts = {
        "better": f"The network beats {name}{strongest}: {pair}.",
        "level": f"The network is no better than {name}: {pair}, a gap that chance can explain.",
        "worse": f"The network is worse than {name}: {pair}.",
        "unknown": f"Too little was scored to tell the network from {name}: {pair}.",
    }
    return Comparison(metric, lower, rival, standing, texts[standing])


def _standing(lead: Interval | None) -> Standing:
    if lead is None:
        return "unknown"
    return "better" if lead[0] > 0 else "worse" if lead[1] < 0 else "level"


def _mean_coefficients(runs: Sequence[BaselineRun]) -> dict[str, Coefficients]:
    by_output = defaultdict(list)
    for run in runs:
        for name, equation in run.coefficients.items():
            by_output[name].append(equation)
    return {
        name: Coefficients(
            float(np.mean([each.intercept for each in equations])),
            _mean_by_name([each.per_unit for each in equations]),
            _mean_by_name([each.standardised for each in equations]),
        )
        for name, equations in by_output.items()
    }


def _mean_by_name(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """An input that a fold lacks has a coefficient of zero there."""
    means: dict[str, float] = defaultdict(float)
    for fold in folds:
        for name, value in fold.items():
            means[name] += value / len(folds)
    return dict(means)
