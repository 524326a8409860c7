import datetime
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sample_tables import encoder_of, mixed_frame, shared_classifier

from rownet import RownetError, load

X, _ = mixed_frame(150, seed=2)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.rownet"
    shared_classifier().save(path)
    return path


@pytest.fixture
def model(path):
    return load(path)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


def run_python(code, *arguments, cwd=None):
    command = [sys.executable, "-B", "-c", code, *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=cwd)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_before_saving_after_loading_and_row_by_row_agree(model):
    expected = shared_classifier().predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    assert_close(np.vstack([model.predict_proba(row) for row in X.to_dict("records")]), expected)
    for row in (X.iloc[3], X[3:4], pl.from_pandas(X).row(3, named=True), X.to_numpy()[3:4]):
        assert_close(model.predict_proba(row), expected[3:4])
    assert_close(model.predict_proba(X[::-1])[::-1], expected)
    assert model.predict(X).tolist() == model.classes[expected.argmax(axis=1)].tolist()


@pytest.mark.parametrize("empty", [X[:0], pl.from_pandas(X).clear(), [], {name: [] for name in X}])
def test_no_rows_in_no_rows_out(model, empty):
    assert model.predict(empty).shape == (0,)
    assert model.predict_proba(empty).shape == (0, 2)
    assert model.surprises(empty) == []


def test_columns_are_matched_by_name(model):
    other = X[X.columns[::-1]].drop(columns="id").assign(notes=[[1, 2]] * len(X))
    other = pd.concat([other, other[["notes"]]], axis=1)
    np.testing.assert_array_equal(model.predict_proba(other), model.predict_proba(X))


def test_missing_columns_are_listed(model):
    with pytest.raises(RownetError, match=r"'age', 'plan'.*Did you mean 'Age '"):
        model.predict(X.drop(columns="plan").rename(columns={"age": "Age "}))
    with pytest.raises(RownetError, match="has 3 features"):
        model.predict(np.ones((2, 3)))


@pytest.mark.parametrize("names", [[0, 1, 2], [2, 0, 1], ["x0", "x1", "x2"]])
@pytest.mark.parametrize("constant", [False, True])
def test_numbered_columns_are_matched_by_name_too(names, constant):
    values = np.random.default_rng(0).random((9, 3)) * [not constant, 1, 1]
    frame = pd.DataFrame(values, columns=names)
    encoder = encoder_of(frame)
    expected = encoder.matrix(frame)
    for other in (frame[names[::-1]], frame[sorted(names)], frame.assign(extra=1), values):
        np.testing.assert_array_equal(encoder.matrix(other), expected)


@pytest.mark.parametrize(
    "changes",
    [
        {"age": X["age"].map(repr), "member": X["member"].map({True: "TRUE", False: "false"})},
        {"member": X["member"].astype(float), "price": X["price"].astype("float32")},
        {"zone": X["zone"].astype(float), "sex": X["sex"].str.upper() + " "},
        {"zone": X["zone"].map("{:04}".format), "plan": X["plan"].astype("category")},
        {"seen": X["seen"].astype(str), "income": X["income"].astype(object).fillna("NA")},
        {"price": X["price"].astype("category")},
    ],
)
@pytest.mark.filterwarnings("error")
def test_other_dtypes_are_coerced_to_the_roles_of_training(model, changes):
    assert_close(model.predict_proba(X.assign(**changes)), model.predict_proba(X))
    assert model.surprises(X.assign(**changes)) == model.surprises(X)


def test_dates_that_were_levels_are_found_when_they_come_as_dates():
    days = [datetime.date(2024, month, 1) for month in (1, 2, 3)]
    encoder = encoder_of({"batch": [str(day) for day in days] * 3}, batch="category")
    np.testing.assert_array_equal(encoder.matrix({"batch": days}), np.eye(3))


def test_surprises_are_predicted_and_counted(model):
    odd = mixed_frame()[0][:20].astype({"price": object, "seen": str})
    n_rare = sum(each.rows for each in model.surprises(odd[2:]) if each.column == "town")
    odd.loc[:1, "town"], odd.loc[:2, "age"], odd.loc[3, "age"] = "Atlantis", np.nan, 900
    odd.loc[4, "sex"], odd.loc[5, "price"], odd.loc[6, "seen"] = None, "n.d.", "soon"
    assert set(model.surprises(odd)) == {
        ("town", "unseen level", 2 + n_rare),
        ("age", "blank", 3),
        ("age", "out of range", 1),
        ("sex", "blank", 1),
        ("price", "unreadable", 1),
        ("seen", "unreadable", 1),
    }
    with pytest.warns(UserWarning, match=r"1 row\(s\) with text that cannot be read"):
        chances = model.predict_proba(odd)
    assert_close(chances.sum(axis=1), 1)
    assert_close(chances[7:], model.predict_proba(mixed_frame()[0][7:20]))


def test_dates_and_numbers_are_not_taken_for_each_other(model):
    for name, other in (("age", "seen"), ("seen", "age")):
        with pytest.raises(RownetError, match=f"Column '{name}' held"):
            model.predict(X.assign(**{name: X[other]}))


def test_threads_share_a_fresh_model(model):
    sources = [X, pl.from_pandas(X), X[:5], *X[:5].to_dict("records")] * 8
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(model.predict_proba, sources))
    for source, chances in zip(sources, found, strict=True):
        assert_close(chances, shared_classifier().predict_proba(source))


FORKING = """
import json, multiprocessing, sys
import pandas as pd, polars as pl, rownet

model, whole = rownet.load(sys.argv[1]), pl.read_parquet(sys.argv[2])
frame = pl.concat([whole[:70], whole[70:]], rechunk=False)
frame = frame.with_columns(pl.col("plan").cast(pl.Categorical))
sources = [frame, pd.read_parquet(sys.argv[2]), frame.to_dicts()]

def predict(at):
    return model.predict_proba(sources[at]).tolist()

predict(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(json.dumps(pool.map_async(predict, range(3)).get(120)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_forked_children_predict_from_any_source(model, path, tmp_path):
    X.to_parquet(tmp_path / "rows.parquet")
    assert_close(run_python(FORKING, path, tmp_path / "rows.parquet"), [model.predict_proba(X)] * 3)


AUDITED = """
import json, os, sys

changes = []
def audit(event, details):
    opens_to_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
    if opens_to_write or event in ("os.mkdir", "os.rename", "os.remove", "tempfile.mkstemp"):
        changes.append(str(details[0]))
sys.addaudithook(audit)

import rownet
chances = rownet.load(sys.argv[1]).predict_proba(json.loads(sys.argv[2]))
print(json.dumps([chances.tolist(), changes, list(sys.modules)]))
"""


def test_loading_and_predicting_import_nothing_heavy_and_write_nothing(model, path, tmp_path):
    row = X[:1].to_json(orient="records", date_format="iso")
    chances, changes, modules = run_python(AUDITED, path, row, cwd=tmp_path)
    assert_close(chances, model.predict_proba(X[:1]))
    assert not {"jax", "sklearn", "scipy", "torch", "pandas", "polars", "matplotlib"} & {*modules}
    assert changes == list(tmp_path.iterdir()) == []
    assert list(path.parent.iterdir()) == [path]
