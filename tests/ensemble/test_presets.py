"""What the fast, default and best presets promise, on generated tables with known answers."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score, recall_score, roc_auc_score

from rownet import NetClassifier, NetRegressor, RownetError, load
from rownet.ensemble import trials
from rownet.settings import recipe
from rownet.settings.presets import Shape, resolve
from rownet.training.compiled import learner

pytestmark = pytest.mark.slow


def numbers(n_rows, seed):
    return np.random.default_rng(seed).normal(size=(n_rows, 5))


def of_kind(model, kind):
    """The first such member, and its weight."""
    found = [
        pair for pair in zip(model.members, model.weights, strict=True) if pair[0].kind == kind
    ]
    return found[0] if found else (None, 0.0)


def noisy_classes(n_rows, seed):
    """One row in seven is positive. Also returns the true probabilities."""
    X = numbers(n_rows, seed)
    chances = 1 / (1 + np.exp(2.4 - 1.2 * X[:, 0] - X[:, 1] * X[:, 2]))
    return X, np.random.default_rng(seed + 100).random(n_rows) < chances, chances


def test_default_learns_waves_and_products_for_several_targets():
    def truth(X):
        return np.column_stack([np.sin(4 * X[:, 0]), 1000 + 100 * X[:, 1] * X[:, 2]])

    X, new = numbers(2000, 0), numbers(2000, 1)
    predicted = NetRegressor().fit(X, truth(X)).predict(new)
    assert (r2_score(truth(new), predicted, multioutput="raw_values") > 0.93).all()


def test_several_labels():
    def truth(X):
        return np.column_stack([X[:, 0] > 0, X[:, 1] * X[:, 2] > 0, X[:, 3] > 1]).astype(int)

    X, new = numbers(2000, 0), numbers(2000, 1)
    model = NetClassifier(preset="fast").fit(X, truth(X))
    assert model.predict_proba(new).shape == (2000, 3)
    assert ((model.predict(new) == truth(new)).mean(axis=0) > 0.93).all()


def test_probabilities_are_calibrated():
    (X, y, _), (new, outcomes, chances) = noisy_classes(2500, 0), noisy_classes(20_000, 1)
    claimed = NetClassifier().fit(X, y).predict_proba(new)[:, 1]
    assert np.abs(claimed - chances).mean() < 0.04
    for rows in np.array_split(np.argsort(claimed), 5):
        assert claimed[rows].mean() == pytest.approx(outcomes[rows].mean(), abs=0.04)


def test_calibration_keeps_class_weights():
    (X, y, _), (new, outcomes, _) = noisy_classes(2500, 0), noisy_classes(20_000, 1)
    predicted = NetClassifier(preset="fast", class_weight="balanced").fit(X, y).predict(new)
    recalls = recall_score(outcomes, predicted, average=None)
    assert recalls.min() > 0.65  # unweighted, a third of the positives are found


def test_sample_weights_shift_the_answer_and_zero_removes_a_row():
    X = numbers(2000, 0)
    y, weights = np.tile([0.0, 10.0, 0.0, 1e6], 500), np.tile([1.0, 6.0, 1.0, 0.0], 500)
    predicted = NetRegressor(preset="fast").fit(X, y, weights).predict(numbers(500, 1))
    assert predicted.mean() == pytest.approx(7.5, abs=0.5)


def test_a_threshold_is_chosen_for_its_metric():
    (X, y, _), (new, outcomes, _) = noisy_classes(2500, 0), noisy_classes(20_000, 1)
    model = NetClassifier(preset="fast", threshold="f1").fit(X, y)
    at_a_half = f1_score(outcomes, model.predict_proba(new)[:, 1] > 0.5)
    assert model.model_.threshold < 0.45
    assert f1_score(outcomes, model.predict(new)) > at_a_half + 0.02


def test_target_means_do_not_leak():
    """Levels of two or three rows, and random labels: a leak would show as false confidence."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": [f"c{n}" for n in rng.integers(0, 800, 2000)]})
    model = NetClassifier(preset="fast").fit(X, rng.random(2000) < 0.5)
    assert min(model.history_["val_loss"]) > 0.67
    assert model.predict_proba(X)[:, 1].std() < 0.1


