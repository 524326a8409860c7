"""Cross-validation with the user's own labels, steps and baselines, and its models as one file."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command_line import QUICK as FLAGS
from command_line import run, shop, written
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import rownet
from rownet import NetClassifier, NetRegressor, RownetError, cross_validate, fit_and_score

QUICK = {"preset": "plain", "hidden": (32,), "max_epochs": 40, "learning_rate": 0.02}
QUICK["batch_size"] = 32


def table(n_columns=6):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, n_columns))).add_prefix("c")
    return X, X["c0"].to_numpy() + rng.normal(size=400)


def test_the_folds_models_are_one_file_that_predicts_their_mean(tmp_path):
    (X, y), site = table(), np.array(["York", "Bath"] * 200)
    result = cross_validate(NetRegressor(**QUICK), X, y, folds=site, baselines="constant")
    assert result.fold_labels == ("Bath", "York")
    assert result.predictions.folds.tolist() == site.tolist()
    result.model.save(tmp_path / "folds.rownet")
    model, parts = rownet.load(tmp_path / "folds.rownet"), [each for each, _ in result.held_out]
    for method in ("predict", "predict_interval"):
        mean = np.mean([getattr(part, method)(X) for part in parts], axis=0)
        np.testing.assert_allclose(getattr(model, method)(X), mean)
    assert rownet.evaluate(model, X, y).scores == result.scores


def test_the_command_predicts_a_test_file_with_the_saved_mean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(shop(), "shop.csv")
    written(shop(20, seed=1).drop("sold"), "new.csv")
    words = ("cv", "shop.csv", "-t", "sold", "--drop", "price", *FLAGS, "--folds", 2)
    outputs = ("--save", "m", "--predict", "new.csv", "--predictions", "p.csv")
    shown = run(*words, *outputs, "--keep", "id", "sold", "--by", "kind").out
    assert "mean of 2 folds" in shown
    assert "kind, all folds pooled" in shown
    predicted = run("predict", "m", "new.csv", "--keep", "id").frame
    assert pl.read_csv("p.csv", infer_schema=False).equals(predicted)
    assert "would overwrite" in run(*words, *outputs[:-1], "new.csv").error
    assert "absent.csv" in run(*words, "--predict", "absent.csv", "--predictions", "q.csv").error


def test_a_pipelines_steps_see_only_training_rows():
    (X, _), y = table(2000), np.random.default_rng(1).normal(size=400)
    pipeline = make_pipeline(SelectKBest(f_regression, k=6), NetRegressor(**QUICK))
    result = cross_validate(pipeline, X, y, folds=2, baselines="linear")
    assert result.baselines["least_squares"].scores["r2"] < 0


def test_a_pipeline_is_refitted_whole_and_may_start_from_texts():
    X, y = table()
    lines = [" ".join(map(str, row)) for row in X.to_numpy()]
    parse = FunctionTransformer(lambda texts: np.array([t.split() for t in texts], float))
    pipeline = make_pipeline(parse, StandardScaler(), NetRegressor(**QUICK))
    result = fit_and_score(pipeline, lines, y, baselines="constant")
    assert result.model[1].n_samples_seen_ == 400
    np.testing.assert_allclose(result.model.predict(lines), pipeline.fit(lines, y).predict(lines))
    assert rownet.evaluate(result.model, lines, y).scores == result.scores


def test_own_baselines_run_on_the_same_folds():
    (X, y), folds = table(), KFold(2, shuffle=True, random_state=0)
    labels, near = np.where(y > 0, "up", "down"), KNeighborsClassifier(15)
    own = ["constant", {"neighbours": near}]
    result = cross_validate(NetClassifier(**QUICK), X, labels, folds=folds, baselines=own)
    expected = cross_val_score(near, X, labels, cv=folds, scoring="roc_auc").mean()
    assert list(result.baselines) == ["constant", "neighbours"]
    assert result.baselines["neighbours"].scores["roc_auc"] == pytest.approx(expected)
    with pytest.raises(RownetError, match=r"'SVC' must be .* predict_proba"):
        cross_validate(NetClassifier(), X, labels, baselines=SVC())


def test_every_fold_drops_the_same_correlated_columns():
    X, y = table()
    X["again"] = X["c1"] + 0.75 * X["c2"][::-1].to_numpy()  # a correlation at the very threshold
    limit = X["again"].corr(X["c1"]) - 1e-6
    options = {"max_correlation": limit, "baselines": "constant", "folds": 3}
    result = cross_validate(NetRegressor(**QUICK), X, y, **options)
    assert len(result.filtered) == 1
    assert {model.encoder.roles for model, _ in result.held_out} == {result.roles}
