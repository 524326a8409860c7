"""transform gives what the last linear layer takes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rownet


def test_predictions_are_linear_in_it_after_loading_too(net, toy, tmp_path):
    model = net.regressor().fit(toy.X, toy.regression)
    model.save(tmp_path / "m.rownet")
    loaded = rownet.load(tmp_path / "m.rownet", module=net.module)
    units = loaded.transform(toy.X)
    assert units.shape == (200, 16)
    np.testing.assert_array_equal(units, model.transform(toy.X))
    design = np.column_stack([units, np.ones(200)])
    predicted = model.predict(toy.X)
    np.testing.assert_allclose(design @ np.linalg.lstsq(design, predicted)[0], predicted, 1e-5)
    np.testing.assert_allclose(loaded.transform(toy.X[7:8]), units[7:8], atol=1e-6)
    assert loaded.transform(toy.X[:0]).shape == (0, 16)


def test_an_estimator_serves_in_the_middle_of_a_pipeline_or_at_its_end(net, toy):
    X = pd.DataFrame(toy.X, columns=list("abcde"))
    middle = make_pipeline(net.classifier(), LogisticRegression()).set_output(transform="pandas")
    assert middle.fit(X, toy.binary).score(X, toy.binary) > 0.75
    assert len(middle[-1].feature_names_in_) == 16
    last = make_pipeline(StandardScaler(), net.classifier()).set_output(transform="pandas")
    assert isinstance(last.fit(X, toy.binary).predict(X), np.ndarray)


def test_a_module_without_a_linear_layer_is_refused(own_module, toy):
    from torch import nn

    module = nn.Sequential(nn.Unflatten(1, (1, 5)), nn.Conv1d(1, 1, 5), nn.Flatten())
    model = own_module.regressor(module=module, max_epochs=1).fit(toy.X, toy.regression)
    with pytest.raises(rownet.RownetError, match="last linear layer"):
        model.transform(toy.X)