def test_large_categories_are_learned():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(0, 300, 4000), rng.normal(0, 2, 300)
    X, y = (
        pd.DataFrame({"code": [f"c{n}" for n in codes]}),
        effects[codes] > rng.logistic(size=4000),
    )
    model = NetClassifier(preset="fast").fit(X[:2000], y[:2000])
    assert roc_auc_score(y[2000:], model.predict_proba(X[2000:])[:, 1]) > 0.77


def test_a_level_is_learned_beneath_a_strong_trend(monkeypatch):
    """Ten rows for each level, whose own effect is a tenth the size of the trend."""
    # A trend that is followed is taken out of the target first, which leaves nothing to test.
    monkeypatch.setattr(recipe, "Recipe", partial(recipe.Recipe, follows_trends=False))
    rng = np.random.default_rng(0)
    X, codes, effects = numbers(4000, 0), rng.integers(0, 200, 4000), rng.normal(size=200)
    y = 5 * X[:, :4].sum(axis=1) + effects[codes]
    table = pd.DataFrame(X).assign(code=[f"c{n}" for n in codes]).rename(columns=str)
    model = NetRegressor(preset="fast").fit(table[:2000], y[:2000]).model_
    keys = model.encoder.encode(table[2000:]).keys[:, 0]
    means = [each.tensors["keys.means"][keys, 0] for each in model.members if not each.closed_form]
    raw, *_, off_the_line = sorted(np.corrcoef(effects[codes[2000:]], means)[0, 1:])
    assert raw < 0.5
    assert off_the_line > 0.85


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_the_linear_member_is_ridge_or_logistic_regression(toy, task, monkeypatch, tmp_path):
    monkeypatch.setattr(recipe, "Recipe", partial(recipe.Recipe, penalties=(1.0,)))
    y, weights = getattr(toy, task), np.tile([0.5, 1.5], 100)
    kind = NetRegressor if task == "regression" else NetClassifier
    kind(preset="fast", max_epochs=2).fit(toy.X, y, weights).save(tmp_path / "model.rownet")
    model = load(tmp_path / "model.rownet")
    inputs = model.encoder.encode(toy.X)
    columns, outputs = (
        np.hstack(inputs[:2], dtype=float),
        of_kind(model, "linear")[0].outputs(inputs),
    )
    if task == "regression":
        expected = Ridge().fit(columns, (y - y.mean()) / y.std(), weights).predict(columns)
    else:
        peer = LogisticRegression(tol=1e-8).fit(columns, y[:, 0] if y.ndim > 1 else y, weights)
        expected = peer.decision_function(columns)
    expected = expected.reshape(len(y), -1)
    np.testing.assert_allclose(outputs[:, : expected.shape[1]], expected, atol=0.02)


def test_the_linear_member_has_a_say_only_where_it_earns_one():
    X = np.random.default_rng(0).normal(size=(600, 40))
    line, square = X.sum(axis=1) + numbers(600, 1)[:, 0], X[:, 0] ** 2
    straight, curved = (NetRegressor(preset="fast").fit(X, y).model_ for y in (line, square))
    assert of_kind(straight, "linear")[1] > 0.4 > 0.1 > of_kind(curved, "linear")[1]
    assert straight.weights.sum() == pytest.approx(1)


def test_a_warm_start_does_not_take_the_linear_member_for_a_network(toy):
    model = NetRegressor(preset="fast", max_epochs=2).fit(toy.X, toy.regression)
    before = model.model_  # as if a time limit had left some networks out
    model.model_ = replace(before, members=before.members[-3:], weights=before.weights[-3:])
    after = model.set_params(warm_start=True).fit(toy.X, toy.regression).model_
    assert [len(each.architecture.hidden) for each in after.members] == [3] * 5


