"""Properties of the encoding, on generated tables."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_tables import encoder_of, mixed_frame
from sklearn import preprocessing

from rownet.features.encoder import Encoder
from rownet.features.levels import Levels, _folded
from rownet.tables.frames import as_column

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
STYLES = st.sampled_from(["matrix", "plain", "rich"])
SCALINGS = st.sampled_from(["standard", "minmax", "robust", "none"])
ROLES = {"size": "number", "word": "category", "code": "category", "when": "date"}
ROWS = st.fixed_dictionaries(
    {
        "size": st.none() | st.floats(),
        "word": st.none() | st.text(max_size=4) | st.sampled_from(["a", "A ", "NA", "07", "inf"]),
        "code": st.none() | st.integers(-3, 30),
        "when": st.datetimes(),
    }
).map(lambda row: {name: row[name] for name in ROLES})
TABLES = st.lists(ROWS, min_size=1, max_size=25)


def assert_same(inputs, others, tolerance=0):
    for part, other in zip(inputs, others, strict=True):
        np.testing.assert_allclose(part, other, tolerance, tolerance)


@seeded
@given(TABLES, TABLES, STYLES, SCALINGS)
@pytest.mark.filterwarnings("error")
def test_inputs_are_finite_in_range_and_the_same_in_any_company(known, new, style, scaling):
    encoder = encoder_of(known, style, scaling, **ROLES)
    rows = known + new
    inputs = encoder.encode(rows)
    assert all(len(part) == len(rows) and np.isfinite(part).all() for part in inputs)
    assert ((inputs.levels >= 0) & (inputs.levels < encoder.n_levels)).all()
    assert ((inputs.keys >= 0) & (inputs.keys < encoder.n_keys)).all()
    for at in (0, len(rows) - 1):
        assert_same(encoder.encode(rows[at]), inputs.take([at]), 1e-5)


@seeded
@given(TABLES, STYLES, st.randoms(use_true_random=False))
def test_the_order_of_training_rows_and_a_trip_through_json_change_nothing(rows, style, random):
    encoder = encoder_of(rows, style, **ROLES)
    other = encoder_of(random.sample(rows, len(rows)), style, **ROLES)
    other = Encoder.from_json(json.loads(json.dumps(other.as_json())), other.folders)
    assert_same(encoder.encode(rows), other.encode(rows))


@seeded
@given(st.lists(st.text(max_size=5), min_size=1, max_size=30))
def test_every_training_cell_has_a_level_that_only_its_spellings_share(cells):
    levels = encoder_of({"a": cells * 3}, a="category").schema.levels["a"]
    for cell in cells:
        assert levels.code(cell) > 0
        assert _folded(levels.names[levels.code(cell) - 1]) == _folded(cell)


@seeded
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3), SCALINGS)
def test_the_rich_style_keeps_the_order_of_numbers(values, scaling):
    table = {"a": sorted(values)}
    inputs = encoder_of(table, "rich", scaling, a="number").encode(table)
    assert (np.diff(np.hstack([inputs.numbers, inputs.direct])[:, 0]) > -1e-5).all()


@pytest.mark.parametrize("scaling", ["Standard", "MinMax", "Robust"])
def test_scaling_agrees_with_scikit_learn(scaling):
    X = np.random.default_rng(0).lognormal(size=(101, 3)) + np.array([0, 1e9, -5])
    encoder = encoder_of(X, scaling=scaling.lower())
    expected = getattr(preprocessing, f"{scaling}Scaler")().fit_transform(X)
    np.testing.assert_allclose(encoder.matrix(X), expected, atol=1e-5)
    centres, scales = np.array([each[2:4] for each in encoder.inputs]).T
    np.testing.assert_allclose((X - centres) / scales, expected, atol=1e-5)


def test_the_matrix_holds_what_its_names_say():
    frame, _ = mixed_frame()
    encoder = encoder_of(frame, scaling="none")
    names = [each.name for each in encoder.inputs]
    columns = dict(zip(names, encoder.matrix(frame).T, strict=True))
    expected = {
        "income is blank": frame["income"].isna(),
        "plan = (blank)": frame["plan"].isna(),
        "sex = Male": frame["sex"] != "Female",
        "seen (day of week)": frame["seen"].dt.day_of_week,
        "seen (minute of day)": frame["seen"].dt.hour * 60 + frame["seen"].dt.minute,
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(columns[name], values, name)


def test_a_long_table_is_encoded_as_its_pieces_are():
    frame, _ = mixed_frame(20_000)
    encoder = encoder_of(frame, "rich")
    assert len(list(encoder.chunks(encoder.schema.align(frame)))) > 1
    assert_same(encoder.encode(frame).take(slice(-50, None)), encoder.encode(frame[-50:]), 1e-6)


def test_recurring_numbers_find_their_key_in_either_precision():
    prices = np.arange(-5, 25) / 10
    encoder = encoder_of({"price": np.tile(prices, 20)}, "rich")
    keys = encoder.encode({"price": prices}).keys
    assert sorted(keys[:, 0]) == [*range(1, 31)]
    np.testing.assert_array_equal(encoder.encode({"price": prices.astype("f4")}).keys, keys)
    assert encoder.encode({"price": [-0.0, 0.15, 9, None]}).keys[:, 0].tolist() == [
        keys[5, 0],
        0,
        0,
        0,
    ]


def test_a_no_break_space_in_a_level_is_a_space():
    column = as_column(["São Paulo"] * 9 + ["São\xa0Paulo"] + ["Lyon"] * 3)
    assert Levels.of(column).names == ("São Paulo", "Lyon")
    assert Levels.of(column).codes(column).tolist() == [1] * 10 + [2] * 3
    assert Levels(("São\xa0Paulo",)).code("São Paulo") == 1
