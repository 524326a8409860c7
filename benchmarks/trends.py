"""Error on later rows: of generated tables with trends, and of real dated tables.

    python benchmarks/trends.py [--preset default] [--seeds 1] [--folder FOLDER]

Each model trains on the first four fifths of time and predicts the last, with and without `times=`.
On generated tables, the error is a multiple of that of a regression of the true form. FOLDER holds
manifest.json, whose entries name a `time` column, and its tables.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import rownet

# Series, days between rows, rows in each series, the form, and whether noise grows with the mean.
TABLES = {
    "linear, daily": (1, 1, 1460, "sum", False),
    "linear, weekly": (1, 7, 260, "sum", False),
    "linear times seasons": (1, 1, 1460, "factor", False),
    "growth, daily": (1, 1, 1095, "growth", True),
    "growth, monthly": (1, 30, 120, "growth", True),
    "growth, even noise": (1, 1, 1460, "growth", False),
    "linear, 8 series": (8, 7, 260, "sum", False),
    "growth, 30 series": (30, 7, 208, "growth", True),
}


def generated(name: str, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The table, its targets, and the predictions of a regression of the true form."""
    n_series, step, n_times, form, proportional = TABLES[name]
    rng = np.random.default_rng(seed)
    days, series = np.repeat(np.arange(n_times) * step, n_series), np.tile(range(n_series), n_times)
    X = pd.DataFrame({"date": pd.Timestamp("2015-01-05") + pd.to_timedelta(days, "D")})
    X["price"], X["promotion"] = rng.normal(size=len(X)), 1 * (rng.random(len(X)) < 0.2)
    if n_series > 1:
        X["shop"] = [f"shop {each}" for each in series]
    own, year = np.eye(n_series)[series], 2 * np.pi * days / 365.25
    seasons = [np.sin(year), np.cos(year), (days % 7 >= 5), X.price, X.promotion]
    design = np.column_stack([own, own * (days / days.max())[:, None], *seasons])
    levels, rates = rng.normal(0, 0.6, n_series), rng.uniform(0.7, 1.7, n_series)
    truth = np.concatenate([levels, rates, [0.15, 0.08, 0.1, -0.04, 0.1]])

    def mean_of(coefficients: np.ndarray) -> np.ndarray:
        n_lines = 2 * n_series
        line = design[:, :n_lines] @ coefficients[:n_lines]
        rest = design[:, n_lines:] @ coefficients[n_lines:]
        if form == "growth":
            return 100 * np.exp(line + rest)
        return 300 + 100 * (line + rest) if form == "sum" else 150 * (1 + line) * (1 + rest)

    mean, n_train = mean_of(truth), int(0.8 * len(X))
    y = mean * rng.lognormal(0, 0.05, len(X)) if proportional else rng.normal(mean, 5)
    scale = np.log if proportional else np.asarray
    fitted = least_squares(lambda each: (scale(mean_of(each)) - scale(y))[:n_train], truth).x
    return X, y, mean_of(fitted)


def errors(X: pd.DataFrame, y: np.ndarray, time: str, binary: bool, **options) -> list[float]:
    """Without `times=` and with it: the RMSE, or 1 - AUC."""
    n_train, found = int(0.8 * len(X)), []
    for times in (None, X[time][:n_train]):
        model = (rownet.NetClassifier if binary else rownet.NetRegressor)(**options)
        model.fit(X[:n_train], y[:n_train], times=times)
        if binary:
            found.append(1 - roc_auc_score(y[n_train:], model.predict_proba(X[n_train:])[:, 1]))
        else:
            found.append(root_mean_squared_error(y[n_train:], model.predict(X[n_train:])))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--folder", type=Path)
    args = parser.parse_args()
    print("| table | without `times=` | with `times=` |\n|---|--:|--:|")
    for name in TABLES:
        ratios = []
        for seed in range(args.seeds):
            X, y, regression = generated(name, seed)
            later = slice(int(0.8 * len(X)), None)
            best = root_mean_squared_error(y[later], regression[later])
            ratios.append(np.divide(errors(X, y, "date", False, preset=args.preset), best))
        cells = (f"{geometric_mean(each):.2f}" for each in zip(*ratios, strict=True))
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    for entry in json.loads((args.folder / "manifest.json").read_text()) if args.folder else ():
        X = pd.read_parquet(args.folder / entry["file"]).dropna(subset=entry["target"])
        case = X, X.pop(entry["target"]).to_numpy(), entry["time"], entry["task"] == "binary"
        runs = [errors(*case, preset=args.preset, random_state=seed) for seed in range(args.seeds)]
        cells = (f"{fmean(each):.6g}" for each in zip(*runs, strict=True))
        print(f"| {entry['name']} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
