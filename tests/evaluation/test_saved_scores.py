"""What `evaluate` makes of all that a model remembers."""

import numpy as np
import pandas as pd
import pytest

from rownet import NetRegressor, RownetError, evaluate, fit_and_score, load
from rownet.data.examples import Examples
from rownet.data.sketch import maybe_trained_on, remembered
from rownet.features.targets import Targets

QUICK = {"preset": "plain", "hidden": (32,), "max_epochs": 40, "learning_rate": 0.02}
QUICK["batch_size"] = 32


def herd(seed, noise=1.0, n_rows=600):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6))).add_prefix("c")
    own = np.repeat(rng.normal(size=n_rows // 10), 10) + 0.2 * rng.normal(size=n_rows)
    return X.assign(cow=np.arange(n_rows) // 10), 3 * X["c0"] + noise * own


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    (X, y), path = herd(2), tmp_path_factory.mktemp("saved") / "model.rownet"
    features, network = X.drop(columns="cow"), NetRegressor(**QUICK)
    fit_and_score(network, features, y, groups=X["cow"], baselines="constant").model.save(path)
    return load(path)


def test_the_group_of_the_fit_is_resampled_or_its_absence_is_noted(model):
    X, y = herd(1)
    assert evaluate(model, X, y).intervals == evaluate(model, X, y, X["cow"]).intervals
    without = evaluate(model, X.drop(columns="cow"), y)
    assert "'cow'" in without.notes[0].text
    assert np.ptp(without.intervals["mae"]) < np.ptp(evaluate(model, X, y).intervals["mae"]) / 2


def test_a_gap_from_the_score_at_fit_is_told_from_chance(model):
    alike, noisier = (evaluate(model, *herd(1, noise)) for noise in (1, 4))
    assert alike.at_fit.scores == model.about["scores"]
    assert (alike.at_fit.now_is, alike.at_fit.coverage_is) == ("level", "level")
    assert (noisier.at_fit.now_is, noisier.at_fit.coverage_is) == ("worse", "worse")
    assert "coverage" in [note.kind for note in noisier.notes]


def test_training_rows_among_new_ones_are_not_counted(model, tmp_path):
    (X, y), (X_new, y_new) = herd(2), herd(1)
    pd.concat([X[:200], X_new]).to_csv(tmp_path / "mixed.csv", index=False)
    result = evaluate(model, pd.read_csv(tmp_path / "mixed.csv"), pd.concat([y[:200], y_new]))
    assert result.predictions.rows.min() >= 200
    assert 0.7 * 600 < result.n_scored < 0.85 * 600


def test_without_a_held_out_score_some_training_rows_are_refused():
    X, y = herd(2)
    network = NetRegressor(**QUICK, columns={"cow": "drop"}).fit(X, y)
    with pytest.raises(RownetError, match="trained on all 100"):
        evaluate(network, X[:100], y[:100])
    assert evaluate(network, X, y).notes[0].kind == "training rows"


def test_the_sketch_seldom_suspects_new_rows_and_cannot_confirm_one_row():
    def examples(seed, n_rows):
        X = np.random.default_rng(seed).normal(size=(n_rows, 3))
        return Examples.of(X, Targets.of(X[:, 0], classify=False))

    train = examples(0, 2000)
    about = remembered(train, {})
    assert sum(maybe_trained_on(about, examples(seed, 100)).any() for seed in range(1, 200)) <= 1
    assert maybe_trained_on(about, train).all()
    assert not maybe_trained_on(about, train.take(np.array([7]))).any()
