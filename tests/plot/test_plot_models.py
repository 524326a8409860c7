"""The plots that take a model, with rownet's own estimators and saved models."""

import numpy as np
import pandas as pd
import pytest

from rownet import NetClassifier, NetRegressor, load, plot

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 2)), columns=["a", "b"])


def captions(model):
    ax = plot.network_diagram(model, ax=plot.offscreen())
    texts = [text.get_text() for text in ax.texts]
    return ax.get_title(), dict(zip(texts[::2], texts[1::2], strict=True))


def test_a_classifiers_history_layers_and_boundary_are_drawn(tmp_path):
    y = np.where(X.a > 0, "right", "left")
    model = NetClassifier(
        preset="plain", hidden=(8,), dropout=0.1, learning_rate=0.05, max_epochs=20
    ).fit(X, y)
    model.save(tmp_path / "m.rownet")
    loaded = load(tmp_path / "m.rownet")

    curves = plot.learning_curves(model, ax=plot.offscreen())
    assert list(curves.lines[0].get_ydata()) == list(model.history_["train_loss"])

    layers = {
        "input": "2 units",
        "hidden 1": "8 units\n24 parameters\nrelu\ndropout 0.1",
        "output": "1 unit\n9 parameters",
    }
    assert captions(model) == captions(loaded) == ("33 parameters", layers)

    for features in (X, X.to_dict("list"), X.to_numpy()):
        ax = plot.decision_boundary(loaded, features, y, ax=plot.offscreen())
        middle = ax.images[0].get_array()[128]
        assert middle[0, 2] > middle[0, 0]  # "left" is blue
        assert middle[-1, 2] < middle[-1, 0]  # "right" is orange


def test_embeddings_share_one_column_of_the_diagram():
    table = X.assign(town=[f"town {at % 40}" for at in range(len(X))])
    model = NetRegressor(max_epochs=1, n_members=2).fit(table, X.a)
    title, layers = captions(model)
    assert list(layers)[:3] == ["input", "embedding", "hidden 1"]
    assert layers["input"] == "3 columns"
    assert title.endswith("in the first of 2 members")


def test_gradient_descent_ends_at_least_squares():
    x, y, steps = X[["a"]] * 3 + 5, 1 + 2 * X.a + X.b, []
    model = NetRegressor(
        preset="plain",
        hidden=(),
        optimizer="sgd",
        learning_rate=0.2,
        batch_size="full",
        max_epochs=40,
        validation_fraction=0,
        callbacks=[lambda epoch: steps.append(epoch.model())],
    ).fit(x, y)
    slope, intercept = np.polyfit(x.a, y, 1)
    descent = plot.loss_contours(x, y, steps, ax=plot.offscreen()).lines[1].get_xydata()
    assert len(descent) == 40
    assert descent[-1] == pytest.approx([intercept, slope], abs=1e-3)
    along, fitted = plot.fitted_line(model, x.a, y, ax=plot.offscreen()).lines[1].get_data()
    assert fitted == pytest.approx(intercept + slope * along, abs=1e-3)
