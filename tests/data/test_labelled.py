"""Targets and groups, as people write them."""

import numpy as np
import pandas as pd
import pytest

from rownet import RownetError
from rownet.data.groups import group_codes
from rownet.data.labelled import Uses, read_labelled, read_to_score
from rownet.data.task import guess_task
from rownet.features.targets import Targets, default_positive
from rownet.tables.frames import as_column
from rownet.tables.read import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(*lines, options=None, task=None, **uses):
        (path := tmp_path / "table.tsv").write_text("\n".join(lines).replace(" ", "\t") + "\n")
        return read_labelled(path, options or ReadOptions(), Uses(("y",), **uses), task)

    return read


def partition(codes):
    return pd.factorize(np.asarray(codes))[0].tolist()


@pytest.mark.parametrize(
    ("positive", "other"),
    [
        *[("disease", "healthy"), ("Fraud", "Not fraud"), ("abnormal", "normal"), ("yes", "no")],
        *[("churned", "stayed"), ("case", "control"), ("not ok", "ok"), ("Female", "No female")],
        *[("malignant", "benign"), ("dog", "cat"), (1, 0), (True, False), (">50K", "<=50K")],
    ],
)
def test_the_positive_class_is_the_event(positive, other):
    classes = np.array(sorted([positive, other]))
    assert classes[default_positive(classes)] == positive


def test_counts_are_quantities_and_numbered_classes_are_not():
    rng = np.random.default_rng(0)
    counts, even = rng.poisson(2.2, 400).clip(max=8), rng.integers(0, 9, 400)
    uneven = rng.choice(6, 400, p=[0.3, 0.05, 0.3, 0.05, 0.25, 0.05])
    for values, name in ((counts, "y"), (even, "n_visits")):
        assert guess_task(as_column(values), name)[0] == "regression"
    for values, name in ((even, "y"), (uneven, "y"), (counts, "class"), (counts.clip(max=2), "y")):
        assert guess_task(as_column(values), name)[0] == "classification"


def test_named_targets_are_matched_by_name():
    known = Targets.of({"a": [0.0], "b": [0.0]}, classify=False)
    for y in ({"b": [2], "a": [1]}, {"b": [2], "c": [9], "a": [1]}, [[1, 2]], {"p": [1], "q": [2]}):
        assert known.like(y).values.tolist() == [[1, 2]]
    with pytest.raises(RownetError, match="The targets are 'a', 'b', but got 'b', 'c'"):
        known.like({"b": [2], "c": [1]})


def test_score_matches_targets_by_name(toy, built_in):
    y = pd.DataFrame({"a": toy.X[:, 0], "b": 100 + toy.X[:, 1]})
    model = built_in.regressor().fit(toy.X, y)
    assert model.score(toy.X, y[["b", "a"]]) == model.score(toy.X, y.to_numpy()) > 0


@pytest.mark.parametrize("mark", ['"', "''", "〃", "Ditto"])
def test_a_ditto_mark_is_the_group_above(mark):
    assert partition(group_codes(["a", mark, mark, "b", mark, "A "], 6)) == [0, 0, 0, 1, 1, 0]
    with pytest.raises(RownetError, match="ditto mark in data row 1"):
        group_codes([mark, "a"], 2)


def test_a_ditto_mark_may_repeat_a_row_that_has_no_target(read):
    data = read("who x y", "a 1 0.5", "b 2 NA", "〃 3 1.5", "c 4 2.5", "〃 5 3.5", group="who")
    assert partition(group_codes(data.column("who"), 4)) == [0, 1, 2, 2]


def test_several_columns_make_one_group(read):
    pairs = pd.DataFrame({"site": ["a", "a", "b", "a"], "who": [1, 2, 1, 1]})
    assert partition(group_codes(pairs, 4)) == [0, 1, 2, 0]
    data = read("site who x y", "a 1 1 1", "a 2 2 0", "b 1 3 1", "a 1 4 0", group="site,who")
    assert partition(group_codes(data.column("site,who"), 4)) == [0, 1, 2, 0]
    assert list(data.features.columns) == ["x"]
    assert read("a,b x y", "p 1 1", "q 2 0", group="a,b").uses.groups == ["a,b"]


def test_messages_give_the_row_that_an_editor_shows(read):
    lines, options = ("Title", "", "g x y", "a 1 NA", "a 2 1.5"), ReadOptions(header_row=3)
    with pytest.raises(RownetError, match="'high' in row 6"):
        read(*lines, "b 3 high", options=options, task="regression")
    with pytest.raises(RownetError, match=r"group is blank in 1 row\(s\), first in row 6"):
        read(*lines, " 3 2.5", options=options, group="g")


@pytest.mark.parametrize("labels", [[False, True], [3, 7]])
def test_blank_targets_do_not_change_the_labels(read, labels):
    classes = read("x y", f"1 {labels[0]}", "2 ", f"3 {labels[1]}").targets.classes.tolist()
    assert [(each, type(each)) for each in classes] == [(each, type(each)) for each in labels]


def test_a_later_target_is_read_with_the_decimal_mark_of_training(read, tmp_path):
    data = read("x y", "1.100 2.500", "1.300 4.250", options=ReadOptions(decimal="comma"))
    again = read_to_score(tmp_path / "table.tsv", ReadOptions(), data.uses, data.roles, np.empty(0))
    assert again.targets.values.tolist() == [[2500], [4250]]
