"""Whether the network under- or overfits, and which setting to try next.

A gap between training and held-out rows is normal. It is called overfitting only when it costs
something: a simpler model does better, or the run went past its best epoch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rownet.errors import listed
from rownet.evaluation.advice import Advice, Setting
from rownet.evaluation.plan import own_metric
from rownet.evaluation.results import Baseline, Comparison, Verdict
from rownet.evaluation.scoring import Scores
from rownet.metrics.formulas import Scored
from rownet.metrics.registry import figure, label_of
from rownet.tables.table import Array

# Each is a fraction of the loss of a constant guess.
WIDE_GAP = 0.1
CLEAR_MARGIN = 0.02
STILL_FALLING = 0.01

LIKELY = 0.85
"""The fraction of resamples in which one model must lose to another, to be said to trail it."""
LAST_SHARE_OF_EPOCHS = 0.2
MIN_ROWS_MISSED = 5
CLEARLY_WORSE = 0.1
"""A fraction of the baseline's own score."""

NO_SETTING = "More rows or other columns will help more than any setting."
UNLIKE_TRAINING = "Look for what differs between the training rows and the held-out rows."
FURTHER = {
    "plain": Advice(Setting("preset", "default"), " may gain a little."),
    "fast": Advice(Setting("preset", "default"), " may gain a little."),
    "default": Advice(Setting("preset", "best"), " may gain a little."),
    "best": Advice("A longer ", Setting("time_limit"), " may gain a little."),
}


@dataclass(frozen=True, eq=False)
class Evidence:
    train: Mapping[str, float]
    held: Scores
    rivals: Mapping[str, Scores]
    baselines: Mapping[str, Baseline]
    comparison: Comparison
    scored: Scored
    loss: Any


def judge(
    evidence: Evidence, history: Mapping[str, list[Any]], settings: Mapping[str, Any]
) -> Verdict | None:
    """None where there is nothing to judge by: too few rows, or no training score."""
    train, held, rivals = evidence.train, evidence.held, evidence.rivals
    metric, constant = _fair_metric(evidence, settings), rivals["constant"]
    if any(metric not in each for each in (train, held.intervals, constant.values)):
        return None

    def loss(score: Any) -> Any:
        """0 for a perfect model, and about 1 for a constant."""
        if metric in ("r2", "roc_auc"):
            return (1 - score) * (2 if metric == "roc_auc" else 1)
        return score / (constant.values[metric] or 1)

    def trails(one: Scores, other: Scores) -> bool:
        excess = loss(one.figures[metric]) - loss(other.figures[metric])
        return bool(excess[0] > CLEAR_MARGIN and (excess[np.isfinite(excess)] > 0).mean() > LIKELY)

    losses = {n: loss(each.values[metric]) for n, each in rivals.items() if metric in each.values}
    rival = min(losses, key=losses.__getitem__)
    on_train, on_held = loss(train[metric]), loss(held.values[metric])
    gap = on_held - on_train > WIDE_GAP and on_train < min(map(loss, held.intervals[metric]))
    # If baselines that learn find nothing either, the table is at fault and not the settings.
    learnable = len(losses) == 1 or trails(constant, rivals[rival])
    behind = learnable and trails(held, rivals[rival])
    rose, fell = _curve_changes(history)
    facts = (
        f"The {label_of(metric)} is {figure(train[metric], metric)} on training rows and "
        f"{figure(held.values[metric], metric)} on held-out rows"
    )
    reached = figure(rivals[rival].values[metric], metric)
    outdone = f"{facts}, where {evidence.baselines[rival].label} reaches {reached}."

    harm = 0.0 if settings["restore_best"] else rose * on_held
    if harm > (CLEAR_MARGIN if gap else 2 * CLEAR_MARGIN):
        text = f"{facts}, and training went on past its best epoch."
        return Verdict("overfitted", text, _against_overfitting(settings))
    if behind and on_train > losses[rival]:
        return Verdict("underfitted", outdone, _against_underfitting(settings))
    if behind and gap:
        return Verdict("overfitted", outdone, _against_overfitting(settings))
    if fell * on_held > STILL_FALLING and not gap:
        text = f"{facts}, and the validation loss was still falling at the end."
        return Verdict("underfitted", text, _train_longer(settings))
    if not trails(constant, held) and not _shows_signal(evidence):
        if len(losses) == 1 or not learnable:
            return Verdict("no signal", f"{facts}: not clearly better than a constant.", NO_SETTING)
        return Verdict("underfitted", outdone, _against_underfitting(settings))
    if doubt := _doubt(evidence, facts, on_held, settings):
        return doubt
    if gap:
        text = f"{facts}. That gap is wide, but nothing shows that it does harm."
        return Verdict("well fitted", text, "More rows would narrow it.")
    advice = FURTHER.get(settings.get("preset", ""), "Nothing calls for a change.")
    return Verdict("well fitted", f"{facts}.", advice)


def _fair_metric(evidence: Evidence, settings: Mapping[str, Any]) -> str:
    if "log_loss" in evidence.held.values:  # class weights skew the probabilities on purpose
        return "log_loss" if settings.get("class_weight") == "none" else "roc_auc"
    return own_metric(evidence.loss) or "r2"


