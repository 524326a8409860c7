"""What a table's columns become, whatever library, dtype or spelling they come in."""

import copy
import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sample_tables import encoder_of, mixed_frame

from rownet import NetClassifier, NetRegressor, RownetError
from rownet.data.task import guess_task
from rownet.features.roles import decide_roles
from rownet.features.targets import Targets
from rownet.tables.frames import as_column, as_table

WHOLE = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]
GAPPED = [*WHOLE, None]
WORDS = ["red", "green", None, "blue", "red", "green", "red"]
DAYS = [datetime.datetime(2020, 1, 1) + datetime.timedelta(97 * each) for each in WHOLE] + [None]
NUMPY_DTYPES = [*np.typecodes["AllInteger"], *np.typecodes["Float"], "O", ">f8"]


def role_of(cells, name="a"):
    return decide_roles(as_table({name: cells, "other": np.linspace(0, 1, len(cells))}))[0]


def assert_same_inputs(source, expected):
    for style in ("plain", "rich"):
        inputs, wanted = (encoder_of(each, style).encode(each) for each in (source, expected))
        for part, wanted_part in zip(inputs, wanted, strict=True):
            np.testing.assert_array_equal(part, wanted_part, strict=True)


@pytest.mark.parametrize(
    ("cells", "columns"),
    [
        (WHOLE, [np.array(WHOLE, dtype) for dtype in NUMPY_DTYPES]),
        (WHOLE, [pl.Series(WHOLE, dtype=each) for each in (pl.UInt8, pl.Int128, pl.Decimal(9, 2))]),
        (WHOLE, [[Decimal(each) for each in WHOLE], pd.Series(WHOLE, dtype="Sparse[int]")]),
        (GAPPED, [pd.Series(GAPPED, dtype=d) for d in ("Int8", "Float32", "int64[pyarrow]", "O")]),
        (GAPPED, [pl.Series(GAPPED), pa.array(GAPPED), pa.chunked_array([WHOLE, [None]], "int8")]),
        (GAPPED, [np.ma.masked_equal([*WHOLE, 0], 0), [*WHOLE, pd.NA], [*WHOLE, " "]]),
        ([1, 0, None], [pd.Series([True, False, None], dtype="boolean"), [True, False, None]]),
        (WORDS, [pd.Series(WORDS, dtype=d) for d in ("O", "str", "category", "string[pyarrow]")]),
        (WORDS, [pl.Series(WORDS).cast(each) for each in (pl.String, pl.Categorical, pl.Binary)]),
        (
            WORDS,
            [pa.array(WORDS).dictionary_encode(), pd.Categorical(WORDS, ["x", *{*WORDS} - {None}])],
        ),
        (
            DAYS,
            [pd.Series(DAYS), pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")],
        ),
        (DAYS, [pl.Series(DAYS), pl.Series(DAYS).dt.date(), np.array(DAYS, "M8[ns]")]),
        (DAYS, [[day and day.strftime(form) for day in DAYS] for form in ("%F", "%d %b %Y")]),
    ],
)
def test_any_dtype_gives_the_same_inputs(cells, columns):
    for column in columns:
        assert_same_inputs({"a": column}, {"a": cells})


def test_any_library_gives_the_same_inputs():
    frame, _ = mixed_frame()
    polars = pl.from_pandas(frame)
    shuffled_index = frame.set_axis(np.random.default_rng(0).permutation(len(frame)))
    for source in (polars, polars.lazy(), polars.to_arrow(), polars.to_dicts(), shuffled_index):
        assert_same_inputs(source, frame)
    assert_same_inputs(frame.drop(columns="id").to_numpy(), frame)


def test_y_of_any_shape_or_library_is_the_same_target():
    y = np.array(WHOLE)
    shapes = [y[:, None], WHOLE, [[each] for each in WHOLE], pd.DataFrame({"y": y}), pl.Series(y)]
    for given in [*shapes, pl.DataFrame({"y": y}), pa.array(y), pd.Series(y, dtype="category")]:
        classes = Targets.of(given, classify=True)
        assert classes.classes[classes.values].tolist() == WHOLE
        assert Targets.of(given, classify=False).values.tolist() == y[:, None].tolist()


def test_masks_periods_and_scalars_keep_their_meaning():
    assert_same_inputs(np.ma.masked_equal([[1], [0], [3]], 0), [[1], [None], [3]])
    months = pd.period_range("2020-01", periods=30, freq="M")
    assert_same_inputs(pd.DataFrame({"a": months}), {"a": months.start_time})
    assert as_table({"a": np.array(1.5), "b": "x"})["a"].values.tolist() == [1.5]
    assert as_table(np.array([["007", "1.5"], ["7", "2"]]))["x0"].levels == ("007", "7")


def test_long_codes_stay_apart_beside_blanks():
    codes = [10**17 + 1, 10**17 + 2, None] * 3
    for column in (codes, pl.Series(codes), pd.Series(codes, dtype="Int64")):
        levels = encoder_of({"a": column}, a="category").schema.levels["a"]
        assert levels.codes(as_column(codes[:2])).tolist() == [2, 3]


def test_a_few_words_among_dates_are_blanks_with_a_note():
    days = np.datetime64("2020-01-01") + np.arange(60) * np.timedelta64(3, "D")
    cells = [*map(str, days), "unknown"]
    assert "'unknown' read as blank" in role_of(cells).reason
    assert_same_inputs({"a": cells}, {"a": [*days, None]})
    assert encoder_of({"a": cells}, a="date").schema.needed == ("a",)


@pytest.mark.parametrize(
    "source",
    [
        "table.csv",
        scipy.sparse.dok_array(np.eye(2)),
        None,
        [[1, 2], [3]],
        [{"a": 1}, None],
        {"a": [1, 2], "b": [3]},
        pd.DataFrame({"a": pd.Series([[1]], dtype=pd.ArrowDtype(pa.list_(pa.int8())))}),
    ],
)
def test_what_is_no_table_is_refused(source):
    with pytest.raises(RownetError):
        as_table(source)


def test_labels_are_never_altered():
    with pytest.raises(RownetError, match="mixes text"):
        Targets.of([1, "1", "a"], classify=True)
    assert Targets.of(pd.DataFrame({"y": pd.Categorical([2, 1])}), True).classes.tolist() == [1, 2]
    for labels in (
        ["Male", "male ", "MALE"],
        ["007", "7", "NA"],
        [True, False],
        [2**62 + 1, 2**62],
    ):
        targets = Targets.of(labels * 2, classify=True)
        found = targets.classes[targets.values].tolist()
        assert [(each, type(each)) for each in found] == [(each, type(each)) for each in labels * 2]


@pytest.mark.parametrize("name", ["id", "customer_id", "Unnamed: 0", "", "userId", "Sr. No."])
def test_row_numbers_are_left_out(name):
    role = role_of(np.random.default_rng(0).permutation(200)[:160], name)
    assert role.role == "drop"
    assert "identifier" in role.reason or "row number" in role.reason


def test_unique_text_is_left_out_and_measurements_are_kept():
    rng = np.random.default_rng(0)
    assert role_of([f"P-{at:04}" for at in range(50)]).role == "drop"
    assert role_of(np.arange(1950, 2020), "year").role == "number"
    assert role_of(rng.choice(10**6, 100, replace=False), "paid").role == "number"
    assert role_of(rng.random(100), "id").role == "number"


@pytest.mark.parametrize("cells", [[5] * 9, ["a"] * 9, [None] * 9, [np.nan] * 9, [DAYS[0]] * 9])
def test_constant_and_blank_columns_are_left_out(cells):
    assert role_of(cells).role == "drop"


@pytest.mark.parametrize("style", ["plain", "rich"])
def test_forty_thousand_levels_are_embedded(style):
    table = {"sku": [f"item {at}" for at in range(40_000)] * 3}
    inputs = encoder_of(table, style).encode(table)
    assert inputs.direct.shape[1] == 0
    assert len(np.unique(inputs.levels)) == 40_000


def test_markers_and_codes_stay_text_among_text_and_are_blanks_among_numbers():
    table = {"a": ["None", "NA", "Low", None], "b": ["007", "7", "070", "12"]}
    levels = encoder_of({name: cells * 3 for name, cells in table.items()}).schema.levels
    assert set(levels["a"].names) == {"None", "NA", "Low", ""}
    assert len(set(levels["b"].codes(as_column(table["b"])))) == 4
    assert_same_inputs(
        {"a": ["1.5", "NA", "None", " 2.5", "?"]}, {"a": [1.5, None, None, 2.5, None]}
    )


def test_spellings_are_merged_with_a_note_unless_case_carries_meaning():
    cells = ["Male"] * 20 + ["male ", "MALE"] + ["Female"] * 20
    assert encoder_of({"a": cells}).schema.levels["a"].names == ("Male", "Female")
    assert "merged" in role_of(cells).reason
    assert set(encoder_of({"a": ["a", "A", "b"] * 9}).schema.levels["a"].names) == {"a", "A", "b"}


@pytest.mark.parametrize(
    "typed", ["New York.", "New  york", "\uff2eew York", "\x1b[1mNew York\x1b[0m"]
)
def test_a_slip_of_typing_or_pasting_finds_its_level(typed):
    clean = ["New York"] * 12 + ["Lyon"] * 9
    assert_same_inputs({"a": [typed, *clean[1:]]}, {"a": clean})
    assert encoder_of({"a": clean}).schema.levels["a"].code(typed) == 1


@pytest.mark.parametrize("stray", ["n.d.", "1..2", "12 approx", "***"])
@pytest.mark.parametrize("form", [str, float])
def test_a_few_words_among_numbers_are_blanks_and_are_counted(stray, form):
    cells = [form(at / 8) for at in range(60)]
    cells[3] = cells[10] = cells[41] = stray
    assert role_of(cells).reason == f"numbers, 3 blank, 3 unreadable: {stray!r} read as blank"
    matrix = encoder_of({"lead": cells}).matrix({"lead": cells})
    assert np.flatnonzero(matrix[:, 1]).tolist() == [3, 10, 41]


def test_headers_are_taken_as_they_are_and_mistakes_are_named():
    names = [2024, "", "mass [kg]", "^a.*$", ("a", "b"), " padded "]
    frame = pd.DataFrame(np.random.default_rng(0).random((9, 6)), columns=names)
    assert [each.name for each in encoder_of(frame).roles] == list(map(str, names))
    for twice in (frame.set_axis([*"abcdea"], axis=1), pa.table([[1], [2]], ["a", "a"])):
        with pytest.raises(RownetError, match="More than one column is called 'a'"):
            as_table(twice)
    with pytest.raises(RownetError, match=r"Did you mean 'mass \[kg\]'"):
        decide_roles(as_table(frame), {"mass (kg)": "drop"})


@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}, 1j, np.ones(2)])
def test_a_cell_that_is_no_number_text_or_date_is_refused_by_column(cell):
    with pytest.raises(RownetError, match="Column 'odd'"):
        as_table([{"odd": cell}, {"odd": 1}])


