"""Large arrays on disk."""

import errno
import os

import numpy as np
import pytest

from rownet import RownetError, scratch


@pytest.fixture(autouse=True)
def small_limits(monkeypatch, tmp_path):
    monkeypatch.setattr(scratch, "MAX_ROWS_IN_MEMORY", 10)
    monkeypatch.setattr(scratch, "BYTES_PER_COPY", 100)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_a_large_array_is_a_mapped_file_without_a_name(tmp_path):
    source, rows = np.arange(300.0).reshape(100, 3), np.arange(99, 0, -2)
    taken = scratch.take(source, rows)
    np.testing.assert_array_equal(taken, source[rows])
    np.testing.assert_array_equal(scratch.take(source, source[:, 0] > 50), source[17:])
    assert isinstance(taken.base, np.memmap)
    assert scratch.empty(10, "f4").base is None
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_named(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)
    with pytest.raises(RownetError, match="TMPDIR"):
        scratch.empty(11, "f4")
