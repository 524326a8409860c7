"""How error, time and memory grow with rows, columns and levels, on generated tables.

    python benchmarks/scale.py ROWS,COLUMNS,LEVELS ... [--models rownet CatBoost] [--cores 2]

Each fit has a fresh process. Peak memory is that whole process's, the table included.
"""

import argparse
import multiprocessing
import os
import resource
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error

TEST_ROWS = 50_000
NOISE = 0.5
MODELS = ("rownet", "rownet-cuda", "CatBoost")


def generated(n_rows: int, n_columns: int, n_levels: int, seed: int):
    """A tenth of the columns are categories. The target has waves, products, steps and noise."""
    truth, rng = np.random.default_rng(0), np.random.default_rng(seed)
    n_categories = max(1, n_columns // 10)
    x = [rng.normal(size=n_rows) for _ in range(n_columns - n_categories)]
    columns = {f"x{at}": values for at, values in enumerate(x)}
    y = rng.normal(0, NOISE, n_rows)
    for _ in range(5):
        a, b, c, d = (x[at] for at in truth.choice(min(len(x), 30), 4, replace=False))
        y += 0.5 * np.sin(2 * a) + 0.3 * b * c + 0.5 * (d > truth.normal()) * np.abs(a)
    for at in range(n_categories):
        size = max(3, n_levels // 4**at)
        codes = (size * rng.random(n_rows) ** 2).astype(np.int32)
        columns[f"c{at}"] = pd.Categorical.from_codes(codes, [f"level {n}" for n in range(size)])
        if at < 5:
            y += 0.3 * (truth.normal(size=size)[codes] + truth.normal(size=size)[codes] * x[at])
    return pd.DataFrame(columns, copy=False), y


def measure(name: str, shape: tuple[int, int, int], n_cores: int) -> str:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])
    X, y = generated(*shape, seed=1)
    if name == "CatBoost":
        from catboost import CatBoostRegressor

        categories = list(X.select_dtypes("category"))
        quiet = {"verbose": 0, "allow_writing_files": False}
        model = CatBoostRegressor(cat_features=categories, thread_count=n_cores, **quiet)
    else:
        import rownet.training.compiled

        model = rownet.NetRegressor(device="cuda" if name == "rownet-cuda" else "cpu")
    began = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    X_test, y_test = generated(TEST_ROWS, *shape[1:], seed=2)
    error = root_mean_squared_error(y_test, model.predict(X_test))
    sizes = " | ".join(f"{size:,}" for size in shape)
    return f"| {sizes} | {name} | {n_cores} | {error:.3f} | {seconds:.1f} | {peak:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="+", type=lambda text: tuple(map(int, text.split(","))))
    parser.add_argument("--models", nargs="+", default=["rownet"], choices=MODELS)
    parser.add_argument("--cores", type=int, nargs="+", default=[2])
    args = parser.parse_args()
    print("| rows | columns | levels | model | cores | RMSE | seconds | peak GB |")
    print("|--:|--:|--:|---|--:|--:|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for shape in args.shapes:
            for name in args.models:
                for n_cores in args.cores:
                    print(pool.apply(measure, (name, shape, n_cores)), flush=True)


if __name__ == "__main__":
    main()
