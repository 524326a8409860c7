"""A member without hidden layers. On a small table it is often the steadiest of all."""

from rownet.ensemble.closed_form import Candidate
from rownet.ensemble.folds import InnerFolds
from rownet.ensemble.penalised import Problem, solve
from rownet.model.members import LinearMember

MAX_OUTPUTS, MAX_CELLS = 100, 100_000
CELLS_FOR_ALL_FOLDS = 3000


def fit_linear_member(folds: InnerFolds) -> Candidate | None:
    encoder, n_outputs = folds.dataset.encoder, folds.dataset.objective.width
    n_cells = len(folds.dataset) * n_outputs
    if n_outputs > MAX_OUTPUTS or n_cells > MAX_CELLS:
        return None
    n_folds = None if n_cells < CELLS_FOR_ALL_FOLDS else folds.settings.recipe.trial_folds or None
    if not (problem := Problem.of(folds, n_folds)):
        return None
    rising = None
    if encoder.monotone:
        rising = slice(
            encoder.widths.numbers, encoder.widths.numbers + len(encoder.monotone.source)
        )
    # The strongest penalties are for tables of very many columns.
    width = problem.columns.shape[1]
    penalties = [each for each in folds.settings.recipe.penalties if each <= max(100, 10 * width)]
    solution = solve(problem, problem.columns, penalties, rising=rising)
    member = LinearMember.of(problem.tensors | solution.tensors)
    return Candidate(member, solution.held, folds.settings.recipe.linear_scepticism)
