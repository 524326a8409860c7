"""Modules whose forward takes (x_num, x_cat), and those that are ensembles of heads."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import rownet
from rownet import RownetError

if TYPE_CHECKING:  # so that the annotations of `Embeds` cannot be evaluated
    from torch import Tensor


class Embeds(nn.Module):
    def __init__(self, n_num, cardinalities, n_outputs, sparse=False):
        super().__init__()
        self.sizes = n_num, cardinalities, n_outputs
        self.tables = nn.ModuleList(nn.Embedding(n, 4, sparse=sparse) for n in cardinalities)
        self.out = nn.Linear(n_num + 4 * len(cardinalities), n_outputs)

    def forward(self, x_num: Tensor, x_cat: Tensor):
        embedded = [table(x_cat[:, at]) for at, table in enumerate(self.tables)]
        return self.out(torch.cat([x_num, *embedded], dim=1))


class Heads(nn.Module):
    """Made and called as TabM is: by keywords, with None for a part without columns."""

    def __init__(self, *, n_num_features=0, cat_cardinalities=None, d_out, k):
        super().__init__()
        self.sizes = n_num_features, cat_cardinalities, d_out
        self.heads = nn.ModuleList(Embeds(*self.sizes) for _ in range(k))

    @classmethod
    def make(cls, **keywords):
        return cls(**({"k": 3} | keywords))

    def forward(self, x_num=None, x_cat=None):
        if (x_num is None, x_cat is None) != (not self.sizes[0], not self.sizes[1]):
            raise RuntimeError("a part without columns must be None")
        x_num = torch.empty(len(x_cat), 0) if x_num is None else x_num
        return torch.stack([head(x_num, x_cat) for head in self.heads], dim=1)


def handing_on(*, n_cont_features, cat_cardinalities, **backbone):
    return Embeds(n_cont_features, cat_cardinalities, backbone["d_out"])


@pytest.fixture(scope="module")
def towns():
    """The town alone decides the target. One town is too rare to be known."""
    rng = np.random.default_rng(0)
    town = np.append(np.arange(599) % 120, 120)
    table = pd.DataFrame({"size": rng.normal(size=600), "town": [f"t{each}" for each in town]})
    return table.assign(kind=rng.choice(list("ab"), 600)), town % 2


@pytest.mark.parametrize(
    "module",
    [
        Embeds,
        partial(Embeds, sparse=True),
        Embeds(1, [121, 3], 1),
        lambda: Embeds(1, [121, 3], 1),
        lambda a, b, c: Embeds(a, b, c),
        lambda a, b, cardinalities: Embeds(a, cardinalities, b),
        handing_on,
        Heads.make,
        partial(Heads, k=2),
    ],
)
def test_each_way_to_make_it_learns_many_levels_and_loads(own_module, towns, tmp_path, module):
    X, y = towns
    model = own_module.classifier(module=module, learning_rate=0.1).fit(X, y)
    assert model.model_.members[0].module.sizes == (1, [121, 3], 1)
    assert model.score(X, y) > 0.9
    model.save(tmp_path / "m.rownet")
    loaded = rownet.load(tmp_path / "m.rownet", module=module)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("module", [Embeds, Heads.make])
@pytest.mark.parametrize("columns", [["size"], ["town", "kind"]])
def test_a_table_may_lack_numbers_or_categories(own_module, towns, module, columns):
    X = towns[0][columns]
    y = X["size"] > 0 if "size" in X else towns[1]
    model = own_module.classifier(module=module, learning_rate=0.1).fit(X, y)
    assert model.score(X, y) > 0.9
    np.testing.assert_allclose(model.predict_proba(X[:1]), model.predict_proba(X)[:1], 1e-5)
    assert model.predict_proba(X[:0]).shape == (0, 2)


def test_an_unseen_level_has_a_trained_code_even_if_no_level_was_rare(own_module):
    X = pd.DataFrame({"kind": list("abc") * 400})
    y = np.tile([10.0, 20.0, 60.0], 400)
    settings = {"module": Embeds, "learning_rate": 0.03, "restore_best": False, "max_epochs": 10}
    settings["schedule"] = "cosine"
    for seed in range(3):
        model = own_module.regressor(**settings, random_state=seed).fit(X, y)
        assert model.predict({"kind": "new"})[0] == pytest.approx(30, abs=10)


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_heads_are_averaged_as_probabilities_or_values(own_module, toy, task):
    kind = own_module.regressor if task == "regression" else own_module.classifier
    weights = np.linspace(1, 2, 200)
    model = kind(module=Heads.make).fit(toy.X, getattr(toy, task), weights).model_
    with torch.no_grad():
        heads = model.members[0].module(torch.tensor(model.encoder.matrix(toy.X)))
    if task == "regression":
        expected = heads.mean(1).numpy() * model.head.scale + model.head.offset
    else:
        expected = (heads.softmax(2) if task == "multiclass" else heads.sigmoid()).mean(1)
    np.testing.assert_allclose(model.respond(toy.X)[:, -heads.shape[2] :], expected, 1e-4)


def test_each_head_learns_on_its_own(own_module, toy):
    model = own_module.regressor(module=Heads.make, max_epochs=30, learning_rate=0.03)
    heads = model.fit(toy.X, toy.regression).model_.members[0].module.heads
    torch.testing.assert_close(heads[0].out.weight, heads[1].out.weight, atol=0.05, rtol=0)


def test_an_embedding_that_is_too_small_is_refused_with_the_counts(own_module, towns):
    with pytest.raises(RownetError, match=r"categories of \[121, 3\] codes.*code 0 is for unknown"):
        own_module.classifier(module=Embeds(1, [120, 3], 1)).fit(*towns)


def test_a_module_with_other_counts_is_refused_on_loading(own_module, towns, tmp_path):
    own_module.classifier(module=Embeds, max_epochs=1).fit(*towns).save(tmp_path / "m.rownet")
    with pytest.raises(RownetError, match="trained in another module"):
        rownet.load(tmp_path / "m.rownet", module=Embeds(1, [50, 3], 1))
