"""scikit-learn's linear models and boosting, each fitted to one encoded target column."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rownet.data.splits import Split, Splitter
from rownet.evaluation.plan import Plan
from rownet.tables.table import Array, sample_rows

VALIDATION_FRACTION = 0.2
MIN_ROWS_TO_VALIDATE = 50
MIN_UNITS_TO_VALIDATE = 5
MAX_ROWS_TO_CHOOSE_PENALTY = 5000
MAX_INPUTS_SOLVED_EXACTLY = 500
BINS = 255
REWEIGHTINGS = 25
MAX_TREES = {"auto": 100, "full": 1000}


@dataclass(frozen=True, eq=False)
class Problem:
    matrix: Array
    y: Array
    """Class indexes, or the target divided by `scale` and, but for a deviance, centred."""
    scale: float
    weights: Array | None
    splitter: Splitter
    plan: Plan

    @property
    def classifies(self) -> bool:
        return self.y.dtype.kind != "f"

    @property
    def wide(self) -> bool:
        return bool(self.matrix.shape[1] > MAX_INPUTS_SOLVED_EXACTLY)

    def weights_of(self, rows: Array | slice) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def fit(self, model: Any, rows: Array | slice = slice(None), **extra: Any) -> Any:
        return model.fit(
            self.matrix[rows], self.y[rows], sample_weight=self.weights_of(rows), **extra
        )

    def inner_split(self) -> Split | None:
        """Rows to fit and rows to validate on, by the same rule as every other split."""
        few_units = self.splitter.n_units < MIN_UNITS_TO_VALIDATE
        if few_units or len(self.y) < MIN_ROWS_TO_VALIDATE:
            return None
        train, validation = self.splitter.holdout(VALIDATION_FRACTION, seed=0)
        complete = np.isin(self.y, self.y[train]).all() if self.classifies else self.y[train].any()
        return (train, validation) if complete else None

    def loss(self, model: Any, rows: Array) -> float:
        if self.plan.power is not None:
            means = np.clip(model.predict(self.matrix[rows]), 1e-9, 1e9)
            options = {"power": self.plan.power, "sample_weight": self.weights_of(rows)}
            return float(mean_tweedie_deviance(self.y[rows], means, **options))
        if self.classifies:
            is_truth = model.classes_ == self.y[rows, None]
            losses = -np.log(
                (model.predict_proba(self.matrix[rows]) * is_truth).sum(axis=1) + 1e-12
            )
        else:
            losses = (model.predict(self.matrix[rows]) - self.y[rows]) ** 2
        return float(losses.sum() if self.weights is None else losses @ self.weights[rows])


Fitter = Callable[[Problem], Any]


def constant(problem: Problem) -> Any:
    return problem.fit(DummyClassifier() if problem.classifies else DummyRegressor())


def least_squares(problem: Problem) -> Any:
    # One-hot inputs are collinear. A vanishing penalty picks the smallest of the equal solutions.
    return problem.fit(_ridge(problem).set_params(alpha=1e-9 * len(problem.y)))


def ridge(problem: Problem) -> Any:
    model = _ridge(problem).set_params(alpha=problem.plan.alpha or 1.0)
    return _with_best(problem, model, "alpha", (1e4, 1e3, 100, 10, 1, 0.1))


def lasso(problem: Problem) -> Any:
    alpha = problem.plan.alpha / problem.scale if problem.plan.alpha else 0.01
    model = Lasso(alpha, max_iter=50 if problem.wide else 1000, warm_start=True)
    model.set_params(precompute=not problem.wide)
    return _with_best(problem, model, "alpha", (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 1e-4))


def glm(problem: Problem) -> Any:
    model = TweedieRegressor(power=problem.plan.power, link="log", warm_start=True)
    model.set_params(alpha=problem.plan.alpha or 0.001)
    return _with_best(problem, model, "alpha", (1, 0.1, 0.01, 0.001, 1e-4))


def quantile(problem: Problem) -> Any:
    """By iteratively reweighted least squares, since a linear program takes minutes."""
    level, model = problem.plan.level, _ridge(problem).set_params(alpha=problem.plan.alpha or 1.0)
    assert level is not None
    given = 1.0 if problem.weights is None else problem.weights
    errors = problem.y - problem.fit(model).predict(problem.matrix)
    floor = 0.01 * np.abs(errors).mean() + 1e-12
    for _ in range(REWEIGHTINGS):
        weights = given * np.where(errors > 0, level, 1 - level) / np.maximum(np.abs(errors), floor)
        errors = problem.y - model.fit(problem.matrix, problem.y, weights).predict(problem.matrix)
    return model


def logistic(problem: Problem) -> Any:
    model = LogisticRegression(warm_start=True)
    # scikit-learn 1.10 replaces C with its inverse, alpha.
    name, power = ("alpha", 1) if hasattr(model, "alpha") else ("C", -1)
    model.set_params(**{name: (problem.plan.alpha or 1.0) ** power})
    return _with_best(problem, model, name, tuple(10.0 ** (power * n) for n in range(3, -3, -1)))


def boosting(problem: Problem) -> Any:
    if problem.weights is None:
        return _boosted(problem)
    # Given weights, scikit-learn sorts a column once for each bin, unless it comes already binned.
    edges = np.quantile(problem.matrix, np.arange(1, BINS) / BINS, axis=0, method="lower").T
    binner = FunctionTransformer(_binned, kw_args={"edges": edges})
    return make_pipeline(binner, _boosted(replace(problem, matrix=_binned(problem.matrix, edges))))


def _binned(matrix: Array, edges: Array) -> Array:
    pairs = zip(edges, matrix.T, strict=True)
    return np.stack([np.searchsorted(*pair) for pair in pairs], axis=1, dtype=np.float64)


def _boosted(problem: Problem) -> Any:
    plan, split = problem.plan, problem.inner_split()
    kind = HistGradientBoostingClassifier if problem.classifies else HistGradientBoostingRegressor
    model = kind(early_stopping=split is not None, random_state=0)
    if plan.power is not None:  # it has no Tweedie loss, and Poisson's also allows zeros
        model.set_params(loss="gamma" if plan.power == 2 else "poisson")
    elif plan.level is not None:
        model.set_params(loss="quantile", quantile=plan.level)
    if split is None:
        return problem.fit(model)
    train, validation = split
    return problem.fit(
        model.set_params(max_iter=MAX_TREES[plan.baselines]),
        train,
        X_val=problem.matrix[validation],
        y_val=problem.y[validation],
        sample_weight_val=problem.weights_of(validation),
    )


def _ridge(problem: Problem) -> Any:
    return Ridge(solver="lsqr", max_iter=100) if problem.wide else Ridge(solver="cholesky")


def _with_best(problem: Problem, model: Any, setting: str, weakening: Iterable[float]) -> Any:
    """Weaken the penalty until the validation rows get worse, then fit every row."""
    split = None if problem.plan.alpha else problem.inner_split()
    if split is not None:
        train, validation = (
            rows[sample_rows(len(rows), MAX_ROWS_TO_CHOOSE_PENALTY)] for rows in split
        )
        trial, lowest = clone(model), np.inf
        for value in weakening if np.ptp(problem.y[train]) else ():
            loss = problem.loss(
                problem.fit(trial.set_params(**{setting: value}), train), validation
            )
            if loss > lowest:
                break
            lowest = loss
            model.set_params(**{setting: value})
    return problem.fit(model)
