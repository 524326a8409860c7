"""Tweedie deviance on generated insurance claims with 90% zeros, beside boosting and a GLM.

python benchmarks/claims.py
"""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rownet import NetRegressor

TEST_ROWS = 200_000


def claims(n_rows: int, curved: bool, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A Poisson number of claims with gamma sizes. Without curves, a GLM is the true form."""
    rng = np.random.default_rng(seed)
    age, power = rng.uniform(18, 85, n_rows), rng.lognormal(0, 0.3, n_rows)
    region, bonus = rng.integers(0, 8, n_rows), rng.integers(0, 10, n_rows)
    risk = 0.9 * power - 0.012 * age - 0.09 * bonus + 0.25 * np.sin(3 * region)
    if curved:
        risk += np.exp((18 - age) / 6) * power + ((age - 50) / 35) ** 2
    counts = rng.poisson(0.115 * np.exp(risk) / np.exp(risk).mean())
    X = pd.DataFrame({"age": age, "power": power, "bonus": bonus, "noise": rng.normal(size=n_rows)})
    X["region"] = pd.Categorical([f"region {each}" for each in region])
    return X, rng.gamma(1.5 * counts, 900 * np.exp(0.3 * power))


def main() -> None:
    print("| rows | truth | zeros | deviance | of boosting's | of the GLM's | predicted total |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for n_rows, curved in product((5_000, 50_000), (False, True)):
        (X, y), (new, truth) = claims(n_rows, curved, 0), claims(TEST_ROWS, curved, 1)
        ours = NetRegressor(loss="tweedie").fit(X, y)
        trees = HistGradientBoostingRegressor(loss="poisson", early_stopping=True, random_state=0)
        line = make_pipeline(StandardScaler(), TweedieRegressor(power=1.5, alpha=1e-3))
        predictions = (
            ours.predict(new),
            trees.fit(X, y).predict(new),
            line.fit(pd.get_dummies(X), y).predict(pd.get_dummies(new)),
        )
        own, *peers = (mean_tweedie_deviance(truth, each, power=1.5) for each in predictions)
        ratios = " | ".join(f"{own / each:.3f}" for each in peers)
        print(
            f"| {n_rows:,} | {'curved' if curved else 'log-linear'} | {np.mean(y == 0):.0%} "
            f"| {own:.1f} | {ratios} | {ours.predict(X).sum() / y.sum():.1%} |"
        )


if __name__ == "__main__":
    main()
