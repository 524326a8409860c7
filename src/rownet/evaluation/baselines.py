"""Simpler models on the network's own training rows, at a cost that stays small beside it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning

from rownet.data.examples import Examples
from rownet.evaluation import simple_models
from rownet.evaluation.plan import Plan
from rownet.evaluation.predictions import output_names
from rownet.evaluation.results import Coefficients
from rownet.evaluation.simple_models import Fitter, Problem
from rownet.features.encoder import Encoder
from rownet.features.roles import ColumnRole
from rownet.features.targets import Targets
from rownet.metrics.measures import spread
from rownet.metrics.outputs import Outputs, widened
from rownet.tables.table import Array

BASELINE_LABELS = {
    "constant": "a constant guess",
    "least_squares": "least squares",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "logistic": "logistic regression",
    "boosting": "histogram boosting",
}
"""Every baseline, simplest first, and its name in prose."""

MAX_ROWS = 100_000
MAX_CELLS = 20_000_000
MIN_ROWS_SAMPLED = 2000
CELLS_PER_CHUNK = 4_000_000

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

    def predict(self, matrix: Array) -> Array:
        if self.targets.task == "regression":
            scaled = np.stack([model.predict(matrix) for model in self.models], axis=1)
            return np.asarray(scaled * self.scales + self.centres)
        each = [self._probabilities(model, matrix) for model in self.models]
        return np.stack([p[:, 1] for p in each], axis=1) if len(each) > 1 else each[0]

    def _probabilities(self, model: Any, matrix: Array) -> Array:
        # A class that the training rows lack is unlikely, not impossible.
        shares = np.full((len(matrix), len(self.targets.classes)), 0.5 / len(self.targets))
        shares[:, model.classes_] = model.predict_proba(matrix)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def constant_baseline(train: Examples, held: Examples) -> BaselineRun:
    targets, shares = train.targets, train.weights_or_ones() / train.weights_or_ones().sum()
    if targets.values.ndim == 2:
        row = shares @ targets.values
    else:
        row = np.bincount(targets.values, shares, len(targets.classes))
        row = np.where(row > 0, row, 0.5 / len(train))
        row /= row.sum()
    values = np.broadcast_to(row, (len(held), len(row)))
    return BaselineRun(Outputs.likeliest(widened(values, held.targets), targets), len(train))


def learned_baselines(
    train: Examples, held: Examples, roles: Sequence[ColumnRole], plan: Plan, positive: int
) -> dict[str, BaselineRun]:
    """Those of the plan's baselines that its budget allows."""
    fitters = planned_baselines(train.targets, plan)
    if not fitters:
        return {}
    full = plan.baselines == "full"
    seen = train if full else train.sample(min(MAX_ROWS, MAX_CELLS // len(roles)))
    encoder = Encoder.fit(seen.table, tuple(roles))
    n_inputs = len(encoder.inputs)
    fitted = {}
    for name, fitter in fitters.items():
        most = len(seen) if full else _affordable_rows(name, n_inputs, train.targets.n_outputs)
        if n_inputs and most >= min(len(train), MIN_ROWS_SAMPLED):
            fitted[name] = _fit(fitter, seen.sample(most), encoder, plan.alpha)
    values = _predict(fitted, encoder, held) if fitted else {}
    return {
        name: BaselineRun(
            Outputs.likeliest(widened(values[name], held.targets), train.targets),
            len(each.targets),
            _coefficients(each, encoder, positive),
        )
        for name, each in fitted.items()
    }


def planned_baselines(targets: Targets, plan: Plan) -> dict[str, Fitter]:
    if plan.baselines == "constant":
        return {}
    linear = ["least_squares", "ridge", "lasso"] if targets.task == "regression" else ["logistic"]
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


def _fit(fitter: Fitter, train: Examples, encoder: Encoder, alpha: float | None) -> _Fitted:
    matrix, targets = encoder.matrix(train.table).astype(np.float64), train.targets
    columns = targets.values.reshape(len(train), -1)
    centres, scales = np.zeros(columns.shape[1]), np.ones(columns.shape[1])
    if targets.task == "regression":
        centres, scales = np.median(columns, axis=0), spread(columns)
        columns = (columns - centres) / scales
    weights = None if train.weights is None else train.weights / train.weights.mean()
    models = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        for y, scale in zip(columns.T, scales, strict=True):
            problem = Problem(matrix, y, scale, weights, train.splitter, alpha)
            one_class = problem.classifies and not np.ptp(y)
            models.append(problem.fit(DummyClassifier()) if one_class else fitter(problem))
    return _Fitted(models, targets, centres, scales)


def _predict(fitted: dict[str, _Fitted], encoder: Encoder, held: Examples) -> dict[str, Array]:
    step = max(1, CELLS_PER_CHUNK // len(encoder.inputs))
    chunks: dict[str, list[Array]] = {name: [] for name in fitted}
    for start in range(0, len(held), step):
        matrix = encoder.matrix(held.table.take(slice(start, start + step))).astype(np.float64)
        for name, each in fitted.items():
            chunks[name].append(each.predict(matrix))
    return {name: np.concatenate(parts) for name, parts in chunks.items()}


def _coefficients(fitted: _Fitted, encoder: Encoder, positive: int) -> dict[str, Coefficients]:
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
            found[names[owner]] = _in_own_units(slope, offset, encoder)
    return found


def _in_own_units(slopes: Array, offset: float, encoder: Encoder) -> Coefficients:
    names = [each.name for each in encoder.inputs]
    per_unit = slopes / [each.scale for each in encoder.inputs]
    return Coefficients(
        float(offset - per_unit @ [each.centre for each in encoder.inputs]),
        dict(zip(names, per_unit.tolist(), strict=True)),
        dict(zip(names, slopes.tolist(), strict=True)),
    )
