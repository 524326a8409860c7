"""A generated table with every kind of column, and one cheap model that tests share."""

from functools import cache

import numpy as np
import pandas as pd

import rownet
from rownet.features.encoder import Encoder
from rownet.features.roles import decide_roles
from rownet.tables.frames import as_table


def mixed_frame(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(n_rows) + 7_000_000,
            "age": rng.normal(40, 12, n_rows),
            "income": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(10, 1.5, n_rows)),
            "price": rng.integers(-2, 28, n_rows) / 10,
            "member": rng.random(n_rows) < 0.4,
            "sex": rng.choice(
                ["Male", "male ", "MALE", "Female"], n_rows, p=[0.4, 0.03, 0.02, 0.55]
            ),
            "plan": rng.choice(["basic", "plus", "Éco", None], n_rows),
            "town": [f"Town {each}" for each in rng.integers(0, 150, n_rows)],
            "zone": rng.choice([7, 12, 300], n_rows),
            "seen": pd.to_datetime(rng.integers(1.5e9, 1.7e9, n_rows), unit="s"),
        }
    )
    signal = (frame["age"] - 40) / 12 + frame["price"] - (frame["plan"] == "plus")
    return frame, signal.to_numpy() + rng.normal(0, 0.3, n_rows)


def encoder_of(source, style="matrix", scaling="standard", **roles):
    table = as_table(source)
    return Encoder.fit(table, decide_roles(table, roles), scaling, style)


@cache
def shared_classifier():
    """Fitted on `mixed_frame()`. Tests must leave it as it is."""
    frame, signal = mixed_frame()
    estimator = rownet.NetClassifier(columns={"zone": "category"}, n_members=2, max_epochs=5)
    return estimator.fit(frame, np.where(signal > 1, "yes", "no"))


def tangled_frame(n_rows=2000, seed=0):
    """The target follows a ratio, a step, exact zeros, a numeric code and a pair of categories."""
    rng, truth = np.random.default_rng(seed), np.random.default_rng(99)
    debt, age = rng.lognormal(8, 3, n_rows), rng.uniform(20, 80, n_rows)
    burden, branch = rng.normal(size=n_rows), rng.integers(40, size=n_rows)
    shop, item = rng.integers(14, size=(2, n_rows))
    change = np.where(rng.random(n_rows) < 0.2, 0, rng.normal(size=n_rows))
    frame = pd.DataFrame(
        {
            "debt": debt,
            "assets": debt * np.exp(0.05 * burden),
            "age": np.where(rng.random(n_rows) < 0.05, np.nan, age),
            "change": change,
            "branch": 1.5 * branch,
            "price": rng.integers(10, 90, n_rows) + 0.99,
            "shop": [f"s{each}" for each in shop],
            "item": [f"i{each}" for each in item],
        }
    )
    effects = truth.normal(size=40)[branch] + truth.normal(size=(14, 14))[shop, item]
    signal = burden + 2 * (frame["age"] > 61.3) + 2 * (change == 0) + np.sin(frame["price"] / 9)
    return frame, signal.to_numpy() + effects + rng.normal(0, 0.3, n_rows)


@cache
def tangled_regressor():
    return rownet.NetRegressor(preset="fast").fit(*tangled_frame())