@pytest.fixture
def jobs(monkeypatch):
    seen, start = [], learner.CompiledLearner.__init__

    def record(self, dataset, job):
        seen.append(job)
        start(self, dataset, job)

    monkeypatch.setattr(learner.CompiledLearner, "__init__", record)
    return seen


def test_variants_share_folds_and_the_others_refit_on_every_row(jobs, toy):
    model = NetRegressor(n_jobs=1).fit(toy.X, toy.regression)
    settings = model.settings_
    n_tried = len(settings.variants) * settings.recipe.trial_folds
    networks = [each for each in model.model_.members if not each.closed_form]
    assert len(jobs) == len(networks) == settings.n_members > n_tried
    assert len({job.validation.tobytes() for job in jobs[:n_tried]}) == settings.recipe.trial_folds
    assert all(not np.intersect1d(job.train, job.validation).size for job in jobs)
    assert all(len(job.train) == len(toy.X) and job.last_epoch for job in jobs[n_tried:])
    assert set(model.history_["member"]) == set(range(n_tried))
    assert model.model_.weights.sum() == pytest.approx(1)


def test_a_pilot_gives_more_epochs_only_to_a_table_that_is_still_being_learned(jobs):
    X = numbers(3000, 0)
    noisy = NetRegressor(n_jobs=1).fit(X, X[:, 0] + 3 * numbers(3000, 1)[:, 0])
    assert jobs[-1].settings.max_epochs < noisy.settings_.max_epochs / 2
    exact = NetRegressor(n_jobs=1).fit(X, np.sin(X[:, 0] * X[:, 1] * X[:, 2]))
    assert jobs[-1].settings.max_epochs == exact.settings_.max_epochs
    assert [each.kind for each in exact.model_.members].count("network") == 6  # the refitted ones


def test_the_kernel_member_learns_a_bump_and_holds_no_row():
    X, new = numbers(1000, 0), numbers(500, 1)
    model = NetClassifier(preset="fast", max_epochs=1).fit(X, np.hypot(*X.T[:2]) < 1).model_
    kernel, weight = of_kind(model, "kernel")
    outputs = kernel.outputs(model.encoder.encode(new))[:, 0]
    assert weight > 0.5
    assert roc_auc_score(np.hypot(*new.T[:2]) < 1, outputs) > 0.99
    scales = kernel.tensors["numbers.scale"]
    assert scales[:2].min() > 3 * scales[2:5].max()
    rows = model.encoder.encode(X).numbers * scales
    assert cdist(kernel.tensors["kernel.centres"][:, : len(scales)], rows).min() > 1e-4


def test_far_more_columns_than_rows_give_a_slim_model_as_good_as_ridge():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(400, 1))
    X = rng.normal(size=(400, 1100)) + 0.3 * factor * rng.normal(size=1100)
    y = factor[:, 0] + rng.normal(0, 0.3, 400)
    model, ridge = NetRegressor(preset="fast").fit(X[:60], y[:60]), Ridge().fit(X[:60], y[:60])
    assert model.score(X[60:], y[60:]) > ridge.score(X[60:], y[60:]) - 0.03
    n_weights = sum(t.size for each in model.model_.members for t in each.tensors.values())
    assert n_weights < 250 * X.shape[1]


def test_no_variant_overrides_what_the_user_set(jobs, toy):
    NetRegressor(preset="fast", dropout=0.2, learning_rate=0.01).fit(toy.X, toy.regression)
    assert {(job.settings.dropout, job.settings.learning_rate) for job in jobs} == {
        ((0.2, 0.2, 0.2), 0.01)
    }


def test_members_go_to_trials_in_proportion():
    first, second, third = (trials.Trial({}, None) for _ in range(3))
    allotted = trials.allot([first, second, third], np.array([0.7, 0.3, 0.0]), 10)
    assert [allotted.count(each) for each in (first, second, third)] == [7, 3, 0]


