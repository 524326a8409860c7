"""What goes wrong in training, on both kinds of estimator."""

import itertools
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import torch
from sklearn.model_selection import GridSearchCV

from rownet import RownetError
from rownet.errors import DivergenceError


@pytest.mark.parametrize("n_rows", [3, 10, 33, 65])
@pytest.mark.parametrize("validation_fraction", [0, 0.2])
def test_few_rows_and_a_last_batch_of_one_with_batch_norm(net, toy, n_rows, validation_fraction):
    X, y = toy.X[:n_rows], toy.regression[:n_rows]
    model = net.regressor(validation_fraction=validation_fraction, max_epochs=15).fit(X, y)
    assert model.history_["train_loss"][-1] < model.history_["train_loss"][0]
    assert np.isfinite(model.predict(toy.X)).all()


@pytest.mark.parametrize("n_members", [1, 5])
@pytest.mark.parametrize("y", [[0] * 9 + [1], [0] * 5 + [1] * 4 + [2], [0, 1, 2]], ids=str)
def test_a_class_with_one_row_is_kept_and_learned(net, toy, y, n_members):
    X = toy.X[: len(y)]
    model = net.classifier(n_members=n_members, max_epochs=25, restore_best=False).fit(X, y)
    assert model.classes_.tolist() == sorted(set(y))
    assert model.predict(X)[-1] == y[-1]


@pytest.mark.parametrize(
    "settings", [{}, {"validation_fraction": 0}, {"n_members": 2, "n_jobs": 2}]
)
def test_divergence_names_the_epoch_and_a_remedy_and_leaves_no_model(net, toy, settings):
    model = net.regressor(optimizer="sgd", learning_rate=1e4, metrics=["mae"], **settings)
    with pytest.raises(DivergenceError, match=r"epoch \d+.*learning_rate below 10000"):
        model.fit(toy.X, toy.regression)
    assert not hasattr(model, "model_")


def test_divergence_in_the_very_last_step_is_noticed(net, toy):
    one_step = {"max_epochs": 1, "validation_fraction": 0, "scale_target": False}
    model = net.regressor(optimizer="sgd", learning_rate=1e38, **one_step)
    with pytest.raises(DivergenceError, match=r"epoch 1.*scale_target=True"):
        model.fit(toy.X[:32], toy.regression[:32])


def press_ctrl_c():
    time.sleep(0.2)  # until the main thread has started every member, if it is not this one
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize("way", ["patience", "max_epochs", "deadline", "callback", "ctrl_c"])
def test_every_way_out_restores_the_best_weights_and_statistics(net, toy, way, monkeypatch):
    seen, now = [], [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def watch(epoch):
        seen.append(epoch.model().predict(toy.X))
        now[0] += 1
        if way == "ctrl_c" and epoch.epoch == 12:
            press_ctrl_c()
        return way == "callback" and epoch.epoch == 12

    limits = {"patience": {"patience": 4}, "max_epochs": {"max_epochs": 12}}
    limits["deadline"] = {"time_limit": 12}
    model = net.regressor(callbacks=[watch], **({"max_epochs": 500} | limits.get(way, {})))
    # The better it learns the training rows, the worse it does on these.
    against = {"X_val": toy.X, "y_val": 100 - toy.regression}
    if way == "ctrl_c":
        with pytest.raises(KeyboardInterrupt):
            model.fit(toy.X, toy.regression, **against)
    else:
        model.fit(toy.X, toy.regression, **against)
    best = int(np.argmin(model.history_["val_loss"]))
    assert len(seen) == (best + 5 if way == "patience" else pytest.approx(12, abs=1))
    assert model.history_["best"].index(True) == best < len(seen) - 1
    np.testing.assert_array_equal(model.predict(toy.X), seen[best])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_every_member_and_the_enclosing_search(net, toy, n_jobs):
    starts, calls = [], itertools.count()

    def watch(epoch):
        starts.extend([epoch.member] * (epoch.epoch == 1))
        if next(calls) == 6:
            press_ctrl_c()

    model = net.classifier(callbacks=[watch], n_members=3, n_jobs=n_jobs, max_epochs=5000)
    search = GridSearchCV(model, {"learning_rate": [0.01, 0.02]}, cv=2)
    with pytest.raises(KeyboardInterrupt):
        search.fit(toy.X, toy.binary)
    assert len(starts) <= n_jobs
    assert not any(thread.name.startswith("rownet") for thread in threading.enumerate())


ENDLESS = """
import numpy as np, rownet, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
X = np.random.default_rng(0).normal(size=(5000, 2))
started = lambda epoch: print(flush=True) if epoch.epoch == 1 else None
model = rownet.NetRegressor(preset="plain", hidden=(), max_epochs=10**9, callbacks=[started])
try:
    model.fit(X, X[:, 0])
finally:
    print(len(model.predict(X)))
"""


def test_ctrl_c_from_outside_exits_non_zero_and_leaves_a_model():
    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].split() == [b"5000"]
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT


def test_a_second_fit_starts_afresh(net, toy):
    fresh = net.classifier().fit(toy.X, toy.binary)
    used = net.classifier().fit(toy.X[:90, :3], toy.multiclass[:90]).fit(toy.X, toy.binary)
    np.testing.assert_array_equal(used.predict_proba(toy.X), fresh.predict_proba(toy.X))
    assert used.history_["val_loss"] == fresh.history_["val_loss"]


def test_global_random_state_is_neither_used_nor_changed_at_any_n_jobs(net, toy):
    def states():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return random.getstate(), str(numpy_state), torch.get_rng_state().tolist()

    answers = []
    for n_jobs in (1, 3):
        torch.rand(1)
        before = states()
        model = net.classifier(n_members=3, n_jobs=n_jobs).fit(toy.X, toy.binary)
        answers.append(model.predict_proba(toy.X))
        assert states() == before
    np.testing.assert_array_equal(*answers)


def test_a_failed_fit_keeps_the_previous_model(net, toy):
    model = net.classifier().fit(toy.X, toy.binary)
    before = model.predict_proba(toy.X)
    with pytest.raises(RownetError):
        model.set_params(monitor="unknown").fit(toy.X, toy.multiclass)
    np.testing.assert_array_equal(model.predict_proba(toy.X), before)
