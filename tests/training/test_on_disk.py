"""A table too large for memory takes the same path as a small one."""

import numpy as np
import polars as pl

from rownet import NetRegressor, scratch
from rownet.training import shuffling


def test_an_epoch_on_disk_is_a_mixed_sample_without_repeats(monkeypatch):
    monkeypatch.setattr(scratch, "MAX_ROWS_IN_MEMORY", 100)
    monkeypatch.setattr(shuffling, "RUNS_PER_WINDOW", 500)
    rows, rng = np.arange(7, 100_010), np.random.default_rng(0)
    np.testing.assert_array_equal(np.sort(shuffling.shuffled(rows, rng, np.inf)), rows)
    order = shuffling.shuffled(rows, rng, 40_000)
    assert 39_900 < len(np.unique(order)) == len(order) < 40_100
    batch_means = order[:39_000].reshape(-1, 1000).mean(axis=1)
    assert np.abs(batch_means / rows.mean() - 1).max() < 0.15


def test_a_lazy_frame_sorted_by_its_target_trains_from_disk_as_well(monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(9000, 3)), schema=["a", "b", "c"])
    frame = X.with_columns(y=pl.col("a") * pl.col("b") + rng.normal(0, 0.3, 9000))
    train, test = frame[:6000].sort("y"), frame[6000:]

    def score():
        model = NetRegressor(preset="fast", max_epochs=8).fit(train.drop("y").lazy(), train["y"])
        return model.score(test.drop("y").lazy(), test["y"])

    in_memory = score()
    monkeypatch.setattr(scratch, "MAX_ROWS_IN_MEMORY", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert score() > in_memory - 0.01 > 0.85
    assert not list(tmp_path.iterdir())
