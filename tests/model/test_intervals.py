"""Prediction intervals hold the share of new rows that was asked for."""

import numpy as np
import pytest

from rownet import NetRegressor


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
