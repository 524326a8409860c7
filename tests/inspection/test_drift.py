"""Drift names what changed, and keeps quiet about what did not."""

import numpy as np
import pandas as pd
import pytest

import rownet
from rownet.inspection.drift import drift_of_chunks

CHEAP = {"preset": "plain", "hidden": (8,), "max_epochs": 10, "learning_rate": 0.03}


def orders(n_rows, seed, year=2020):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": rng.normal(70, 10, n_rows),
            "price": rng.lognormal(3, 1, n_rows),
            "items": rng.poisson(2, n_rows),
            "rating": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
            "gift": rng.random(n_rows) < 0.03,
            "region": rng.choice(list("NESW"), n_rows),
            "seller": [f"s{each}" for each in rng.zipf(1.3, n_rows) % 300],
            "day": np.datetime64(f"{year}-01-01", "s")
            + rng.integers(0, 3e7, n_rows).astype("m8[s]"),
        }
    )


@pytest.fixture(scope="module")
def model():
    X = orders(1000, seed=0)
    return rownet.NetRegressor(**CHEAP).fit(X, X.weight).model_


def test_fresh_rows_seldom_raise_an_alarm(model):
    alarms = [
        rownet.drift(model.with_summaries(orders(n_train, seed)), orders(n_new, 100 + seed)).moved
        for n_train, n_new in [(300, 5000), (3000, 200)]
        for seed in range(1, 41)
    ]
    assert np.mean(alarms) < 0.05


@pytest.mark.parametrize(
    "change",
    [
        lambda X: {"weight": X.weight + 5},
        lambda X: {"price": X.price * 100},
        lambda X: {"items": X.rating, "rating": X["items"]},
        lambda X: {"day": X.price, "price": X.day},
        lambda X: {"region": None},
        lambda X: {"rating": np.nan},
        lambda X: {"region": X.region.replace("N", "North")},
        lambda X: {"seller": X.seller + "-new"},
        lambda X: {"day": X.day - pd.Timedelta(days=20_000)},
    ],
)
def test_the_changed_columns_are_named_and_no_others(change, model):
    X = orders(1000, seed=1)
    found = rownet.drift(model, X.assign(**change(X)))
    assert found.moved
    assert set(found.drifted) == set(change(X))


def test_a_date_that_moved_on_is_no_alarm(model):
    found = rownet.drift(model, orders(5000, seed=1, year=2023))
    assert (found.moved, found.drifted, found.later_dates) == (False, [], ["day"])


def test_a_column_that_the_model_leans_on_ranks_above_one_that_moved_further(model):
    X = orders(1000, seed=1)
    found = rownet.drift(model, X.assign(weight=X.weight + 6, rating=X.rating + 0.3))
    assert found.drifted == ["weight", "rating"]
    assert found.columns[0].distance < found.columns[1].distance
    (predictions,) = found.predictions
    assert predictions.drifted
    assert predictions.now - predictions.at_fit == pytest.approx(6, abs=1.5)


def test_chunks_give_what_the_whole_table_gives(model):
    X = orders(900, seed=1).assign(price=1.0)
    assert drift_of_chunks(model, [X[:10], X[:0], X[10:]]).columns == rownet.drift(model, X).columns


def test_new_subjects_are_no_alarm_though_their_rows_repeat():
    def visits(seed):
        X = orders(40, seed).drop(columns=["seller", "day"])
        return X.loc[X.index.repeat(25)]

    X = visits(0)
    fitted = rownet.NetRegressor(**CHEAP).fit(X, X.weight, groups=X.index)
    assert sum(rownet.drift(fitted, visits(seed)).moved for seed in range(1, 21)) <= 1


def test_a_table_without_rows_is_refused(model):
    with pytest.raises(rownet.RownetError, match="no rows"):
        rownet.drift(model, orders(0, seed=1))
