"""Trends go on where the training rows support them, and level off where they do not."""

from functools import cache, partial

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rownet
from rownet.data.examples import Examples
from rownet.ensemble.trends import find_trends
from rownet.features.encoder import Encoder
from rownet.features.targets import Targets
from rownet.inspection.substitution import substituted_responses
from rownet.objectives.losses import Squared
from rownet.objectives.objective import Objective

regressor = partial(rownet.NetRegressor, preset="fast", n_members=2, batch_size=64, max_epochs=40)
N_TRAIN = 960


def shops():
    """Six shops, each with its own size and growth, by week. Also gives the true means."""
    rng = np.random.default_rng(0)
    week, shop = np.repeat(np.arange(200), 6), np.tile(np.arange(6), 200)
    X = pd.DataFrame({"shop": np.array(list("abcdef"))[shop], "noise": rng.normal(size=1200)})
    X["date"] = pd.Timestamp("2019-01-07") + pd.to_timedelta(7 * week, "D")
    season = 1 + 0.15 * np.sin(2 * np.pi * week / 52.18)
    mean = 50 * 1.6**shop * (1.012 - 0.003 * shop) ** week * season
    return X, mean * rng.lognormal(0, 0.04, 1200), mean


@cache
def shop_model():
    X, y, _ = shops()
    return regressor().fit(X[:N_TRAIN], y[:N_TRAIN]).model_


def line(slope=2, start=1, **options):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"load": rng.permutation(250), "wind": rng.normal(size=250)})
    return regressor(**options).fit(X, start + slope * X.load + rng.normal(0, 0.5, 250))


def at(loads):
    return pd.DataFrame({"load": np.array(loads, float), "wind": 0.0})


def test_a_clean_line_goes_on_but_a_wild_input_stays_bounded():
    model = line()
    np.testing.assert_allclose(model.predict(at([100, 279, 339])), [201, 559, 679], atol=1.5)
    lower, upper = model.predict_interval(at([339]))
    assert 600 < lower[0] < 679 < upper[0] < 760
    assert (abs(model.predict(at([1e9, 1e308, -1e308, np.inf, np.nan]))) < 2000).all()


def test_an_amount_that_was_never_negative_stays_so():
    model = line(slope=-2, start=600)
    np.testing.assert_allclose(model.predict(at([280, 320, 1e9])), [40, 0, 0], atol=1.5)
    assert (model.predict_quantiles(at([280, 320])) >= 0).all()


def test_a_trend_keeps_to_a_monotone_constraint():
    loads = at(np.linspace(-300, 900, 400))
    rising = line(monotonic_cst={"load": 1})
    assert (np.diff(rising.predict(loads)) >= 0).all()
    assert rising.predict(at([339]))[0] == pytest.approx(679, rel=0.03)
    assert (np.diff(line(monotonic_cst={"load": -1}).predict(loads)) <= 0).all()


@pytest.mark.parametrize(
    ("curve", "goes_on"),
    [
        (lambda x: x, True),
        (lambda x: np.exp(x / 4), True),
        (lambda x: np.minimum(x, 7), False),
        (lambda x: 6 * np.tanh(x / 4), False),
        (lambda x: 5.0 * (x > 5), False),
        (lambda x: 5.0 * (x > 8.5) * (x < 9.5), False),
        (lambda x: 3 * np.sin(x), False),
        (lambda x: 0 * x, False),
    ],
)
def test_only_a_rise_that_holds_to_the_last_rows_goes_on(curve, goes_on):
    rng = np.random.default_rng(2)
    X = rng.uniform(0, 10, (600, 3))
    y = 1 + curve(X[:, 0]) + rng.normal(0, 0.3, 600)
    examples = Examples.of(X, Targets.of(y, classify=False))
    encoder = Encoder.fit(examples.table, examples.roles, "robust", "rich")
    trends = find_trends(encoder, examples, Objective.of(examples.targets, Squared()))
    above = [np.split(each.slopes, 3, axis=1)[2].any() for each in trends]
    assert any(above) == goes_on


def test_each_series_keeps_its_own_growth_and_its_seasons():
    X, y, mean = (each[N_TRAIN:] for each in shops())
    predicted = shop_model().predict(X)
    assert np.linalg.norm(predicted - y) < 1.3 * np.linalg.norm(mean - y)
    new_shop = shop_model().predict(X.assign(shop="new"))
    assert mean.min() < new_shop.mean() < mean.max()


def test_counts_grow_on_the_log_link_for_each_of_several_targets():
    rng = np.random.default_rng(3)
    day = np.arange(1000.0)[:, None]
    means = np.hstack([2 * 1.004**day, 5 + 0 * day])
    model = regressor(loss="poisson", columns={0: "number"})
    model.fit(day[:800], rng.poisson(means[:800]))
    np.testing.assert_allclose(model.predict(day[800:]), means[800:], rtol=0.15)


def test_saved_and_exported_models_keep_their_trends(tmp_path):
    model, X = shop_model(), shops()[0][N_TRAIN - 20 :]
    model.save(tmp_path / "model")
    loaded = rownet.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    loaded.export(tmp_path / "model.onnx", quantiles=())
    seconds = (X.date - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    feed = {"shop": X.shop.to_numpy(str), "noise": X.noise.to_numpy(), "date": seconds}
    (exported,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed)
    np.testing.assert_allclose(exported, model.predict(X), 1e-5)


def test_explanations_and_importance_see_the_trend():
    model, X = shop_model(), shops()[0][-12:]
    found = model.explain(X)
    np.testing.assert_allclose(found.predictions, model.predict(X))
    shop, noise, date = found.values.T
    assert (date[X.shop == "a"] > 50).all()
    assert shop[X.shop == "f"].mean() > 0 > shop[X.shop == "a"].mean()
    assert np.abs(noise).max() < 0.1 * np.abs(date).max()
    table, orders = model.encoder.schema.align(X), np.tile(np.arange(12)[::-1], (3, 1))
    swapped = substituted_responses(model, table, table, list(X), orders)[..., 0]
    expected = [model.predict(X.assign(**{name: X[name].to_numpy()[::-1]})) for name in X]
    np.testing.assert_allclose(swapped, expected, 1e-4)
