"""Plots of tables, training runs and predictions, one short line each.

Every plot takes `ax`, the Axes to draw on, and `path`, an SVG or PNG file to write. It returns its
Axes, or a flat array of them where it has several panels.
"""

from rownet.plot.canvas import offscreen
from rownet.plot.classes import calibration, confusion_matrix, gains, precision_recall, roc
from rownet.plot.contributions import summary, waterfall
from rownet.plot.descent import loss_contours, loss_surface
from rownet.plot.diagram import network_diagram
from rownet.plot.distributions import histogram, target_by_split
from rownet.plot.drifting import drift
from rownet.plot.drivers import coefficients, effects, importance
from rownet.plot.fits import (
    coverage,
    decision_boundary,
    fitted_line,
    intervals,
    predicted_against_true,
    residuals,
)
from rownet.plot.relations import correlations, features_against_target, pairs
from rownet.plot.training import learning_curves

__all__ = [
    "calibration",
    "coefficients",
    "confusion_matrix",
    "correlations",
    "coverage",
    "decision_boundary",
    "drift",
    "effects",
    "features_against_target",
    "fitted_line",
    "gains",
    "histogram",
    "importance",
    "intervals",
    "learning_curves",
    "loss_contours",
    "loss_surface",
    "network_diagram",
    "offscreen",
    "pairs",
    "precision_recall",
    "predicted_against_true",
    "residuals",
    "roc",
    "summary",
    "target_by_split",
    "waterfall",
]
