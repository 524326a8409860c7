"""Held-out scores, cross-validation, baselines and the verdict."""

import json
import types

import numpy as np
import pytest
from joblib import parallel_config
from sklearn import model_selection
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rownet import NetClassifier, NetRegressor, RownetError
from rownet.evaluation import baselines, budget
from rownet.evaluation.crossval import cross_validate
from rownet.evaluation.holdout import evaluate, fit_and_score

QUICK = {"preset": "plain", "hidden": (32,), "max_epochs": 40, "learning_rate": 0.02}
QUICK["batch_size"] = 32


def table(n_rows=400):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, 6)), rng.normal(size=n_rows)


def linear():
    X, noise = table()
    X = X * [1, 100, 0.01, 1, 1, 1] + [0, 5000, 0, 0, 0, 0]
    return X, 7 + 2 * X[:, 0] - 0.03 * X[:, 1] + 50 * X[:, 2] + 0.5 * noise


def test_a_fit_is_scored_on_a_fifth_and_refitted_on_every_row():
    X, y = linear()
    stages, estimator = [], NetRegressor(**QUICK)
    scored = fit_and_score(estimator, X, y, refit=False)
    refitted = fit_and_score(estimator, X, y, on_stage=stages.append)
    rows = scored.predictions.rows
    assert len(rows) == scored.n_scored == 80
    assert scored.scores["r2"] == pytest.approx(r2_score(y[rows], scored.model.predict(X[rows])))
    assert refitted.scores == scored.scores
    assert not hasattr(estimator, "model_")
    np.testing.assert_allclose(refitted.model.predict(X), estimator.fit(X, y).predict(X))
    assert (stages[0], stages[-1]) == ("Training on 320 rows", "Refitting on all 400 rows")
    lower, upper = scored.model.predict_interval(X[rows], 0.9)
    assert scored.coverage.measured == np.mean((lower <= y[rows]) & (y[rows] <= upper))
    assert json.loads(json.dumps(scored.as_dict(), allow_nan=False))["scores"] == scored.scores


def test_a_huge_table_is_refitted_only_for_its_latest_rows(monkeypatch):
    monkeypatch.setattr("rownet.evaluation.holdout.MAX_HELD_OUT", 8)
    (X, y), estimator = linear(), NetRegressor(**QUICK)
    result = fit_and_score(estimator, X, y, baselines="constant")
    assert (result.refitted, result.model.model_.about["n_rows"]) == (False, 400 - result.n_scored)
    assert fit_and_score(estimator, X, y, times=np.arange(400), baselines="constant").refitted
    assert fit_and_score(estimator, X, y, test=0.02, baselines="constant").refitted


def test_linear_baselines_are_scikit_learns_with_coefficients_in_own_units():
    X, y = linear()
    test = X[300:], y[300:]
    result = fit_and_score(NetRegressor(**QUICK), X[:300], y[:300], test=test, alpha=0.2)
    peers = {"least_squares": LinearRegression(), "ridge": Ridge(0.2), "lasso": Lasso(0.2)}
    for name, peer in peers.items():
        pipeline = make_pipeline(StandardScaler(), peer).fit(X[:300], y[:300])
        equation = result.baselines[name].coefficients["y"]
        by_hand = equation.intercept + test[0] @ list(equation.per_unit.values())
        np.testing.assert_allclose(by_hand, pipeline.predict(test[0]), atol=0.01)
        assert result.baselines[name].scores["r2"] == pytest.approx(pipeline.score(*test), abs=1e-4)
    assert result.comparison.network_is != "better"
    assert result.comparison.rival in peers


def test_the_network_is_called_better_where_it_is():
    X, noise = table()
    y = X[:, 0] * X[:, 1] + 0.1 * noise
    result = fit_and_score(NetRegressor(**QUICK), X, y, refit=False, baselines="linear")
    assert result.comparison.network_is == "better"
    assert all(each.advantage_interval[0] > 0 for each in result.baselines.values())


def test_folds_give_scikit_learns_mean_and_standard_error_and_keep_the_row_order():
    X, y = linear()
    folds = model_selection.KFold(4, shuffle=True, random_state=1)
    network = NetRegressor(**QUICK, validation_fraction=0)  # whose rows follow the run's strata
    result = cross_validate(network, X, y, folds=folds, baselines="linear")
    expected = model_selection.cross_val_score(LinearRegression(), X, y, cv=folds)
    ours = result.baselines["least_squares"]
    assert ours.scores["r2"] == pytest.approx(expected.mean())
    assert ours.standard_errors["r2"] == pytest.approx(expected.std(ddof=1) / 2, rel=1e-3)
    out_of_fold = model_selection.cross_val_predict(network, X, y, cv=folds)
    np.testing.assert_allclose(result.predictions.predicted, out_of_fold, rtol=1e-6)
    assert list(result.predictions.as_table().columns) == ["y", "fold"]


