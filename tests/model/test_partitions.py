"""A Dask DataFrame is answered lazily, by column name."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rownet


@pytest.fixture(scope="module")
def table(toy):
    rows = pd.DataFrame(toy.X[:, :4], columns=list("abcd"), index=np.arange(200) + 1000)
    return rows.assign(kind=np.where(toy.X[:, 4] > 0, "up", "down"))


@pytest.mark.parametrize("task", ["binary", "multilabel", "regression"])
def test_partitions_get_the_answers_of_the_whole_table(built_in, toy, table, task):
    kind = built_in.regressor if task == "regression" else built_in.classifier
    model = kind().fit(table, getattr(toy, task))
    lazy = dd.from_pandas(table.assign(row=range(200)).iloc[:, ::-1], npartitions=4)
    lazy = lazy[lazy["row"] >= 50]  # empties the first partition
    for method in ("predict", "transform", *["predict_proba"] * (task != "regression")):
        answer, expected = getattr(model, method)(lazy), getattr(model, method)(table[50:])
        found = answer.compute()
        assert (answer.npartitions, list(found.index)) == (4, list(table.index[50:]))
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)
        else:
            assert found.to_numpy().tolist() == expected.tolist()


def test_nothing_is_computed_but_a_missing_column_is_named_at_once(built_in, toy, table):
    model = built_in.classifier().fit(table, toy.binary)
    failing = dd.from_pandas(table, npartitions=2).map_partitions(lambda _: 1 / 0, meta=table[:0])
    assert list(model.predict_proba(failing).columns) == ["no", "yes"]
    with pytest.raises(rownet.RownetError, match=r"missing column.*'kind'"):
        model.predict(failing.drop(columns="kind"))
