"""Contributions add up, find the true terms, and come from the model file alone."""

import itertools
import math
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sample_tables import mixed_frame, shared_classifier, tangled_frame, tangled_regressor
from sample_texts import BAD, GOOD, reviews

import rownet
from rownet.inspection.substitution import substituted_responses
from rownet.model.dense import chain_of
from rownet.model.remarks import flag_column, reason_columns

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1-default.rownet"


def additive(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["line", "bowl", "wave", "noise"])
    X["shop"] = rng.choice(["a", "b", "c"], n_rows)
    terms = {"line": 2 * X.line, "bowl": X.bowl**2, "wave": 1.5 * np.sin(2 * X.wave)}
    terms["shop"] = X.shop.map({"a": -1.0, "b": 0.0, "c": 2.0})
    return X, sum(terms.values()) + rng.normal(0, 0.2, n_rows), terms


@pytest.fixture(scope="module")
def additive_model():
    return rownet.NetRegressor(n_members=2).fit(*additive(2000, seed=0)[:2])


@pytest.mark.slow
def test_each_contribution_follows_its_true_term_and_noise_gets_little(additive_model):
    X, y, terms = additive(300, seed=1)
    found = additive_model.explain(X)
    assert found.columns == list(X)
    for name, term in terms.items():
        assert np.corrcoef(found.values[:, found.columns.index(name)], term)[0, 1] > 0.97
    assert found.sizes()["noise"] < 0.03 * found.sizes()["line"]
    assert found.base == pytest.approx(y.mean(), abs=0.2 * y.std())


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression", "several"])
def test_base_and_values_add_up_to_the_prediction(task, net, toy):
    y = toy.X[:, :2] * [1, 1000] if task == "several" else getattr(toy, task)
    model = (net.regressor if task in ("regression", "several") else net.classifier)().fit(toy.X, y)
    rows = toy.X[:20]
    found, expected = model.explain(rows), model.model_.respond(rows)
    expected = expected[:, -1] if task in ("binary", "regression") else expected
    assert found.values.shape == (20, 5, *expected.shape[1:])
    assert np.allclose(found.base + found.values.sum(axis=1), expected, rtol=1e-9, atol=1e-12)
    assert model.explain(rows[:0]).values.shape == (0, *found.values.shape[1:])


def exact_shapley(respond, row, background):
    """From the definition: every subset of the columns, against every background row."""
    n_columns, values = len(row), 0.0
    for taken in map(np.array, itertools.product([False, True], repeat=n_columns)):
        size, mean = taken.sum(), respond(np.where(taken, row, background)).mean(axis=0)
        joined = 1 / (n_columns * math.comb(n_columns - 1, max(size - 1, 0)))
        left = 1 / (n_columns * math.comb(n_columns - 1, min(size, n_columns - 1)))
        values = values + np.outer(np.where(taken, joined, -left), mean)
    return values


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_contributions_are_near_the_exact_shapley_values(task, net, toy):
    kind = net.regressor if task == "regression" else net.classifier
    model = kind().fit(toy.X, getattr(toy, task)).model_
    background = model.summaries.background.T
    exact = np.array([exact_shapley(model.respond, row, background) for row in toy.X[:5]])
    exact = exact if task == "multiclass" else exact[..., -1]
    bound = 0.1 if net.module else 0.2  # secants share out interactions less exactly than walks
    assert np.abs(model.explain(toy.X[:5]).values - exact).mean() < bound * np.abs(exact).mean()


class Opaque:
    """A member of which only the outputs are known."""

    def __init__(self, member):
        self.outputs = member.outputs


@cache
def constrained():
    frame, y = tangled_frame(600)
    settings = {"monotonic_cst": {"age": 1, "price": -1}, "n_members": 1, "max_epochs": 5}
    return rownet.NetRegressor(preset="fast", **settings).fit(frame, np.exp(y / 2))


@cache
def kernel_alone():
    frame, y = tangled_frame()
    model = rownet.NetRegressor(preset="fast", max_epochs=1).fit(frame, np.exp(y / 2))
    kernels = tuple(each for each in model.model_.members if each.kind == "kernel")
    assert kernels
    model.model_ = replace(model.model_, members=kernels, weights=np.ones(1))
    return model


@pytest.mark.parametrize(
    "fitted", [tangled_regressor, constrained, shared_classifier, kernel_alone]
)
def test_a_chain_is_its_member_and_agrees_with_the_general_path(fitted):
    model = fitted().model_
    frame = (mixed_frame if fitted is shared_classifier else tangled_frame)(8, seed=1)[0]
    inputs = model.encoder.encode(frame)
    for member in model.members:
        chain = chain_of(member)
        h = chain.features(inputs)
        for layer in chain.layers:
            h = layer.activate(layer.sums(h))
        assert np.allclose(h, member.outputs(inputs), atol=1e-4)
    opaque = replace(model, members=tuple(map(Opaque, model.members)))
    fast, general = (each.explain(frame).values for each in (model, opaque))
    assert np.corrcoef(fast.ravel(), general.ravel())[0, 1] > 0.96


@pytest.mark.parametrize("fitted", [tangled_regressor, kernel_alone])
@pytest.mark.parametrize("as_black_box", [False, True])
def test_substituting_a_column_gives_what_predicting_the_changed_table_does(fitted, as_black_box):
    model = fitted().model_
    model = replace(model, members=tuple(map(Opaque, model.members))) if as_black_box else model
    table, order = model.encoder.schema.align(tangled_frame(30, seed=1)[0]), np.arange(30)[::-1]
    names = list(table.columns)
    found = substituted_responses(model, table, table, names, np.tile(order, (len(names), 1)))
    for name, responses in zip(names, found, strict=True):
        changed = table.with_column(name, table[name].take(order))
        assert np.allclose(responses, model.respond(changed), atol=1e-4)


