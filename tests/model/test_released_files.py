"""Model files of every released format open and predict as they did. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

import rownet

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.rownet")))
def test_a_released_file_predicts_what_it_did(name, own_module):
    module = own_module.module if name.endswith("pytorch") else None
    model = rownet.load(FIXTURES / f"{name}.rownet", module)
    saved = json.loads((FIXTURES / f"{name}.json").read_text("utf-8"))
    rows = saved["rows"]
    if model.task == "regression":
        np.testing.assert_allclose(model.predict(rows), saved["predictions"], atol=1e-5)
        np.testing.assert_allclose(model.predict_interval(rows), saved["interval"], atol=1e-5)
    else:
        assert model.predict(rows).tolist() == saved["predictions"]
        np.testing.assert_allclose(model.predict_proba(rows), saved["probabilities"], atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*cannot be read")
def test_a_format_1_model_still_takes_a_limit_for_a_blank():
    model = rownet.load(FIXTURES / "format-1-plain.rownet")
    row = json.loads((FIXTURES / "format-1-plain.json").read_text("utf-8"))["rows"][0]
    assert (model.respond(row | {"age": "<18"}) == model.respond(row | {"age": None})).all()
