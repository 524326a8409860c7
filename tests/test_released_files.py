"""Model files of every released format open and predict as they did. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

import rownet

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("name", ["format-1-default", "format-1-plain"])
def test_a_released_file_predicts_what_it_did(name):
    model = rownet.load(FIXTURES / f"{name}.rownet")
    saved = json.loads((FIXTURES / f"{name}.json").read_text("utf-8"))
    rows = saved["rows"]
    if model.task == "regression":
        np.testing.assert_allclose(model.predict(rows), saved["predictions"], atol=1e-5)
        np.testing.assert_allclose(model.predict_interval(rows), saved["interval"], atol=1e-5)
    else:
        assert model.predict(rows).tolist() == saved["predictions"]
        np.testing.assert_allclose(model.predict_proba(rows), saved["probabilities"], atol=1e-5)
