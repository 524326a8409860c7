"""A run that is cut off resumes to the same model, and takes no other run's checkpoint."""

import os
import pickle
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import optax
import pytest
import torch
from torch import nn

import rownet
from rownet import RownetError
from rownet.training import checkpoint

RUN = {"n_members": 3, "n_jobs": 1, "max_epochs": 8, "schedule": "plateau:0.5,0,0.05"}

KILLED = """
import os, pickle, signal, sys
from rownet.training import checkpoint
checkpoint.TRAINING_PER_SAVING = 0
model, X, y = pickle.load(sys.stdin.buffer)
die = lambda now: (now.member, now.epoch) == (1, 5) and os.kill(os.getpid(), signal.SIGKILL)
model.set_params(callbacks=[die]).fit(X, y)
"""


@pytest.fixture(autouse=True)
def save_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoint, "TRAINING_PER_SAVING", 0)


def cut_off(model, X, y, at=3):
    def crash(epoch):
        if epoch.epoch == at:
            raise OSError

    with pytest.raises(OSError):
        model.set_params(callbacks=[crash]).fit(X, y)
    return model.set_params(callbacks=None)


def resume(model, X, y):
    """The members and epochs that were still to run."""
    ran = []
    model.set_params(callbacks=[lambda epoch: ran.append((epoch.member, epoch.epoch))]).fit(X, y)
    return ran


def assert_same(resumed, whole, X):
    np.testing.assert_array_equal(resumed.model_.respond(X), whole.model_.respond(X))
    for name in ("member", "epoch", "train_loss", "val_loss", "learning_rate", "best"):
        assert resumed.history_[name] == pytest.approx(whole.history_[name], rel=1e-12)


@pytest.mark.slow
def test_a_killed_run_resumes_where_it_was(net, toy, tmp_path):
    model = net.classifier(checkpoint=tmp_path, **RUN)
    sent = pickle.dumps((model, toy.X, toy.multiclass))
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # as here: PyTorch's sums depend on it
    command, helpers = [sys.executable, "-c", KILLED], Path(__file__).parents[1]
    killed = subprocess.run(command, input=sent, cwd=helpers, env=one_thread)
    assert killed.returncode == -signal.SIGKILL
    ran = resume(model, toy.X, toy.multiclass)
    assert ran == [(1, n) for n in range(5, 9)] + [(2, n) for n in range(1, 9)]
    assert_same(model, net.classifier(**RUN).fit(toy.X, toy.multiclass), toy.X)
    assert len(set(model.history_["learning_rate"])) > 1
    assert resume(model, toy.X, toy.multiclass) == []


def test_the_default_preset_resumes_too(toy, tmp_path):
    make = partial(rownet.NetClassifier, n_members=1, max_epochs=5)
    model = cut_off(make(checkpoint=tmp_path), toy.X, toy.binary)
    assert resume(model, toy.X, toy.binary) == [(0, 3), (0, 4), (0, 5)]
    assert_same(model, make().fit(toy.X, toy.binary), toy.X)


@pytest.mark.parametrize(
    "optimizer",
    ["sgd", "adagrad", "adadelta", "rmsprop", "muon", torch.optim.NAdam, torch.optim.LBFGS],
)
def test_every_pytorch_optimizer_keeps_its_memory(own_module, toy, tmp_path, optimizer):
    if optimizer is torch.optim.LBFGS:
        optimizer = partial(optimizer, max_iter=2, history_size=3)
    make = partial(own_module.regressor, optimizer=optimizer, schedule="cosine", max_epochs=4)
    model = cut_off(make(checkpoint=tmp_path), toy.X, toy.regression)
    assert resume(model, toy.X, toy.regression) == [(0, 3), (0, 4)]
    assert_same(model, make().fit(toy.X, toy.regression), toy.X)


def test_a_checkpoint_of_other_data_or_settings_is_refused(net, toy, tmp_path):
    make = partial(net.regressor, checkpoint=tmp_path)
    X, y = toy.X, toy.regression
    make().fit(X, y)
    one_cell = X.copy()
    one_cell[7, 2] += 1
    for data in ((one_cell, y), (X, y[::-1]), (X, y, np.arange(1, 201)), (X[1:], y[1:])):
        with pytest.raises(RownetError, match="other data"):
            make().fit(*data)
    for name, value in {"learning_rate": 0.5, "random_state": 1, "schedule": "cosine"}.items():
        with pytest.raises(RownetError, match=rf"other settings \({name}\)"):
            make(**{name: value}).fit(X, y)
    assert resume(make(n_jobs=2, verbose=1, time_limit=1e6), X, y) == []


def scaled_loss(factor):
    return lambda outputs, encoded_targets: factor * (outputs - encoded_targets) ** 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"optimizer": optax.sgd(0.01)}, {"optimizer": optax.sgd(0.02)}),
        ({"loss": scaled_loss(1)}, {"loss": scaled_loss(2)}),
    ],
)
def test_functions_of_one_name_are_told_apart(built_in, toy, tmp_path, first, second):
    make = partial(built_in.regressor, checkpoint=tmp_path, learning_rate=None, hidden=())
    make(**first).fit(toy.X, toy.regression)
    assert resume(make(**first), toy.X, toy.regression) == []
    with pytest.raises(RownetError, match="other settings"):
        make(**second).fit(toy.X, toy.regression)


def two_layers(activation):
    return lambda n_in, n_out: nn.Sequential(nn.Linear(n_in, 4), activation(), nn.Linear(4, n_out))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"module": two_layers(nn.ReLU)}, {"module": two_layers(nn.Tanh)}),
        ({"module": nn.Linear(5, 1)}, {"module": nn.Linear(5, 1)}),  # other starting weights
        ({"loss": nn.HuberLoss(delta=1.0)}, {"loss": nn.HuberLoss(delta=0.1)}),
        ({"optimizer": partial(torch.optim.SGD, momentum=0.5)}, {"optimizer": torch.optim.SGD}),
    ],
)
def test_a_checkpoint_of_another_module_is_refused(own_module, toy, tmp_path, first, second):
    own_module.regressor(checkpoint=tmp_path, **first).fit(toy.X, toy.regression)
    with pytest.raises(RownetError, match="checkpoint"):
        own_module.regressor(checkpoint=tmp_path, **second).fit(toy.X, toy.regression)


def test_each_warm_start_trains_on(net, toy, tmp_path):
    model = net.regressor(checkpoint=tmp_path, warm_start=True).fit(toy.X, toy.regression)
    assert len(resume(model, toy.X, toy.regression)) == 5


def test_a_damaged_checkpoint_or_a_file_is_refused(net, toy, tmp_path):
    model = net.regressor(checkpoint=tmp_path).fit(toy.X, toy.regression)
    (saved,) = tmp_path.glob("member*")
    saved.write_bytes(saved.read_bytes()[:-9])
    with pytest.raises(RownetError, match="damaged"):
        model.fit(toy.X, toy.regression)
    with pytest.raises(RownetError, match="Name a folder"):
        model.set_params(checkpoint=saved).fit(toy.X, toy.regression)
