"""Memory and CPU time of reading a large table, deciding its roles, splitting and coercing it.

python benchmarks/large_table.py [--rows 20000000] [--folder DIR]

The table has 30 columns and is written as Parquet files of a million rows. Memory is the peak
of the process's anonymous pages, which leaves out mapped temporary files. Linux only.
"""

import argparse
import multiprocessing
import re
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl

from rownet.data.labelled import Uses, read_labelled
from rownet.features.roles import decide_roles
from rownet.features.schema import Schema
from rownet.tables.frames import as_table
from rownet.tables.read import ReadOptions

ROWS_PER_FILE = 1_000_000


def write_files(folder: Path, n_rows: int) -> None:
    rng, size = np.random.default_rng(0), min(n_rows, ROWS_PER_FILE)
    columns = {f"x{at}": rng.normal(size=size).round(2) for at in range(18)}
    columns |= {f"n{at}": rng.integers(0, 100, size) for at in range(4)}
    frame = pl.DataFrame(columns | {f"c{at}": rng.integers(0, 10**at, size) for at in range(1, 6)})
    frame = frame.with_columns(
        ("level " + pl.col("^c.$").cast(pl.String)).name.keep(),
        day=pl.col("n0").cast(pl.Date),
        y=pl.when(pl.col("x0") < 3).then(pl.col("x1") + pl.col("x2")),
    )
    for start in range(0, n_rows, size):
        keys = "K" + pl.int_range(start, start + size).cast(pl.String)
        frame.with_columns(key=keys).write_parquet(
            folder / f"{start:010}.parquet", compression="lz4"
        )


def anonymous_megabytes() -> float:
    return int(re.findall(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measured(name, work):
    done, peaks, start = threading.Event(), [anonymous_megabytes()], time.process_time()

    def watch():
        while not done.wait(0.02):
            peaks.append(anonymous_megabytes())

    threading.Thread(target=watch, daemon=True).start()
    result = work()
    done.set()
    print(f"{name:<12} {time.process_time() - start:6.1f} s {max(peaks):6.0f} MB", flush=True)
    return result


def run(folder: Path, source: str) -> None:
    if source == "files":
        uses = Uses(targets=("y",))
        data = measured("files", lambda: read_labelled(folder, ReadOptions(), uses))
        table, roles = data.features, data.feature_roles
    else:
        table = measured("LazyFrame", lambda: as_table(pl.scan_parquet(folder / "*.parquet")))
        roles = measured("  roles", lambda: decide_roles(table))
    table = measured("  take", lambda: table.take(np.arange(len(table), dtype=np.int32) % 5 > 0))
    schema = measured("  levels", lambda: Schema.fit(table, roles))
    measured("  coerce", lambda: schema.coerce(schema.align(table)))


def apart(function, *arguments) -> None:
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--folder", help="Where to put the temporary files.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as name:
        apart(write_files, Path(name), args.rows)
        for source in ("files", "LazyFrame"):
            apart(run, Path(name), source)


if __name__ == "__main__":
    main()
