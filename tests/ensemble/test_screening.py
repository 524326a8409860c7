"""Screening adds the inputs that the target needs, and no others."""

import numpy as np
import pandas as pd
import pytest
from sample_tables import tangled_frame, tangled_regressor

import rownet
from rownet.data.examples import Examples
from rownet.ensemble.screening import screen
from rownet.features.encoder import Encoder
from rownet.features.encoders.derived import DIFFERENCE, RATIO, contrast
from rownet.features.targets import Targets


def screened(frame, y, groups=None, left_alone=()):
    examples = Examples.of(frame, Targets.of(y, classify=y.dtype.kind != "f"), groups=groups)
    encoder = Encoder.fit(examples.table, examples.roles, "robust", "rich")
    return screen(encoder, examples, left_alone)


def derived(encoder):
    return [
        each
        for name, found in encoder.by_role.items()
        if name not in ("quantities", "categories")
        for part in found.describe(encoder.schema).values()
        for each in part
    ]


def test_each_kind_of_input_is_found_and_learned(tmp_path):
    tangled_regressor().save(tmp_path / "model.rownet")
    model, (new, truth) = rownet.load(tmp_path / "model.rownet"), tangled_frame(seed=1)
    names = {each.name for each in derived(model.encoder)}
    assert names >= {"age (step)", "change (step)", "branch", "shop and item"}
    assert names & {"debt / assets", "assets / debt"}
    assert "price" not in names  # it recurs, but its effect is smooth
    np.testing.assert_array_equal(model.predict(new), tangled_regressor().predict(new))
    assert np.sqrt(np.mean((model.predict(new) - truth) ** 2)) < 0.7


@pytest.mark.parametrize("kind", ["noise", "line", "rare class", "classes"])
def test_nothing_is_found_where_effects_are_smooth_and_add_up(kind):
    frame, rng = tangled_frame()[0], np.random.default_rng(5)
    line, noise = (
        frame["change"].to_numpy() + frame["price"].to_numpy() / 30,
        rng.logistic(size=2000),
    )
    y = {
        "noise": noise,
        "line": line,
        "rare class": line + noise > 6,
        "classes": rng.integers(5, size=2000),
    }
    assert derived(screened(frame, y[kind])) == []


def test_a_number_that_names_a_group_is_not_a_level():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(60), 20)
    frame = pd.DataFrame({"height": rng.normal(170, 10, 60)[subject]})
    y = rng.normal(size=60)[subject] + rng.normal(size=1200)
    assert len(screened(frame, y).recurring.source) == 1
    assert len(screened(frame, y, groups=subject).recurring.source) == 0


def test_nothing_is_derived_from_columns_that_are_left_alone():
    alone = {"debt", "age", "branch", "shop"}
    inputs = derived(screened(*tangled_frame(), left_alone=alone))
    assert inputs
    assert not alone & {name for each in inputs for name in (each.column, each.partner)}


def test_of_many_numbers_only_those_with_an_effect_are_embedded():
    X = np.random.default_rng(0).lognormal(size=(500, 200))
    encoder = screened(X, np.log(X[:, 7] * X[:, 150]))
    assert encoder.quantities.embedded.tolist() == [7, 150]
    assert encoder.encode(X).direct.shape[1] == encoder.widths.direct >= 198


def test_contrasts_of_zeros_blanks_and_huge_numbers():
    values = np.array([[0, 0], [3, 1], [1e308, -1e308], [0.1 + 0.2, 0.3], [np.nan, 1]])
    differences, ratios = contrast(np, values, np.array([[0, 0], [1, 1], [DIFFERENCE, RATIO]])).T
    np.testing.assert_array_equal(differences, [0, 1, 1e308, 0, np.nan])  # halved
    np.testing.assert_array_equal(ratios, [0, 0.5, 1, 0, np.nan])
