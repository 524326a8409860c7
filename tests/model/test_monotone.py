"""Monotone constraints hold exactly: for any weights, any row and any value."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from command_line import QUICK, run, shop, written
from hypothesis import given, settings
from hypothesis import strategies as st

import rownet
from rownet import NetClassifier, NetRegressor, RownetError

SIGNS = {"income": 1, "debt": -1, "opened": 1}
SHORT = {"max_epochs": 20, "batch_size": 64}


def loans(n_rows=500, seed=0):
    """The truth breaks every constraint somewhere. `debt` recurs, and `opened` is in seconds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(0, 1, n_rows)),
            "debt": rng.integers(0, 20, n_rows) / 20,
            "opened": 1.6e9 + 86_400.0 * rng.integers(0, 900, n_rows),
            "age": rng.uniform(20, 70, n_rows),
            "branch": rng.choice(list("abcdefghijklmnop"), n_rows),
        }
    )
    income, days = X.income.fillna(1), (X.opened - 1.6e9) / 86_400
    mean = np.sin(income) + np.log(income) - 2 * X.debt + X.debt * 20 % 2 + np.sin(days / 58)
    return X, 30 + mean + days / 100 + X.age / 5 + rng.normal(0, 0.2, n_rows)


def dated(X):
    return X.assign(opened=pd.to_datetime(X.opened, unit="s"))


@cache
def fitted(kind):
    X, y = loans()
    if kind == "amounts":
        estimator = NetRegressor(preset="fast", monotonic_cst=SIGNS, **SHORT)
    elif kind == "classes":  # whose positive one comes first
        estimator = NetClassifier(preset="plain", monotonic_cst=SIGNS, positive="bad", **SHORT)
        y = np.where(y > y.median(), "bad", "good")
    else:
        model, rng = fitted("amounts"), np.random.default_rng(1)
        networks = [each for each in model.members if not each.closed_form][:2]
        noisy = [
            {n: t + rng.normal(0, 0.1, t.shape) for n, t in e.tensors.items()} for e in networks
        ]
        members = tuple(replace(e, tensors=t) for e, t in zip(networks, noisy, strict=True))
        return replace(model, members=members, weights=np.array([0.5, 0.5]))
    return estimator.fit(dated(X), y).model_


def sweep(row, column, values):
    values = np.sort(np.concatenate([values, np.nextafter(values, 0), loans()[0][column][:90]]))
    values = values[np.isfinite(values)]
    if column == "opened":
        values = values.clip(-5e9, 5e9).round()
    return loans(40, seed=1)[0].iloc[[row] * len(values)].assign(**{column: values})


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1, 30) | st.floats(1e9, 2e9)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["amounts", "classes", "any weights"])
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 39), st.sampled_from(list(SIGNS)), st.lists(NUMBERS, max_size=20))
def test_a_prediction_never_moves_against_a_constraint(kind, row, column, values):
    model, rows = fitted(kind), dated(sweep(row, column, values))
    together = model.respond(rows)[:, 0]
    assert (SIGNS[column] * np.diff(together) >= 0).all()
    np.testing.assert_array_equal(model.respond(rows[-3:])[:, 0], together[-3:])


@pytest.mark.parametrize("kind", ["amounts", "classes"])
def test_saved_and_exported_models_keep_their_constraints(kind, tmp_path):
    model = fitted(kind)
    model.save(tmp_path / "model")
    loaded = rownet.load(tmp_path / "model")
    loaded.export(tmp_path / "model.onnx", quantiles=())
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for row, (column, sign) in enumerate(SIGNS.items()):
        rows = sweep(row, column, [-1e300, -3.0, 1e3, 1.7e9, 1e300])
        expected = model.respond(dated(rows))[:, 0]
        assert sign * (expected[-1] - expected[0]) > 0
        np.testing.assert_array_equal(loaded.respond(dated(rows))[:, 0], expected)
        feed = {name: rows[name].to_numpy(str if name == "branch" else float) for name in rows}
        exported = session.run(None, feed)[-1].reshape(len(rows), -1)[:, 0]
        assert (sign * np.diff(exported) >= 0).all()
        np.testing.assert_allclose(exported, expected, 1e-5, 1e-6)


def test_constrained_columns_can_act_together():
    rng = np.random.default_rng(0)
    X = rng.random((900, 2))
    y = X[:, 0] * (1 - X[:, 1])
    model = NetRegressor(preset="fast", n_members=2, monotonic_cst=[1, -1], **SHORT)
    # The best sum of one curve in each column explains 0.86.
    assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"branch": 1}, "'branch', which has the role category"),
        ({"incme": 1}, "'incme'.*Did you mean 'income'"),
        ({"income": 2}, "monotonic_cst of 'income' must be 1"),
        ([1, -1], "2 values for 5 columns"),
        ("income", "monotonic_cst must be like"),
        ({"income": 1, 0: -1}, "'income' two directions"),
    ],
)
def test_bad_constraints_are_refused_by_name(constraints, message):
    with pytest.raises(RownetError, match=message):
        NetRegressor(monotonic_cst=constraints).fit(*loans(100))


def test_constraints_are_refused_where_they_cannot_be_promised():
    X, y = loans(100)
    with pytest.raises(RownetError, match=r"monotonic_cst is for .* not for 3 classes"):
        NetClassifier(monotonic_cst=SIGNS).fit(X, np.arange(100) % 3)
    torch = pytest.importorskip("rownet.torch")
    with pytest.raises(RownetError, match="monotonic_cst cannot be promised for a PyTorch"):
        torch.TorchRegressor(object, monotonic_cst=SIGNS).fit(X, y)
    with pytest.raises(RownetError, match="fitted with monotonic_cst"):
        torch.to_torch(fitted("classes"))


def test_the_command_takes_a_flag_for_each_direction(tmp_path):
    table, path = written(shop().drop("sold"), tmp_path / "shop.csv"), tmp_path / "shop.rownet"
    fit = ("fit", table, "--target", "price", *QUICK, "--output", path, "--decreasing", "size")
    assert "both --increasing and --decreasing" in run(*fit, "--increasing", "size").error
    assert run(*fit).status == 0
    prices = rownet.load(path).predict({"size": np.linspace(-3, 3, 50), "kind": ["flat"] * 50})
    assert (np.diff(prices) <= 0).all()
