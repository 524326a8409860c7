"""The commands that start from a model file, and the command as a process."""

import errno
import os
import signal
import subprocess
import sys
from unittest import mock

import numpy as np
import polars as pl
import pytest
from command_line import QUICK, run, shop, written

import rownet
from rownet.cli import is_closed_pipe
from rownet.tables import source
from rownet.tables.read import Scan, read_table

COMMAND = (sys.executable, "-m", "rownet")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    table = written(shop(), folder / "shop.csv")
    for target, other in (("sold", "price"), ("price", "sold")):
        run("fit", table, "-t", target, "--drop", other, *QUICK, "-o", folder / target)
    return folder


@pytest.fixture
def new(tmp_path):
    return written(shop(20, seed=1), tmp_path / "new.csv")


def test_kept_columns_then_the_label_then_probabilities(models, tmp_path):
    rows = shop(3, seed=1).with_columns(code=pl.Series(["1.10", "NA", "12E3"]))
    table = written(rows.select(reversed(rows.columns)), tmp_path / "new.csv")
    made = run("predict", models / "sold", table, "--keep", "id,code").frame
    model = rownet.load(models / "sold")
    assert made.columns == ["id", "code", "sold", "p_no", "p_yes"]
    assert made["id", "code"].equals(rows["id", "code"])
    assert made["sold"].to_list() == model.predict(rows).tolist()
    np.testing.assert_allclose(made["p_no", "p_yes"].cast(float), model.predict_proba(rows))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet", "out.xlsx"])
def test_intervals_in_every_format(models, new, tmp_path, name):
    assert run("predict", models / "price", new, "--interval", 0.8, "-o", tmp_path / name).out == ""
    made = read_table(tmp_path / name)
    assert made.columns == ["price", "lower", "upper"]
    bounds = rownet.load(models / "price").predict_interval(shop(20, seed=1), 0.8)
    np.testing.assert_allclose(made["lower", "upper"], np.transpose(bounds))


@pytest.mark.parametrize("n_rows", [0, 1, 20])
@pytest.mark.parametrize("target", ["sold", "price"])
def test_as_many_rows_out_as_in(models, tmp_path, target, n_rows):
    table = written(shop().head(n_rows), tmp_path / "new.csv")
    assert run("predict", models / target, table).frame.height == n_rows
    found = run("predict", models / target, table, "--json").json
    assert len(found["predictions"]) == found["n_rows"] == n_rows


def test_surprises_are_counted_over_all_chunks(models, new, monkeypatch):
    chunk = pl.DataFrame({"size": ["1", "900", "?!"], "kind": ["flat", "boat", "tent"]})
    written(pl.concat([chunk] * 3), new)
    monkeypatch.setattr(source, "BLOCK_SIZE", 20)
    result = run("predict", models / "sold", new, "--json")
    assert len(result.json["predictions"]) == 9
    counts = {each["kind"]: each["rows"] for each in result.json["surprises"]}
    assert counts == {"unseen level": 6, "out of range": 3, "unreadable": 3}
    assert len(result.err.splitlines()) == 3


def test_a_failure_midway_leaves_the_old_output(models, new, tmp_path, monkeypatch):
    def pieces(scan, whole=Scan.pieces):
        yield next(whole(scan))
        raise KeyboardInterrupt

    monkeypatch.setattr(Scan, "pieces", pieces)
    (output := tmp_path / "out.csv").write_text("old")
    assert run("predict", models / "sold", new, "-o", output).status == 130
    assert output.read_text() == "old"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["new.csv", "out.csv"]


def test_refusals_print_no_data(models, new, tmp_path):
    partial = written(shop().drop("size"), tmp_path / "partial.csv")
    for words, message in [
        ((partial,), "'size'"),
        ((partial, "--json"), "'size'"),
        ((new, "--interval", 0.9), "for regression"),
        ((new, "--keep", "idd"), "Did you mean 'id'"),
        ((new, "-o", new), "would overwrite the table"),
        ((new, "-o", models / "sold"), "would overwrite the model"),
    ]:
        result = run("predict", models / "sold", *words)
        assert message in result.error
        assert result.out == ""


