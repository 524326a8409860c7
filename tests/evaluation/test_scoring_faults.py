"""Ways in which a score can flatter a model, and what prevents each."""

import numpy as np
import pytest
from sklearn.ensemble._hist_gradient_boosting import gradient_boosting
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from rownet import NetClassifier, NetRegressor, RownetError, load
from rownet.data.splits import Splitter
from rownet.evaluation.crossval import cross_validate
from rownet.evaluation.holdout import evaluate, fit_and_score
from rownet.inspection.exploration import explore

QUICK = {"preset": "plain", "hidden": (32,), "max_epochs": 40, "learning_rate": 0.02}


def visits():
    """Eight visits of 100 people. The columns tell who it is; the label is drawn by lot."""
    rng = np.random.default_rng(0)
    person = rng.permutation(np.repeat(np.arange(100), 8))
    X = rng.normal(size=(100, 6))[person] + 0.02 * rng.normal(size=(800, 6))
    return X, rng.permutation(np.arange(100) % 2)[person], person


def signal(n_rows=400):
    rng = np.random.default_rng(0)
    X = {f"c{at}": rng.normal(size=n_rows) for at in range(6)}
    return X, X["c0"] + X["c1"] + rng.normal(size=n_rows)


@pytest.fixture
def splits(monkeypatch):
    """Every split made anywhere, as (splitter, training rows, held-out rows)."""
    made = []

    def record(name):
        original = getattr(Splitter, name)

        def recording(self, *arguments, **options):
            result = original(self, *arguments, **options)
            made.extend((self, *split) for split in (result if name == "folds" else [result]))
            return result

        monkeypatch.setattr(Splitter, name, recording)

    record("holdout")
    record("folds")
    monkeypatch.setattr(gradient_boosting, "train_test_split", None)  # boosting's own, at random
    return made


def test_grouping_brings_a_score_that_rests_on_knowing_the_person_down_to_chance():
    X, y, person = visits()
    flattered = cross_validate(NetClassifier(**QUICK), X, y, baselines="constant")
    honest = cross_validate(NetClassifier(**QUICK), X, y, groups=person)
    assert flattered.scores["roc_auc"] > 0.9
    for each in (honest, *honest.baselines.values()):
        assert each.scores["roc_auc"] == pytest.approx(0.5, abs=0.13)
    assert honest.intervals["roc_auc"][0] < 0.5 < honest.intervals["roc_auc"][1]
    assert honest.comparison.network_is != "better"
    assert not honest.leaks
    assert all(len(set(honest.predictions.folds[person == who])) == 1 for who in range(100))


@pytest.mark.parametrize("job", ["fit", "folds", "splitter", "fold column"])
def test_no_person_is_on_both_sides_of_any_split(job, splits):
    X, y, person = visits()
    estimator = NetClassifier(preset="fast", max_epochs=2, threshold="f1")
    if job == "fit":
        fit_and_score(estimator, X, y, groups=person)
    else:
        folds = {"folds": 2, "splitter": GroupKFold(2), "fold column": person % 2}[job]
        cross_validate(estimator, X, y, groups=person, folds=folds)
    assert len(splits) >= 5
    for splitter, train, held in splits:
        assert not set(splitter.groups[train]) & set(splitter.groups[held])
        assert set(np.unique(splitter.groups[held], return_counts=True)[1]) == {8}


@pytest.mark.parametrize("job", ["fit", "folds", "splitter"])
def test_no_split_trains_on_the_future(job, splits):
    X, y = signal()
    times = np.random.default_rng(1).permutation(400)
    if job == "fit":
        result = fit_and_score(NetRegressor(**QUICK), X, y, times=times)
    elif job == "folds":
        result = cross_validate(NetRegressor(**QUICK), X, y, times=times, folds=2)
    else:
        result, times = cross_validate(NetRegressor(**QUICK), X, y, folds=TimeSeriesSplit(2)), None
    assert len(splits) >= 5
    for splitter, train, held in splits:
        assert splitter.times[train].max() < splitter.times[held].min()
    order = np.arange(400) if times is None else times
    assert set(order[result.predictions.rows]) == set(range(400 - result.n_scored, 400))
    assert np.isnan(result.predictions.predicted).sum() == 400 - result.n_scored


def test_a_fold_column_governs_the_inner_splits(splits):
    X, y = signal()
    cross_validate(NetRegressor(**QUICK), X, y, folds=np.arange(400) % 4, baselines="constant")
    assert len(splits) >= 4
    assert all(len(held) % 100 == 0 for _, _, held in splits)


def test_folds_or_test_rows_that_break_the_rule_are_refused():
    X, y, person = visits()
    estimator, ordered = NetClassifier(**QUICK), np.arange(800)
    for folds in (KFold(3), ordered % 3):
        with pytest.raises(RownetError, match="one group on both sides"):
            cross_validate(estimator, X, y, groups=person, folds=folds)
        with pytest.raises(RownetError, match="trains on rows later"):
            cross_validate(estimator, X, y, times=ordered, folds=folds)
    with pytest.raises(RownetError, match="both training and test rows"):
        fit_and_score(estimator, X, y, groups=person, test=(X[:9], y[:9]), test_groups=person[:9])


