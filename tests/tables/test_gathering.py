"""A table that comes in pieces is the table that would have come whole."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from rownet import scratch
from rownet.features.roles import decide_roles
from rownet.features.schema import Schema
from rownet.tables import gathering, lazy, table
from rownet.tables.frames import as_table, as_text

N_ROWS = 3500


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    monkeypatch.setattr(scratch, "MAX_ROWS_IN_MEMORY", 500)
    monkeypatch.setattr(table, "BLOCK_ROWS", 700)
    monkeypatch.setattr(lazy, "CELLS_PER_PIECE", 1)
    monkeypatch.setattr(gathering, "MAX_LEVELS", 1500)


@pytest.fixture(scope="module")
def frame():
    rng, rows = np.random.default_rng(0), range(N_ROWS)
    return pl.DataFrame(
        {
            "size": rng.normal(size=N_ROWS).astype(np.float32),
            "late_blank": [None if at == 2500 else at % 7 for at in rows],
            "flag": [None if at == 1200 else at % 2 == 0 for at in rows],
            "late_town": [None if at < 1100 else f"town {at // 400}" for at in rows],
            "kind": pl.Series(rng.choice(["1", "2"], N_ROWS), dtype=pl.Categorical),
            "day": [date(2020, 1, 1) + timedelta(at) for at in rows],
            "typed": [f"{at / 7:.2f} kg" if at % 900 else "lost" for at in rows],
            "key": [f"k{at:x}" for at in rows],
            "coded": [-999 if at % 50 == 0 else at % 31 for at in rows],
        }
    )


def is_on_disk(array):
    return isinstance(array, np.memmap) or (array.base is not None and is_on_disk(array.base))


def test_a_lazy_frame_gives_the_roles_and_cells_of_its_frame(frame):
    whole, pieced = as_table(frame), as_table(frame.lazy())
    roles = decide_roles(whole)
    assert decide_roles(pieced) == roles
    schema = Schema.fit(whole, roles)
    assert Schema.fit(pieced, roles) == schema
    for source in (pieced, schema.align(frame.lazy())):
        np.testing.assert_equal(schema.coerce(source), schema.coerce(whole))


def test_large_columns_stay_on_disk(frame):
    pieced = as_table(frame.lazy())
    taken = pieced.take(np.arange(N_ROWS) % 5 > 0)
    schema = Schema.fit(taken, decide_roles(taken))
    assert all(map(is_on_disk, schema.coerce(taken).values()))
    assert len(pieced["key"].levels) < N_ROWS
    assert np.flatnonzero(pieced["typed"].unread).tolist() == [0, 900, 1800, 2700]


def test_long_codes_stay_exact_when_one_piece_has_a_blank():
    codes = [None if at == 1500 else 2**60 + at % 3 for at in range(N_ROWS)]
    text = as_text(as_table(pl.LazyFrame({"code": codes}))["code"])
    found = text.spread(np.array(text.levels, object), blank=None)
    assert found.tolist() == [code and str(code) for code in codes]


def test_a_query_computes_only_the_columns_that_a_model_needs(frame):
    query = frame.lazy().with_columns(broken=pl.col("key").cast(pl.Int64))
    assert list(as_table(query, ["size"]).columns) == ["size"]
