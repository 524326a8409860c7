"""Prediction speed of the default preset beside CatBoost and RealMLP, on one thread.

    python benchmarks/predicting.py DATA_FOLDER [--tables NAME ...]

RealMLP trains for two epochs only, which does not change how fast it predicts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC"), "1")

from peers import CatBoost, text_columns
from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor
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

    def complete(X):  # RealMLP takes no blank numbers
        X = catboost.filled(X).fillna(0)
        return X.astype(dict.fromkeys(text_columns(X), "category"))

    kind = RealMLP_TD_Regressor if regression else RealMLP_TD_Classifier
    realmlp = kind(n_epochs=2, n_threads=1, device="cpu").fit(complete(case.X_train), case.y_train)
    row, frame = case.X_test.iloc[0].to_dict(), catboost.filled(case.X_test[:1])
    one = fastest(lambda: model.predict(row), 300)
    peer_one = fastest(lambda: catboost.models[0].predict(frame, thread_count=1), 300)
    many = case.X_test.sample(MANY_ROWS, replace=True, random_state=0)
    completed = complete(many)
    all_rows = fastest(lambda: model.predict(many), 2)
    peer_all = fastest(lambda: realmlp.predict(completed), 2)
    case.X_test[:100].to_csv(folder / "rows.csv", index=False)
    whole = command("-m", "rownet", "predict", folder / "model.rownet", folder / "rows.csv")
    floor = command("-c", "import sklearn.neural_network")
    print(
        f"| {case.name} | {one * 1e3:.2f} | {peer_one * 1e3:.2f} | {all_rows:.2f} | {peer_all:.2f} "
        f"| {peer_all / all_rows:.1f}x | {whole:.2f} | {floor:.2f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=["adult", "california-housing", "credit-g"])
    args = parser.parse_args()
    print("| table | one row, ms | CatBoost | 100,000 rows, s | RealMLP | ratio ", end="")
    print("| command, 100 rows, s | importing scikit-learn's MLP |\n|---|" + "--:|" * 7)
    with tempfile.TemporaryDirectory() as folder:
        for case in suite(args.data):
            if case.name in args.tables:
                compare(case, Path(folder))


if __name__ == "__main__":
    main()
