"""Run the command inside the test's process, on small generated files."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import numpy as np
import polars as pl

from rownet.cli import main

# One shape of network, so that few programs are compiled.
CHEAP = ("--preset", "plain", "--hidden", "8", "--learning-rate", "0.05", "--max-epochs", "15")
QUICK = (*CHEAP, "--baselines", "constant")


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=refuse)

    @property
    def frame(self):
        assert self.status == 0, self.err
        return pl.read_csv(self.out.encode(), infer_schema=False)

    @property
    def error(self):
        """The one message of a refusal."""
        assert self.status == 2
        assert self.err.count("Error: ") == 1
        return self.err.partition("Error: ")[2]


def run(*words):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.dict(os.environ, TTY_COMPATIBLE="0"),
    ):
        status = main([str(word) for word in words])
    return Run(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def shop(n_rows=150, seed=0):
    """`price` is linear in `size` and `kind`, and `sold` follows from `size`."""
    rng = np.random.default_rng(seed)
    size, kind = rng.normal(size=n_rows).round(4), rng.choice(["flat", "house"], n_rows)
    return pl.DataFrame(
        {
            "id": [f"{row:04}" for row in range(n_rows)],
            "size": size,
            "kind": kind,
            "price": (3 * size + 2 * (kind == "house") + rng.normal(0, 0.3, n_rows)).round(4),
            "sold": np.where(size + rng.normal(0, 0.3, n_rows) > 0, "yes", "no"),
        }
    )


def written(frame, path):
    frame.write_csv(path)
    return path
