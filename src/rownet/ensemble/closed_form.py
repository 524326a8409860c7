"""Members that are solved for at once, and how they join the networks in the blend."""

from typing import NamedTuple, Protocol

import numpy as np

from rownet.ensemble.blending import posterior_weight
from rownet.ensemble.calibration import OutOfFold
from rownet.ensemble.folds import InnerFolds
from rownet.ensemble.variants import Ensemble
from rownet.model import Member


class Candidate(NamedTuple):
    member: Member
    """Fitted on every row."""
    held: OutOfFold
    """What such a member gives for rows that it was not fitted on."""
    scepticism: float
    """Its weight w has the prior (1 - w) to this power; if negative, w."""
    least_weight: float = 0.0


class MemberFitter(Protocol):
    def __call__(self, folds: InnerFolds) -> Candidate | None:
        """None where this kind of member does not suit the table."""


def join(ensemble: Ensemble, candidate: Candidate, folds: InnerFolds) -> Ensemble:
    """Give the candidate a weight in the blend, judged on the rows that both have held out."""
    held = ensemble.held
    rows, theirs, own = np.intersect1d(held.rows, candidate.held.rows, return_indices=True)
    if not len(rows):
        return ensemble
    held, outputs = OutOfFold(rows, held.outputs[theirs]), candidate.held.outputs[own]
    weight = posterior_weight(folds.dataset, folds.settings, held, outputs, candidate.scepticism)
    if weight < candidate.least_weight:
        return ensemble
    return ensemble._replace(
        members=(*ensemble.members, candidate.member),
        weights=np.append((1 - weight) * ensemble.weights, weight),
        held=OutOfFold(rows, (1 - weight) * held.outputs + weight * outputs),
    )
