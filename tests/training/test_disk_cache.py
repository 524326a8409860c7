"""Compiled programs outlive their process, and nothing in the folder can make a fit fail."""

import os

import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

from rownet.training.compiled import disk_cache, programs


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROWNET_CACHE", str(tmp_path))
    jax_folder = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", None)
    compilation_cache.reset_cache()
    yield tmp_path / "programs"
    jax.config.update("jax_compilation_cache_dir", jax_folder)
    compilation_cache.reset_cache()


def was_compiled(description="doubling"):
    compiled = []

    def compile_program():
        compiled.append(True)
        return jax.jit(lambda x: 2 * x).lower(np.float32(0)).compile()

    program = disk_cache.load_or_compile(description, jax.devices("cpu")[0], compile_program)
    assert program(np.float32(4)) == 8
    return bool(compiled)


def test_a_fit_from_a_kept_program_is_the_same(folder, built_in, toy, monkeypatch):
    estimator = built_in.regressor(hidden=(7,), random_state=0)
    first = estimator.fit(toy.X, toy.regression).predict(toy.X)
    programs._compile.cache_clear()
    monkeypatch.setattr(programs, "run_steps", None)  # so that tracing again would fail
    np.testing.assert_array_equal(estimator.fit(toy.X, toy.regression).predict(toy.X), first)


def test_a_damaged_program_is_compiled_again(folder):
    assert [was_compiled(), was_compiled()] == [True, False]
    (path,) = folder.iterdir()
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert [was_compiled(), was_compiled()] == [True, False]


def test_the_least_recently_used_program_makes_room(folder, monkeypatch):
    was_compiled("first"), was_compiled("second")
    sizes = [path.stat().st_size for path in folder.iterdir()]
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 1.25 * sum(sizes))
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    assert [was_compiled("first"), was_compiled("third")] == [False, True]
    assert [was_compiled("first"), was_compiled("second")] == [False, True]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_folder_that_others_can_write_to_is_not_trusted(folder):
    was_compiled()
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert was_compiled()


@pytest.mark.parametrize("choice", ["off", "a file"])
def test_nothing_is_kept_when_switched_off_or_without_a_folder(folder, monkeypatch, choice):
    monkeypatch.chdir(folder.parent)
    (folder.parent / "a file").touch()
    monkeypatch.setenv("ROWNET_CACHE", choice)
    assert [was_compiled(), was_compiled()] == [True, True]
    assert [path.name for path in folder.parent.iterdir()] == ["a file"]
