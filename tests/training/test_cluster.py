"""A real cluster: two worker processes on loopback."""

import os
import signal
import socket
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sample_tables import mixed_frame, shared_classifier
from sklearn.base import clone

from rownet import RownetError, cross_validate
from rownet.training import cluster
from rownet.training.cluster import connected
from rownet.training.executor import Executor

X, SIGNAL = mixed_frame()
Y = np.where(SIGNAL > 1, "yes", "no")
ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}
ENDLESS = 10**6


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as workers,
        Client(workers) as client,
    ):
        yield client


def estimator(**settings):
    return clone(shared_classifier()).set_params(**settings)


def assert_same_model(one, other):
    assert one.model_.n_members == other.model_.n_members
    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(X))
    assert one.history_["val_loss"] == other.history_["val_loss"]


def started(client, name):
    """The workers that are running tasks of this name."""
    running = client.run(lambda dask_worker: [task.key for task in dask_worker.state.executing])
    return [worker for worker, keys in running.items() if any(name in key for key in keys)]


def when_training(client, act):
    def wait():
        give_up = time.monotonic() + 120
        while not (workers := started(client, "train_member")) and time.monotonic() < give_up:
            time.sleep(0.01)
        act(workers[0])

    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    return thread


def test_the_same_model_from_both_workers_and_data_sent_once(client, monkeypatch, capsys):
    local, sent, send = estimator(n_members=4).fit(X, Y), [], cluster.sent_once
    monkeypatch.setattr(cluster, "sent_once", lambda value: sent.append(value) or send(value))
    run = Executor.run
    monkeypatch.setattr(
        Executor,
        "run",
        lambda executor, jobs, *_: run(executor, jobs[:1]) + run(executor, jobs[1:]),
    )
    with joblib.parallel_config(backend="dask"):
        remote = estimator(n_members=4, verbose=2).fit(X, Y)
    assert_same_model(remote, local)
    assert len(sent) == 1
    assert all(client.run(lambda: "rownet.training.compiled" in sys.modules).values())
    assert capsys.readouterr().err.count("val_loss") == len(local.history_["epoch"])


def test_folds_nest_their_members_and_score_as_here(client):
    options = {"folds": 3, "baselines": "constant"}
    local = cross_validate(estimator(), X, Y, **options)
    with connected(client.scheduler.address):
        remote = cross_validate(estimator(), X, Y, **options)
    assert remote.scores == local.scores


def test_a_time_limit_ends_an_endless_fit(client):
    with connected(client.scheduler.address):
        fitted = estimator(max_epochs=ENDLESS, time_limit=1).fit(X, Y)
    assert 0 < max(fitted.history_["epoch"]) < ENDLESS


def test_ctrl_c_stops_the_workers_and_keeps_the_best_weights(client):
    endless = estimator(max_epochs=ENDLESS)

    def interrupt(worker):
        time.sleep(0.5)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    when_training(client, interrupt)
    with joblib.parallel_config(backend="dask"), pytest.raises(KeyboardInterrupt):
        endless.fit(X, Y)
    assert not started(client, "train_member")
    assert np.isfinite(endless.predict_proba(X)).all()


@pytest.mark.slow
def test_a_finished_member_is_forgotten_so_that_a_lost_worker_cannot_rerun_it(client, monkeypatch):
    futures, wait = [], cluster.Cluster._wait  # as a traceback or a cycle may keep them alive
    monkeypatch.setattr(cluster.Cluster, "_wait", lambda c, f: futures.append(f) or wait(c, f))
    with joblib.parallel_config(backend="dask"):
        estimator().fit(X, Y)
    client.submit(int, pure=False).result()  # the scheduler has now read all earlier messages
    known = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
    assert futures
    assert not {future.key for future in futures} & set(known)


def test_an_error_on_a_worker_comes_back_as_itself(client):
    def failing_score(y_true, y_predicted):
        raise ZeroDivisionError

    with joblib.parallel_config(backend="dask"), pytest.raises(ZeroDivisionError):
        estimator(metrics=[failing_score]).fit(X, Y)


@pytest.mark.parametrize("name", ["callbacks", "checkpoint"])
def test_what_needs_this_machine_is_refused_by_name(client, name, tmp_path):
    value = {"callbacks": [print], "checkpoint": tmp_path / "run"}[name]
    with (
        joblib.parallel_config(backend="dask"),
        pytest.raises(RownetError, match=f"^{name} cannot"),
    ):
        estimator(**{name: value}).fit(X, Y)


def test_the_same_model_when_the_worker_with_the_data_is_killed(client):
    settings = {"n_members": 4, "max_epochs": 40}
    local, pids, killed = estimator(**settings).fit(X, Y), client.run(os.getpid), []

    def kill(worker):
        holders = [each for each, keys in client.has_what().items() if "unchanged" in str(keys)]
        killed.append(holders[0])
        os.kill(pids[holders[0]], signal.SIGKILL)

    when_training(client, kill)
    with joblib.parallel_config(backend="dask"):
        remote = estimator(**settings).fit(X, Y)
        assert killed
    assert killed[0] not in client.nthreads()
    assert_same_model(remote, local)


def test_a_scheduler_that_is_absent_or_has_no_workers_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(RownetError, match="No Dask scheduler"), connected(address, 0.2):
            pass
    with (
        LocalCluster(n_workers=0, **ON_LOOPBACK) as empty,
        pytest.raises(RownetError, match="has no workers"),
        connected(empty.scheduler_address, 1),
    ):
        pass
