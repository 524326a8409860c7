import subprocess
import sys

import numpy as np
import pytest
from sample_tables import encoder_of

from rownet import NetClassifier, NetRegressor, RownetError
from rownet.features.targets import Targets
from rownet.limits import MAX_CELL_LENGTH, MAX_CLASSES, MAX_COLUMNS
from rownet.tables.frames import as_table


def test_columns():
    assert len(as_table(np.ones((2, MAX_COLUMNS))).columns) == MAX_COLUMNS
    for n_columns in (MAX_COLUMNS + 1, 10**9):
        with pytest.raises(RownetError, match=f"the limit is {MAX_COLUMNS:,}"):
            NetRegressor().fit(np.broadcast_to(1.0, (2, n_columns)), [1, 2])


def test_classes():
    assert len(Targets.of(np.arange(MAX_CLASSES), classify=True).classes) == MAX_CLASSES
    y = np.arange(MAX_CLASSES + 1)
    with pytest.raises(RownetError, match=f"the limit is {MAX_CLASSES:,}.*NetRegressor"):
        NetClassifier().fit(y[:, None], y)


def test_cell_length_counts_where_the_cell_would_be_a_level():
    def table(length):
        return {"note": ["x" * length, "short"] * 5, "size": np.linspace(0, 1, 10)}

    assert len(encoder_of(table(MAX_CELL_LENGTH)).schema.levels["note"].names) == 2
    assert encoder_of(table(MAX_CELL_LENGTH + 1), note="drop").schema.needed == ("size",)
    with pytest.raises(RownetError, match=f"'note'.*{MAX_CELL_LENGTH:,} characters"):
        encoder_of(table(MAX_CELL_LENGTH + 1))


UNDER_A_CAP = """
import resource
import numpy as np
from rownet import NetRegressor, RownetError

resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9,) * 2)
rng = np.random.default_rng(0)
for X, settings in [
    (rng.random((99, 2)), {"hidden": (20_000, 20_000)}),
    (rng.random((200_000, 2)), {"hidden": (4000,), "batch_size": "full"}),
    (rng.random((99, 2)), {"hidden": (), "max_epochs": 1}),
]:
    try:
        NetRegressor(preset="plain", **settings).fit(X, rng.random(len(X)))
        print("fitted")
    except RownetError as refusal:
        print(refusal)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap that is enforced")
def test_under_a_memory_cap_large_fits_are_refused_and_a_small_one_runs():
    run = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    *refusals, small = run.stdout.splitlines()
    remedies = ("narrower hidden layers", "a smaller batch_size")
    for refusal, remedy in zip(refusals, remedies, strict=True):
        assert refusal.endswith(f"and there is 3.0 GB. Use {remedy}.")
    assert small == "fitted"
