import json
import subprocess
import sys
from dataclasses import replace

import ndonnx as ndx
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sample_tables import (
    encoder_of,
    mixed_frame,
    shared_classifier,
    tangled_frame,
    tangled_regressor,
)

from rownet import NetClassifier, NetRegressor, RownetError
from rownet.model import onnx as exporting
from rownet.model.onnx_lookups import level_codes
from rownet.network.activations import ACTIVATIONS
from rownet.tables.frames import as_table
from rownet.tables.notation import Notation


def feed_for(session, frame):
    feed = {}
    for wanted in session.get_inputs():
        column = frame[wanted.name]
        if wanted.type == "tensor(string)":
            feed[wanted.name] = np.where(column.isna(), "", column.astype(str))
        elif column.dtype.kind == "M":
            feed[wanted.name] = (column - pd.Timestamp(0)).dt.total_seconds().to_numpy(float)
        else:
            feed[wanted.name] = column.to_numpy(float)
    return feed


def assert_agrees(model, frame, path):
    """On all the rows, on one and on none."""
    model.export(path)
    session = onnxruntime.InferenceSession(path)
    for rows in (frame, frame[:1], frame[:0]):
        prediction, *more = session.run(None, feed_for(session, rows))
        expected = model.predict(rows)
        assert prediction.shape == expected.shape
        if getattr(model, "model_", model).task != "regression":
            np.testing.assert_allclose(more[0], model.predict_proba(rows), 0, 1e-5)
            assert prediction.tolist() == expected.tolist()
        else:
            np.testing.assert_allclose(prediction, expected, 1e-5, 1e-5)
            np.testing.assert_allclose(more[0], model.predict_quantiles(rows), 1e-4, 1e-4)
    return session


def test_missing_value_codes_are_blanks_and_hashed_levels_are_refused(toy, built_in, tmp_path):
    frame = pd.DataFrame({"a": toy.X[:, 0], "b": toy.X[:, 1], "kind": ["x", "y", None, "-7"] * 50})
    frame.loc[:9, "a"] = [-999, 9999] * 5
    columns = as_table(frame).columns
    columns["kind"] = replace(columns["kind"], notation=Notation(missing=("-7",)))
    model = built_in.regressor().fit(columns, toy.regression)
    assert model.model_.encoder.roles[0].notation.missing == ("-999", "9999")
    assert_agrees(model, frame, tmp_path / "m.onnx")
    model.fit(frame.assign(kind=[f"{n % 3}@example.org" for n in range(200)]), toy.regression)
    with pytest.raises(RownetError, match="'kind' may name people"):
        model.export(tmp_path / "m.onnx")


def awkward_frame():
    frame, _ = mixed_frame(200, seed=1)
    frame.loc[0:4, "sex"] = ["MALE", " female  ", "other", None, "mAlE"]
    frame.loc[5:8, "plan"] = ["ÉCO", "éco", "gold", "  "]
    frame.loc[9:11, "town"] = ["Atlantis", None, "TOWN 3 "]
    frame.loc[12:14, "age"] = [np.nan, np.inf, 150]
    frame.loc[15:18, "price"] = [0.15, np.nan, -0.0, np.float32(0.1)]
    frame.loc[19, "seen"] = pd.NaT
    frame["zone"] = frame["zone"].astype(float)
    frame.loc[20:21, "zone"] = [np.nan, 8]
    return frame


def two_columns(y):
    return np.c_[y, -y]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (NetClassifier(preset="fast", max_epochs=3), lambda y: np.digitize(y, [0, 1, 2]) * 10),
        (NetRegressor(preset="best", time_limit=2), lambda y: y),
        (NetRegressor(preset="plain", batch_norm=True, max_epochs=3), two_columns),
        (NetRegressor(preset="plain", hidden=(), loss="poisson", max_epochs=3), np.abs),
        (NetClassifier(preset="plain", hidden=(), max_epochs=3), lambda y: two_columns(y) > 0),
    ],
    ids=["fast multiclass", "best regression", "two targets", "poisson", "multilabel"],
)
def test_every_preset_and_task_agrees(estimator, target, tmp_path):
    frame, signal = mixed_frame()
    assert_agrees(estimator.fit(frame, target(signal)), awkward_frame(), tmp_path / "model.onnx")


