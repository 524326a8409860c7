"""Prediction intervals hold the share of new rows that was asked for."""

import numpy as np
import pandas as pd
import pytest

from rownet import NetClassifier, NetRegressor, RownetError, load


@pytest.mark.parametrize("preset", ["plain", "fast"])
def test_intervals_cover_new_rows(preset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7000, 3))
    y = X[:, 0] * X[:, 1] + rng.normal(size=7000)
    model = NetRegressor(preset=preset, max_epochs=15).fit(X[:2000], y[:2000])
    for coverage in (0.5, 0.9):
        lower, upper = model.predict_interval(X[2000:], coverage)
        held = (lower <= y[2000:]) & (y[2000:] <= upper)
        assert held.mean() == pytest.approx(coverage, abs=0.05)


@pytest.fixture(scope="module")
def uneven():
    """The spread grows with the second column, and the skew turns with the third."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.uniform(-1, 1, (22_500, 3)), columns=["mean", "spread", "skew"])
    X["site"] = rng.choice(["north", "south"], len(X))
    noise = np.exp(X["spread"]) * np.sign(X["skew"]) * (rng.exponential(size=len(X)) - 1)
    y = (5 * X["mean"] + 3 * (X["site"] == "north") + noise).to_numpy()
    return NetRegressor().fit(X[:2500], y[:2500]), X[2500:], y[2500:]


@pytest.mark.slow
def test_the_spread_and_the_skew_follow_the_row(uneven):
    model, X, y = uneven
    low, median, high = model.predict_quantiles(X, [0.05, 0.5, 0.95]).T
    for rows in (X["spread"] < -0.6, X["spread"] > 0.6):
        assert ((low <= y) & (y <= high))[rows].mean() == pytest.approx(0.9, abs=0.06)
    lean = (high - median) / (median - low)
    assert lean[X["skew"] > 0.5].mean() > 1.3 > 1 / 1.3 > lean[X["skew"] < -0.5].mean()


def test_quantiles_never_cross_and_give_the_intervals(uneven, tmp_path):
    model, X, _ = uneven
    model.save(tmp_path / "model.rownet")
    rows = pd.concat([X[:200], X[:50].assign(spread=1e9, mean=-1e300, site="new")])
    levels = np.sort(np.r_[1e-9, 0.1, 0.9, np.random.default_rng(0).random(200), 1 - 1e-9])
    quantiles = load(tmp_path / "model.rownet").predict_quantiles(rows, levels)
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()
    np.testing.assert_allclose(
        np.stack(model.predict_interval(rows, 0.8), 1), quantiles[:, np.isin(levels, (0.1, 0.9))]
    )


@pytest.mark.parametrize("change", [{"mean": 2.0}, {"site": "east"}])
def test_intervals_widen_for_what_training_never_saw(uneven, change):
    model, X, _ = uneven
    usual, odd = (np.ptp(model.predict_interval(x), 0) for x in (X[:300], X[:300].assign(**change)))
    assert np.median(odd / usual) > 1.3


@pytest.mark.slow
def test_counts_stay_above_zero_and_large_ones_are_covered():
    rng = np.random.default_rng(2)
    X = rng.uniform(-1, 4, (9000, 2))
    y = rng.poisson(np.exp(X[:, 0]))
    model = NetRegressor(preset="fast").fit(X[:2000], y[:2000])
    lower, upper = model.predict_interval(X[2000:])
    assert lower.min() == 0
    assert ((lower <= y[2000:]) & (y[2000:] <= upper))[X[2000:, 0] > 3.5].mean() > 0.8


def test_several_targets_have_a_last_axis(toy):
    y = np.c_[toy.regression, 1e6 * toy.X[:, 1]]
    model = NetRegressor(preset="plain", max_epochs=3).fit(toy.X, y)
    assert model.predict_quantiles(toy.X, [0.2, 0.5, 0.8]).shape == (200, 3, 2)
    assert model.predict_interval(toy.X[:0])[0].shape == (0, 2)


def test_few_rows_refuse_far_levels_and_bad_levels_are_named(toy):
    model = NetRegressor(preset="plain", max_epochs=3).fit(toy.X[:60], toy.regression[:60])
    assert np.ptp(model.predict_interval(toy.X, 0.8), 0).min() > 0
    with pytest.raises(RownetError, match="12 independent validation rows"):
        model.predict_interval(toy.X, 0.99)
    for levels in ([0], [0.5, 1], [], "median", [np.nan]):
        with pytest.raises(RownetError, match="between 0 and 1"):
            model.predict_quantiles(toy.X, levels)


def test_a_threshold_changes_on_a_copy(toy):
    model = NetClassifier(preset="plain", max_epochs=3).fit(toy.X, toy.binary)
    chances, eager = model.predict_proba(toy.X)[:, 1], model.with_threshold(0.3)
    np.testing.assert_array_equal(eager.predict(toy.X) == "yes", chances > 0.3)
    np.testing.assert_array_equal(model.predict(toy.X) == "yes", chances > 0.5)
    assert (eager.threshold, model.threshold) == (0.3, None)
    with pytest.raises(RownetError, match="threshold must"):
        model.with_threshold(30)
