"""Coverage and pinball loss of the default preset's quantiles, beside CatBoost's MultiQuantile.

python benchmarks/intervals.py DATA_FOLDER [--no-peer]
"""

import argparse
from itertools import chain
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from suite import Case, tables

from rownet import NetRegressor

LEVELS = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])
MIN_TEST_ROWS = 1000


def pinball(truth: np.ndarray, quantiles: np.ndarray) -> float:
    errors = truth[:, None] - quantiles
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()


def peer_quantiles(case: Case) -> np.ndarray:
    from catboost import CatBoostRegressor

    text = list(case.X_train.select_dtypes(exclude=["number", "bool"]))
    train, test = (
        each.assign(**{name: each[name].map(str) for name in text})
        for each in (case.X_train, case.X_test)
    )
    loss = f"MultiQuantile:alpha={','.join(map(str, LEVELS))}"
    model = CatBoostRegressor(loss_function=loss, verbose=0, allow_writing_files=False)
    return model.fit(train, case.y_train, cat_features=text).predict(test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder that holds wide/ and suite/")
    parser.add_argument("--no-peer", action="store_true", help="skip CatBoost, which is slow")
    arguments = parser.parse_args()

    print("| table | test rows | 90% interval holds | in the worst fifth | pinball | of CatBoost |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = []
    for case in chain(*(tables(arguments.folder / name) for name in ("wide", "suite"))):
        if case.task != "regression" or len(case.y_test) <= MIN_TEST_ROWS:
            continue
        model = NetRegressor().fit(case.X_train, case.y_train)
        quantiles = model.predict_quantiles(case.X_test, LEVELS)
        held = (quantiles[:, 0] <= case.y_test) & (case.y_test <= quantiles[:, -1])
        fifths = np.array_split(held[np.argsort(model.predict(case.X_test))], 5)
        loss = pinball(case.y_test, quantiles)
        peer = np.nan if arguments.no_peer else pinball(case.y_test, peer_quantiles(case))
        ratios.append(loss / peer)
        coverage = f"{held.mean():.1%} | {min(map(np.mean, fifths)):.1%}"
        print(f"| {case.name} | {len(held):,} | {coverage} | {loss:.5g} | {ratios[-1]:.2f} |")
    if not arguments.no_peer:
        print(f"| **geometric mean** | | | | | **{geometric_mean(ratios):.3f}** |")


if __name__ == "__main__":
    main()
