"""Every feature's time, through Python and the command, beside a peer or a floor.

    python benchmarks/features.py [--shapes small long wide levels classes]

The tables are generated. Python's times leave imports out; the command's are of the whole process.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import catboost
import numpy as np
import polars as pl

import rownet.evaluation
import rownet.model.onnx
import rownet.report
import rownet.training.compiled

SHAPES = {  # rows, numbers, levels of the one category, classes (0: a quantity)
    "small": (300, 10, 5, 2),
    "long": (1_000_000, 10, 20, 0),
    "wide": (1000, 2000, 5, 2),
    "levels": (100_000, 5, 40_000, 0),
    "classes": (10_000, 20, 5, 100),
}
SHARE_OF_TREES = 0.03
"""On all but the small table, CatBoost grows this share of its trees, and its time is scaled up."""
EXCEL_CELLS = 300_000
EXPLAINED_ROWS = 1000


def generated(n_rows: int, n_numbers: int, n_levels: int, n_classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(n_rows, n_numbers)).round(4), rng.integers(0, n_levels, n_rows)
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(size=n_levels)[codes]
    y = signal + rng.normal(0, 0.5, n_rows)
    if n_classes:
        y = np.char.add("class ", (y.argsort().argsort() * n_classes // n_rows).astype(str))
    return pl.DataFrame(x).with_columns(code=np.char.add("c", codes.astype(str)), y=y)


def seconds(call) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def python(*words) -> float:
    run = partial(subprocess.run, check=True, capture_output=True)
    return seconds(partial(run, [sys.executable, *map(str, words)]))


command = partial(python, "-m", "rownet")


def row(feature: str, own: float | None, whole: float | None, peer: str, beside: float) -> None:
    cells = ["" if each is None else f"{each:.3g}" for each in (own, whole)]
    print(f"| {feature} | {' | '.join(cells)} | {peer} | {beside:.3g} |", flush=True)


def time_files(table: pl.DataFrame, folder: Path) -> None:
    formats = {"csv": "csv", "parquet": "parquet", "jsonl": "ndjson", "xlsx": "excel"}
    for suffix, kind in formats.items():
        part = table.head(EXCEL_CELLS // table.width) if suffix == "xlsx" else table
        getattr(part, f"write_{kind}")(path := folder / f"table.{suffix}")
        floor = min(seconds(partial(getattr(pl, f"read_{kind}"), path)) for _ in range(2))
        own = min(seconds(partial(rownet.read_table, path)) for _ in range(2))
        row(f"read {suffix}, {len(part):,} rows", own, None, "Polars", floor)


def time_shape(name: str, folder: Path) -> None:
    table, small = generated(*SHAPES[name]), name == "small"
    X, y, frame = table.drop("y"), table["y"], table.drop("y").to_pandas()
    path, saved, page = folder / "table.parquet", folder / "model.rownet", folder / "page.html"
    kind = rownet.NetClassifier if SHAPES[name][3] else rownet.NetRegressor
    time_files(table, folder)

    share = 1 if small else SHARE_OF_TREES
    trees = catboost.CatBoostClassifier if SHAPES[name][3] else catboost.CatBoostRegressor
    peer = trees(int(1000 * share), cat_features=["code"], verbose=0, allow_writing_files=False)
    boosting = seconds(partial(peer.fit, frame, y.to_numpy())) / share
    for preset in ("plain", "fast", "default"):
        model = kind(preset=preset)
        row(f"fit {preset}", seconds(partial(model.fit, X, y)), None, "CatBoost", boosting)

    # The costly jobs use the default preset on the small table, and `fast` on the others.
    preset, results = "default" if small else "fast", []
    given = (path, "--target", "y", "--preset", preset)
    if small:
        command("fit", *given)  # fills the compile cache
    scoring = seconds(lambda: results.append(rownet.fit_and_score(kind(preset=preset), X, y)))
    whole = command("fit", *given, "-o", saved)
    row(f"fit, score and refit {preset}", scoring, whole, "1.8 CatBoost fits", 1.8 * boosting)
    if small:
        folds = seconds(partial(rownet.cross_validate, kind(), X, y))
        row("cv, 5 folds", folds, command("cv", *given), "4 CatBoost fits", 4 * boosting)
        search = seconds(partial(kind(preset="best", time_limit=10).fit, X, y))
        row("tune", search, command("tune", *given[:3], "--time-limit", 10), "the limit", 10)
        row("--help", None, command("--help"), "starting Python", python("-c", "pass"))
    reporting = seconds(partial(rownet.report.write, results[0], page))
    row("report, with importance", reporting, None, "the job that it reports", scoring)
    exploring = seconds(partial(rownet.explore, X, y))
    describing = seconds(frame.describe) + seconds(partial(frame.corr, numeric_only=True))
    row("explore", exploring, command("explore", *given[:3]), "pandas describe, corr", describing)

    row("save", seconds(partial(model.save, saved)), None, "copying the file", copying(saved))
    loading = seconds(partial(rownet.load, saved))
    row("load, info", loading, command("info", saved), "copying the file", copying(saved))
    predicting = seconds(partial(model.predict, X))
    whole = command("predict", saved, path, "-o", folder / "predictions.csv")
    forward = partial(model.model_.members[0].outputs, model.model_.encoder.encode(X))
    floor = seconds(forward) * model.model_.n_members
    row("predict", predicting, whole, "its networks alone", floor)
    table.head(EXPLAINED_ROWS).write_parquet(few := folder / "few.parquet")
    explaining = seconds(partial(model.explain, X.head(EXPLAINED_ROWS)))
    whole = command("predict", saved, few, "--reasons", 3, "-o", folder / "reasons.csv")
    floor = seconds(partial(model.predict, X.head(EXPLAINED_ROWS)))
    row(f"explain, up to {EXPLAINED_ROWS:,} rows", explaining, whole, "predicting", floor)
    drifting = seconds(partial(rownet.drift, model, X))
    row("drift", drifting, command("drift", saved, path), "predicting", predicting)
    exporting = seconds(partial(model.export, folder / "model.onnx"))
    whole = command("export", saved, "-o", folder / "model.onnx")
    row("export", exporting, whole, "importing ndonnx", python("-c", "import ndonnx"))


def copying(path: Path) -> float:
    return seconds(lambda: path.with_suffix(".copy").write_bytes(path.read_bytes()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    for name in parser.parse_args().shapes:
        print(f"\n{name}: {SHAPES[name]}\n\n| feature | Python, s | command, s | beside | s |")
        print("|---|--:|--:|---|--:|")
        with tempfile.TemporaryDirectory() as folder:
            time_shape(name, Path(folder))


if __name__ == "__main__":
    main()
