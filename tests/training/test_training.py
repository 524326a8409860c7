"""The settings of a run, on both kinds of estimator."""

import sys
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_squared_error
from torch import nn

import rownet
from rownet import RownetError


def test_the_history_is_a_table_with_one_best_epoch_for_each_member(net, toy):
    model = net.classifier(n_members=2, metrics=["accuracy"]).fit(toy.X, toy.multiclass)
    history = pd.DataFrame(model.history_)
    assert list(history) == [
        *("member", "epoch", "train_loss", "val_loss", "train_accuracy", "val_accuracy"),
        *("learning_rate", "seconds", "best"),
    ]
    assert history.member.tolist() == [0] * 5 + [1] * 5
    assert history.epoch.tolist() == [1, 2, 3, 4, 5] * 2
    assert list(history.index[history.best]) == list(history.groupby("member").val_loss.idxmin())
    assert model.history_.to_polars().shape == history.shape


def test_the_summary_lists_shapes_and_parameters(net, toy):
    model = net.classifier().fit(toy.X, toy.multiclass)
    first, last = model.model_.layers()
    assert first[1:] == (5, 16, 5 * 16 + 16 + 2 * 16, "relu", True, 0.1, False)
    assert last[1:4] == (16, 3, 16 * 3 + 3)
    assert model.summary().splitlines()[-1].split() == ["total", "179"]


def test_own_validation_rows_are_scored_and_never_trained_on(net, toy):
    X, y, X_val, y_val = toy.X[:150], toy.regression[:150], toy.X[150:], toy.regression[150:]
    model = net.regressor(restore_best=False).fit(X, y, X_val=X_val, y_val=y_val)
    without = net.regressor(validation_fraction=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(X_val), without.predict(X_val))
    scaled_error = mean_squared_error(y_val, model.predict(X_val)) / y.var()
    assert model.history_["val_loss"][-1] == pytest.approx(scaled_error, rel=1e-4)
    assert "val_loss" not in without.history_
    assert without.history_["best"] == [False] * 4 + [True]


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate": 0.02},
        {"momentum": 0},
        {"weight_decay": 0.1},
        {"schedule": "cosine"},
        {"shuffle": False},
        {"scaling": "minmax"},
        {"scaling": "robust"},
        {"scale_target": False},
        {"columns": {1: "drop"}},
        {"validation_fraction": 0.5},
        {"batch_size": "full"},
        {"n_members": 2},
        {"random_state": 1},
        {"random_state": None},
    ],
    ids=str,
)
def test_a_setting_changes_the_model(net, toy, change):
    usual = net.regressor().fit(toy.X, toy.regression).predict(toy.X)
    changed = net.regressor(**change).fit(toy.X, toy.regression).predict(toy.X)
    assert np.abs(changed - usual).max() > 0.01


def test_off_values_and_ways_of_watching_change_nothing(net, toy):
    off = {"weight_decay": 0, "l1": 0, "schedule": "constant", "patience": 0, "metrics": ()}
    off |= {"time_limit": float("inf"), "class_weight": "none", "callbacks": [], "threshold": 0.5}
    watched = {"metrics": ["f1"], "verbose": 2, "callbacks": [lambda epoch: not epoch.model()]}
    usual = net.classifier().fit(toy.X, toy.binary).predict_proba(toy.X)
    for settings in (off, watched):
        model = net.classifier(**settings).fit(toy.X, toy.binary)
        np.testing.assert_array_equal(model.predict_proba(toy.X), usual)


def test_dropout_raises_the_training_loss_and_is_off_when_predicting(built_in, toy):
    little, much = (built_in.regressor(dropout=p).fit(toy.X, toy.regression) for p in (0.1, 0.9))
    assert much.history_["train_loss"][-1] > 1.5 * little.history_["train_loss"][-1]
    np.testing.assert_array_equal(much.predict(toy.X), much.predict(toy.X))


def test_class_weights_equal_the_same_sample_weights(net, toy):
    by_class = net.classifier(class_weight={"yes": 8}).fit(toy.X, toy.binary)
    by_row = net.classifier().fit(toy.X, toy.binary, np.where(toy.binary == "yes", 8, 1))
    np.testing.assert_allclose(by_class.predict_proba(toy.X), by_row.predict_proba(toy.X), 1e-5)
    models = [net.classifier(class_weight=each) for each in ("none", "balanced")]
    shares = [each.fit(toy.X, toy.binary).predict_proba(toy.X)[:, 1].mean() for each in models]
    assert shares[0] < shares[1] < by_class.predict_proba(toy.X)[:, 1].mean()


def test_the_threshold_applies_to_the_positive_class(net, toy):
    model = net.classifier(threshold=0.8, positive="no").fit(toy.X, toy.binary)
    expected = np.where(model.predict_proba(toy.X)[:, 0] > 0.8, "no", "yes")
    np.testing.assert_array_equal(model.predict(toy.X), expected)
    assert net.classifier(threshold="recall").fit(toy.X, toy.binary).model_.threshold < 0.5


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1, 1, 1, 1]),
        ("linear:warmup=0", [7 / 8, 5 / 8, 3 / 8, 1 / 8]),
        (rownet.Linear(warmup=0.5, final=0.5), [0.25, 0.75, 0.875, 0.625]),
        ("cosine", [0.9619, 0.6913, 0.3087, 0.0381]),
        (rownet.OneCycle(peak=0.25, start=0.2, final=0), [0.6, 0.9330, 0.5, 0.0670]),
    ],
    ids=str,
)
def test_schedules_give_the_rate_at_the_middle_of_each_step(net, toy, schedule, factors):
    model = net.regressor(schedule=schedule, max_epochs=4).fit(toy.X[:40], toy.regression[:40])
    assert model.history_["learning_rate"] == pytest.approx(0.01 * np.array(factors), abs=1e-6)