def test_repeats_use_new_folds_and_do_not_shrink_the_standard_error():
    X, y = linear()
    result = cross_validate(NetRegressor(**QUICK), X, y, folds=3, repeats=2, baselines="constant")
    each = [fold["rmse"] for fold in result.fold_scores]
    assert len(set(each)) == 6
    assert result.standard_errors["rmse"] == pytest.approx(np.std(each, ddof=1) / 3**0.5)


def test_folds_on_a_joblib_back_end_give_the_same_scores():
    X, y = linear()
    alone = cross_validate(NetRegressor(**QUICK), X, y, folds=2, baselines="constant")
    with parallel_config(backend="threading", n_jobs=2):
        together = cross_validate(NetRegressor(**QUICK), X, y, folds=2, baselines="constant")
    assert together.scores == alone.scores


def test_folds_of_one_class_are_scored_together():
    X, _ = table()
    y, site = X[:, 0] > 0, 2 * (X[:, 0] > 0) + np.arange(400) % 2
    result = cross_validate(NetClassifier(**QUICK), X, y, folds=site, baselines="constant")
    assert result.scores["roc_auc"] > 0.9
    assert any("scored together" in note.text for note in result.notes)


def test_one_deadline_and_one_checkpoint_are_shared_out(monkeypatch, tmp_path):
    clock, given, fit = [0.0], [], NetRegressor.fit_examples

    def fit_until_the_limit(self, *arguments, **options):
        given.append((self.time_limit, self.checkpoint))
        clock[0] += self.time_limit
        return fit(self, *arguments, **options)

    monkeypatch.setattr(budget, "time", types.SimpleNamespace(time=lambda: clock[0]))
    monkeypatch.setattr(NetRegressor, "fit_examples", fit_until_the_limit)
    estimator = NetRegressor(**QUICK, time_limit=1000, checkpoint=tmp_path / "run")
    for job, n_fits in ((fit_and_score, 2), (cross_validate, 5)):
        given.clear()
        result = job(estimator, *linear(), baselines="constant")
        limits, paths = zip(*given, strict=True)
        assert 950 < sum(limits) <= 1000
        assert len(set(paths)) == n_fits
        assert result.provenance.settings["time_limit"] == 1000


def test_a_fit_that_overruns_is_kept_rather_than_refitted_in_no_time(monkeypatch):
    clock, fit = [0.0], NetRegressor.fit_examples

    def overrun(self, *arguments, **options):
        clock[0] += 900
        return fit(self, *arguments, **options)

    monkeypatch.setattr(budget, "time", types.SimpleNamespace(time=lambda: clock[0]))
    monkeypatch.setattr(NetRegressor, "fit_examples", overrun)
    (X, y), estimator = linear(), NetRegressor(**QUICK, time_limit=1000)
    result = fit_and_score(estimator, X, y, baselines="constant")
    assert (result.refitted, result.notes[0].kind) == (False, "time")
    rows = result.predictions.rows
    assert result.model.score(X[rows], y[rows]) == pytest.approx(result.scores["r2"])
    assert (
        "ran short" in cross_validate(estimator, X, y, folds=2, baselines="constant").notes[0].text
    )


def test_several_targets_and_labels_are_scored_one_by_one():
    X, noise = table()
    y = {"easy": X[:, 0], "hard": 100 * noise}
    numbers = fit_and_score(NetRegressor(**QUICK), X, y, refit=False, baselines="linear")
    assert numbers.per_target["easy"].scores["r2"] > 0.7 > numbers.per_target["hard"].scores["r2"]
    assert numbers.baselines["lasso"].coefficients["easy"].per_unit["x0"] == pytest.approx(1, 0.01)
    flags = {name: values > 0 for name, values in y.items()}
    labels = fit_and_score(NetClassifier(**QUICK), X, flags, refit=False)
    rows = labels.predictions.rows
    expected = f1_score(flags["hard"][rows], labels.model.predict(X[rows])[:, 1])
    assert labels.per_target["hard"].scores["f1"] == pytest.approx(expected)
    assert labels.per_target["easy"].scores["roc_auc"] > 0.9


def test_a_class_that_the_model_lacks_counts_as_an_error():
    X, _ = table()
    y = np.array(["a", "b", "c"])[X[:, :3].argmax(axis=1)]
    model = NetClassifier(**QUICK).fit(X, y)
    y[:100] = "d"
    result = evaluate(model, X, y, explain=True)
    assert result.scores["accuracy"] == pytest.approx(np.mean(model.predict(X) == y))
    assert (result.per_class["d"].n_rows, result.per_class["d"].scores["recall"]) == (100, 0)
    with pytest.raises(RownetError, match="the model's classes are 'a', 'b', 'c'"):
        evaluate(model, X, np.char.upper(y))