def test_best_searches_only_what_was_left_unset(jobs, toy):
    fixed = {"hidden": (8,), "activation": "relu", "dropout": 0.0, "max_epochs": 20}
    model = NetRegressor(preset="best", time_limit=6, **fixed).fit(toy.X, toy.regression)
    searched = model.model_.about["trials"]
    assert sum(each["share"] for each in searched) == pytest.approx(1)
    assert not any(each["settings"].keys() & fixed for each in searched)
    assert {job.settings.hidden for job in jobs} == {(8,)}
    assert model.score(toy.X, toy.regression) > 0.4


def test_best_needs_a_finite_time_limit(toy):
    with pytest.raises(RownetError, match="time_limit"):
        NetRegressor(preset="best", time_limit=np.inf).fit(toy.X, toy.regression)


def test_budgets_grow_with_the_table_but_no_faster():
    def rows_seen(n_rows):
        settings = resolve({}, Shape("regression", n_rows))
        return n_rows * settings.max_epochs

    for n_rows in (100, 1000, 10_000, 100_000, 1_000_000):
        assert 2 < rows_seen(10 * n_rows) / rows_seen(n_rows) <= 10


@pytest.mark.parametrize("name", ["learning_rate", "weight_decay"])
def test_a_very_long_run_takes_gentler_steps_unless_told_otherwise(name):
    def value(n_rows, **given):
        return getattr(resolve(given, Shape("regression", n_rows)), name)

    assert value(1000) == value(1_000_000) > 3 * value(20_000_000)
    assert value(20_000_000, **{name: 0.5}) == 0.5


@pytest.mark.parametrize("settings", [{}, {"preset": "best", "time_limit": 3, "hidden": (8,)}])
@pytest.mark.parametrize("lone_class", [0, 2, 4])
def test_ten_rows_and_a_class_of_one(settings, lone_class):
    y = np.repeat([1, 3, lone_class], [5, 4, 1])
    model = NetClassifier(**settings).fit(numbers(10, 0), y)
    assert model.classes_.tolist() == sorted(set(y))
    np.testing.assert_allclose(model.predict_proba(numbers(5, 1)).sum(axis=1), 1)


def test_members_that_ctrl_c_cut_short_do_not_join_finished_ones(toy):
    def interrupt(epoch):
        if epoch.member == 3:
            raise KeyboardInterrupt

    model = NetRegressor(n_jobs=1, callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        model.fit(toy.X, toy.regression)
    assert set(model.history_["member"]) == {0, 1}  # the one variant that finished two folds


def test_probabilities_reach_their_ends_without_validation_rows():
    X = numbers(2000, 0)
    model = NetClassifier(n_members=1, validation_fraction=0).fit(X, X[:, 0] > 0)
    chances = model.predict_proba(numbers(500, 1))[:, 1]
    assert np.median(np.minimum(chances, 1 - chances)) < 0.01


@pytest.mark.parametrize("settings", [{"scale_target": False}, {"optimizer": "sgd"}])
def test_the_recipe_bears_other_settings(settings):
    X, new = numbers(2000, 0), numbers(500, 1)
    model = NetRegressor(n_members=1, **settings).fit(X, 5000 + 3 * X[:, 0])
    assert model.score(new, 5000 + 3 * new[:, 0]) > 0.9


def test_a_warm_start_on_other_rows_keeps_its_shape_range_and_intervals():
    X, more = numbers(2900, 0), numbers(3100, 1) / 2
    model = NetRegressor(preset="fast", max_epochs=3, warm_start=True).fit(X, X[:, 0])
    before = model.model_
    after = model.fit(more, more[:, 0]).model_
    assert after.n_members == before.n_members
    np.testing.assert_array_equal(after.head.bounds, before.head.bounds)
    np.testing.assert_array_equal(
        after.head.distributions[0].table, before.head.distributions[0].table
    )
    with pytest.raises(RownetError, match="poisson"):
        model.set_params(loss="poisson").fit(more, np.abs(more[:, 0]))
