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
