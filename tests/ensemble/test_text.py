import json
import subprocess
import sys
import zlib
from functools import cache

import numpy as np
import pandas as pd
import pytest
from command_line import QUICK, run
from sample_texts import BAD, GOOD, reviews
from scipy import sparse
from sklearn.linear_model import Ridge

import rownet
from rownet import report
from rownet.data.examples import Examples
from rownet.ensemble.text import fitting, regression, with_text
from rownet.ensemble.text.vocabulary import TfIdf
from rownet.features import words
from rownet.features.encoder import Encoder
from rownet.features.targets import Targets

X, Y = reviews()
X_NEW, Y_NEW = reviews(200, seed=1)
SMALL = {"preset": "plain", "hidden": (8,), "learning_rate": 0.01, "max_epochs": 40}


def rmse(predicted, actual):
    return np.sqrt(np.mean((predicted - actual) ** 2))


def encoded(frame, y, classify=False, **split):
    """The encoder alone, and the first text column's inputs out of fold."""
    texts = {name: "text" for name in frame if frame[name].dtype.kind == "O"}
    examples = Examples.of(frame, Targets.of(y, classify), roles=texts, **split)
    encoder, held_out = with_text(Encoder.fit(examples.table, examples.roles), examples)
    return encoder, held_out[0]


def input_named(encoder, frame, name):
    return encoder.matrix(frame)[:, [each.name for each in encoder.inputs].index(name)]


def scores(encoder, cells):
    frame = pd.DataFrame({"review": cells, "price": 0.0})
    return input_named(encoder, frame, "review (word score 1)")


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]


@cache
def shared():
    return rownet.NetRegressor(n_members=2, hidden=(8,), random_state=0).fit(X, Y)


def test_free_text_is_read_unasked():
    assert [each.role for each in shared().model_.encoder.roles] == ["text", "number"]
    assert rmse(shared().predict(X_NEW), Y_NEW) < 0.3 * Y_NEW.std()
    lower, upper = shared().predict_interval(X_NEW, 0.9)
    assert np.mean((lower <= Y_NEW) & (upper >= Y_NEW)) > 0.8
    assert not [each for each in shared().model_.surprises(X_NEW) if each.column == "review"]


def test_a_row_means_the_same_in_any_company(monkeypatch):
    odd = [None, "", "   ", "☃", "x" * 100_001, "1" * 400, "word " * 20_000]
    frame = pd.concat([X_NEW[:20], pd.DataFrame({"review": odd, "price": 0.0})])
    together = shared().predict(frame)
    assert np.isfinite(together).all()
    alone = [shared().predict(row)[0] for row in frame.to_dict("records")]
    np.testing.assert_allclose(alone, together, atol=1e-5)
    monkeypatch.setattr(words, "CHARACTERS_PER_CHUNK", 200)
    np.testing.assert_allclose(shared().predict(frame), together, atol=1e-5)
    assert shared().predict(frame[:0]).shape == (0,)


def test_typos_and_new_forms_resemble_the_words_they_come_from():
    encoder = shared().model_.encoder
    praise = scores(encoder, ["excelent", "WONDERFULLY", "delihgtful", "sturdier"])
    blame = scores(encoder, ["terible", "BROKE", "dissapointing", "flimsier"])
    assert praise.min() > 0.1 and blame.max() < -0.1


def test_pairs_of_words_are_read():
    rng = np.random.default_rng(0)
    first, second = rng.choice(["not", "very"], 400), rng.choice(["good", "bad"], 400)
    cells = [f"it was {a} {b} on day {at}" for at, (a, b) in enumerate(zip(first, second))]  # noqa: B905
    liked = (first == "very") == (second == "good")
    held_out = encoded(pd.DataFrame({"review": cells}), liked, classify=True)[1]
    assert np.array_equal(held_out[:, 0] > 0, liked)


@pytest.mark.parametrize(
    "language",
    [
        {
            "good": ["很好", "满意"],
            "bad": ["不好", "失望"],
            "filler": list("我们今天收到了这个包裹和说明书"),
        },
        {
            "good": ["すごい", "ベスト"],
            "bad": ["ひどい", "ワースト"],
            "filler": list("私は今日この荷物を受け取った"),
        },
    ],
)
def test_scripts_without_spaces(language):
    frame, y = reviews(400, space="", **language)
    assert rownet.explore(frame).columns[0].role == "text"
    assert correlation(encoded(frame, y)[1][:, 0], y - 0.5 * frame["price"]) > 0.9


