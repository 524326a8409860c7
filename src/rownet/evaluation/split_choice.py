"""Score a random split and, where rows are not independent, an honest one; then choose."""

from collections.abc import Callable
from dataclasses import replace

from rownet.data.examples import Examples
from rownet.errors import listed
from rownet.evaluation.advice import Advice, Setting
from rownet.evaluation.dependence import Dependence, find_dependence
from rownet.evaluation.plan import Plan
from rownet.evaluation.results import Evaluation, SplitCheck
from rownet.inspection.results import Note
from rownet.metrics.registry import figure, label_of

type Attempt[Extra] = Callable[[Examples, str, int], tuple[Evaluation, Extra]]
"""Scores some rows, given a suffix for its checkpoints and how many attempts are still to come."""

LABELS = {
    "subjects": "new subjects",
    "copies": "rows with no copy in training",
    "date": "later rows",
    "order": "later rows",
}
DOUBT = {"subjects": 1.0, "date": 1.0, "order": 3.0}
"""By how many standard errors a random split must flatter the model. Copies never count."""


def split_rule(data: Examples) -> str:
    """How the rows are split, as words that follow "split"."""
    splitter, names = data.splitter, {use: listed(each) for use, each in data.steering.items()}
    group, time = (f" ({names[use]})" if use in names else "" for use in ("group", "time"))
    if splitter.times is not None:
        whole = "" if splitter.groups is None else f", with each group{group} kept whole"
        return f"by time{time}, so that training rows come first{whole}"
    if data.groups_are_copies:
        return "at random, with the copies of a row kept together"
    if splitter.groups is not None:
        return f"by group{group}, so that no group is on both sides"
    return "at random, stratified by the target"


def score_honestly[Extra](
    data: Examples, plan: Plan, attempt: Attempt[Extra], min_units: int
) -> tuple[Examples, Evaluation, Extra]:
    """The rows as they were finally split, and what `attempt` made of them."""
    declared = data.splitter.groups is not None or data.splitter.times is not None
    found = [] if declared or plan.split == "random" else find_dependence(data)
    splits = [(each, each.applied_to(data)) for each in found]
    splits = [(each, rows) for each, rows in splits if rows.splitter.n_units >= min_units]
    at_random, extra = attempt(data, "", len(splits))
    if not splits:
        return data, at_random, extra
    tried = [
        (each, rows, *attempt(rows, f"-by-{each.kind}", len(splits) - done))
        for done, (each, rows) in enumerate(splits, 1)
    ]

    def rank(one: tuple[Dependence, Examples, Evaluation, Extra]) -> tuple[bool, float]:
        flattery = _flattery(at_random, one[2], plan)
        return one[0].kind == "copies" or flattery > DOUBT[one[0].kind], flattery

    dependence, rows, honest, honest_extra = worst = max(tried, key=rank)
    kind, column, evidence = dependence.kind, dependence.column, dependence.evidence
    if rank(worst)[0]:
        check = SplitCheck(kind, column, evidence, True, "random split", _of_all_rows(at_random))
        return rows, _with_check(honest, check), honest_extra
    check = SplitCheck(kind, column, evidence, False, LABELS[kind], honest.scores)
    return data, _with_check(at_random, check), extra


def _of_all_rows(result: Evaluation) -> dict[str, float]:
    twins = result.twins
    return twins.scores_with if twins and not twins.counted else result.scores


def _flattery(at_random: Evaluation, honest: Evaluation, plan: Plan) -> float:
    """By how many of its own standard errors the random split scores better.

    The usual metric is judged too: log loss shows what a shift does that ROC AUC is blind to.
    """
    names = {at_random.comparison.metric, "mae" if honest.task == "regression" else "log_loss"}
    gaps = [
        each.sign
        * (at_random.scores[each.name] - honest.scores[each.name])
        / max(at_random.standard_errors.get(each.name, 0.0), 1e-12)
        for each in plan.metrics
        if each.name in names and each.name in at_random.scores and each.name in honest.scores
    ]
    return max(gaps, default=0.0)


def _with_check(result: Evaluation, check: SplitCheck) -> Evaluation:
    names = (result.comparison.metric, *result.headline)
    name = next((each for each in names if each in check.other_scores), "")
    ours, other = (figure(each.get(name, 0), name) for each in (result.scores, check.other_scores))
    pair = f" ({label_of(name)} {other}, against {ours})" if name else ""
    own = Setting("times" if check.kind in ("date", "order") else "groups")
    if check.chosen:
        text = Advice(
            f"{check.evidence}, so the scores are for {LABELS[check.kind]}. A random split scores "
            f"otherwise{pair}. If new rows will be like a random sample of these, set ",
            Setting("split", "random"),
            "; to choose the split yourself, give ",
            Setting("groups"),
            " or ",
            Setting("times"),
            ".",
        )
    else:
        text = Advice(
            f"{check.evidence}, but {check.other_label} do not score clearly worse{pair}, so the "
            "split is random. To split that way regardless, give ",
            own,
            "; to skip this check, set ",
            Setting("split", "random"),
            ".",
        )
    return replace(result, split_check=check, notes=(Note("split", text), *result.notes))