def test_callbacks_see_every_epoch_and_can_stop_the_run(net, toy):
    scores, losses = [], []

    def watch(epoch):
        scores.append(epoch.scores["val_loss"])
        losses.append(log_loss(toy.binary[150:], epoch.model().predict_proba(toy.X[150:])))

    model = net.classifier(callbacks=[lambda epoch: epoch.epoch == 3, watch])
    model.fit(toy.X[:150], toy.binary[:150], X_val=toy.X[150:], y_val=toy.binary[150:])
    assert model.history_["epoch"] == [1, 2, 3]
    assert scores == model.history_["val_loss"] == pytest.approx(losses, rel=1e-5)


def test_an_error_in_a_callback_ends_every_member(net, toy):
    epochs = []

    def fail_in_one(epoch):
        epochs.append(epoch.epoch)
        if epoch.member == 1:
            raise ZeroDivisionError

    model = net.classifier(n_members=2, n_jobs=2, max_epochs=5000, callbacks=[fail_in_one])
    with pytest.raises(ZeroDivisionError):
        model.fit(toy.X, toy.binary)
    assert max(epochs) < 5000


def test_warm_starts_add_up_to_one_longer_run(net, toy):
    steady = {"optimizer": "sgd", "shuffle": False, "validation_fraction": 0}
    steady |= {"module": nn.Linear} if net.module else {"hidden": ()}
    whole = net.regressor(max_epochs=4, **steady).fit(toy.X, toy.regression)
    halves = net.regressor(max_epochs=2, warm_start=True, **steady)
    halves.fit(toy.X, toy.regression).fit(toy.X, toy.regression)
    np.testing.assert_array_equal(halves.predict(toy.X), whole.predict(toy.X))
    assert halves.history_["epoch"] == [1, 2, 3, 4]
    assert halves.history_["best"] == [False, False, False, True]


def test_a_warm_start_refuses_another_network_or_other_classes(net, toy):
    model = net.classifier(warm_start=True).fit(toy.X, toy.multiclass)
    with pytest.raises(RownetError, match="classes"):
        model.fit(toy.X, toy.multiclass + 1)
    other = {"module": nn.Linear} if net.module else {"hidden": (4,)}
    with pytest.raises(RownetError, match=r"hidden|another module"):
        model.set_params(**other).fit(toy.X, toy.multiclass)


def test_a_time_limit_is_shared_between_members(net, toy, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def a_second_passes(epoch):
        now[0] += 1

    model = net.classifier(n_members=2, n_jobs=1, max_epochs=1000, time_limit=20)
    model.set_params(callbacks=[a_second_passes]).fit(toy.X, toy.binary)
    assert np.bincount(model.history_["member"]) == pytest.approx([10, 10], abs=1)
    assert now[0] <= 21


def test_verbose_gives_silence_a_bar_or_a_log(net, toy, capsys, monkeypatch):
    def shown(verbose):
        net.classifier(verbose=verbose, metrics=["f1"]).fit(toy.X, toy.binary)
        out, err = capsys.readouterr()
        assert not out
        return err

    assert shown(0) == ""
    assert shown(1).count("Training [") == 1  # a file gets no redrawing
    assert [line.split()[:2] for line in shown(2).splitlines()] == [["epoch", n] for n in "12345"]
    assert "val_f1" in shown(2)
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    assert "100%" in shown(1).split("\r")[1:][-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizer": "adan"}, "Did you mean 'adam'"),
        ({"optimizer": 3}, "optimizer must be"),
        ({"optimizer": "adagrad", "momentum": 0.9}, "momentum does not apply"),
        ({"learning_rate": 0}, "learning_rate must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"batch_size": 1}, "Batch norm needs at least 2 rows"),
        ({"max_epochs": 2.5}, "max_epochs must be"),
        ({"loss": "huber"}, "classifier's loss"),
        ({"schedule": "plateau:factor=2"}, "factor must be"),
        ({"schedule": "cosine:warmup=1"}, "warmup must be"),
        ({"schedule": "plateau:speed=2"}, "constants of schedule"),
        ({"monitor": "acuracy"}, "Did you mean 'accuracy'"),
        ({"monitor": "f1"}, "does not suit this multiclass"),
        ({"monitor": lambda truth, predicted: 0}, "which way is better"),
        ({"patience": 3, "validation_fraction": 0}, "needs validation rows"),
        ({"threshold": 0.3}, "threshold applies"),
        ({"callbacks": ["stop"]}, "must be a function"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_by_name(net, toy, settings, message):
    with pytest.raises(RownetError, match=message):
        net.classifier(**settings).fit(toy.X, toy.multiclass)
