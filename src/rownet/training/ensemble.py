"""Train a fit's members and weigh them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rownet.model import Model
from rownet.tables.table import Array
from rownet.training.calibration import OutOfFold
from rownet.training.crew import Crew
from rownet.training.folds import Folds
from rownet.training.learner import Job
from rownet.training.loop import Trained
from rownet.training.settings import Settings


class Ensemble(NamedTuple):
    trained: Sequence[Trained]
    shares: Array
    held: OutOfFold


def train_ensemble(crew: Crew, settings: Settings, previous: Model | None) -> Ensemble:
    folds = Folds(crew.dataset, settings)
    starts = previous.members if previous else [None] * settings.n_members
    jobs = [Job(at, settings, *folds[at], start) for at, start in enumerate(starts)]
    return even_blend(crew.run(jobs))


def even_blend(trained: Sequence[Trained]) -> Ensemble:
    if not trained:
        raise KeyboardInterrupt  # stopped before any member began
    rows = np.concatenate([each.job.validation for each in trained])
    outputs = np.concatenate([each.outputs for each in trained])
    distinct, position, counts = np.unique(rows, return_inverse=True, return_counts=True)
    means = np.zeros((len(distinct), outputs.shape[1]), np.float32)
    np.add.at(means, position, outputs / counts[position, None].astype(np.float32))
    return Ensemble(trained, np.full(len(trained), 1 / len(trained)), OutOfFold(distinct, means))
