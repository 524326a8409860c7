"""One compiled program serves every member, fold and later fit of a shape."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
import pytest
from sample_tables import mixed_frame
from sklearn.model_selection import KFold

from rownet import NetClassifier, NetRegressor, RownetError
from rownet.training.compiled import CompiledBackend, programs

COMPILING = "/jax/core/compile/backend_compile_duration"


@pytest.fixture
def compilations(monkeypatch):
    """Everything that JAX compiles, by its own report."""
    monkeypatch.setenv("ROWNET_CACHE", "off")
    events = []

    def listen(event, seconds, **details):
        if event == COMPILING:
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("preset", ["plain", "default"])
def test_five_folds_compile_one_program(compilations, preset):
    frame, signal = mixed_frame(800)
    frame.loc[:1, "plan"] = ["seen once", "also seen once"]  # so that folds differ in width
    frame.loc[2, "age"] = np.nan
    widths = set()
    for train, _ in KFold(5).split(frame):
        model = NetRegressor(preset=preset, hidden=(13,), max_epochs=2)
        model.fit(frame.iloc[train], signal[train])
        widths.add(model.model_.layers()[-2].n_inputs)
    assert len(widths) > 1
    assert len(compilations) == 1


@pytest.mark.parametrize("preset", ["plain", "default"])
def test_other_rates_seeds_and_row_counts_compile_nothing(compilations, toy, preset):
    shape = {"preset": preset, "hidden": (11,), "batch_size": 32, "max_epochs": 2}
    first = NetClassifier(**shape, dropout=0.1).fit(toy.X, toy.binary)
    assert len(compilations) == 1
    hyperparameters = {
        "learning_rate": 0.003,
        "random_state": 5,
        "weight_decay": 0.2,
        "momentum": 0.5,
    }
    second = NetClassifier(**shape, **hyperparameters, dropout=0.3, schedule="cosine")
    second.fit(toy.X[:130], toy.binary[:130])
    assert len(compilations) == 1
    assert not np.allclose(first.predict_proba(toy.X), second.predict_proba(toy.X))


class Named(NamedTuple):
    name: int
    is_built_in: bool = False


def test_an_option_that_xla_does_not_know_is_left_out(monkeypatch):
    monkeypatch.setitem(programs.CPU_OPTIONS, "xla_cpu_withdrawn_option", True)
    monkeypatch.setattr(programs, "run_steps", lambda config, x: x + 1)
    arguments = [(np.zeros(1, np.float32),)]
    assert programs.program(Named(-1), arguments, jax.devices("cpu")[0])(arguments)[0] == 1


def test_a_plugin_that_fails_to_start_is_named_with_the_way_round(monkeypatch, built_in, toy):
    def failing(*_):
        raise RuntimeError("Unable to initialize backend 'tpu'.")

    monkeypatch.setattr(jax, "devices", failing)
    with pytest.raises(RownetError, match=r"'tpu'.*JAX_PLATFORMS=cpu"):
        built_in.classifier().fit(toy.X, toy.binary)


def test_a_loss_that_compares_rows_is_refused(built_in, toy):
    def pairwise(outputs, targets):
        return (((outputs - outputs.T) - (targets - targets.T)) ** 2).mean()

    with pytest.raises(RownetError, match="each row a loss of its own"):
        built_in.regressor(loss=pairwise).fit(toy.X, toy.regression)


def test_the_oldest_program_is_dropped_when_the_cache_is_full(monkeypatch):
    traced = []
    monkeypatch.setattr(programs, "run_steps", lambda config, x: traced.append(config) or x)
    arguments, cpu = [(np.zeros(1, np.float32),)], jax.devices("cpu")[0]
    names = [Named(at) for at in range(programs.MAX_PROGRAMS + 1)]
    for name in [*names, names[-1], names[0]]:
        programs.program(name, arguments, cpu)
    assert traced == [*names, names[0]]


def test_results_do_not_depend_on_n_jobs(toy):
    one, two = (NetRegressor(preset="fast", n_jobs=n).fit(toy.X, toy.regression) for n in (1, 2))
    np.testing.assert_array_equal(one.predict(toy.X), two.predict(toy.X))


def test_members_batched_as_on_a_gpu_learn_the_same(monkeypatch):
    frame, signal = mixed_frame()
    estimator = NetRegressor(hidden=(8,), n_members=6, max_epochs=8, patience=1, optimizer="adamw")
    alone = estimator.fit(frame, signal).predict(frame)
    sizes, advance = set(), CompiledBackend.advance

    def counting(self, learners, stretches):
        sizes.add(len(learners))
        return advance(self, learners, stretches)

    monkeypatch.setattr(CompiledBackend, "place", lambda *_: ("cpu", 6))
    monkeypatch.setattr(CompiledBackend, "advance", counting)
    np.testing.assert_allclose(estimator.fit(frame, signal).predict(frame), alone, atol=2e-3)
    assert sizes == {6}


def test_batched_members_may_differ_in_their_full_batches(monkeypatch, toy):
    X, y = toy.X[:161], toy.regression[:161]  # folds train on 128 and on 129 rows
    estimator = NetRegressor(
        preset="plain", hidden=(), batch_size="full", n_members=5, max_epochs=2
    )
    alone = estimator.fit(X, y).predict(X)
    monkeypatch.setattr(CompiledBackend, "place", lambda *_: ("cpu", 5))
    np.testing.assert_allclose(estimator.fit(X, y).predict(X), alone, rtol=1e-4)


def has_gpu():
    return jax.default_backend() == "gpu"


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_without_a_gpu_cuda_names_its_extra_and_auto_takes_the_cpu(built_in, toy):
    with pytest.raises(RownetError, match=r"\.\[cuda\]"):
        built_in.classifier(device="cuda").fit(toy.X, toy.binary)
    assert built_in.classifier(device="auto").fit(toy.X, toy.binary).settings_.device == "cpu"


@pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
@pytest.mark.parametrize("preset", ["plain", "default"])
def test_cuda_learns_as_well_as_the_cpu(preset):
    (frame, signal), (new, truth) = mixed_frame(2000), mixed_frame(2000, seed=1)
    cpu, cuda = (NetRegressor(preset=preset, device=d).fit(frame, signal) for d in ("cpu", "cuda"))
    assert replace(cuda.settings_, device="cpu") == cpu.settings_
    assert cuda.score(new, truth) == pytest.approx(cpu.score(new, truth), abs=0.01)
