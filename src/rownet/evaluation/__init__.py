"""Honest scores, baselines and explanations, as plain data."""

from rownet.evaluation.baselines import BASELINE_LABELS
from rownet.evaluation.correlation import CorrelationFilter
from rownet.evaluation.crossval import cross_validate
from rownet.evaluation.effects import effect_curves
from rownet.evaluation.exploration import ColumnSummary, Exploration, explore
from rownet.evaluation.holdout import evaluate, fit_and_score
from rownet.evaluation.importance import permutation_importance
from rownet.evaluation.inspection import explained
from rownet.evaluation.metrics import LABELS as METRIC_LABELS
from rownet.evaluation.metrics import figure
from rownet.evaluation.plan import Baselines, OnStage
from rownet.evaluation.predictions import Predictions
from rownet.evaluation.results import Baseline, Effect, Evaluation, Importance, Note

__all__ = [
    "BASELINE_LABELS",
    "METRIC_LABELS",
    "Baseline",
    "Baselines",
    "ColumnSummary",
    "CorrelationFilter",
    "Effect",
    "Evaluation",
    "Exploration",
    "Importance",
    "Note",
    "OnStage",
    "Predictions",
    "cross_validate",
    "effect_curves",
    "evaluate",
    "explained",
    "explore",
    "figure",
    "fit_and_score",
    "permutation_importance",
]
