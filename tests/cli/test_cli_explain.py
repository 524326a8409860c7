"""`rownet explain`, `rownet drift` and `--figures`."""

import json

import numpy as np
import polars as pl
import pytest
from command_line import QUICK, run, shop, written

import rownet


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    table = written(shop(400).drop("sold"), folder / "shop.csv")
    assert run("fit", table, "-t", "price", "-o", folder / "m.rownet", *QUICK).status == 0
    return folder / "m.rownet", written(shop(300, seed=1), folder / "new.csv")


def test_explain_writes_one_row_for_each_row_and_they_add_up(files, tmp_path):
    done = run("explain", *files, "-o", tmp_path / "why.csv", "--keep", "id", "--json")
    assert done.json["n_rows"] == 300
    why = pl.read_csv(tmp_path / "why.csv", schema_overrides={"id": pl.String})
    assert why["id"].to_list() == shop(300)["id"].to_list()
    predicted = rownet.load(files[0]).predict(shop(300, seed=1))
    assert np.allclose(why["base"] + why["effect_size"] + why["effect_kind"], predicted)
    printed = run("explain", *files, "--json").json
    assert np.allclose(np.sum(printed["values"], axis=1) + printed["base"], predicted)


def test_explain_shows_the_columns_or_one_row(files, tmp_path):
    shown = run("explain", *files, "--report", tmp_path / "why.html").out
    assert shown.index("size") < shown.index("kind")
    assert "Why these predictions" in (tmp_path / "why.html").read_text("utf-8")
    assert f"size = {shop(300, seed=1)['size'][6]}" in run("explain", *files, "--row", 7).out
    assert "rows 1 to 300" in run("explain", *files, "--row", 301).error


def test_predict_adds_reasons_and_flags(files, tmp_path):
    (tmp_path / "odd.csv").write_text("size,kind\n2,flat\n0,=tent\n99,house\n")
    found = run("predict", files[0], tmp_path / "odd.csv", "--reasons", 2, "--flags").frame
    assert found.columns[:4] == ["price", "reason_1_column", "reason_1_value", "reason_1_effect"]
    assert found.row(0)[1:3] + found.row(0)[4:6] == ("size", "2", "kind", "flat")
    assert float(found["reason_1_effect"][0]) == pytest.approx(6, abs=1)
    assert found["flags"].to_list() == [None, "kind: unseen level", "size: out of range"]
    assert "=tent" not in found.row(1)
    assert "1 or more" in run("predict", *files, "--reasons", 0).error


def test_drift_exits_with_1_only_if_something_moved(files, tmp_path):
    assert run("drift", *files, "--json").json["drifted"] == []
    moved = written(shop(300, seed=1).with_columns(pl.col("size") * 3), tmp_path / "moved.csv")
    done = run("drift", files[0], moved, "--json", "--report", tmp_path / "drift.html")
    assert (done.status, json.loads(done.out)["drifted"]) == (1, ["size"])
    assert "The data has moved" in (tmp_path / "drift.html").read_text("utf-8")


def test_figures_go_to_a_new_folder_and_never_over_an_input(files, tmp_path):
    assert run("drift", *files, "--figures", tmp_path / "plots").status == 0
    svg, csv = (next((tmp_path / "plots").glob(f"*.{end}")) for end in ("svg", "csv"))
    assert svg.stem == csv.stem
    written(shop(), csv)
    assert "would overwrite" in run("drift", files[0], csv, "--figures", csv.parent).error
    assert "needs a folder" in run("drift", *files, "--figures", svg).error
