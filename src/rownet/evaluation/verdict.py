"""Whether the network under- or overfits, and which setting to try next.

A gap between training and held-out rows is normal. It is called overfitting only when it costs
something: a simpler model does better, or the run went past its best epoch.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rownet.evaluation.baselines import BASELINE_LABELS
from rownet.evaluation.metrics import LABELS, figure
from rownet.evaluation.results import Baseline, Verdict
from rownet.evaluation.scoring import Scores
from rownet.tables.table import Array

# Each is a share of the loss of a constant guess.
WIDE_GAP = 0.1
CLEAR_MARGIN = 0.02
STILL_FALLING = 0.01

LAST_SHARE_OF_EPOCHS = 0.2


def judge(
    train: Mapping[str, float],
    held: Scores,
    baselines: Mapping[str, Baseline],
    history: Mapping[str, list[Any]],
    settings: Mapping[str, Any],
) -> Verdict | None:
    """None where the scored rows are too few or too uniform to judge by."""
    metric = "log_loss" if "log_loss" in held.values else "r2"
    if any(metric not in each for each in (train, held.intervals, baselines["constant"].scores)):
        return None

    def loss(score: float) -> float:
        return 1 - score if metric == "r2" else score / baselines["constant"].scores[metric]

    on_train, on_held = loss(train[metric]), loss(held.values[metric])
    rivals = {
        name: loss(each.scores[metric]) for name, each in baselines.items() if metric in each.scores
    }
    rival = min(rivals, key=rivals.__getitem__)
    trails = on_held > rivals[rival] + CLEAR_MARGIN
    gap = on_held - on_train > WIDE_GAP and on_train < min(map(loss, held.intervals[metric]))
    rose, fell = _curve_changes(history)
    pair = (
        f"{LABELS[metric]} is {figure(train[metric])} on training rows and "
        f"{figure(held.values[metric])} on held-out rows"
    )
    simpler = f"{BASELINE_LABELS[rival]} reaches {figure(baselines[rival].scores[metric])}"

    if gap and rose * on_held > CLEAR_MARGIN:
        text = f"The {pair}, and training went on past its best epoch."
        return Verdict("overfitted", text, _against_overfitting(settings))
    if (
        baselines["constant"].network_is != "better"
        and min(rivals.values()) > 1 - WIDE_GAP
        and not (gap and trails)
    ):
        text = f"The {pair}, which is not clearly better than a constant guess."
        return Verdict(
            "no signal", text, "More rows or other columns will help more than any setting."
        )
    if gap and trails and on_train < rivals[rival]:
        text = f"The {pair}, where {simpler}."
        return Verdict("overfitted", text, _against_overfitting(settings))
    if trails and on_train > rivals[rival] and baselines[rival].network_is == "worse":
        text = f"The {pair}, where {simpler}."
        return Verdict("underfitted", text, _against_underfitting(settings))
    if fell * on_held > STILL_FALLING and not gap:
        text = f"The {pair}, and the validation loss was still falling at the end."
        return Verdict("underfitted", text, _train_longer(settings))
    if gap:
        text = f"The {pair}. That gap is wide, but nothing shows that it does harm."
        return Verdict("well fitted", text, "More rows would narrow it.")
    best = settings.get("preset") == "best"
    advice = (
        "A longer time_limit may gain a little." if best else 'preset="best" may gain a little.'
    )
    return Verdict("well fitted", f"The {pair}.", advice)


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
    if not settings.get("validation_fraction") or not settings.get("restore_best"):
        return "Try validation_fraction=0.2 with restore_best=True, to keep the best epoch."
    decay = max(10 * (settings.get("weight_decay") or 0), 0.001)
    return f"Try weight_decay={decay:g}, more dropout or smaller hidden layers."


def _against_underfitting(settings: Mapping[str, Any]) -> str:
    if settings.get("scaling") == "none":
        return 'Try scaling="standard".'
    if not settings.get("hidden") or set(settings["activation"]) == {"none"}:
        return 'This network is linear. Try hidden=(64, 64) with activation="relu".'
    return f"{_train_longer(settings)} Wider hidden layers may help too."


def _train_longer(settings: Mapping[str, Any]) -> str:
    return f"Try max_epochs={4 * settings['max_epochs']}, or a higher learning_rate."
