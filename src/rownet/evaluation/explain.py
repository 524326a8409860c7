"""What drives the models of a finished evaluation, on a budget that suits the table's width."""

from dataclasses import replace

import numpy as np

from rownet.evaluation.plan import OnStage, ignore_stage
from rownet.evaluation.results import Evaluation
from rownet.inspection.cases import cases_of
from rownet.inspection.effects import effect_of
from rownet.inspection.importance import importance_of, screened
from rownet.inspection.results import Explanation

MAX_MODELS = 5
MAX_EFFECTS = 6
EFFECT_POINTS = 16
MAX_REPEATS = 5

# A prediction costs about (columns + overhead) cells; these bound the cells of all predictions.
OVERHEAD_COLUMNS = 50
IMPORTANCE_CELLS, IMPORTANCE_ROWS = 12_000_000, (300, 3000)
EFFECT_CELLS, EFFECT_ROWS = 4_000_000, (40, 200)
EXPLAINED_CELLS, EXPLAINED_ROWS = 40_000, (20, 300)


def explained(result: Evaluation, on_stage: OnStage = ignore_stage) -> Evaluation:
    """`result` with its `explanation`: importance, effects and cases, from its held-out rows."""
    if result.explanation is not None or not result.n_scored:
        return result
    on_stage("Measuring what drives the predictions")
    used = result.held_out[0][0].encoder.schema.needed
    names, row_cost = screened(*result.held_out[0], used), len(used) + OVERHEAD_COLUMNS
    # Shuffling within a fold of a row or two would change nothing, and so show nothing.
    held_out = [pair for pair in result.held_out if len(pair[1]) > 2][:MAX_MODELS]
    if not held_out or not names:
        return result

    n_rows = int(np.clip(IMPORTANCE_CELLS / (row_cost * len(names)), *IMPORTANCE_ROWS))
    samples = [(model, data.sample(n_rows // len(held_out))) for model, data in held_out]
    repeats = int(np.clip(n_rows / sum(len(data) for _, data in samples), 1, MAX_REPEATS))
    importance = importance_of(samples, names, repeats)

    n_rows = int(np.clip(EFFECT_CELLS / (row_cost * MAX_EFFECTS * EFFECT_POINTS), *EFFECT_ROWS))
    tables = [(model, data.table) for model, data in held_out]
    curved = [name for name in importance.columns if name not in held_out[0][0].encoder.texts]
    effects = [
        effect_of(tables, name, EFFECT_POINTS, n_rows // len(tables))
        for name in curved[:MAX_EFFECTS]
    ]
    explanation = Explanation(importance, tuple(filter(None, effects)))
    model, data = held_out[0]
    if model.summaries is not None:
        n_rows = int(
            np.clip(EXPLAINED_CELLS / (row_cost * data.targets.n_outputs), *EXPLAINED_ROWS)
        )
        contributions = model.explain(data.sample(n_rows).table)
        cases = cases_of(result.held_out[:MAX_MODELS], result.held_out_rows)
        explanation = replace(explanation, cases=cases, contributions=contributions)
    return replace(result, explanation=explanation)
