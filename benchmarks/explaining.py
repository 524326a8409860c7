"""`explain` beside SHAP's permutation explainer on the same model, and the cost of both jobs.

python benchmarks/explaining.py DATA_FOLDER [--tables adult concrete] [--rows 10]

"SHAP's own" is its rank correlation with itself, given another sample as its background.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from scipy.stats import spearmanr
from suite import Case, suite
from threadpoolctl import threadpool_limits

import rownet
from rownet.tables.frames import as_table
from rownet.tables.table import Numbers, Table, Text, sort_keys

SHAP_BACKGROUND = 100


def timed(work, *arguments):
    began = time.process_time()
    with threadpool_limits(1):
        return work(*arguments), time.process_time() - began


def by_shap(
    model: rownet.Model, case: Case, rows: pd.DataFrame, seed: int = 0
) -> tuple[np.ndarray, float]:
    """At SHAP's defaults. It takes numbers, so levels go through it as their codes."""
    table = as_table(pd.concat([rows, case.X_train.sample(SHAP_BACKGROUND, random_state=seed)]))
    matrix = np.column_stack([sort_keys(each) for each in table.columns.values()]).astype(float)

    def respond(cells: np.ndarray) -> np.ndarray:
        columns = {
            name: Text(own.astype(np.int32), like.levels)
            if isinstance(like, Text)
            else Numbers(own)
            for (name, like), own in zip(table.columns.items(), cells.T, strict=True)
        }
        return model.respond(Table(columns, len(cells)))[:, int(case.task == "binary") :]

    explainer = shap.PermutationExplainer(respond, matrix[len(rows) :], seed=seed)
    explainer(matrix[:1], silent=True)  # the first call compiles
    return timed(lambda: explainer(matrix[: len(rows)], silent=True).values)


def beside_shap(case: Case, n_rows: int) -> tuple[float, ...]:
    kind = rownet.NetRegressor if case.task == "regression" else rownet.NetClassifier
    model, rows = kind().fit(case.X_train, case.y_train).model_, case.X_test[:n_rows]
    theirs, their_seconds = by_shap(model, case, rows)
    ours, seconds = timed(model.explain, rows)
    _, many_seconds = timed(model.explain, many := case.X_test[:200])
    likeliest = np.atleast_2d(ours.predictions.T).argmax(axis=0)
    again, _ = by_shap(model, case, rows, seed=1)

    def agreement(values: np.ndarray, of=np.positive) -> float:
        pair = (
            of(np.atleast_3d(each)[np.arange(n_rows), :, likeliest]) for each in (values, theirs)
        )
        return np.nanmean([spearmanr(a, b).statistic for a, b in zip(*pair, strict=True)])

    agreements = agreement(ours.values), agreement(ours.values, np.abs), agreement(again)
    return *agreements, their_seconds / seconds, 1000 * many_seconds / len(many)


def by_width() -> None:
    print("\n| columns | explain, s for 1,000 rows | importance, s |\n|--:|--:|--:|")
    for n_columns in (20, 200, 2000):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(2000, n_columns))
        y = X[:, :5].sum(axis=1) + rng.normal(size=len(X))
        model = rownet.NetRegressor(max_epochs=3).fit(X[:1000], y[:1000])
        _, explaining = timed(model.explain, X[1000:1100])
        _, shuffling = timed(rownet.permutation_importance, model, X[1000:], y[1000:])
        print(f"| {n_columns:,} | {10 * explaining:.2f} | {shuffling:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder that holds suite/manifest.json")
    parser.add_argument("--tables", nargs="*", help="only these; none leaves the generated ones")
    parser.add_argument("--rows", type=int, default=10, help="compared with SHAP in each table")
    arguments = parser.parse_args()
    print("| table | columns | rank r | of sizes | SHAP's own | times as fast | s for 1,000 rows |")
    print("|---|" + "--:|" * 6)
    line, found = "| {} | {} | {:.2f} | {:.2f} | {:.2f} | {:,.0f} | {:.2f} |", []
    for case in suite(arguments.folder):
        if arguments.tables is None or case.name in arguments.tables:
            found.append(beside_shap(case, arguments.rows))
            print(line.format(case.name, case.X_test.shape[1], *found[-1]), flush=True)
    if found:
        print(line.format("mean", "", *np.mean(found, axis=0)))
    if not arguments.tables:
        by_width()


if __name__ == "__main__":
    main()
