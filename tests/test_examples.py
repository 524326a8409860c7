"""The walkthroughs in examples/, on generated points or a generated stand-in for their data."""

import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run_example(monkeypatch, capsys):
    """Run a script with one seed. Returns its own figures, by the name of their row."""

    def run(name, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), "--seeds", "1"])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
        return {row[0]: float(row[2]) for row in rows if len(row) == 3 and row[2] != "rownet"}

    return run


@pytest.fixture
def wine_folder(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 3))
    quality = np.clip(np.round(5 + X[:, 0]), 4, 6).astype(int)
    (tmp_path / "walkthroughs").mkdir()
    wines = pl.DataFrame(X).with_columns(quality=quality)
    wines.write_csv(tmp_path / "walkthroughs" / "winequality-red.csv", separator=";")
    return tmp_path


@pytest.mark.slow
def test_shapes_need_no_data_folder(run_example, tmp_path):
    accuracy = run_example("shapes.py", tmp_path, "--only", "published")
    assert list(accuracy) == ["circles", "moons", "spiral", "blobs", "discs"]
    # These two recipes stop while still learning. Straight boundaries reach about 0.5.
    assert min(accuracy.pop("circles"), accuracy.pop("spiral")) > 0.7
    assert min(accuracy.values()) > 0.85
    saved = {path.stem for path in tmp_path.glob("*.png")}
    assert {"circles", "circles-no-activation", "spiral-confusion", "discs"} <= saved


def test_only_published_leaves_out_the_default_preset(run_example, wine_folder):
    figures = run_example("wine.py", wine_folder, wine_folder / "out", "--only", "published")
    assert list(figures) == ["11-16-32-16-1, MSE", "11-16-32-16-1, R²"]
    assert figures["11-16-32-16-1, R²"] > 0.5
    saved = {path.name for path in (wine_folder / "out").iterdir()}
    assert saved == {"wine-splits.png", "wine-loss.png"}


@pytest.mark.slow
def test_only_default_prints_its_rows_and_draws_nothing(run_example, wine_folder):
    figures = run_example("wine.py", wine_folder, wine_folder / "out", "--only", "default")
    assert list(figures) == ["default preset, MSE", "default preset, R²"]
    assert figures["default preset, R²"] > 0.8
    assert not list((wine_folder / "out").iterdir())