def test_a_number_in_a_string_counts_even_if_it_never_recurs():
    rng = np.random.default_rng(0)
    area, floor = rng.permutation(np.arange(400, 3400, 10)), rng.integers(1, 30, 300)
    cells = [f"flat on floor {f}, {a:,} sq ft" for a, f in zip(area, floor, strict=True)]
    frame = pd.DataFrame({"review": cells})
    encoder = encoded(frame[:200], np.log(area[:200]))[0]
    amounts = input_named(encoder, frame[200:], "review (amount 1)")
    assert correlation(amounts, np.log(area[200:])) > 0.999


def test_each_of_many_classes_is_told_apart():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abcdefghijkl"), 7)) for _ in range(fitting.MAX_SCORES + 6)]
    y = np.arange(700) % len(names)
    frame = pd.DataFrame({"review": [f"a {names[each]} for sale" for each in y]})
    held_out = encoded(frame, y, classify=True)[1][:, : fitting.MAX_SCORES]
    centres = np.array([held_out[y == each].mean(axis=0) for each in range(len(names))])
    assert np.mean((held_out @ centres.T).argmax(axis=1) == y) > 0.95


@pytest.mark.parametrize("rows_learned_from", [600, 200])
def test_training_scores_are_no_better_than_new_rows_get(monkeypatch, rows_learned_from):
    monkeypatch.setattr(fitting, "MAX_ROWS", rows_learned_from)
    noisy = Y + np.random.default_rng(0).normal(0, 2, len(Y))
    encoder, held_out = encoded(X, noisy)
    assert abs(correlation(held_out[:, 0], noisy - Y)) < 0.1
    assert correlation(scores(encoder, X["review"]), noisy - Y) > 0.12
    assert correlation(held_out[:, 0], Y) > 0.6


def test_scores_follow_groups():
    groups = np.arange(len(X)) // 10
    own = np.random.default_rng(0).normal(0, 2, 60)[groups]
    frame = X.assign(review=X["review"] + [f" signed {each}" for each in groups])
    assert correlation(encoded(frame, Y + own)[1][:, 0], own) > 0.4
    encoder, held_out = encoded(frame, Y + own, groups=groups)
    assert correlation(held_out[:, 0], own) < 0.1
    assert zlib.crc32(b"17") not in encoder.texts["review"].hashes


def test_scores_do_not_look_ahead_in_time():
    times, changed = np.arange(len(X)), Y.copy()
    changed[-50:] = changed[-50:][::-1]
    before, after = (encoded(X[["review"]], y, times=times)[1][:, 0] for y in (Y, changed))
    assert np.ptp(before[:60]) == 0
    assert correlation(before[-60:], after[-60:]) > 0.999


def test_the_solver_agrees_with_ridge():
    rng = np.random.default_rng(0)
    terms = sparse.csr_array(rng.random((80, 30), np.float32) * (rng.random((80, 30)) < 0.2))
    features = sparse.csr_array(rng.random((30, 40), np.float32) * (rng.random((30, 40)) < 0.1))
    covariates, y = rng.normal(0, 0.3, (80, 2)).astype("f4"), rng.normal(size=(80, 2)).astype("f4")
    counted = (rng.random((80, 3)) * (rng.random((80, 3)) < 0.8)).astype("f4")
    design = regression.Design([TfIdf(terms, features, None)], covariates, counted)
    found = design.solve(y, np.array(0.7))
    found[:40] /= 0.7
    matrix = np.hstack([0.7 * (terms @ features).toarray(), covariates])
    for fold, weights in enumerate(counted.T):
        expected = Ridge(1, fit_intercept=False).fit(matrix, y, weights).coef_.T
        np.testing.assert_allclose(found[:, fold], expected, atol=0.01)


def test_word_effects_add_up_to_the_score():
    reader = shared().model_.encoder.texts["review"]
    cell = f"{GOOD[0]} parcel, {BAD[0]} {BAD[0]} manual"
    effects = reader.word_effects(cell)
    assert sorted(effects, key=lambda word: effects[word][0])[::3] == [BAD[0], GOOD[0]]
    score = (sum(effects.values()) - reader.centre[0]) / reader.scale[0]
    assert score == pytest.approx(scores(shared().model_.encoder, [cell]), abs=1e-4)


