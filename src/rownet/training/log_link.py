"""Members on a log link, for skewed amounts such as prices, whose causes multiply.

Such a member gives `expm1(c * z) / c` for its last layer's z, where c is the target's standard
deviation over its mean. That is still the standardised mean, so it blends with the other members.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.model import Member
from rownet.objectives.losses import Loss, Squared
from rownet.settings.resolved import Settings
from rownet.tables.table import Array, sample_rows

ROWS_TO_JUDGE = 100_000
FLOOR = 0.02
"""Added to each amount before its logarithm is taken, as a fraction of the mean."""


def curvature(dataset: EncodedData, settings: Settings, start: Member | None = None) -> float:
    """c, or 0 where this member or this target takes no log link."""
    if start:  # its weights are used to its link
        return float(start.tensors.get("output.curvature", [0])[0])
    head, values = dataset.head, dataset.detrended
    applies = isinstance(settings.loss, Squared) and dataset.objective.width == 1
    if not applies or head.offset[0] <= 0 or values.min() < 0:
        return 0.0
    standardised = dataset.encoded_targets[sample_rows(len(dataset), ROWS_TO_JUDGE)]
    is_skewed = np.mean(standardised.astype(np.float64) ** 3) > settings.recipe.log_link_from_skew
    return float(head.scale[0] / head.offset[0]) if is_skewed else 0.0


def judging(loss: Loss, curvature: float) -> Callable[[Array, Array], Array]:
    """Each validation row's loss, from the outputs and the encoded targets.

    On the log link that is Poisson's deviance, which the member is trained by. A squared error
    would leave every choice to the few largest amounts.
    """
    if not curvature:
        return partial(loss.rows, np)

    def deviances(outputs: Array, targets: Array) -> Array:
        mean, value = (np.maximum(1 + curvature * each[:, 0], 1e-6) for each in (outputs, targets))
        return np.asarray(2 * (value * np.log(value / mean) - value + mean) / curvature**2)

    return deviances


def on_log_scale(dataset: EncodedData, curvature: float) -> EncodedData:
    """With the targets as the last layer should give them, for target means and the start."""
    if not curvature:
        return dataset
    logarithms = np.log1p(np.maximum(curvature * dataset.encoded_targets, -1) + FLOOR) / curvature
    return replace(dataset, encoded_targets=logarithms)
