"""Skewed amounts, claims and wild targets."""

import numpy as np
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from rownet import NetRegressor, RownetError, Tweedie
from rownet.objectives.losses import Gamma, Poisson
from rownet.objectives.outliers import wild_targets

RNG = np.random.default_rng


def claims(n_rows, seed):
    rng = RNG(seed)
    X = rng.normal(size=(n_rows, 4))
    counts = rng.poisson(0.07 * np.exp(0.5 * X[:, 0] + 0.6 * np.abs(X[:, 1]) - 0.3))
    return X, rng.gamma(2 * counts, 500 * np.exp(0.3 * X[:, 2]))


@pytest.mark.parametrize("loss", [Poisson(), Tweedie(1.3), Gamma()])
def test_each_loss_is_half_its_deviance_but_for_a_constant(loss):
    y, first, second = RNG(0).uniform(0.1, 5, (3, 50, 1))
    ours = [loss.rows(np, np.log(mean), y).mean() for mean in (first, second)]
    theirs = [mean_tweedie_deviance(y, mean, power=loss.power) for mean in (first, second)]
    assert 2 * (ours[0] - ours[1]) == pytest.approx(theirs[0] - theirs[1])


@pytest.mark.slow
def test_claims_add_up_and_beat_a_generalised_linear_model():
    (X, y), (new, truth) = claims(8000, 0), claims(40_000, 1)
    model = NetRegressor(preset="fast", loss="tweedie").fit(X, y)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.005)
    peer = TweedieRegressor(power=1.5, alpha=0).fit(X, y)
    ours, theirs = (mean_tweedie_deviance(truth, m.predict(new), power=1.5) for m in (model, peer))
    assert ours < theirs


@pytest.mark.parametrize(
    ("loss", "first", "message"),
    [
        ("tweedie", -1, "never negative.*-1 in data row 1"),
        ("poisson", -1, "poisson"),
        ("gamma", 0, "above 0.*tweedie"),
        ("tweedie:2.5", 1, "power from 1 to 2"),
    ],
)
def test_a_target_or_a_power_that_the_loss_cannot_take_is_refused(toy, loss, first, message):
    with pytest.raises(RownetError, match=message):
        NetRegressor(loss=loss).fit(toy.X, np.r_[first, toy.regression[1:]])


@pytest.mark.slow
def test_a_skewed_price_is_learned_on_a_log_link_and_its_mean_stays_true():
    X = RNG(0).normal(size=(22_000, 4))
    mean = 1000 * np.exp(0.5 * X[:, 0] + 0.4 * X[:, 1])
    y = mean * RNG(1).lognormal(-0.18, 0.6, len(X))  # noise with a mean of 1 and a median of 0.84
    model = NetRegressor(preset="fast").fit(X[:2000], y[:2000])
    assert "output.curvature" in model.model_.members[0].tensors
    assert model.predict(X[2000:]).mean() == pytest.approx(mean[2000:].mean(), rel=0.05)


HONEST = {
    "normal": lambda rng, n: rng.normal(50, 9, n),
    "prices": lambda rng, n: rng.lognormal(12, 1.5, n),
    "power law": lambda rng, n: rng.pareto(1.1, n),
    "both tails": lambda rng, n: rng.standard_t(1.5, n),
    "claims": lambda rng, n: rng.lognormal(7, 2, n) * (rng.random(n) < 0.08),
    "counts": lambda rng, n: rng.negative_binomial(0.3, 0.05, n),
    "two kinds": lambda rng, n: rng.normal(10, 1, n) + 5000 * (np.arange(n) % 12 == 0),
    "zero or large": lambda rng, n: rng.normal(5e4, 300, n) * (np.arange(n) % 40 > 0),
    "capped": lambda rng, n: np.minimum(rng.lognormal(6, 1, n), 999),
    "ending in nines": lambda rng, n: np.ceil(rng.lognormal(2, 1, n)) * 100 - 1,
}


@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_tail_is_not_wild(kind):
    samples = (HONEST[kind](RNG(seed), n) for n in (40, 400, 4000) for seed in range(20))
    assert not any(wild_targets(each[:, None].astype(float)).any() for each in samples)


@pytest.mark.parametrize(
    ("kind", "wild"),
    [
        ("normal", [999_999]),
        ("normal", [52_300, 4870]),
        ("normal", [-999] * 40 + [9999] * 9),
        ("normal", [-99] * 10),
        ("prices", [-999] * 12),
        ("counts", [99_999] * 6),
    ],
)
def test_slips_and_codes_are_wild(kind, wild):
    values = np.r_[wild, HONEST[kind](RNG(0), 400)].astype(float)
    assert np.flatnonzero(wild_targets(values[:, None])).tolist() == [*range(len(wild))]


def test_a_wild_target_is_left_out_unless_it_is_asked_for(toy):
    y = np.r_[999_999, toy.regression[1:]]
    with pytest.warns(UserWarning, match="1 row.*999999"):
        model = NetRegressor(preset="fast").fit(toy.X, y)
    assert model.score(toy.X, toy.regression) > 0.5
    assert model.set_params(keep_outliers=True).fit(toy.X, y).predict(toy.X).mean() > 1000


@pytest.mark.parametrize("preset", ["plain", "fast"])
def test_wild_inputs_give_bounded_predictions(toy, preset):
    X = np.c_[toy.X, np.r_[np.nan, np.ones(199)]]
    model = NetRegressor(preset=preset, max_epochs=5).fit(X, toy.regression)
    assert np.abs(model.predict(X * 1e12) - 50).max() < 5 * np.ptp(toy.regression)
    np.testing.assert_array_equal(model.predict(np.c_[toy.X, X[:, -1] * 1e9]), model.predict(X))


def test_the_bounds_in_a_file_are_no_rows_target(toy):
    head = NetRegressor(preset="fast", max_epochs=2).fit(toy.X, toy.regression).model_.head
    assert not np.isin(head.bounds, toy.regression).any()
    assert head.bounds[0] <= toy.regression.min() < toy.regression.max() <= head.bounds[1]