@pytest.mark.parametrize("fitted", [tangled_regressor, kernel_alone])
def test_an_input_made_from_two_columns_credits_only_the_one_that_differs(fitted):
    model, row = fitted().model_, tangled_frame(1, seed=1)[0]
    assert {each.partner for part in model.encoder.described for each in part} > {None, "item"}
    usual = model.with_summaries(row.loc[[0] * 5])
    for name, cell in {"debt": row.debt * 1.1, "assets": row.assets * 1.1, "item": "i0"}.items():
        sizes = usual.explain(row.assign(**{name: cell})).sizes()
        assert sizes[name] > 0.999 * sum(sizes.values()) > 0


def test_a_row_has_the_same_contributions_in_any_company_and_after_loading(tmp_path):
    model, frame = shared_classifier(), mixed_frame(300, seed=1)[0]
    model.save(tmp_path / "m.rownet")
    together, loaded = model.explain(frame), rownet.load(tmp_path / "m.rownet")
    assert np.array_equal(loaded.explain(frame).values, together.values)
    assert np.allclose(loaded.explain(frame[7:8]).values[0], together.values[7], atol=1e-6)
    assert np.allclose(loaded.explain(frame[::-1]).values[::-1], together.values, atol=1e-6)
    assert not together.values[:, together.columns.index("id")].any()


def test_explaining_and_drift_need_no_training_library(additive_model, tmp_path):
    additive_model.save(tmp_path / "m.rownet")
    program = f"""
import sys, rownet
model, row = rownet.load(sys.argv[1]), {additive(1, seed=1)[0].to_dict("records")}
found = model.explain(row), rownet.drift(model, row)
assert not {{"polars", "matplotlib"}} & set(sys.modules)
assert all(each._repr_html_() for each in (model, *found))
assert not {{"jax", "sklearn", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "m.rownet"], check=True)


def test_reasons_are_the_largest_contributions_with_their_cells(additive_model):
    row = {"line": 3.0, "bowl": 1.0, "wave": None, "noise": 0.0, "shop": "c"}
    first, second = additive_model.explain(row).reasons(top=2)
    assert (first.label, second.label) == ("line = 3", "shop = c")
    assert first.effect == pytest.approx(6, abs=1)
    model = additive_model.model_
    table = model.encoder.schema.align(row)
    columns = reason_columns(model, table, model.respond(table), top=2)
    expected = ["line", "3", first.effect, "shop", "c", second.effect]
    assert [each[0] for each in columns.values()] == expected


def test_a_text_names_the_words_that_mattered():
    model = rownet.NetRegressor(preset="fast", n_members=1).fit(*reviews()).model_
    X, y = reviews(100, seed=1)
    X.loc[0, "review"] = None
    found = model.explain(X)
    assert found.words["review"][0] == ()
    assert np.mean([words[0] in GOOD + BAD for words in found.words["review"][1:]]) > 0.95
    assert np.corrcoef(found.values[1:, 0], (y - 0.5 * X.price)[1:])[0, 1] > 0.95
    assert abs(found.values[:, 0].mean()) < 0.4
    row, table = 1 + found.values[1:, 0].argmax(), model.encoder.schema.align(X)
    columns = reason_columns(model, table, model.respond(table), top=1)
    assert columns["reason_1_value"][int(row)] == ", ".join(found.reasons(row)[0].words)
    moved = rownet.drift(model, X.assign(review=X.review.str[:20]))
    assert moved.drifted == ["review"]
    assert moved.columns[0].reliance > 0.5


def test_flags_mark_only_the_rows_that_training_did_not_prepare_for(additive_model):
    X, model = additive(3, seed=1)[0], additive_model.model_
    X.loc[1, ["line", "shop"]], X.loc[2, "wave"] = (500.0, "new"), np.nan
    flags = flag_column(model, model.encoder.schema.align(X))
    assert list(flags) == [None, "line: out of range; shop: unseen level", "wave: blank"]


def test_summaries_hold_no_row_and_no_value_that_only_one_row_has(additive_model):
    X = additive(2000, seed=0)[0]
    saved = np.concatenate(
        [each.ravel() for each in additive_model.model_.summaries.tensors.values()]
    )
    assert not np.isin(X.drop(columns="shop"), saved).any()


def test_a_format_1_model_says_how_to_get_summaries(tmp_path):
    old = rownet.load(FORMAT_1)
    for ask in (old.explain, lambda X: rownet.drift(old, X)):
        with pytest.raises(rownet.RownetError, match=r"format 1.*with_summaries"):
            ask(mixed_frame(5)[0])


def test_a_notebook_shows_users_text_as_text(built_in, toy):
    markup = "<script>alert(1)</script>"
    X = pd.DataFrame({markup: toy.X[:, 0], "kind": np.where(toy.X[:, 1] > 0, markup, "b")})
    model = built_in.classifier().fit(X, np.where(toy.binary == "yes", markup, "other"))
    found = model.explain(X), model.explain(X[:1]), rownet.drift(model, X.assign(kind=markup))
    pages = [each._repr_html_() for each in (model, model.model_, *found)]
    for page in [*pages, model._repr_mimebundle_()["text/html"]]:
        assert "&lt;script&gt;" in page
        assert "<script" not in page
    assert "NetClassifier" in built_in.classifier()._repr_html_()
