"""Time, memory and error of the whole `rownet fit` on a folder of Parquet files with 30 columns.

python benchmarks/out_of_core.py FOLDER [--rows 1000000 20000000] [--sorted]

The files are written to FOLDER, and kept there for the next run. Memory is the peak of the
command's anonymous pages, which leaves out mapped temporary files. Linux only.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from scale import TEST_ROWS, generated

import rownet

ROWS_PER_FILE = 500_000
N_FEATURES, N_LEVELS = 29, 1000


def frame(n_rows: int, seed: int) -> pl.DataFrame:
    X, y = generated(n_rows, N_FEATURES, N_LEVELS, seed)
    return pl.from_pandas(X).with_columns(pl.col(pl.Categorical).cast(pl.String), y=y)


def written(folder: Path, n_rows: int, by_target: bool) -> Path:
    files = folder / f"{n_rows}{'-sorted' * by_target}"
    if not files.exists():
        files.mkdir(parents=True)
        for start in range(0, n_rows, ROWS_PER_FILE):
            piece = frame(min(ROWS_PER_FILE, n_rows - start), seed=10 + start)
            piece.write_parquet(files / f"{start:010}.parquet", compression="lz4")
        if by_target:
            whole = pl.read_parquet(files).sort("y")
            for path, piece in zip(
                sorted(files.iterdir()), whole.iter_slices(ROWS_PER_FILE), strict=True
            ):
                piece.write_parquet(path, compression="lz4")
    return files


def measure(files: Path, model: Path) -> tuple[float, float]:
    """Seconds, and the peak in GB."""
    command = [sys.executable, "-m", "rownet", "fit", files, "--target", "y", "-o", model]
    began, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s+(\d+)", status))])
            time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - began, peak * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 20_000_000])
    parser.add_argument("--sorted", action="store_true", help="sort the rows by their target")
    arguments = parser.parse_args()
    test, model = frame(TEST_ROWS, seed=2), arguments.folder / "model.rownet"
    print("| rows | seconds | peak GB | RMSE |\n|--:|--:|--:|--:|")
    for n_rows in arguments.rows:
        seconds, peak = measure(written(arguments.folder, n_rows, arguments.sorted), model)
        error = np.sqrt(np.mean((rownet.load(model).predict(test) - test["y"].to_numpy()) ** 2))
        print(f"| {n_rows:,} | {seconds:.0f} | {peak:.2f} | {error:.4f} |", flush=True)


if __name__ == "__main__":
    main()