def test_scores_follow_the_threshold_and_the_weights():
    X, noise = table()
    y, weights = X[:, 0] + noise > 1, np.arange(400) % 3
    model = NetClassifier(**QUICK, threshold=0.2).fit(X, y)
    result = evaluate(model, X, y, sample_weight=weights)
    expected = f1_score(y, model.predict_proba(X)[:, 1] >= 0.2, sample_weight=weights)
    assert (result.threshold, result.scores["f1"]) == pytest.approx((0.2, expected))


def test_baselines_get_the_networks_class_weights():
    X, noise = table()
    y, recalls = X[:, 0] + noise > 1.5, []
    for weight in (None, "balanced"):
        result = fit_and_score(NetClassifier(**QUICK, class_weight=weight), X, y, refit=False)
        recalls.append(result.baselines["logistic"].scores["recall"])
    assert recalls[1] > recalls[0] + 0.2


def test_boosting_follows_the_weights():
    X, _ = table()
    trusted = np.arange(400) % 2 == 0
    y = np.where(trusted, 1, -1) * np.sign(X[:, 0])
    test = X[trusted] + 0.01, y[trusted]
    result = fit_and_score(NetRegressor(**QUICK), X, y, sample_weight=trusted + 0.01, test=test)
    assert result.baselines["boosting"].scores["r2"] > 0.8


def test_baselines_that_are_sampled_or_left_out_say_so(monkeypatch):
    monkeypatch.setattr(baselines, "MAX_ROWS", 100)
    monkeypatch.setattr(baselines, "BOOSTING_WORK", 1)
    result = fit_and_score(NetRegressor(**QUICK), *linear(), refit=False)
    said = " ".join(note.text for note in result.notes)
    assert "too slow on this table: histogram boosting" in said
    assert "least squares on 100" in said
    full = fit_and_score(NetRegressor(**QUICK), *linear(), refit=False, baselines="full")
    assert [each.n_train for each in full.baselines.values()] == [320] * 5


@pytest.mark.parametrize(
    ("settings", "kind", "advice"),
    [
        ({}, "well fitted", "preset"),
        ({"learning_rate": 1e-4}, "underfitted", "max_epochs=160"),
        ({"max_epochs": 600, "validation_fraction": 0}, "overfitted", "validation_fraction"),
    ],
)
def test_the_verdict_names_the_fault_and_a_setting(settings, kind, advice):
    X, noise = table()
    y = X[:, 0] + X[:, 1] + noise
    verdict = cross_validate(
        NetRegressor(**QUICK | settings), X, y, folds=3, baselines="linear"
    ).verdict
    assert verdict.kind == kind
    assert advice in verdict.advice


@pytest.mark.parametrize("case", ["ten rows", "lone class", "constant target", "huge values"])
def test_awkward_tables_still_give_valid_json(case):
    X, noise = table(10 if case == "ten rows" else 400)
    estimator, y = {
        "ten rows": (NetClassifier, np.arange(len(X)) % 2),
        "lone class": (NetClassifier, np.r_[2, np.arange(len(X) - 1) % 2]),
        "constant target": (NetRegressor, np.ones(len(X))),
        "huge values": (NetRegressor, noise * 1e300),
    }[case]
    result = cross_validate(estimator(**QUICK), X, y, folds=2, explain=True)
    scores = json.loads(json.dumps(result.as_dict(), allow_nan=False))["scores"]
    assert scores["rmse" if estimator is NetRegressor else "log_loss"] >= 0


@pytest.mark.parametrize(
    ("job", "options", "message"),
    [
        (fit_and_score, {"metric": "rsme"}, "Did you mean 'rmse'"),
        (fit_and_score, {"baselines": "linar"}, "Did you mean 'linear'"),
        (fit_and_score, {"test": 20}, "share between 0 and 1"),
        (fit_and_score, {"test": (np.zeros((3, 2)), np.zeros(3))}, "2 features"),
        (fit_and_score, {"sample_weight": -np.ones(400)}, "data row 1 has -1"),
        (fit_and_score, {"max_correlation": 80}, "at most 1"),
        (cross_validate, {"folds": 1}, "at least 2 folds"),
        (cross_validate, {"folds": np.ones(400)}, "holds one value"),
        (cross_validate, {"folds": np.ones(9)}, "9 folds for 400 rows"),
        (cross_validate, {"folds": model_selection.GroupKFold()}, "GroupKFold cannot split"),
        (cross_validate, {"times": np.arange(400), "repeats": 2}, "cannot be repeated"),
        (evaluate, {}, "Fit it first"),
    ],
)
def test_mistakes_are_named(job, options, message):
    with pytest.raises(RownetError, match=message):
        job(NetRegressor(**QUICK), *linear(), **options)
