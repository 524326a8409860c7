"""Members on a log link, for skewed amounts such as prices, whose causes multiply.

Such a member gives `expm1(c * z) / c` for its last layer's z, where c is the target's standard
deviation over its mean. That is still the standardised mean, so it blends with the other members.
"""

from dataclasses import replace

import numpy as np

from rownet.data.encoded import EncodedData
from rownet.objectives.losses import Squared
from rownet.tables.table import sample_rows
from rownet.training.learner import Job

ROWS_TO_JUDGE = 100_000
FLOOR = 0.02
"""Added to each amount before its logarithm is taken, as a fraction of the mean."""


def curvature(dataset: EncodedData, job: Job) -> float:
    """c, or 0 where this member or this target takes no log link."""
    if job.start:  # its weights are used to its link
        return float(job.start.tensors.get("output.curvature", [0])[0])
    settings, head, values = job.settings, dataset.head, dataset.detrended
    applies = isinstance(settings.loss, Squared) and dataset.objective.width == 1
    if not applies or head.offset[0] <= 0 or values.min() < 0:
        return 0.0
    standardised = dataset.encoded_targets[sample_rows(len(dataset), ROWS_TO_JUDGE)]
    is_skewed = np.mean(standardised.astype(np.float64) ** 3) > settings.recipe.log_link_from_skew
    return float(head.scale[0] / head.offset[0]) if is_skewed else 0.0


def on_log_scale(dataset: EncodedData, curvature: float) -> EncodedData:
    """With the targets as the last layer should give them, for target means and the start."""
    if not curvature:
        return dataset
    logarithms = np.log1p(np.maximum(curvature * dataset.encoded_targets, -1) + FLOOR) / curvature
    return replace(dataset, encoded_targets=logarithms)
