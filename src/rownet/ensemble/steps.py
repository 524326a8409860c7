"""Find where the target jumps along a column: at a threshold, or at one exact value."""

from typing import NamedTuple, Self

import numpy as np

from rownet.ensemble.additive import N_BINS, NOISE_FLOOR, Additive, Term
from rownet.tables.table import Array

MIN_SCORE = 25.0
"""The chi-square that a jump must reach."""
MIN_LEAD, RAMP_WIDTH = 6.0, 0.06
"""It must also fit this much better than a ramp across this fraction of the rows."""
MIN_SPIKE = 0.02
MAX_JUMPS = 3
N_NEIGHBOURS = 40


def find_steps(model: Additive, values: Array, seen: Array) -> list[tuple[float, Array]]:
    """Those that a smooth curve in `seen` cannot follow: a score, and a row on either side."""
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[np.argsort(values[rows])]
    starts = np.flatnonzero(np.append(True, values[rows[1:]] > values[rows[:-1]]))
    if len(starts) <= N_BINS:
        return []
    term, order = Term.smooth(seen[rows]), np.arange(len(starts))
    place = (term.cell + term.fraction)[starts]
    basis = np.maximum(0, 1 - np.abs(place - np.arange(place.max() + 1)[:, None]))
    by_target = list(zip(model.residuals[:, rows], model.curvatures[:, rows], strict=True))
    noise = np.array([_local_noise(*each, starts) for each in by_target])
    sums = [np.add.reduceat(each, starts, axis=1) for each in by_target]
    counts = np.diff(starts, append=len(rows))
    commonest = int(counts.argmax())
    around = [at for at in (commonest - 1, commonest) if 0 <= at < len(starts) - 1]
    gaps: dict[int, float] = {}
    for _ in range(MAX_JUMPS):
        tests = [_Projected.of(basis, *each) for each in sums]
        scores = np.array([test.of_every_step() for test in tests]) / noise
        target, at = map(int, np.unravel_index(scores.argmax(), scores.shape))
        ramp = np.clip((starts - starts[at + 1]) / (RAMP_WIDTH * len(rows)), -0.5, 0.5)
        is_sharp = scores[target, at] - tests[target].of_shape(ramp) / noise[target, at] > MIN_LEAD
        score, found = scores[target, at] * is_sharp, [at]
        if counts[commonest] > MIN_SPIKE * len(rows):
            spikes = [test.of_shape(order == commonest) for test in tests]
            score, found = max((score, found), (max(spikes / noise[:, around].max(axis=1)), around))
        if score < MIN_SCORE:
            break
        gaps |= dict.fromkeys(found, score)
        basis = np.vstack([basis, *(order <= at for at in found)])
    return [(score, rows[starts[at : at + 2]]) for at, score in gaps.items()]


def _local_noise(residuals: Array, curvatures: Array, starts: Array) -> Array:
    """The variance for each unit of curvature: around each gap, or overall if that is larger.

    It comes from differences of neighbours, so that a step does not count as noise.
    """
    squares = np.square(np.diff(residuals, prepend=residuals[0])) / 2
    ends = np.clip(starts[1:] + np.array([[-1], [1]]) * N_NEIGHBOURS, 0, len(squares) - 1)
    local, expected = (np.diff(each.cumsum()[ends], axis=0)[0] for each in (squares, curvatures))
    return np.asarray(np.maximum(local / expected, squares.sum() / curvatures.sum()) + NOISE_FLOOR)


class _Projected(NamedTuple):
    """Score tests on a column's distinct values, beyond a weighted least-squares basis."""

    directions: Array
    residuals: Array
    curvatures: Array

    @classmethod
    def of(cls, basis: Array, residuals: Array, curvatures: Array) -> Self:
        gram = (basis * curvatures) @ basis.T
        gram += 1e-9 * gram.max() * np.eye(len(gram))
        orthonormal = np.linalg.inv(np.linalg.cholesky(gram)) @ basis
        directions = orthonormal * curvatures
        return cls(directions, residuals - (orthonormal @ residuals) @ directions, curvatures)

    def of_every_step(self) -> Array:
        along = self.directions.cumsum(axis=1)
        sizes = self.curvatures.cumsum() - np.einsum("kn,kn->n", along, along)
        return np.asarray(self.residuals.cumsum() ** 2 / (np.abs(sizes) + 1))[:-1]

    def of_shape(self, shape: Array) -> float:
        size = self.curvatures @ (shape * shape) - np.square(self.directions @ shape).sum()
        return float((self.residuals @ shape) ** 2 / (abs(size) + 1))