def test_random_labels_score_at_chance_though_a_category_could_memorise_them():
    rng = np.random.default_rng(0)
    X = {"x": rng.normal(size=1000), "shop": [f"s{at}" for at in rng.integers(300, size=1000)]}
    result = cross_validate(NetClassifier(preset="fast"), X, rng.integers(2, size=1000), folds=2)
    for each in (result, *result.baselines.values()):
        assert each.scores["roc_auc"] == pytest.approx(0.5, abs=0.06)
    assert "no better than" in result.comparison.text
    assert result.verdict.kind == "no signal"
    assert not result.leaks


def test_held_out_rows_choose_nothing():
    """Whatever the test rows' targets are, every model comes out the same."""
    X, y = signal()
    new = {name: values[:80] + 0.5 for name, values in X.items()}
    first, second = (
        fit_and_score(NetRegressor(**QUICK), X, y, test=(new, truth), max_correlation=0.8)
        for truth in (y[:80], -100 * y[:80])
    )
    np.testing.assert_array_equal(first.predictions.predicted, second.predictions.predicted)
    assert first.coverage.mean_width == second.coverage.mean_width
    assert first.baselines["lasso"].coefficients == second.baselines["lasso"].coefficients


@pytest.mark.parametrize("form", ["copy", "curve", "code", "text", "blank", "rare", "many"])
def test_a_column_that_gives_the_target_away_is_named(form):
    X, number = signal(2000)
    flag, many = number > 0, np.random.default_rng(1).integers(60, size=2000)
    X["hint"], y = {
        "copy": (number * 3 + 1, np.exp(3 * number)),
        "curve": (number, number**2),
        "code": (flag + 0.1 * X["c2"], flag),
        "text": (np.where(flag, "refund", "sale"), flag),
        "blank": (np.where(flag, np.nan, X["c2"] + X["c3"]), flag),
        "rare": (number, number > np.quantile(number, 0.99)),
        "many": (many * 7 % 61, [f"k{each}" for each in many]),
    }[form]
    assert [leak.column for leak in explore(X, y).leaks] == ["hint"]


def test_a_table_sorted_by_its_label_shows_no_leak():
    X, number = signal(2000)
    X |= {"coarse": X["c2"].round(), "word": np.where(X["c3"] > 0, "a", "b")}
    assert not explore(X, np.sort(number > 0)).leaks


def test_a_fit_names_a_leak():
    X, y = signal()
    result = fit_and_score(NetRegressor(**QUICK), X | {"c5": 2 * y}, y, refit=False)
    assert "'c5'" in next(note.text for note in result.notes if note.kind == "leak")


def test_twins_are_counted_and_the_score_without_them_is_given():
    X, y = signal()
    rng = np.random.default_rng(1)
    new = {name: np.r_[values[:30], rng.normal(size=50)] for name, values in X.items()}
    truth = np.r_[y[:30], rng.normal(size=50)]
    X["id"], new["id"] = np.arange(400), np.arange(400, 480)  # left out, so it parts no twins
    result = fit_and_score(NetRegressor(**QUICK), X, y, test=(new, truth), baselines="constant")
    assert (result.twins.n_rows, result.twins.share) == (30, 30 / 80)
    mae = np.abs(result.model.predict(new) - truth)[30:].mean()
    assert result.twins.scores_without["mae"] == pytest.approx(mae)
    assert f"MAE is {mae:.3f}" in next(note.text for note in result.notes if note.kind == "twins")


def test_training_rows_are_scored_only_on_request(tmp_path):
    X, y = signal()
    fitted = fit_and_score(NetRegressor(**QUICK), X, y, baselines="constant")
    fitted.model.save(tmp_path / "model.rownet")
    model = load(tmp_path / "model.rownet")
    assert model.about["scores"] == fitted.scores
    backwards = {name: values[::-1] for name, values in X.items()}
    seen = evaluate(model, backwards, y[::-1])
    assert (seen.n_scored, seen.scores, seen.notes[0].kind) == (0, fitted.scores, "training rows")
    assert evaluate(model, backwards, y[::-1], training_rows=True).n_scored == 400
    assert evaluate(model, {name: values + 0.01 for name, values in X.items()}, y).n_scored == 400


@pytest.mark.parametrize(("asked", "positive"), [(None, "ill"), ("well", "well")])
def test_the_positive_class_is_shown_and_can_be_chosen(asked, positive):
    X, number = signal()
    y = np.where(number > 1, "ill", "well")
    result = fit_and_score(NetClassifier(**QUICK, positive=asked), X, y, refit=False)
    assert result.positive == result.as_dict()["positive"] == positive
    rows = result.predictions.rows
    recall = np.mean(result.model.predict(X)[rows][y[rows] == positive] == positive)
    assert result.scores["recall"] == pytest.approx(recall)
    slope = result.baselines["logistic"].coefficients[positive].per_unit["c0"]
    assert (slope > 0) == (positive == "ill")


def test_test_rows_from_the_past_are_refused():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60.0)
    with pytest.raises(RownetError, match=r"9 test row\(s\) are earlier"):
        fit_and_score(
            NetRegressor(), X[:50], y[:50], times=y[:50], test=(X[40:], y[40:]), test_times=y[40:]
        )


def test_class_weights_are_not_judged_by_log_loss(built_in, toy):
    weighted = built_in.classifier(class_weight="balanced")
    result = fit_and_score(weighted, toy.X, toy.multiclass, refit=False, baselines="constant")
    assert result.comparison.metric == "roc_auc"
