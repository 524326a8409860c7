"""Intervals, losses, thresholds and parts of the rows, each against its plain definition."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import QuantileRegressor

from rownet import NetClassifier, NetRegressor, Quantile, cross_validate, evaluate, fit_and_score

QUICK = {"preset": "plain", "hidden": (32,), "max_epochs": 40, "learning_rate": 0.02}
QUICK["batch_size"] = 32


def table(seed=0, n_rows=400):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6))).add_prefix("c")
    return X, X["c0"].to_numpy() + rng.normal(size=n_rows)


@pytest.fixture(scope="module")
def regressor():
    return NetRegressor(**QUICK).fit(*table())


@pytest.fixture(scope="module")
def classifier():
    X, y = table()
    return NetClassifier(**QUICK).fit(X, y > 0)


def test_coverage_width_and_pinball_loss_follow_the_weights(regressor):
    (X, y), weights = table(1), 1 + np.arange(400) % 5
    found = evaluate(regressor, X, y, sample_weight=weights, coverage=0.8).coverage
    lower, upper = regressor.predict_interval(X, 0.8)
    held, levels = (lower <= y) & (y <= upper), np.arange(1, 20) / 20
    losses = [
        metrics.mean_pinball_loss(y, quantile, alpha=level, sample_weight=weights)
        for level, quantile in zip(levels, regressor.predict_quantiles(X, levels).T, strict=True)
    ]
    assert found.measured == pytest.approx(np.average(held, weights=weights))
    assert found.mean_width == pytest.approx(np.average(upper - lower, weights=weights))
    assert found.pinball_loss == pytest.approx(np.mean(losses))
    top = np.argsort(regressor.predict(X))[-80:]
    assert found.fifths[-1].measured == pytest.approx(np.average(held[top], weights=weights[top]))


def test_scores_by_value_and_by_subject(regressor):
    X, y = table(1)
    site = np.array(["b", "a", None, "a"] * 100, dtype=object)
    subject = np.sqrt(np.arange(400)).astype(int)
    result = evaluate(regressor, X.assign(site=site), y, subject, by="site")
    errors = pd.Series(np.abs(regressor.predict(X) - y))
    assert list(result.by.values) == ["a", "b", "(blank)"]
    part = result.by.values["a"]
    assert (part.n_rows, part.scores["mae"]) == (200, pytest.approx(errors[site == "a"].mean()))
    assert part.intervals["mae"][0] < part.scores["mae"] < part.intervals["mae"][1]
    assert result.per_subject.scores["mae"] == pytest.approx(errors.groupby(subject).mean().mean())
    ranges = evaluate(regressor, X, y, by="c1").by.values
    assert [each.n_rows for each in ranges.values()] == [80] * 5


def test_the_table_of_thresholds_and_the_gains_curve(classifier):
    X, y = table(1)
    decisions, chances = evaluate(classifier, X, y > 0).decisions, classifier.predict_proba(X)[:, 1]
    row = next(each for each in decisions.thresholds if each.threshold == 0.3)
    assert row.precision == pytest.approx(metrics.precision_score(y > 0, chances > 0.3))
    assert row.false_negatives == np.sum((y > 0) & (chances <= 0.3))
    first_tenth = (y > 0)[np.argsort(-chances)[:40]].sum() / (y > 0).sum()
    assert decisions.found[decisions.called.index(0.1)] == pytest.approx(first_tenth)


@pytest.mark.parametrize(
    "metric", ["median_absolute_error", metrics.median_absolute_error, "neg_median_absolute_error"]
)
def test_any_metric_can_be_compared_on(regressor, metric):
    X, y = table(1)
    result = evaluate(regressor, X, y, metric=metric)
    expected = metrics.median_absolute_error(y, regressor.predict(X))
    assert result.scores[result.comparison.metric] == pytest.approx(expected)
    assert (result.comparison.lower_is_better, result.comparison.network_is) == (True, "better")


def test_a_quantile_model_meets_baselines_with_its_own_loss():
    (X, y), test = table(), table(1)
    result = fit_and_score(NetRegressor(**QUICK, loss=Quantile(0.9)), X, y, test=test)
    exact = QuantileRegressor(quantile=0.9, alpha=0).fit(X, y).predict(test[0])
    losses = {name: each.scores["pinball_loss"] for name, each in result.baselines.items()}
    assert result.headline[0] == result.comparison.metric == "pinball_loss"
    expected = metrics.mean_pinball_loss(test[1], exact, alpha=0.9)
    assert losses["quantile"] == pytest.approx(expected, rel=0.03)
    assert losses["boosting"] < losses["constant"]


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_amounts_are_scored_by_their_own_deviance(loss, power):
    (X, _), rng = table(), np.random.default_rng(1)
    mean = np.exp(X["c0"].to_numpy())
    y = rng.gamma(2, mean) if loss == "gamma" else 1.0 * rng.poisson(mean)
    result = fit_and_score(NetRegressor(**QUICK, loss=loss), X, y, refit=False)
    rows, name = result.predictions.rows, f"{loss}_deviance"
    ours = metrics.mean_tweedie_deviance(y[rows], result.model.predict(X)[rows], power=power)
    assert (result.comparison.metric, result.scores[name]) == (name, pytest.approx(ours))
    assert result.baselines["glm"].scores[name] < 0.7 * result.baselines["constant"].scores[name]


def test_a_heavy_fold_counts_for_more():
    (X, y), fold = table(), np.arange(400) % 2
    y, weights = y * (1 + 5 * fold), 1 + 9 * fold
    options = {"folds": fold, "sample_weight": weights, "baselines": "constant"}
    result = cross_validate(NetRegressor(**QUICK), X, y, **options)
    errors = np.abs(y - result.predictions.predicted)
    assert result.scores["mae"] == pytest.approx(np.average(errors, weights=weights))


def test_wild_targets_reach_neither_the_scores_nor_the_baselines():
    X, y = table()
    y[::40] = -999
    result = cross_validate(NetRegressor(**QUICK), X, y, folds=2, baselines="linear")
    assert max(each.scores["rmse"] for each in (result, *result.baselines.values())) < 2
    assert (result.n_scored, result.notes[0].kind) == (390, "wild targets")
    assert np.isfinite(result.predictions.predicted).all()


def test_baselines_learn_each_of_many_levels():
    rng = np.random.default_rng(0)
    village = rng.integers(200, size=2000)
    X = {"village": [f"v{each}" for each in village], "rain": rng.normal(size=2000)}
    y = rng.normal(0, 4, 200)[village] + rng.normal(size=2000)
    result = fit_and_score(NetRegressor(**QUICK | {"max_epochs": 1}), X, y, refit=False)
    assert result.baselines["ridge"].scores["rmse"] < 1.25
    assert result.verdict.kind == "underfitted"


def test_a_verdict_agrees_with_the_scores():
    (X, y), (X_new, y_new) = table(), table(1)
    options = {"baselines": "constant", "refit": False}
    moved = fit_and_score(NetRegressor(**QUICK), X, y, test=(X_new, y_new + 2), **options)
    assert moved.scores["r2"] < 0
    assert moved.verdict.kind != "well fitted"
    shifted = X_new.assign(c0=X_new["c0"] + 2), y_new > 0
    ranks = fit_and_score(NetClassifier(**QUICK), X, y > 0, test=shifted, **options)
    assert ranks.scores["roc_auc"] > 0.7
    assert ranks.verdict.kind not in ("no signal", "well fitted")
    grades = np.where(np.arange(400) % 12, np.where(X["c0"] > 0, "a", "b"), "rare")
    rare = fit_and_score(NetClassifier(**QUICK), X[["c0"]], grades, **options).verdict
    assert (rare.kind, "'rare'" in rare.text) == ("unreliable", True)