@pytest.mark.parametrize("preset", ["plain", "default"])
@pytest.mark.parametrize("size", [1, 1e300])
def test_wild_values_give_finite_results_and_leave_the_data_alone(preset, size):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 3)) * [1, 1e300, 1e-300], columns=[*"abc"])
    X.iloc[:3, 0], X["same"] = [np.inf, -np.inf, np.nan], 1
    y = rng.standard_cauchy(80) * size
    before = copy.deepcopy((X, y))
    model = NetRegressor(preset=preset, hidden=(4,), n_members=1, max_epochs=3).fit(X, y)
    assert np.isfinite(model.history_["train_loss"] + model.history_["val_loss"]).all()
    wilder = X.assign(a=np.finfo(float).max, c=-np.finfo(float).max)
    assert np.isfinite(model.predict(pd.concat([X, wilder]))).all()
    pd.testing.assert_frame_equal(X, before[0])
    np.testing.assert_array_equal(y, before[1])


@pytest.mark.parametrize("y", [[1, None, 0], [1, np.nan, 0], ["1", " ", "0"], [1, np.inf, 0]])
@pytest.mark.parametrize("estimator", [NetClassifier, NetRegressor])
def test_blank_targets_are_refused(estimator, y):
    with pytest.raises(RownetError, match=r"1 row\(s\), first in data row 2"):
        estimator().fit({"a": [1, 2, 3]}, y)


@pytest.mark.parametrize(
    ("cells", "task", "reason"),
    [
        ([0, 1, 2] * 20, "classification", "3 different whole numbers"),
        ([0.0, 1.0], "classification", "2 different whole numbers"),
        ([*range(30)] * 2, "regression", "30 different whole numbers"),
        ([0.5, 1] * 20, "regression", "fractions"),
        (["a", "b"], "classification", "text"),
    ],
)
def test_the_task_is_guessed_with_a_reason(cells, task, reason):
    guessed, why = guess_task(as_column(cells))
    assert guessed == task
    assert reason in why
