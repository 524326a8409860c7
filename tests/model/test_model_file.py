import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_tables import encoder_of, mixed_frame, shared_classifier
from sklearn.base import clone

from rownet import RownetError, load
from rownet.atomic import replacing
from rownet.model import archive

X, SIGNAL = mixed_frame()
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.rownet"
    shared_classifier().save(path)
    return path


def header_size(contents):
    return 8 + int.from_bytes(contents[:8], "little")


def everything_in(path):
    description, folders = archive.read_archive(path, "model")
    tensors = {(f, name): each for f in folders for name, each in folders[f].items()}
    return description, {key: (t.dtype, t.shape, t.tobytes()) for key, t in tensors.items()}


def test_a_moved_file_that_is_saved_again_holds_the_same_model(saved, tmp_path):
    load(saved).save(tmp_path / "again")
    moved = (tmp_path / "again").rename(tmp_path / "größe [1].bin")
    assert everything_in(moved) == everything_in(saved)
    model = pickle.loads(pickle.dumps(load(moved)))
    moved.write_bytes(b"")
    np.testing.assert_array_equal(model.predict_proba(X), shared_classifier().predict_proba(X))


@pytest.mark.parametrize(
    "classes",
    [[False, True], [-1.0, 1.0], np.uint64([0, 2**64 - 1]), np.array(["007", "é\n\0"], object)],
)
def test_labels_keep_their_values_and_types(classes, tmp_path):
    model = shared_classifier().model_
    model = replace(model, head=replace(model.head, classes=np.array(classes), threshold=0.3))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        load(tmp_path / "model").predict(X), model.predict(X), strict=True
    )


@settings(seeded, max_examples=30)
@given(name=st.text(), cells=st.lists(st.text(), min_size=1))
def test_any_names_and_levels_survive(saved, name, cells):
    table = {f"{name}.": cells}
    encoder = encoder_of(table, **dict.fromkeys(table, "category"))
    replace(shared_classifier().model_, encoder=encoder).save(saved.with_name("text"))
    assert load(saved.with_name("text")).encoder.schema == encoder.schema


@seeded
@given(data=st.data(), flip=st.integers(1, 255) | st.sampled_from([1, 2, 4]))
def test_a_flipped_byte_is_refused_or_harmless(saved, data, flip):
    contents, damaged = bytearray(saved.read_bytes()), saved.with_name("flipped")
    end = data.draw(st.sampled_from([64, header_size(contents), len(contents)]))
    contents[data.draw(st.randoms(use_true_random=True)).randrange(end)] ^= flip
    damaged.write_bytes(contents)
    try:
        load(damaged)
    except RownetError as refusal:
        assert str(damaged) in str(refusal)
    else:
        assert everything_in(damaged) == everything_in(saved)


@settings(seeded, max_examples=60)
@given(share=st.floats(0, 1, exclude_max=True))
def test_a_file_cut_short_is_refused(saved, share):
    contents, cut = saved.read_bytes(), saved.with_name("cut")
    cut.write_bytes(contents[: min(int(share * len(contents)), len(contents) - 1)])
    with pytest.raises(RownetError, match="damaged or cut short"):
        load(cut)


def test_other_files_are_refused(tmp_path):
    path, foreign = tmp_path / "other", safetensors.numpy.save({"weight": np.ones(3)})
    for contents in (b"a,b\n1,2\n", pickle.dumps({"a": 1}), foreign):
        path.write_bytes(contents)
        with pytest.raises(RownetError, match="not a rownet model file"):
            load(path)
    archive.write_archive(path, "checkpoint", {}, {})
    with pytest.raises(RownetError, match="not a rownet model file"):
        load(path)
    for absent in (tmp_path / "absent", tmp_path):
        with pytest.raises(RownetError, match="There is no model file"):
            load(absent)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(archive, "FORMAT", archive.FORMAT + 1)
        shared_classifier().save(tmp_path / "model")
    with pytest.raises(RownetError, match=r"newer rownet.*Upgrade"):
        load(tmp_path / "model")


def test_the_file_holds_no_rows_identifiers_or_paths(tmp_path):
    frame = X.assign(patient=[f"Patient {at}" for at in range(len(X))])
    estimator = clone(shared_classifier()).set_params(checkpoint=tmp_path / "private folder")
    estimator.fit(frame, SIGNAL > 1).save(tmp_path / "private name")
    contents = (tmp_path / "private name").read_bytes()
    for secret in ("private", str(tmp_path), sys.prefix, "Patient"):
        assert secret.encode() not in contents
    # A column's extremes and median are statistics that the model needs.
    ages = [
        (age.tobytes(), np.float32(age).tobytes(), str(age).encode()) for age in X["age"].values
    ]
    assert sum(any(form in contents for form in forms) for forms in ages) <= 4
    header = json.loads(contents[8 : header_size(contents)])
    assert all(len(X) not in each.get("shape", ()) for each in header.values())


FULL_DISK = """
import resource, signal, sys, rownet
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
model = rownet.load(sys.argv[1])
model.about["again"] = True
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
model.save(sys.argv[1])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
@pytest.mark.parametrize("handler", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "crash"])
def test_a_failed_write_leaves_the_previous_file(saved, handler, tmp_path):
    path = tmp_path / "model.rownet"
    path.write_bytes(saved.read_bytes())
    run = subprocess.run([sys.executable, "-Bc", FULL_DISK, path, handler], capture_output=True)
    assert path.read_bytes() == saved.read_bytes()
    if handler == "SIG_IGN":
        assert b"File too large" in run.stderr
        assert list(tmp_path.iterdir()) == [path]
    else:
        assert run.returncode < 0


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_replacing_keeps_links_and_modes_and_takes_long_names(tmp_path):
    private, link = tmp_path / ("n" * 250 + ".csv"), tmp_path / "latest"
    private.touch(0o600)
    link.symlink_to(private)
    with replacing(link) as temporary:
        assert temporary.suffix == ".csv"
        assert temporary.stat().st_mode & 0o777 == 0o600
        temporary.write_text("new")
    assert link.is_symlink()
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)
