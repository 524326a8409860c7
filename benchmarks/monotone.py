"""Error under monotone constraints, on generated tables whose truth obeys them.

    python benchmarks/monotone.py [--preset default] [--rows 1000 5000] [--seeds 1]

The error is the root mean square distance from the true mean or probability, on new rows. It is
given as a multiple of unconstrained rownet's, and of CatBoost's under the same constraints.
"""

import argparse
from itertools import product
from statistics import geometric_mean

import numpy as np
import pandas as pd
from scipy.special import expit

import rownet

SIGNS = {"income": 1, "debt": -1, "years": 1}
TRUTHS = {
    "additive": lambda t: np.log(t.income) - 2 * t.debt**2 + 0.1 * t.years + np.sin(2 * t.mood),
    "product": lambda t: np.sqrt(t.income) * (1.2 - t.debt) * (2 + np.tanh(t.mood)) + t.years / 20,
    "steps": lambda t: 2.0 * (t.income > 1.3) - (t.debt > 0.6) + (t.years > 4) * (t.site == "b"),
    "saturating": lambda t: np.tanh(np.log(t.income) - 3 * t.debt + t.years / 4 + t.mood),
}


def table(n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    columns = {
        "income": rng.lognormal(0, 0.7, n_rows),
        "debt": rng.random(n_rows),
        "years": rng.integers(0, 15, n_rows),
        "mood": rng.normal(size=n_rows),
        "noise": rng.normal(size=n_rows),
        "site": rng.choice(list("abcd"), n_rows),
    }
    return pd.DataFrame(columns)


def case(truth: str, binary: bool, n_rows: int, seed: int) -> tuple:
    """Training rows and targets, then new rows and their true means."""
    rng = np.random.default_rng(seed)
    X = table(n_rows + 5000, rng)
    mean = np.asarray(TRUTHS[truth](X), float)
    mean = (mean - mean.mean()) / mean.std()
    mean = expit(2 * mean) if binary else mean
    y = 1 * (rng.random(len(X)) < mean) if binary else rng.normal(mean, 0.4)
    return X[:n_rows], y[:n_rows], X[n_rows:], mean[n_rows:]


def error(model, binary: bool, X, y, new, mean) -> float:
    model.fit(X, y)
    predicted = model.predict_proba(new)[:, 1] if binary else model.predict(new)
    return float(np.sqrt(np.mean((predicted - mean) ** 2)))


def catboost(binary: bool):
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if binary else CatBoostRegressor
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return kind(monotone_constraints=SIGNS, cat_features=["site"], **quiet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 5000])
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    print(
        "| truth | task | rows | error | ÷ unconstrained | ÷ CatBoost |\n|---|---|--:|--:|--:|--:|"
    )
    ratios = []
    for n_rows, binary, truth in product(args.rows, (False, True), TRUTHS):
        kind = rownet.NetClassifier if binary else rownet.NetRegressor
        cases = [case(truth, binary, n_rows, seed) for seed in range(args.seeds)]
        models = kind(preset=args.preset, monotonic_cst=SIGNS), kind(preset=args.preset)
        own, free, peer = (
            np.mean([error(model, binary, *each) for each in cases])
            for model in (*models, catboost(binary))
        )
        ratios.append((own / free, own / peer))
        task = "two classes" if binary else "regression"
        cells = f"{own:.4f} | {own / free:.2f} | {own / peer:.2f}"
        print(f"| {truth} | {task} | {n_rows:,} | {cells} |", flush=True)
    means = " | ".join(f"**{geometric_mean(each):.2f}**" for each in zip(*ratios, strict=True))
    print(f"| **geometric mean** | | | | {means} |")


if __name__ == "__main__":
    main()
