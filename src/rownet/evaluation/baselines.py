"""Simpler models on the network's own training rows, at a cost that stays small beside it."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

from rownet.data.examples import Examples
from rownet.evaluation import simple_models
from rownet.evaluation.baseline_inputs import Design
from rownet.evaluation.plan import Plan
from rownet.evaluation.predictions import output_names
from rownet.evaluation.results import Coefficients
from rownet.evaluation.simple_models import Fitter, Problem
from rownet.features.targets import Targets
from rownet.metrics.formulas import spread
from rownet.metrics.outputs import Outputs, widened
from rownet.tables.table import Array, sample_rows

BASELINE_LABELS = {
    "constant": "a constant guess",
    "least_squares": "least squares",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "glm": "a generalised linear model",
    "quantile": "linear quantile regression",
    "logistic": "logistic regression",
    "boosting": "histogram boosting",
}
"""Every built-in baseline, simplest first, and its name in prose."""

MAX_ROWS = 100_000
MAX_CELLS = 20_000_000
MIN_ROWS_SAMPLED = 2000
CELLS_PER_CHUNK = 4_000_000
SMALLEST_MEAN = 1e-6

# Budgets in rows x inputs x outputs. The overheads are a model's fixed costs in the same units.
LINEAR_WORK, LINEAR_OVERHEAD_INPUTS = 100_000_000, 100
BOOSTING_WORK, BOOSTING_OVERHEAD_INPUTS, BOOSTING_OVERHEAD_ROWS = 15_000_000, 20, 10_000


@dataclass(frozen=True, eq=False)
class BaselineRun:
    outputs: Outputs
    n_train: int
    coefficients: dict[str, Coefficients] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Fitted:
    """One model for each target column."""

    models: list[Any]
    targets: Targets
    centres: Array
    scales: Array
    bounds: tuple[Any, Any]
    """For the scaled target. A log link can overshoot without limit."""

    def predict(self, matrix: Array) -> Array:
        if self.targets.task == "regression":
            scaled = np.stack([model.predict(matrix) for model in self.models], axis=1)
            return np.asarray(np.clip(scaled, *self.bounds) * self.scales + self.centres)
        each = [
            with_every_class(model.predict_proba(matrix), model.classes_, self.targets)
            for model in self.models
        ]
        return np.stack([p[:, 1] for p in each], axis=1) if len(each) > 1 else each[0]


def with_every_class(chances: Array, places: Array, targets: Targets) -> Array:
    """A class that the training rows lack is unlikely, not impossible."""
    every = np.full((len(chances), len(targets.classes)), 0.5 / len(targets))
    every[:, places] = chances
    return np.asarray(every / every.sum(axis=1, keepdims=True))


def constant_baseline(train: Examples, held: Examples, plan: Plan) -> BaselineRun:
    targets, weights = train.targets, train.weights
    if targets.values.ndim == 1:
        row = np.bincount(targets.values, weights, len(targets.classes))
        row = np.where(row > 0, row / row.sum(), 0.5 / len(train))
        row = row / row.sum()
    elif plan.level is not None:
        row = np.quantile(targets.values, plan.level, 0, method="inverted_cdf", weights=weights)
    else:
        row = np.average(targets.values, 0, weights)
    values = np.broadcast_to(row, (len(held), len(row)))
    return BaselineRun(Outputs.likeliest(widened(values, held.targets), targets), len(train))


def learned_baselines(
    train: Examples, held: Examples, plan: Plan, positive: int
) -> dict[str, BaselineRun]:
    """Those of the plan's built-in baselines that its budget allows."""
    fitters = planned_baselines(train.targets, plan)
    if not fitters:
        return {}
    full = plan.baselines == "full"
    seen = train if full else train.sample(min(MAX_ROWS, MAX_CELLS // len(train.roles)))
    design, matrix = Design.fit(seen)
    n_inputs, fitted = matrix.shape[1], {}
    for name, fitter in fitters.items():
        most = len(seen) if full else _affordable_rows(name, n_inputs, train.targets.n_outputs)
        if n_inputs and most >= min(len(train), MIN_ROWS_SAMPLED):
            rows = sample_rows(len(seen), most)
            fitted[name] = _fit(fitter, seen.take(rows), matrix[rows], plan)
    values = _predict(fitted, design, held) if fitted else {}
    return {
        name: BaselineRun(
            Outputs.likeliest(widened(values[name], held.targets), train.targets),
            len(each.targets),
            _coefficients(each, design, positive) if plan.power is None else {},
        )
        for name, each in fitted.items()
    }


def planned_baselines(targets: Targets, plan: Plan) -> dict[str, Fitter]:
    """The linear ones have the network's loss, where that is not the squared error."""
    if plan.baselines == "constant":
        return {}
    if targets.task != "regression":
        linear = ["logistic"]
    elif plan.power is not None:
        linear = ["glm"]
    elif plan.level is not None:
        linear = ["quantile"]
    else:
        linear = ["least_squares", "ridge", "lasso"]
    names = linear if plan.baselines == "linear" else [*linear, "boosting"]
    return {name: getattr(simple_models, name) for name in names}


def _affordable_rows(name: str, n_inputs: int, n_outputs: int) -> int:
    if name == "boosting":
        work_per_row = n_outputs * (n_inputs + BOOSTING_OVERHEAD_INPUTS)
        rows = BOOSTING_WORK // work_per_row - BOOSTING_OVERHEAD_ROWS
    else:
        rows = LINEAR_WORK // (n_outputs * (n_inputs + LINEAR_OVERHEAD_INPUTS))
        rows = max(rows, MIN_ROWS_SAMPLED)
    return min(rows, MAX_CELLS // max(n_inputs, 1))


def _fit(fitter: Fitter, train: Examples, matrix: Array, plan: Plan) -> _Fitted:
    targets = train.targets
    columns = targets.values.reshape(len(train), -1)
    centres, scales, bounds = np.zeros(columns.shape[1]), np.ones(columns.shape[1]), (None, None)
    if plan.power is not None:
        scales = np.where(columns.any(axis=0), columns.mean(axis=0), 1)
        columns = columns / scales
        bounds = SMALLEST_MEAN, np.maximum(columns.max(axis=0), 1)  # type: ignore[assignment]
    elif targets.task == "regression":
        centres, scales = np.median(columns, axis=0), spread(columns)
        columns = (columns - centres) / scales
    weights = None if train.weights is None else train.weights / train.weights.mean()
    models = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        for y, scale in zip(columns.T, scales, strict=True):
            problem = Problem(matrix, y, scale, weights, train.splitter, plan)
            models.append((fitter if np.ptp(y) else simple_models.constant)(problem))
    return _Fitted(models, targets, centres, scales, bounds)


def _predict(fitted: dict[str, _Fitted], design: Design, held: Examples) -> dict[str, Array]:
    step = max(1, CELLS_PER_CHUNK // len(design.inputs))
    chunks: dict[str, list[Array]] = {name: [] for name in fitted}
    for start in range(0, len(held), step):
        matrix = design.matrix(held.table.take(slice(start, start + step)))
        for name, each in fitted.items():
            chunks[name].append(each.predict(matrix))
    return {name: np.concatenate(parts) for name, parts in chunks.items()}


def _coefficients(fitted: _Fitted, design: Design, positive: int) -> dict[str, Coefficients]:
    names, found = output_names(fitted.targets), {}
    for at, model in enumerate(fitted.models):
        if not hasattr(model, "coef_"):
            continue
        slopes = np.atleast_2d(model.coef_) * fitted.scales[at]
        offsets = np.atleast_1d(model.intercept_) * fitted.scales[at] + fitted.centres[at]
        if fitted.targets.task == "binary":
            sign = 1 if positive else -1
            owners, slopes, offsets = [positive], sign * slopes, sign * offsets
        elif fitted.targets.task == "multiclass":
            owners = model.classes_[-len(slopes) :]
        else:
            owners = [at]
        for owner, slope, offset in zip(owners, slopes, offsets, strict=True):
            found[names[owner]] = _in_own_units(slope, offset, design)
    return found


def _in_own_units(slopes: Array, offset: float, design: Design) -> Coefficients:
    names = [each.name for each in design.inputs]
    per_unit = slopes / [each.scale for each in design.inputs]
    return Coefficients(
        float(offset - per_unit @ [each.centre for each in design.inputs]),
        dict(zip(names, per_unit.tolist(), strict=True)),
        dict(zip(names, slopes.tolist(), strict=True)),
    )
