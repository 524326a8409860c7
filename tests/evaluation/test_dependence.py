"""Rows that are not independent are found before they are split, and ordinary rows are let be."""

import numpy as np
import pandas as pd
import pytest

from rownet import NetClassifier, NetRegressor, cross_validate, fit_and_score
from rownet.data.examples import Examples
from rownet.evaluation.dependence import find_dependence
from rownet.features.targets import Targets

QUICK = {"preset": "plain", "hidden": (32,), "max_epochs": 40, "learning_rate": 0.02}
QUICK["batch_size"] = 32
N = 600


def found(X, y):
    classify = np.asarray(y).dtype.kind != "f"
    data = Examples.of(X, Targets.of(y, classify))
    return [(each.kind, each.column) for each in find_dependence(data)]


def noise(rng, n_columns=4):
    return pd.DataFrame(rng.normal(size=(N, n_columns))).add_prefix("c")


def visits(name, seed=0):
    """Six visits of 100 people. The measurements tell who it is; the label is drawn by lot."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.arange(N) // 6)
    X = 0.02 * noise(rng, 6) + rng.normal(size=(100, 6))[who]
    return X.assign(**{name: [f"k{each}" for each in who]}), rng.integers(2, size=100)[who]


def sales(seed=0):
    rng = np.random.default_rng(seed)
    X = noise(rng).assign(sold=pd.date_range("2020-01-01", periods=N))
    return X, (X["c0"] + 1e-4 * np.arange(N) ** 2 + rng.normal(0, 0.3, N)).to_numpy()


@pytest.mark.parametrize("name", ["patient", "MouseID", "unit no", "tag"])
def test_a_subject_is_found_by_its_name_or_by_its_look(name):
    assert found(*visits(name)) == [("subjects", name)]


def test_a_drifting_date_is_found_in_any_order_but_a_birthday_is_not_one():
    X, y = sales()
    order = np.random.default_rng(1).permutation(N)
    X, y = X.iloc[order], y[order]
    assert found(X, y) == [("date", "sold")]
    assert not found(X.rename(columns={"sold": "birth date"}), y)
    assert not found(X, X["c0"].to_numpy())


def test_neighbours_that_are_alike_are_found_but_a_sorted_file_is_not():
    rng = np.random.default_rng(0)
    X = noise(rng)
    y = X["c0"].to_numpy() + rng.normal(size=N).cumsum()
    assert found(X, y) == [("order", None)]
    assert not found(X.iloc[np.argsort(y)], np.sort(y))
    curved = X.sort_values("c1")
    assert not found(curved, curved["c1"].to_numpy() ** 2)


@pytest.mark.parametrize("seed", range(5))
def test_categories_and_repeats_by_chance_raise_no_alarm(seed):
    rng = np.random.default_rng(seed)
    town, brand = np.sort(rng.integers(30, size=N)), rng.integers(60, size=N)
    X = noise(rng).assign(town=[f"t{n}" for n in town], kind=[f"b{n}" for n in brand])
    assert not found(X, rng.normal(size=30)[town] + rng.normal(size=60)[brand] + X["c0"])
    coarse = pd.DataFrame(rng.integers(4, size=(N, 5))).add_prefix("answer")
    assert not found(coarse, coarse.sum(axis=1) > 7)


def test_the_headline_is_for_new_subjects_with_the_random_split_beside_it():
    X, y = visits("patient")
    result = fit_and_score(NetClassifier(**QUICK), X, y, baselines="constant")
    check = result.split_check
    assert (check.chosen, check.column) == (True, "patient")
    assert result.intervals["roc_auc"][0] < 0.5 < 0.9 < check.other_scores["roc_auc"]
    assert 'split="random"' in result.notes[0].text
    assert (result.per_subject.n_subjects, result.per_subject.averaged) == (20, True)
    model = result.model.model_
    assert model.about["group"] == ["patient"]
    assert "patient" not in model.encoder.schema.needed
    asked = fit_and_score(NetClassifier(**QUICK), X, y, baselines="constant", split="random")
    assert (asked.split_check, asked.scores) == (None, check.other_scores)


def test_the_headline_of_a_drifting_table_is_for_later_rows():
    X, y = sales()
    result = cross_validate(NetRegressor(**QUICK), X, y, folds=2, repeats=2, baselines="constant")
    assert result.predictions.rows.min() == N // 2
    assert result.scores["rmse"] > 2 * result.split_check.other_scores["rmse"]


def test_copies_of_rows_with_random_labels_score_at_chance():
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.arange(N) // 4)
    X, y = noise(rng, 6).iloc[rows], rng.integers(2, size=N)[rows]
    result = fit_and_score(NetClassifier(**QUICK), X, y, baselines="constant", refit=False)
    assert result.intervals["roc_auc"][0] < 0.5
    assert result.split_check.other_scores["roc_auc"] > 0.8
    assert result.per_subject is None


def test_one_row_that_fills_much_of_a_table_is_predicted_but_not_scored():
    rng = np.random.default_rng(0)
    X, y = noise(rng, 6), rng.normal(size=N)
    X.iloc[:200], y[:200] = 3.0, 5.0
    result = cross_validate(NetRegressor(**QUICK), X, y, folds=2, baselines="constant")
    assert (result.n_scored, result.twins.counted) == (400, False)
    assert result.scores["r2"] < 0.1 < 0.5 < result.twins.scores_with["r2"]
    np.testing.assert_allclose(result.predictions.predicted[:200], 5, atol=0.5)
