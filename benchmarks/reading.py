"""Time `rownet.read_table` beside Polars' own readers, on generated tables.

    python benchmarks/reading.py [--rows 1000000] [--cpu] [--data FOLDER]

With --data, every Parquet and CSV table under FOLDER is also timed, repeated to that many rows.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rownet

FORMATS = {
    "csv": (pl.DataFrame.write_csv, partial(pl.read_csv, try_parse_dates=True)),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson),
}


def tables(n_rows: int, data: Path | None) -> Iterator[tuple[str, pl.DataFrame]]:
    rng = np.random.default_rng(0)
    numbers = {f"x{at}": rng.normal(size=n_rows).round(5) for at in range(20)}
    yield "20 numbers", pl.DataFrame(numbers)
    towns = pl.Series(["Leeds", "York", "Bath", "Hull", "Ely", "Wells"])
    mixed = pl.DataFrame(
        dict(list(numbers.items())[:10])
        | {f"n{at}": rng.integers(0, 1000, n_rows) for at in range(5)}
        | {f"town{at}": towns.gather(rng.integers(0, 6, n_rows)) for at in range(5)}
    )
    yield "15 numbers, 5 texts", mixed
    yield (
        "the same, with blanks, accents and a date",
        mixed.with_columns(
            pl.when(pl.col("n0") > 100).then(pl.col("x0", "n1", "town4")),
            pl.col("town0").replace("Bath", "Zürich"),
            day=(pl.col("n2") + 19_000).cast(pl.Date),
        ),
    )
    for path in sorted([*data.rglob("*.parquet"), *data.rglob("*.csv.gz")] if data else []):
        table = rownet.read_table(path)
        yield path.name, pl.concat([table] * (1 + n_rows // table.height), rechunk=True)[:n_rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cpu", action="store_true", help="Count CPU time, on a busy machine.")
    parser.add_argument("--data", type=Path)
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    warnings.simplefilter("ignore")

    def seconds(read: Callable[[Path], object], path: Path) -> float:
        start = clock()
        read(path)
        return clock() - start

    print("| table | format | Polars, s | rownet, s | ratio |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables(args.rows, args.data):
            for suffix, (write, peer) in FORMATS.items():
                write(table, path := Path(folder, f"table.{suffix}"))
                runs = [[seconds(each, path) for each in (peer, rownet.read_table)] for _ in "123"]
                polars, own = np.min(runs, axis=0)
                print(f"| {name} | {suffix} | {polars:.3f} | {own:.3f} | {own / polars:.2f} |")


if __name__ == "__main__":
    main()
