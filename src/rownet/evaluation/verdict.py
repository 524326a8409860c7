"""Whether the network under- or overfits, and which setting to try next.

A gap between training and held-out rows is normal. It is called overfitting only when it costs
something: a simpler model does better, or the run went past its best epoch.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rownet.evaluation.baselines import BASELINE_LABELS
from rownet.evaluation.results import Verdict
from rownet.evaluation.scoring import Scores
from rownet.metrics.measures import METRIC_LABELS, figure
from rownet.tables.table import Array

# Each is a share of the loss of a constant guess.
WIDE_GAP = 0.1
CLEAR_MARGIN = 0.02
STILL_FALLING = 0.01

LIKELY = 0.85
"""The share of resamples in which one model must lose to another, to be said to trail it."""
LAST_SHARE_OF_EPOCHS = 0.2

NO_SETTING = "More rows or other columns will help more than any setting."
FURTHER = {
    "plain": 'preset="default" may gain a little.',
    "fast": 'preset="default" may gain a little.',
    "default": 'preset="best" may gain a little.',
    "best": "A longer time_limit may gain a little.",
}


def judge(
    train: Mapping[str, float],
    held: Scores,
    baselines: Mapping[str, Scores],
    history: Mapping[str, list[Any]],
    settings: Mapping[str, Any],
) -> Verdict | None:
    """None where there is nothing fair to judge by: too few rows, or a quantile as the goal."""
    metric = _fair_metric(held, settings)
    constant = baselines["constant"]
    if metric is None or any(
        metric not in each for each in (train, held.intervals, constant.values)
    ):
        return None

    def loss(score: Any) -> Any:
        """0 for a perfect model, and about 1 for a constant."""
        if metric == "log_loss":
            return score / constant.values[metric]
        return (1 - score) * (2 if metric == "roc_auc" else 1)

    def trails(one: Scores, other: Scores) -> bool:
        excess = loss(one.figures[metric]) - loss(other.figures[metric])
        return bool(excess[0] > CLEAR_MARGIN and (excess[np.isfinite(excess)] > 0).mean() > LIKELY)

    rivals = {
        n: loss(each.values[metric]) for n, each in baselines.items() if metric in each.values
    }
    rival = min(rivals, key=rivals.__getitem__)
    on_train, on_held = loss(train[metric]), loss(held.values[metric])
    gap = on_held - on_train > WIDE_GAP and on_train < min(map(loss, held.intervals[metric]))
    # If baselines that learn find nothing either, the table is at fault and not the settings.
    learnable = len(rivals) == 1 or trails(constant, baselines[rival])
    behind = learnable and trails(held, baselines[rival])
    rose, fell = _curve_changes(history)
    facts = (
        f"The {METRIC_LABELS[metric]} is {figure(train[metric], metric)} on training rows and "
        f"{figure(held.values[metric], metric)} on held-out rows"
    )
    reached = figure(baselines[rival].values[metric], metric)
    outdone = f"{facts}, where {BASELINE_LABELS[rival]} reaches {reached}."

    harm = 0.0 if settings["restore_best"] else rose * on_held
    if harm > (CLEAR_MARGIN if gap else 2 * CLEAR_MARGIN):
        text = f"{facts}, and training went on past its best epoch."
        return Verdict("overfitted", text, _against_overfitting(settings))
    if behind and on_train > rivals[rival]:
        return Verdict("underfitted", outdone, _against_underfitting(settings))
    if behind and gap:
        return Verdict("overfitted", outdone, _against_overfitting(settings))
    if fell * on_held > STILL_FALLING and not gap:
        text = f"{facts}, and the validation loss was still falling at the end."
        return Verdict("underfitted", text, _train_longer(settings))
    if not trails(constant, held) and (len(rivals) == 1 or not learnable):
        return Verdict("no signal", f"{facts}: not clearly better than a constant.", NO_SETTING)
    if gap:
        text = f"{facts}. That gap is wide, but nothing shows that it does harm."
        return Verdict("well fitted", text, "More rows would narrow it.")
    advice = FURTHER.get(settings.get("preset", ""), "Nothing calls for a change.")
    return Verdict("well fitted", f"{facts}.", advice)


def _fair_metric(held: Scores, settings: Mapping[str, Any]) -> str | None:
    if "log_loss" in held.values:  # class weights skew the probabilities on purpose
        return "log_loss" if settings.get("class_weight") == "none" else "roc_auc"
    return None if str(settings.get("loss")).startswith("quantile") else "r2"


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
        fraction = "" if settings["validation_fraction"] else "validation_fraction=0.2 with "
        return f"Try {fraction}restore_best=True, to keep the best epoch."
    decay = max((10 if _is_textbook(settings) else 2) * settings["weight_decay"], 0.001)
    return f"Try weight_decay={decay:g}, more dropout or a smaller network."


def _against_underfitting(settings: Mapping[str, Any]) -> str:
    if settings["scaling"] == "none":
        return 'Try scaling="standard".'
    if settings.get("hidden") == [] or set(settings.get("activation", ())) == {"none"}:
        return 'This network is linear. Try hidden=(64, 64) with activation="relu".'
    return f"{_train_longer(settings)} A wider network may help too."


def _train_longer(settings: Mapping[str, Any]) -> str:
    rate = ", or a higher learning_rate" if _is_textbook(settings) else ""
    return f"Try max_epochs={4 * settings['max_epochs']}{rate}."


def _is_textbook(settings: Mapping[str, Any]) -> bool:
    """The recipe's rate and decay are high already."""
    return bool(settings.get("preset", "plain") == "plain")