def test_the_default_takes_raw_columns_and_describes_its_classes(tmp_path):
    session = assert_agrees(shared_classifier(), awkward_frame(), tmp_path / "model.onnx")
    types = {each.name: each.type for each in session.get_inputs()}
    assert list(types) == list(awkward_frame().drop(columns="id"))
    assert (types["zone"], types["seen"]) == ("tensor(string)", "tensor(double)")
    assert [each.name for each in session.get_outputs()] == ["prediction", "probabilities"]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["no", "yes"]
    graph = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(graph, full_check=True)
    # ndonnx puts an If around each `@`, which makes the export ten times slower.
    assert "If" not in {node.op_type for node in graph.graph.node}


def test_every_activation_unequal_shares_and_a_threshold_agree(tmp_path):
    model = shared_classifier().model_
    first = model.members[0]
    depth = len(first.architecture.hidden)
    members = tuple(
        replace(first, architecture=replace(first.architecture, activation=(name,) * depth))
        for name in ACTIVATIONS
    )
    shares = np.random.default_rng(0).dirichlet(np.ones(len(members)))
    head = replace(model.head, positive=0, threshold=0.3, classes=np.array([False, True]))
    mixed = replace(model, members=members, weights=shares, head=head)
    assert_agrees(mixed, awkward_frame(), tmp_path / "model.onnx")


@pytest.mark.parametrize("source", ["age", "plan"])
def test_one_column_that_is_called_as_an_output(source, tmp_path):
    frame, signal = mixed_frame()
    frame = pd.DataFrame({"prediction": frame[source]})
    estimator = NetRegressor(n_members=1, hidden=(), optimizer="sgd", max_epochs=2)
    session = assert_agrees(estimator.fit(frame, signal), frame, tmp_path / "model.onnx")
    assert [each.name for each in session.get_outputs()] == ["prediction_", "quantiles"]


def test_cells_find_the_levels_that_they_find_in_rownet():
    known = {
        "case": ["a", "A", "New York", "ÅLAND", "straße", "", "1:x"],
        "code": ["007", "12", "0.5", "-3", "0", "12345678901234567891", "12345678901234567892"],
        "truth": ["True", "False", "None", "NA", "nan", "x", "7"],
    }
    frame = {name: cells * 5 for name, cells in known.items()}
    categories = list(encoder_of(frame, **dict.fromkeys(known, "category")).schema.levels.values())
    cells = [cell for each in known.values() for cell in each]
    cells += [f" {cell}  " for cell in cells] + [cell.upper() for cell in cells]
    cells += ["åland", "7.0", "0012", ".5", "5E-1", "-0.0", "1", "1.0", "1e999", "9" * 400, "?"]
    argument = ndx.argument(shape=("rows", 3), dtype=ndx.utf8)
    graph = ndx.build({"cells": argument}, {"codes": level_codes(categories, argument)})
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    (codes,) = session.run(None, {"cells": np.array([[cell] * 3 for cell in cells], object)})
    expected = {cell: [levels.code(cell) for levels in categories] for cell in cells}
    assert dict(zip(cells, codes.tolist(), strict=True)) == expected


def test_what_cannot_be_exported_is_refused_by_name(tmp_path, monkeypatch):
    from torch import nn

    from rownet.torch.member import TorchMember

    model, path = shared_classifier().model_, tmp_path / "model.onnx"
    with pytest.raises(RownetError, match="PyTorch module cannot be exported"):
        replace(model, members=(model.members[0], TorchMember(nn.Identity(), None))).export(path)
    with pytest.raises(RownetError, match="blank header"):
        replace(model, encoder=encoder_of({"": [1.5, 2.5]})).export(path)
    with pytest.raises(RownetError, match="does not exist"):
        model.export(tmp_path / "absent" / "model.onnx")
    monkeypatch.setattr(exporting, "MAX_BYTES", 10)
    with pytest.raises(RownetError, match="lower n_members"):
        model.export(path)
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_names_its_install_command():
    code = "import sys; sys.modules['ndonnx'] = None; import rownet.model.onnx"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[onnx]"' in run.stderr.splitlines()[-1]


def test_screened_inputs(tmp_path):
    frame = tangled_frame(200, seed=1)[0]
    frame.loc[:3, ["debt", "shop"]] = np.nan
    assert_agrees(tangled_regressor(), frame, tmp_path / "model.onnx")
