"""A member without hidden layers. On a small table it is often the steadiest of all."""

from rownet.ensemble.closed_form import Candidate
from rownet.ensemble.folds import InnerFolds
from rownet.ensemble.penalised import Problem, solve
from rownet.model.members import LinearMember

MAX_OUTPUTS = 100


def fit_linear_member(folds: InnerFolds) -> Candidate | None:
    encoder = folds.dataset.encoder
    if folds.dataset.objective.width > MAX_OUTPUTS or not (problem := Problem.of(folds)):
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
    return Candidate(LinearMember.of(problem.tensors | solution.tensors), solution.held)
