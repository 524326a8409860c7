"""What `help` shows, and what a mistaken keyword is told."""

import inspect
import re

import pytest

import rownet
from rownet import NetClassifier, NetRegressor
from rownet.training.history import History

RETURNED = {"RownetError", "Model", "Epoch", "__version__"}
"""Users are given these, and do not call them."""


@pytest.mark.parametrize("name", sorted(set(rownet.__all__) - RETURNED))
def test_every_public_name_lists_its_parameters_and_has_an_example(name):
    public = getattr(rownet, name)
    text = inspect.getdoc(public)
    listed = re.findall(r"\w+", " ".join(re.findall(r"^([\w, *]+?)(?: : .*)?$", text, re.M)))
    assert set(inspect.signature(public).parameters) <= set(listed)
    assert "Parameters\n---" in text
    assert ">>> " in text


@pytest.mark.parametrize("owner", [NetClassifier, NetRegressor, rownet.Model, History])
def test_the_signature_of_every_public_method_can_be_shown(owner):
    methods = inspect.getmembers(owner, inspect.isfunction)
    assert all(inspect.signature(each) for name, each in methods if not name.startswith("_"))


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: NetClassifier(lr=0.1), "Use learning_rate="),
        (lambda: NetRegressor(max_epoch=3), "Did you mean 'max_epochs'"),
        (lambda: NetRegressor(module__width=8), "Use hidden="),
        (lambda: NetRegressor().set_params(optimizer__lr=8), "Use learning_rate="),
        (lambda: NetRegressor().fit([[1]], [1], eval_set=[]), "Use X_val= and y_val="),
        (lambda: NetRegressor().fit([[1]], [1], epochs=3), "Give max_epochs= to NetRegressor"),
        (lambda: NetRegressor(groups=[1]), "Give groups= to fit"),
    ],
)
def test_a_mistaken_keyword_names_the_right_one(call, advice):
    with pytest.raises(TypeError, match=advice):
        call()