def test_a_word_in_two_rows_leaves_no_trace():
    frame, y = X.copy(), Y.copy()
    frame.loc[:1, "review"] += " qzxjv qzxjvk qzxjvq"
    y[:2] += 10
    effects = encoded(frame, y)[0].texts["review"].word_effects("qzxjv qzxjvk")
    assert not np.any(list(effects.values()))


def test_words_that_say_nothing_get_no_weight():
    weights = [
        encoded(X, np.random.default_rng(seed).normal(size=len(X)))[0].texts["review"].weights
        for seed in range(4)
    ]
    assert sum(each.any() for each in weights) <= 1


@pytest.mark.parametrize("cells", [[None] * 30, ["", "?"] * 15, list("abc") * 10, range(30)])
def test_a_text_column_with_little_in_it(cells):
    frame = pd.DataFrame({"review": pd.Series(cells, dtype=object), "price": X["price"][:30]})
    encoder, held_out = encoded(frame, Y[:30])
    assert np.isfinite(held_out).all() and np.isfinite(encoder.matrix(X_NEW)).all()


LOAD_AND_PREDICT = """
import json, sys
import rownet

print(rownet.load(sys.argv[1]).predict(json.loads(sys.argv[2])).tolist())
assert not {"jax", "scipy", "sklearn", "polars"} & set(sys.modules)
"""


def test_the_file_holds_no_word_and_needs_only_numpy(tmp_path):
    shared().save(path := tmp_path / "model.rownet")
    assert not [word for word in [*GOOD, *BAD, "parcel"] if word.encode() in path.read_bytes()]
    assert path.stat().st_size < 200_000
    rows = X_NEW[:3].to_json(orient="records", double_precision=15)
    command = [sys.executable, "-c", LOAD_AND_PREDICT, path, rows]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(json.loads(done.stdout), shared().predict(X_NEW[:3]), atol=1e-6)


def test_onnx_refuses_by_name(tmp_path):
    with pytest.raises(rownet.RownetError, match=r"words of 'review'.*category"):
        shared().export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_training_rows_get_the_inputs_that_predicting_gives_but_for_the_scores():
    frame = X.assign(review=X["review"] + [f" {each:.0f} kg" for each in 50 + 10 * Y])
    frame.loc[::7, "review"] = None
    encoder, held_out = encoded(frame, Y)
    assert len(encoder.texts["review"].amount_hashes)
    read = encoder.matrix(frame)[:, -held_out.shape[1] :]
    np.testing.assert_allclose(held_out[:, 1:], read[:, 1:], atol=1e-4)


def test_the_baselines_importance_and_the_report_have_the_text():
    estimator = rownet.NetRegressor(**SMALL)
    result = rownet.fit_and_score(estimator, X, Y, baselines="linear", refit=False)
    assert result.baselines["ridge"].scores["rmse"] < 0.3 * Y.std()
    assert rownet.permutation_importance(result.model, X_NEW, Y_NEW).columns[0] == "review"
    assert "free text" in report.render(result)


def test_the_flag_gives_the_role(tmp_path):
    frame = pd.DataFrame({"title": [each.split()[0] for each in X["review"]], "rating": Y})
    frame.to_csv(table := tmp_path / "titles.csv", index=False)
    flags = "--target", "rating", "--text", "title", "--output", tmp_path / "model.rownet"
    assert run("fit", table, *flags, *QUICK).status == 0
    assert list(rownet.load(tmp_path / "model.rownet").encoder.texts) == ["title"]


def test_a_pytorch_module_gets_dense_columns(own_module):
    assert rmse(own_module.regressor(max_epochs=20).fit(X, Y).predict(X_NEW), Y_NEW) < 0.8


def test_a_warm_start_keeps_the_words_unless_it_has_as_many_rows():
    estimator = rownet.NetRegressor(**SMALL, warm_start=True).fit(X, Y)
    first = estimator.model_.encoder.texts["review"]
    assert estimator.fit(X_NEW[:40], Y_NEW[:40]).model_.encoder.texts["review"] is first
    more, y_more = reviews(700, seed=2)
    second = estimator.fit(more, y_more).model_.encoder.texts["review"]
    assert np.array_equal(second.hashes, first.hashes)
    assert not np.array_equal(second.weights, first.weights)
    assert rmse(estimator.predict(X_NEW), Y_NEW) < 0.35 * Y_NEW.std()
