"""Choosing a threshold by costs, by a least recall or precision, or by any metric."""

import numpy as np
import pytest
from sklearn import metrics

from rownet import RownetError
from rownet.features.targets import Targets
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.formulas import Scored
from rownet.metrics.outputs import Outputs
from rownet.metrics.thresholds import threshold_chooser


def calibrated(n_rows, positive=1):
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.01, 0.9, n_rows)
    is_case = rng.random(n_rows) < chances
    targets = Targets.of(np.where(is_case, positive, 1 - positive), classify=True)
    values = np.c_[1 - chances, chances][:, :: 1 if positive else -1]
    bootstrap = Bootstrap.plain(np.ones(n_rows))
    return (
        Scored(targets, Outputs.likeliest(values, targets), bootstrap, positive),
        is_case,
        chances,
    )


@pytest.mark.parametrize("positive", [0, 1])
def test_costs_give_the_threshold_at_which_they_break_even(positive):
    scored, _, _ = calibrated(40_000, positive)
    assert threshold_chooser("cost:fp=1,fn=4")(scored) == pytest.approx(0.2, abs=0.03)
    assert threshold_chooser("cost:fn=1, fp=3")(scored) == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("goal", ["recall:0.9", "recall>=0.9", "precision:0.7"])
def test_a_least_recall_or_precision_is_only_just_reached(goal):
    scored, is_case, chances = calibrated(2000)
    measure, least = (
        (metrics.recall_score, 0.9) if "recall" in goal else (metrics.precision_score, 0.7)
    )
    assert least <= measure(is_case, chances > threshold_chooser(goal)(scored)) < least + 0.005


def test_a_name_a_function_and_a_scorer_choose_alike():
    scored, _, _ = calibrated(100, positive=0)
    chosen = {threshold_chooser(goal)(scored) for goal in ("f1", metrics.f1_score)}
    scored, _, _ = calibrated(100)
    chosen.add(threshold_chooser(metrics.make_scorer(metrics.f1_score))(scored))
    assert len(chosen) == 1


@pytest.mark.parametrize("goal", ["recall:90", "cost:fp=1", "cost:fp=0,fn=1", "cost", "mae", "f2"])
def test_a_goal_that_makes_no_sense_is_named(goal):
    with pytest.raises(RownetError, match=goal):
        threshold_chooser(goal)
