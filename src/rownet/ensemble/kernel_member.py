"""A member that judges a row by its distance to some centres: a Nyström Laplace kernel.

It is smooth where networks are erratic, and so steadies them on noisy tables.
"""

import numpy as np

from rownet.ensemble.closed_form import Candidate
from rownet.ensemble.folds import InnerFolds
from rownet.ensemble.penalised import Problem, solve
from rownet.model.members import KernelMember
from rownet.network.forward import distances
from rownet.tables.table import Array
from rownet.training import log_link

MIN_ROWS, MAX_COLUMNS, MAX_OUTPUTS = 100, 1000, 10
N_CENTRES = 256
ROWS_PER_CENTRE = 4
"""A centre is the mean of this many different rows, so that the model file holds no row."""
SAMPLE_ROWS = 3000
BANDWIDTH = 3.0
"""As a multiple of the typical distance between two rows."""
N_ROUNDS, ROUND_CENTRES, ROUND_PENALTY, SHARPNESS = 2, 192, 0.05, 0.75
PENALTIES = (0.6, 0.15, 0.04, 0.01, 0.0025)
JITTER = 1e-3
MIN_WEIGHT = 0.05
"""With less say than this, the member would only slow predictions."""
SAMPLING = 4


def fit_kernel_member(folds: InnerFolds) -> Candidate | None:
    dataset, settings = folds.dataset, folds.settings
    too_wide = sum(dataset.encoder.widths) > MAX_COLUMNS or dataset.objective.width > MAX_OUTPUTS
    if too_wide or dataset.encoder.monotone:
        return None
    if not (problem := Problem.of(folds, max(1, settings.recipe.trial_folds))):
        return None
    rng, columns = problem.job.rng(SAMPLING), problem.columns
    distinct = _distinct_rows(columns[problem.job.train], rng)
    # The scales come from rows that validate nothing, or the member would look better than it is.
    unheld = np.setdiff1d(problem.job.train, np.concatenate([rows for _, rows in problem.splits]))
    if len(distinct) < MIN_ROWS or len(unheld) < MIN_ROWS / 2:
        return None
    sample = rng.permutation(unheld)[:SAMPLE_ROWS]
    targets = log_link.on_log_scale(dataset, problem.curvature).standardised_targets(
        sample, MAX_OUTPUTS
    )
    scales = _column_scales(columns[sample] - columns[sample].mean(axis=0), targets)
    scaled = columns * scales
    centres = _centres(scaled[distinct], _rarity(problem)[distinct], rng)
    penalties = [problem.information * each for each in PENALTIES]
    solution = solve(problem, np.exp(-distances(np, scaled, centres)), penalties, _norm(centres))
    of_numbers, of_direct = np.split(scales, [dataset.encoder.widths.numbers])
    tensors = {"numbers.scale": of_numbers, "direct.scale": of_direct, "kernel.centres": centres}
    member = KernelMember.of(problem.tensors | tensors | solution.tensors)
    return Candidate(member, solution.held, settings.recipe.kernel_scepticism, MIN_WEIGHT)


def _distinct_rows(columns: Array, rng: np.random.Generator) -> Array:
    fingerprints = (columns * rng.random(columns.shape[1])).sum(axis=1)
    return rng.permutation(np.unique(fingerprints, return_index=True)[1])


def _norm(centres: Array) -> Array:
    wide = centres.astype(np.float64)
    return np.asarray(np.exp(-distances(np, wide, wide)) + JITTER * np.eye(len(centres)))


def _column_scales(centred: Array, targets: Array) -> Array:
    """Fit, scale each column by the slopes along it, and repeat: a recursive feature machine."""

    def at_bandwidth(scales: Array) -> Array:
        typical = np.sqrt(2 * centred.var(axis=0) @ scales**2)
        return np.asarray(scales / (BANDWIDTH * typical + 1e-6), np.float32)

    scales = at_bandwidth(np.ones(centred.shape[1]))
    for _ in range(N_ROUNDS):
        rows = centred * scales
        centres = rows[:ROUND_CENTRES]
        apart = distances(np, rows, centres)
        near = np.exp(-apart)
        wide = near.astype(np.float64)
        weights = np.linalg.solve(wide.T @ wide + ROUND_PENALTY * _norm(centres), wide.T @ targets)
        squares = np.full(len(scales), 1e-30)
        for each in weights.T.astype(np.float32):
            pulls = near / apart * each
            slopes = (pulls @ centres - pulls.sum(axis=1, keepdims=True) * rows) * scales
            squares += np.square(slopes).sum(axis=0)
        scales = at_bandwidth((squares / squares.max()) ** (SHARPNESS / 2))
    return scales


def _rarity(problem: Problem) -> Array:
    """A rare class needs more centres than its rows would bring it."""
    targets = problem.dataset.targets
    if targets.task not in ("binary", "multiclass"):
        return np.ones(len(targets))
    return np.asarray(np.bincount(targets.values)[targets.values] ** -0.7)


def _centres(rows: Array, chances: Array, rng: np.random.Generator) -> Array:
    n_centres = min(N_CENTRES, len(rows) // 2)
    seeds = rng.choice(len(rows), n_centres, replace=False, p=chances / chances.sum())
    among = rows[np.union1d(seeds, np.arange(min(len(rows), SAMPLE_ROWS)))]
    nearest = np.argpartition(distances(np, rows[seeds], among), ROWS_PER_CENTRE, axis=1)
    return np.asarray(among[nearest[:, :ROWS_PER_CENTRE]].mean(axis=1))
