"""Importance, effects, the correlation filter and a first look at a table."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from rownet import NetRegressor, RownetError
from rownet.evaluation.holdout import fit_and_score
from rownet.inspection.correlation import CorrelationFilter, correlations
from rownet.inspection.effects import effect_curves
from rownet.inspection.exploration import explore
from rownet.inspection.importance import permutation_importance
from rownet.tables.frames import as_table

LINEAR = {"preset": "plain", "hidden": (), "max_epochs": 150, "learning_rate": 0.02}


def houses(n_rows=1000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "id": np.arange(n_rows),
            "area": rng.normal(100, 20, n_rows),
            "town": rng.choice(["Ash", "Elm", "Oak"], n_rows),
            "noise": rng.normal(size=n_rows),
            "sold": np.datetime64("2020-01-01") + rng.integers(900, size=n_rows).astype("m8[D]"),
        }
    )
    return X, 3 * X["area"] + X["town"].map({"Ash": 0, "Elm": 40, "Oak": 80}).astype(float)


@pytest.fixture(scope="module")
def model():
    return NetRegressor(**LINEAR).fit(*houses())


def test_importance_is_by_original_column_and_has_the_size_that_theory_gives(model):
    X, y = houses()
    found = permutation_importance(model, X, y)
    assert found.columns[:2] == ("area", "town")
    assert set(found.columns[2:]) == {"noise", "sold"}
    area = np.var(3 * X["area"]) / np.var(y)  # shuffling costs twice the variance explained
    assert found.means == pytest.approx([2 * area, 2 * (1 - area), 0, 0], abs=0.1)


def test_effects_are_in_the_columns_own_units(model):
    effects = {each.column: each for each in effect_curves(model, houses()[0])}
    area, town = effects["area"], effects["town"]
    assert 55 < area.values[0] < area.values[-1] < 145
    assert np.polyfit(area.values, area.curves["y"], 1)[0] == pytest.approx(3, abs=0.05)
    price = dict(zip(town.values, town.curves["y"], strict=True))
    assert price["Oak"] - price["Ash"] == pytest.approx(80, abs=2)
    assert effects["sold"].values[0].startswith("2020-01")
    with pytest.raises(RownetError, match="Did you mean 'area'"):
        effect_curves(model, houses()[0], ["aera"])


def test_the_drivers_are_found_among_very_many_columns():
    X = np.random.default_rng(0).normal(size=(1200, 270))
    y = 3 * X[:, 200] + 2 * X[:, 7] + X[:, 269]
    result = fit_and_score(
        NetRegressor(**LINEAR), X, y, refit=False, baselines="constant", explain=True
    )
    assert result.explanation.importance.columns[:3] == ("x200", "x7", "x269")
    assert len(result.explanation.importance.columns) <= 64


def test_correlations_agree_with_pandas_on_blanks_and_odd_scales():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 5)) @ rng.normal(size=(5, 5))
    for blanks in (0, 0.3):
        frame = pd.DataFrame(np.where(rng.random(values.shape) < blanks, np.nan, values))
        ours = correlations(as_table(frame * [1, 1e300, 1e-200, 1, 1] + [0, 0, 0, 1e6, 0]))[1]
        np.testing.assert_allclose(ours, frame.corr(), atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_leaves_no_pair_at_the_threshold_and_drops_only_for_a_reason(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 12)) + 0.3 * rng.normal(size=(200, 12))
    fitted = CorrelationFilter(0.8).fit(X)
    assert np.abs(np.triu(np.corrcoef(fitted.transform(X).T), 1)).max() < 0.8
    r = np.abs(np.corrcoef(X.T))
    assert fitted.dropped_
    assert all(r[int(gone[1:]), int(kept[1:])] >= 0.8 for gone, kept in fitted.dropped_.items())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_filter_keeps_the_kind_of_frame_and_passes_text(frame):
    columns = {
        "a": [1.0, 2, 3, 4],
        "text": list("wxyz"),
        "b": [-2.0, -4, -6, -8],
        "c": [1, 0, 0, 1],
    }
    pipeline = make_pipeline(CorrelationFilter()).fit(frame(columns))
    kept = pipeline.transform(frame(dict(reversed(columns.items()))))
    assert isinstance(kept, frame)
    assert list(kept.columns) == list(pipeline.get_feature_names_out()) == ["a", "text", "c"]


def test_the_filter_passes_scikit_learns_checks():
    outcomes = check_estimator(CorrelationFilter(), on_skip=None, on_fail=None)
    assert [each["check_name"] for each in outcomes if each["status"] == "failed"] == []


def test_a_filtered_fit_takes_the_whole_table_and_says_what_it_dropped():
    X, y = houses()
    X["feet"] = 10.8 * X["area"]
    result = fit_and_score(NetRegressor(**LINEAR), X, y, max_correlation=0.8, baselines="linear")
    assert (result.roles[-1].role, result.roles[-1].reason) == ("drop", "correlated with 'area'")
    assert "feet" not in result.baselines["ridge"].coefficients["y"].per_unit
    assert result.model.score(X.assign(feet=0), y) > 0.99


def test_explore_describes_each_column_and_ranks_them():
    X, y = houses()
    X.loc[:599, "noise"] = np.nan
    X = X.assign(feet=10.8 * X["area"])
    rows = np.r_[:1000, :50]
    result = explore(X.iloc[rows], y.iloc[rows])
    columns, area = {each.name: each for each in result.columns}, X["area"].iloc[rows]
    assert (result.task, result.n_repeated_rows, columns["id"].role) == ("regression", 50, "drop")
    assert columns["area"].statistics == pytest.approx(
        {**area.agg(["min", "median", "max", "mean"]), "sd": area.std(ddof=0)}
    )
    assert columns["area"].histogram == tuple(np.histogram(area, 16)[0])
    assert columns["town"].commonest == X["town"].iloc[rows].value_counts().to_dict()
    assert columns["area"].strength > columns["town"].strength > 0.1 > columns["noise"].strength
    assert [(pair.first, pair.second) for pair in result.correlated] == [("area", "feet")]
    assert [note.kind for note in result.notes] == ["twins", "blanks", "correlation"]
    assert json.loads(json.dumps(result.as_dict(), allow_nan=False))["n_rows"] == 1050


def test_the_data_hash_follows_the_cells_and_not_their_container():
    X, y = houses(50)
    digest = explore(X, y).provenance.data_hash
    assert explore(pl.from_pandas(X), y.to_numpy()).provenance.data_hash == digest
    changed = [(X.replace("Oak", "Yew"), y), (X, y + 1), (X[::-1], y[::-1])]
    assert digest not in {explore(*each).provenance.data_hash for each in changed}