def test_quantiles_and_a_threshold_in_many_chunks(models, new, monkeypatch):
    monkeypatch.setattr("rownet.tables.source.BLOCK_SIZE", 200)
    rows, words = shop(20, seed=1), ("--quantiles", "0.25,0.5", "--interval", 0.8)
    made = run("predict", models / "price", new, *words).frame.cast(float)
    assert made.columns == ["price", "lower", "upper", "q_0.25", "q_0.5"]
    expected = rownet.load(models / "price").predict_quantiles(rows, [0.1, 0.9, 0.25, 0.5])
    np.testing.assert_allclose(made[:, 1:], expected, rtol=1e-4, atol=1e-5)
    made = run("predict", models / "sold", new, "--threshold", 0.05).frame
    assert ((made["sold"] == "yes") == (made["p_yes"].cast(float) > 0.05)).all()
    assert not made["sold"].equals(run("predict", models / "sold", new).frame["sold"])
    assert "0.1,0.5,0.9" in run("predict", models / "price", new, "--quantiles", "low").error


def test_kept_cells_are_as_typed_and_blank_rows_are_answered(models, tmp_path):
    (table := tmp_path / "new.csv").write_text(
        "size,kind,ref\n0.50,FLAT,=A1\n,,\n-200,house,1/2/24\n"
    )
    made = run(
        "predict", models / "price", table, "--keep", "size,kind,ref", "--missing", -200
    ).frame
    assert made[:, :3].rows() == [
        ("0.50", "FLAT", "'=A1"),
        (None,) * 3,
        ("-200", "house", "1/2/24"),
    ]
    blank = rownet.load(models / "price").predict({"size": None, "kind": "house"})
    np.testing.assert_allclose(float(made["price"][2]), blank, rtol=1e-4)


def test_no_file_of_a_folder_and_no_standard_input_is_overwritten(models, new, monkeypatch):
    assert run("predict", models / "sold", new.parent).frame.height == 20
    with new.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for table in (new.parent, new.parent / "*.csv", "-"):
            assert "would overwrite" in run("predict", models / "sold", table, "-o", new).error


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        (KeyError("x"), 70, "ROWNET_TRACEBACK"),
        (lambda _: signal.raise_signal(signal.SIGTERM), 143, "Interrupted"),
    ],
)
def test_no_traceback_whatever_happens(new, monkeypatch, fault, status, words):
    monkeypatch.setattr("rownet.cli.predicting.load", mock.Mock(side_effect=fault))
    result = run("predict", "model", new)
    assert result.status == status
    assert words in result.err


def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?b.csv"))


def test_info(models):
    found = run("info", models / "sold", "--json").json
    assert (found["classes"], found["positive"], found["n_rows"]) == (["no", "yes"], "yes", 150)
    assert [each["n_outputs"] for each in found["layers"]] == [8, 1]
    assert "--hidden 8" in " ".join(run("info", models / "sold").out.split())


def test_export(models, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    assert run("export", models / "price", "-o", tmp_path / "m.onnx").status == 0
    session = runtime.InferenceSession(tmp_path / "m.onnx")
    assert [each.name for each in session.get_inputs()] == ["size", "kind"]


def test_predict_and_info_stay_light_and_write_nothing(models, new, tmp_path):
    script = (
        "import sys; from rownet.cli import main\n"
        "main(['fit', '--help']); assert not {'numpy', 'rich'} & set(sys.modules)\n"
        "assert main(['info', sys.argv[1]]) == main(['predict', *sys.argv[1:]]) == 0\n"
        "assert not {'jax', 'sklearn', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    words = [sys.executable, "-c", script, models / "sold", new]
    subprocess.run(words, check=True, cwd=tmp_path, env=os.environ | home, capture_output=True)
    assert list(tmp_path.iterdir()) == [new]


@pytest.mark.parametrize("command", ["predict", "info"])
def test_a_closed_pipe_is_quiet(models, new, command):
    reading, writing = os.pipe()
    os.close(reading)
    words = [*COMMAND, command, models / "sold", *[new] * (command == "predict")]
    assert subprocess.run(words, stdout=writing, stderr=subprocess.PIPE).stderr == b""
    os.close(writing)
