"""How often `drift` raises a false alarm, and how often it names what was changed.

python benchmarks/drift.py [DATA_FOLDER] [--trials 100]

Each trial fits a new model, since chance in the training rows can raise an alarm too.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from suite import suite

import rownet
from rownet.inspection.drift import drift_of_chunks

CHEAP = {"preset": "plain", "hidden": (8,), "max_epochs": 2, "validation_fraction": 0}
CELLS_PER_CHUNK = 2_000_000
SIZES = [  # training rows, new rows, columns, and the fraction of the trials to run
    (300, 200, 10, 1),
    (300, 10_000, 10, 1),
    (5000, 200, 10, 1),
    (2000, 1000, 20, 1),
    (1000, 1000, 200, 0.5),
    (2000, 1_000_000, 10, 0.2),
    (2000, 1_000_000, 200, 0.01),
]


def generated(rng: np.random.Generator, n_rows: int, n_columns: int, year: int) -> pd.DataFrame:
    kinds = [
        lambda: rng.normal(50, 10, n_rows),
        lambda: rng.normal(size=n_rows),
        lambda: rng.lognormal(3, 1.2, n_rows),
        lambda: rng.poisson(2, n_rows),
        lambda: np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
        lambda: rng.random(n_rows) < 0.03,
        lambda: pd.Categorical.from_codes(rng.integers(0, 5, n_rows), list("abcde")),
        lambda: pd.Categorical.from_codes(
            rng.zipf(1.3, n_rows) % 400, [f"k{n}" for n in range(400)]
        ),
        lambda: np.datetime64(f"{year}-01-01", "s") + rng.integers(0, 3e7, n_rows),
    ]
    return pd.DataFrame({f"c{at}": kinds[at % len(kinds)]() for at in range(n_columns)})


def fitted(rng: np.random.Generator, n_rows: int, n_columns: int) -> rownet.Model:
    X = generated(rng, n_rows, n_columns, 2020)
    return rownet.NetRegressor(**CHEAP).fit(X, X.c0 / 10 + X.c1 + rng.normal(size=n_rows)).model_


def false_alarms(n_trials: int) -> None:
    print(
        "| training rows | new rows | columns | false alarms | s a trial |\n|--:|--:|--:|--:|--:|"
    )
    for n_train, n_new, n_columns, fraction in SIZES:
        alarms, seconds = [], 0.0
        for trial in range(max(1, round(n_trials * fraction))):
            rng = np.random.default_rng([trial, n_train, n_new, n_columns])
            model, step = fitted(rng, n_train, n_columns), min(n_new, CELLS_PER_CHUNK // n_columns)
            year = 2020 + trial % 2  # in half of the trials the dates move on
            chunks = (generated(rng, step, n_columns, year) for _ in range(n_new // step))
            began = time.process_time()
            alarms.append(drift_of_chunks(model, chunks).moved)
            seconds += time.process_time() - began
        found = f"{sum(alarms)} of {len(alarms)} | {seconds / len(alarms):.2f}"
        print(f"| {n_train:,} | {n_new:,} | {n_columns} | {found} |", flush=True)


CHANGES = {
    "half a standard deviation": lambda X: {"c0": X.c0 + 5},
    "the same, in a skewed column": lambda X: {"c2": X.c2 + X.c2.std() / 2},
    "pounds for kilograms, around 0": lambda X: {"c1": X.c1 * 2.2},
    "two columns swapped": lambda X: {"c1": X.c4, "c4": X.c1},
    "a column gone blank": lambda X: {"c3": np.nan},
}


def detections(n_trials: int) -> None:
    print("\n| change in 1,000 rows | training rows | columns | named | and no other |")
    print("|---|--:|--:|--:|--:|")
    for n_train, n_columns in ((300, 20), (1000, 200)):
        counts = {name: np.zeros(2, int) for name in CHANGES}
        for trial in range(n_trials):
            rng = np.random.default_rng([trial, n_train])
            model, X = fitted(rng, n_train, n_columns), generated(rng, 1000, n_columns, 2021)
            for name, change in CHANGES.items():
                changed = change(X)
                found = set(rownet.drift(model, X.assign(**changed)).drifted)
                counts[name] += found >= set(changed), found == set(changed)
        for name, (named, alone) in counts.items():
            print(f"| {name} | {n_train:,} | {n_columns} | {named} of {n_trials} | {alone} |")


def on_the_suite(folder: Path, n_seeds: int) -> None:
    alarms = []
    for seed in range(n_seeds):
        for case in suite(folder, seed):
            kind = rownet.NetRegressor if case.task == "regression" else rownet.NetClassifier
            found = rownet.drift(kind(**CHEAP).fit(case.X_train, case.y_train), case.X_test)
            alarms.append(found.moved)
            if found.moved:
                print(f"{case.name}, seed {seed}: {found.text} {found.columns[0]}")
    print(f"\nFalse alarms on the suite's test rows: {sum(alarms)} of {len(alarms)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help="holds suite/manifest.json")
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    false_alarms(arguments.trials)
    detections(max(1, arguments.trials // 4))
    if arguments.folder:
        on_the_suite(arguments.folder, max(1, arguments.trials // 25))


if __name__ == "__main__":
    main()
