import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes, load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rownet import NetClassifier, NetRegressor

QUICK = {"hidden": (16,), "n_members": 2, "max_epochs": 20, "batch_size": 32}

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "a repeated row lands in other batches and folds than a weighted one"
    ),
}
OF_CLASSIFIERS = {"check_supervised_y_2d": "y of shape (n, 1) gives the same model and no warning"}


@pytest.mark.slow
@parametrize_with_checks(
    [NetClassifier(**QUICK), NetRegressor(**QUICK)],
    expected_failed_checks=lambda each: (
        EXPECTED_FAILURES | (OF_CLASSIFIERS if is_classifier(each) else {})
    ),
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_in_a_grid_search():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), NetClassifier(**QUICK))
    grid = {"netclassifier__learning_rate": [1e-7, 3e-2]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert search.best_params_ == {"netclassifier__learning_rate": 3e-2}
    assert search.best_score_ > 0.9


def test_clone_and_pickle_give_the_same_predictions():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    model = NetRegressor(**QUICK).fit(X, y)
    expected = model.predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    np.testing.assert_array_equal(clone(model).fit(X, y).predict(X), expected)
    assert list(model.feature_names_in_) == list(X.columns)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 7], [2.0, 3.0]])
def test_labels_come_back_as_they_were_given(labels):
    X, y = load_iris(return_X_y=True)
    given = pd.Series(np.array(labels)[(y == 0).astype(int)])
    model = NetClassifier(**QUICK).fit(X, given)
    assert [(type(each), each) for each in model.classes_.tolist()] == [
        (type(each), each) for each in labels
    ]
    assert model.score(X, given) == 1
