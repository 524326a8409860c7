"""Which role a column gets, where it looks like something that it is not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rownet import NetRegressor, fit_and_score
from rownet.features.prose import why_text
from rownet.features.roles import decide_roles
from rownet.features.schema import Schema, quantity, strings
from rownet.tables.frames import as_column, as_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def role_of(cells, name="a"):
    return decide_roles(as_table({name: cells, "other": np.linspace(0, 1, len(cells))}))[0]


def numbers_of(cells):
    role = role_of(cells)
    assert role.role == "number"
    return quantity(role, as_column(cells))


def skewed_codes(rng, codes, n_rows=4000):
    chances = rng.permutation(1 / np.arange(1, len(codes) + 1))
    return rng.choice(codes, n_rows, p=chances / chances.sum())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("drug", np.arange(0, 200, 5)),
        ("dose_mg", np.arange(1, 61)),
        ("kelvin", np.arange(250, 350)),
        ("agitation", np.random.default_rng(0).permutation(np.arange(1, 90))),
        ("agitation", np.random.default_rng(0).permutation(np.arange(300, 900))),
    ],
)
def test_a_setting_with_one_row_for_each_value_is_a_number(name, values):
    assert role_of(values, name).role == "number"


def test_a_counter_is_a_row_number_under_any_name(rng):
    for cells in (
        np.arange(1, 61),
        rng.permutation(1000)[:800],
        [*range(40), None, *range(41, 80)],
    ):
        assert role_of(cells, "lfd").reason == "a row number"


def test_one_value_with_a_stray_blank_is_constant_but_with_many_is_a_flag():
    assert role_of([1.0] * 99 + [None]).role == "drop"
    assert role_of([1.0] * 70 + [None] * 30).role == "number"


@pytest.mark.parametrize(
    "spell",
    ["{y}-{m:02}".format, "{m:02}/{y}".format, "{y}-Q{q}".format, "Q{q} {y}".format],
)
def test_months_and_quarters_are_dates(spell):
    starts = [(year, quarter) for year in range(2001, 2020) for quarter in (1, 2, 3, 4)]
    cells = [spell(y=year, q=quarter, m=3 * quarter - 2) for year, quarter in starts]
    expected = [pd.Timestamp(year, 3 * quarter - 2, 1).timestamp() for year, quarter in starts]
    role = role_of(cells)
    assert role.role == "date"
    assert quantity(role, as_column(cells)).tolist() == expected


def test_seasons_are_not_months():
    assert role_of([f"{2000 + n}-{n + 1:02}" for n in range(14)] * 3).role == "category"


def test_limits_keep_their_side(rng):
    cells = [*map(str, rng.uniform(1, 20, 60).round(2)), "<1", "1", "> 20", "20", "≤1"]
    below, one, above, twenty, at_most = numbers_of(cells)[-5:]
    assert 0.9 < below == at_most < one < twenty < above < 22


def test_a_word_in_a_third_of_the_rows_does_not_make_measurements_levels(rng):
    values = numbers_of([*map(str, rng.normal(size=100).round(3)), *["not measured"] * 50])
    assert np.isnan(values).tolist() == [False] * 100 + [True] * 50


def test_a_few_flagged_measurements_are_not_codes(rng):
    values = numbers_of([*map(str, rng.uniform(3, 9, 200).round(1)), "9.5H", "9.8H", "9.9H"])
    assert np.isnan(values).sum() == 3


def test_codes_that_are_mostly_digits_are_levels(rng):
    diagnoses = [f"{code:.2f}" for code in rng.uniform(100, 999, 80)] + ["V45", "E878", "V58.6"]
    assert role_of(rng.choice(diagnoses, 2000)).role == "category"
    assert role_of(rng.choice(["0", "1", "2", "3+"], 200)).role == "category"


def test_whole_numbers_are_codes_by_their_name_or_their_spread(rng):
    assert role_of(rng.integers(1, 9, 200), "store_id").role == "category"
    assert role_of(rng.integers(1, 9, 200), "rooms").role == "number"
    packed = {name: skewed_codes(rng, 70_000 + np.arange(300)) for name in "abc"}
    scattered = skewed_codes(rng, rng.integers(10**4, 10**6, 60))
    assert role_of(scattered).role == "number"  # it could be each town's population
    others = {"pay": rng.normal(50_000, 300, 4000).round(), "bid": 500 * rng.integers(40, 90, 4000)}
    roles = decide_roles(as_table(packed | {"d": scattered} | others))
    assert [each.role for each in roles] == ["category"] * 4 + ["number"] * 2


@pytest.mark.parametrize("code", [-999, -9999.0, -99.9, -200, -1, 9999, 999_999])
@pytest.mark.parametrize("form", [np.float64, np.float32, str])
def test_a_code_far_from_the_measurements_is_a_blank(rng, code, form):
    cells = np.array([*rng.uniform(0, 10, 95).round(2), *[code] * 5]).astype(form)
    assert np.isnan(numbers_of(cells)).tolist() == [False] * 95 + [True] * 5


def test_a_code_beside_a_few_answers_is_a_blank():
    assert np.isnan(numbers_of([0, 1, -999] * 20)).sum() == 20
    assert np.isnan(numbers_of([1, 2, 3, 4, 5, 98, 99] * 20)).sum() == 40


def test_values_that_only_resemble_codes_are_kept(rng):
    prices = [*rng.lognormal(5, 1, 300).round(), *[999] * 9]
    for cells in (prices, rng.integers(-1, 9, 200), [-1, 0, 1] * 30, rng.integers(-250, 0, 900)):
        assert np.isfinite(numbers_of(cells)).all()


def test_words_matter_in_sentences_and_in_similar_names(rng):
    words = [first + second for first in "bcdfg" for second in ("at", "in", "ox", "ug")]
    sentences = [" ".join(rng.choice(words, 12)) for _ in range(50)]
    products = [f"{rng.choice(words)} Pro {rng.integers(900)}" for _ in range(300)]
    unspaced = ["".join(rng.choice([*"很好不错太差喜欢服务味道"], 20)) for _ in range(50)]
    for cells in (sentences, products, unspaced):
        assert why_text(as_column(cells))
    towns = [f"Town {n}" for n in range(300)]
    emails = [f"{a}.{b}@example.org" for a in words for b in words]
    for cells in (towns, emails, sentences[:30] * 20, words * 2):
        assert why_text(as_column(cells)) is None


def test_a_text_column_hands_over_its_cells_as_they_are():
    table = as_table({"review": ["Good, really", None, "so-so"], "stars": [1, 2, 3]})
    schema = Schema.fit(table, decide_roles(table, {"review": "text", "stars": "text"}))
    assert [strings(each, table[each.name]).levels for each in schema.texts] == [
        ("Good, really", "so-so"),
        ("1", "2", "3"),
    ]


def near_every_threshold(n_rows, rng):
    """Columns whose roles could tip either way if they were decided on a part of the rows."""
    counter, half = np.arange(n_rows), n_rows // 2

    def repeating(share):
        return rng.permutation(counter % int(share * n_rows))

    def once(common, rare, n_rare=1):
        return np.where(rng.permutation(counter) < n_rare, rare, common)

    measured = rng.uniform(0, 50, n_rows).round(2)
    return {
        "setting": rng.permutation(counter) + rng.choice([0, 1, 150]),
        "counter": once(counter, half),
        "id": repeating(rng.uniform(0.9, 1)),
        "label": [f"P{each}" for each in repeating(rng.uniform(0.9, 1))],
        "zip": 10_000 + repeating(rng.uniform(0.45, 0.55)),
        "digits": repeating(rng.uniform(0.75, 0.85)).astype(str),
        "steady": once(1.0, rng.choice([2.0, np.nan]), rng.integers(1, 4)),
        "coded": once(measured, -200, 2),
        "graded": once(rng.integers(0, 4, n_rows).astype(str), "4+", max(5, n_rows // 100)),
        "lettered": once(measured.round().astype(str), "V54", max(3, n_rows // 100)),
        "dated": once("2020-01-" + (10 + counter % 19).astype(str), "soon", n_rows // 5),
    }


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=3, database=None)
@example(n_rows=500, seed=0)
@example(n_rows=3100, seed=0)
@given(n_rows=st.integers(60, 4000), seed=st.integers(0, 99))
def test_the_saved_model_has_the_roles_and_recipe_of_the_scored_one(n_rows, seed):
    fits = []

    class Watched(NetRegressor):
        def fit_examples(self, examples, *rest):
            fitted = super().fit_examples(examples, *rest)
            recipe = vars(self.settings_) | {"time_limit": None}
            fits.append((len(examples), self.model_.encoder.roles, recipe))
            return fitted

    rng = np.random.default_rng(seed)
    X, y = near_every_threshold(n_rows, rng), rng.normal(size=n_rows)
    network = Watched(hidden=(4,), n_members=1, max_epochs=1, random_state=0)
    result = fit_and_score(network, X, y, baselines="constant")
    *scored, (n_saved, *saved) = fits
    assert scored[0][0] < n_saved == n_rows
    assert all(rest == saved for _, *rest in scored)
    assert result.model.model_.encoder.roles == saved[0] == decide_roles(as_table(X))
