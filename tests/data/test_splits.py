import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rownet import RownetError
from rownet.data.splits import Splitter
from rownet.features.targets import Targets

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
CLASSES = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [700, 280, 20]))


def splitter_of(y, classify=True, **rule):
    return Splitter.of(Targets.of(y, classify), **rule)


@seeded
@given(
    st.lists(st.tuples(*(st.integers(0, most) for most in (2, 9, 12))), min_size=2, max_size=60),
    st.booleans(),
    st.booleans(),
    st.integers(2, 5),
    st.floats(0.01, 0.99),
)
def test_no_split_is_empty_parts_a_group_or_looks_ahead(rows, grouped, timed, n_folds, fraction):
    y, groups, times = np.array(rows).T
    splitter = splitter_of(y, groups=groups if grouped else None, times=times if timed else None)
    assume(splitter.n_units >= n_folds + timed)
    folds = splitter.folds(n_folds, 0)
    for train, held in [*folds, splitter.holdout(fraction, 0)]:
        assert len(train) and len(held) and not {*train} & {*held}
        assert not (grouped and {*groups[train]} & {*groups[held]})
        if timed:
            assert times[train].max() < times[held].min()
        else:
            assert len(train) + len(held) == len(y)
    times_held = np.bincount(np.concatenate([held for _, held in folds]), minlength=len(y))
    assert len(folds) == n_folds
    assert times_held.max() == 1
    assert timed or times_held.min() == 1


@pytest.mark.parametrize("seed", range(3))
def test_each_class_is_held_out_in_proportion(seed):
    splitter = splitter_of(CLASSES)
    for _, held in [*splitter.folds(5, seed), splitter.holdout(0.2, seed)]:
        assert np.bincount(CLASSES[held]).tolist() == [140, 56, 4]


def test_each_tenth_of_a_quantity_is_held_out_in_proportion():
    y = np.random.default_rng(0).lognormal(size=1000)
    tenth = y.argsort().argsort() // 100
    for _, held in splitter_of(y, classify=False).folds(5, 0):
        assert np.bincount(tenth[held]).tolist() == [20] * 10


def test_groups_are_stratified_too():
    people = np.repeat(np.arange(100), 8)
    ill = people < 10
    for _, held in splitter_of(ill, groups=people).folds(5, 0):
        assert (len(held), ill[held].sum()) == (160, 16)


def test_spellings_of_one_group_stay_together():
    splitter = splitter_of([0, 1] * 2, groups=["Ann", "Bob", "ann ", "BOB"])
    assert sorted(held.tolist() for _, held in splitter.folds(2, 0)) == [[0, 2], [1, 3]]


def test_the_latest_rows_are_held_out_however_times_are_written():
    order = np.random.default_rng(0).permutation(100)
    days = np.datetime64("2023-11-20") + order.astype("m8[D]")
    for times in (order, days, [day.strftime("%d/%m/%Y") for day in days.tolist()]):
        _, held = splitter_of(CLASSES[:100], times=times).holdout(0.2, 0)
        assert sorted(order[held]) == [*range(80, 100)]


def test_the_seed_decides_and_rows_keep_their_rule_when_taken():
    splitter = splitter_of(CLASSES, groups=np.arange(1000) // 4)
    first, again, other = (splitter.holdout(0.2, seed)[1].tolist() for seed in (0, 0, 1))
    assert first == again != other
    rows = np.arange(1000)[::-1][:402]
    train, held = splitter.take(rows).holdout(0.3, 0)
    assert not {*rows[train] // 4} & {*rows[held] // 4}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "needs 5 rows, but there are 4"),
        ({"groups": [1, 1, 2, 2]}, "needs 5 groups, but there are 2"),
        ({"times": [1, 1, 1, 1]}, "different times, but there are 1"),
        ({"groups": [1, 2]}, "2 groups for 4 rows"),
        ({"groups": ["a", None, "b", "c"]}, "group is blank .* data row 2"),
        ({"times": [1, 2, np.nan, 4]}, "time is blank .* data row 3"),
        ({"times": ["2024-01-01", "soon", "later", "never"]}, "not text like 'soon'"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(rule, message):
    with pytest.raises(RownetError, match=message):
        splitter_of([0, 1, 0, 1], **rule).folds(5, 0)


def test_vast_tables_are_split_without_sorting_and_hold_each_row_out_once(monkeypatch):
    monkeypatch.setattr("rownet.scratch.MAX_ROWS_IN_MEMORY", 1000)
    splitter = Splitter(np.zeros(5000, int))
    folds = splitter.folds(4, seed=0)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(5000))
    for train, held in [*folds, splitter.holdout(0.25, seed=0)]:
        assert sorted([*train, *held]) == list(range(5000))
        assert 1150 < len(held) < 1350