def _shows_signal(evidence: Evidence) -> bool:
    ranks = evidence.held.intervals.get("roc_auc", (0, 0))[0] > 0.5
    return ranks or evidence.baselines["constant"].network_is == "better"


def _doubt(
    evidence: Evidence, facts: str, on_held: float, settings: Mapping[str, Any]
) -> Verdict | None:
    """Whatever in the scores speaks against calling the network well fitted."""
    scores, comparison = evidence.held.values, evidence.comparison
    if on_held >= 1 and "roc_auc" in scores:
        text = (
            f"{facts}: the probabilities are no better than a constant's, though they rank rows "
            f"with a ROC AUC of {figure(scores['roc_auc'], 'roc_auc')}."
        )
        return Verdict("unreliable", text, UNLIKE_TRAINING)
    if on_held >= 1:
        return Verdict("unreliable", f"{facts}: no better than a constant.", UNLIKE_TRAINING)
    if missed := _never_predicted(evidence.scored):
        binary = evidence.scored.targets.task == "binary"
        remedy = Setting("threshold", "f1") if binary else Setting("class_weight", "balanced")
        text = f"{facts}, but it never predicts the class(es) {listed(missed)}."
        return Verdict("unreliable", text, Advice("If those matter, try ", remedy, "."))
    if comparison.network_is == "worse":
        rival = evidence.baselines[comparison.rival]
        clearly = -rival.advantage > CLEARLY_WORSE * abs(rival.scores[comparison.metric])
        by = "a better" if clearly else "a slightly better"
        text = f"{facts}, though {rival.label} has {by} {label_of(comparison.metric)}."
        advice = Advice("That model may be enough. ", FURTHER.get(settings.get("preset", ""), ""))
        return Verdict("underfitted" if clearly else "well fitted", text, advice)
    return None


def _never_predicted(scored: Scored) -> list[Any]:
    targets = scored.targets
    if targets.task == "regression":
        return []
    _, actual, claimed = (each[0] for each in scored.counts)
    missed = (actual > 0) & (claimed == 0)
    truth = targets.values
    n_rows = truth[:, missed].sum() if truth.ndim == 2 else missed[truth].sum()
    names = np.array(targets.names, dtype=object) if truth.ndim == 2 else targets.classes
    return list(names[missed].tolist()) if n_rows >= MIN_ROWS_MISSED else []


def _curve_changes(history: Mapping[str, list[Any]]) -> tuple[float, float]:
    """How far the validation loss had risen by the kept epoch, and how fast it fell at the end.

    Both are shares of the loss at the kept epoch, and the median over the members.
    """
    if "val_loss" not in history:
        return 0.0, 0.0
    members, best = np.array(history["member"]), np.array(history["best"], bool)
    losses = np.array(history["val_loss"], float)
    changes = [_changes(losses[members == each], best[members == each]) for each in set(members)]
    rose, fell = np.median(changes, axis=0)
    return float(rose), float(fell)


def _changes(losses: Array, best: Array) -> tuple[float, float]:
    losses, best = losses[np.isfinite(losses)], best[np.isfinite(losses)]
    if not best.any() or losses[best.argmax()] <= 0:
        return 0.0, 0.0
    kept, late = losses[best.argmax()], int((1 - LAST_SHARE_OF_EPOCHS) * len(losses))
    fell = losses[:late].min() - kept if late and best.argmax() >= late else 0.0
    return (kept - losses.min()) / kept, fell / kept


def _against_overfitting(settings: Mapping[str, Any]) -> str:
    if not settings["restore_best"]:
        validate = Advice(Setting("validation_fraction", 0.2), " with ")
        first = "" if settings["validation_fraction"] else validate
        return Advice("Try ", first, Setting("restore_best", True), ", to keep the best epoch.")
    decay = max((10 if _is_textbook(settings) else 2) * settings["weight_decay"], 0.001)
    stronger = Setting("weight_decay", float(f"{decay:g}"))
    return Advice("Try ", stronger, ", more dropout or a smaller network.")


def _against_underfitting(settings: Mapping[str, Any]) -> str:
    if settings["scaling"] == "none":
        return Advice("Try ", Setting("scaling", "standard"), ".")
    if settings.get("hidden") == [] or set(settings.get("activation", ())) == {"none"}:
        layers, relu = Setting("hidden", (64, 64)), Setting("activation", "relu")
        return Advice("This network is linear. Try ", layers, " with ", relu, ".")
    return Advice(_train_longer(settings), " A wider network may help too.")


def _train_longer(settings: Mapping[str, Any]) -> str:
    rate = Advice(", or a higher ", Setting("learning_rate")) if _is_textbook(settings) else ""
    return Advice("Try ", Setting("max_epochs", 4 * settings["max_epochs"]), rate, ".")


def _is_textbook(settings: Mapping[str, Any]) -> bool:
    """The recipe's rate and decay are high already."""
    return bool(settings.get("preset", "plain") == "plain")
