"""Small tables and networks that the tests of training share, so that few programs are compiled."""

import signal
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import rownet

SHARED = {"batch_size": 32, "max_epochs": 5, "learning_rate": 0.01}


@pytest.fixture(scope="session", autouse=True)
def own_compile_cache(tmp_path_factory, worker_id):
    """Not the user's, but one for all of xdist's workers, whose folders have one parent."""
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROWNET_CACHE", str((own.parent if worker_id != "master" else own) / "cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell starts its background jobs with Ctrl-C ignored, and some tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def toy():
    """200 rows of 5 numbers, and a target of each kind."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    noisy = X[:, :3] + rng.normal(0, 0.7, (200, 3))
    return SimpleNamespace(
        X=X,
        binary=np.where(noisy[:, 0] > 0.5, "yes", "no"),
        multiclass=noisy.argmax(axis=1),
        multilabel=(noisy > 0).astype(int),
        regression=50 + 10 * noisy[:, 0],
    )


@pytest.fixture(scope="session")
def built_in():
    layers = {"preset": "plain", "hidden": (16,), "batch_norm": True, "dropout": 0.1}
    return SimpleNamespace(
        classifier=partial(rownet.NetClassifier, **layers, **SHARED),
        regressor=partial(rownet.NetRegressor, **layers, **SHARED),
        module=None,
    )


@pytest.fixture(scope="session")
def own_module():
    import torch
    from sample_module import small_module

    from rownet.torch import TorchClassifier, TorchRegressor

    torch.set_num_threads(1)  # more threads only slow networks this small
    return SimpleNamespace(
        classifier=partial(TorchClassifier, module=small_module, **SHARED),
        regressor=partial(TorchRegressor, module=small_module, **SHARED),
        module=small_module,
    )


@pytest.fixture(params=["built_in", "own_module"])
def net(request):
    """The same network as either kind of estimator: call .classifier or .regressor."""
    return request.getfixturevalue(request.param)
