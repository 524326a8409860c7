"""Prediction speed of the default preset beside CatBoost, on one thread.

python benchmarks/predicting.py DATA_FOLDER [--tables NAME ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC"), "1")

from peers import CatBoost
from suite import Case, suite

import rownet

MANY_ROWS = 100_000


def fastest(call, repeats: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeats))


def command(*arguments) -> float:
    run = [sys.executable, *map(str, arguments)]
    return fastest(lambda: subprocess.run(run, check=True, capture_output=True), 3)


def compare(case: Case, folder: Path) -> None:
    regression = case.task == "regression"
    kind = rownet.NetRegressor if regression else rownet.NetClassifier
    kind().fit(case.X_train, case.y_train).save(folder / "model.rownet")
    model = rownet.load(folder / "model.rownet")
    catboost = CatBoost(case.task, threads=os.cpu_count()).fit(case.X_train, case.y_train)
    row, frame = case.X_test.iloc[0].to_dict(), catboost.filled(case.X_test[:1])
    one = fastest(lambda: model.predict(row), 300)
    peer_one = fastest(lambda: catboost.models[0].predict(frame, thread_count=1), 300)
    many = case.X_test.sample(MANY_ROWS, replace=True, random_state=0)
    filled = catboost.filled(many)
    all_rows = fastest(lambda: model.predict(many), 2)
    peer_all = fastest(lambda: catboost.models[0].predict(filled, thread_count=1), 2)
    case.X_test[:100].to_csv(folder / "rows.csv", index=False)
    whole = command("-m", "rownet", "predict", folder / "model.rownet", folder / "rows.csv")
    floor = command("-c", "import sklearn.neural_network")
    print(
        f"| {case.name} | {one * 1e3:.2f} | {peer_one * 1e3:.2f} | {all_rows:.2f} | {peer_all:.2f} "
        f"| {all_rows / peer_all:.1f} | {whole:.2f} | {floor:.2f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=["adult", "california-housing", "credit-g"])
    args = parser.parse_args()
    print("| table | one row, ms | CatBoost | 100,000 rows, s | CatBoost | ratio ", end="")
    print("| command, 100 rows, s | importing scikit-learn's MLP |\n|---|" + "--:|" * 7)
    with tempfile.TemporaryDirectory() as folder:
        for case in suite(args.data):
            if case.name in args.tables:
                compare(case, Path(folder))


if __name__ == "__main__":
    main()
