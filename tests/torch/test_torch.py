"""Training, saving and converting PyTorch modules."""

import copy
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.base import clone
from torch import nn
from torch.nn import functional

import rownet
from rownet import RownetError
from rownet.torch import TorchClassifier, to_torch


class Branches(nn.Module):
    def __init__(self, n_inputs, n_outputs, activation=torch.relu):
        super().__init__()
        self.out = nn.Linear(16, n_outputs)
        self.left, self.right = nn.Linear(n_inputs, 8), nn.Linear(n_inputs, 8)
        self.skip = nn.Parameter(torch.zeros(n_inputs, n_outputs))
        self.activation = activation

    def forward(self, x):
        both = torch.cat([self.activation(self.left(x)), self.right(x)], dim=1)
        return self.out(both) + x @ self.skip


class Ends(nn.Linear):
    def __init__(self, n_inputs, n_outputs, last, width=None):
        super().__init__(n_inputs, width or n_outputs)
        self.last = last

    def forward(self, x):
        return self.last(super().forward(x))


def ending(last, width=None):
    return partial(Ends, last=last, width=width)


def unchanged(z):
    return z


def softmax_by_hand(z):
    return z.exp() / z.exp().sum(dim=1, keepdim=True)


@pytest.fixture
def answers(own_module, toy):
    """Fit on one of the toy targets, and give the probabilities or values for its rows."""

    def fit(task, weights=None, **settings):
        kind = own_module.regressor if task == "regression" else own_module.classifier
        model = kind(**settings).fit(toy.X, getattr(toy, task), weights)
        return model.model_.respond(toy.X)

    return fit


@pytest.fixture
def mixed(toy):
    table = pd.DataFrame({"size": toy.X[:, 0], "kind": np.array(list("abc"))[toy.multiclass]})
    table.loc[:9, "size"] = np.nan
    return table


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_a_module_with_branches_learns_each_task(own_module, toy, task):
    kind = own_module.regressor if task == "regression" else own_module.classifier
    y = getattr(toy, task)
    model = kind(module=Branches, max_epochs=15).fit(toy.X, y)
    assert model.predict(toy.X).shape == y.shape
    assert model.score(toy.X, y) > (0.45 if task == "multilabel" else 0.6)


@pytest.mark.parametrize(
    "module",
    [
        nn.Linear,
        nn.Linear(5, 3),
        nn.Linear(5, 3).double(),
        nn.Sequential(nn.LazyLinear(8), nn.LazyBatchNorm1d(), nn.LazyLinear(3)),
        lambda: nn.LazyLinear(3),
        lambda *sizes: nn.utils.weight_norm(nn.Linear(*sizes)),
        lambda n_inputs, n_outputs: nn.Sequential(nn.ELU(inplace=True), nn.LazyLinear(n_outputs)),
    ],
)
@pytest.mark.filterwarnings("ignore:.*weight_norm.* is deprecated")
def test_every_form_of_module_trains_saves_and_loads(own_module, toy, tmp_path, module):
    model = clone(own_module.classifier(module=module, max_epochs=20)).fit(toy.X, toy.multiclass)
    assert model.score(toy.X, toy.multiclass) > 0.6
    model.save(tmp_path / "m.rownet")
    loaded = rownet.load(tmp_path / "m.rownet", module=module)
    np.testing.assert_array_equal(loaded.predict_proba(toy.X), model.predict_proba(toy.X))


@pytest.mark.parametrize("as_factory", [False, True])
def test_the_callers_module_is_untouched_in_a_fold_loop(own_module, toy, as_factory):
    instance = own_module.module(5, 3)
    before = copy.deepcopy(instance.state_dict())
    model = own_module.classifier(module=(lambda *_: instance) if as_factory else instance)
    first = model.fit(toy.X[:100], toy.multiclass[:100]).predict_proba(toy.X)
    model.fit(toy.X[100:], toy.multiclass[100:])
    again = model.fit(toy.X[:100], toy.multiclass[:100]).predict_proba(toy.X)
    np.testing.assert_array_equal(first, again)
    torch.testing.assert_close(instance.state_dict(), before, rtol=0, atol=0)
    assert instance.training
    assert all(each.grad is None for each in instance.parameters())


def test_frozen_layers_stay_frozen(own_module, toy):
    instance = nn.Sequential(nn.Linear(5, 8).requires_grad_(False), nn.Linear(8, 3))
    model = own_module.classifier(module=instance, l1=0.01).fit(toy.X, toy.multiclass)
    trained = model.model_.members[0].module
    assert torch.equal(trained[0].weight, instance[0].weight)
    assert not torch.equal(trained[1].weight, instance[1].weight)


@pytest.mark.parametrize(
    ("task", "last", "width"),
    [
        ("multiclass", nn.Softmax(dim=1), None),
        ("multiclass", nn.LogSoftmax(dim=-1), None),
        ("multiclass", lambda z: functional.softmax(z, -1).clamp(min=1e-9).view(-1, 3), None),
        ("multiclass", lambda z: z.softmax(1).log(), None),
        ("multiclass", softmax_by_hand, None),
        ("binary", nn.Softmax(dim=1), 2),
        ("binary", partial(functional.log_softmax, dim=1), 2),
        ("binary", nn.Sigmoid(), None),
        ("binary", lambda z: torch.sigmoid(z).squeeze(), None),
        ("binary", lambda z: z[:, 0].sigmoid(), None),
        ("binary", torch.squeeze, None),
        ("multilabel", torch.sigmoid, None),
        ("regression", torch.squeeze, None),
    ],
)
def test_a_last_softmax_sigmoid_or_squeeze_changes_nothing(answers, task, last, width):
    # 160 training rows leave a last batch of one. SGD does not magnify rounding errors.
    settings = {"optimizer": "sgd", "learning_rate": 0.1, "batch_size": 53}
    expected = answers(task, module=ending(unchanged, width), **settings)
    np.testing.assert_allclose(
        answers(task, module=ending(last, width), **settings), expected, 1e-4
    )


class SoftmaxWhenPredicting(nn.Linear):
    def forward(self, x):
        return super().forward(x) if self.training else super().forward(x).softmax(1)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("multiclass", {"module": ending(torch.sigmoid)}, "ends in sigmoid"),
        ("multiclass", {"module": ending(nn.Softmax(dim=0))}, "along the last dim"),
        ("multiclass", {"module": SoftmaxWhenPredicting}, "not both in training and"),
        ("binary", {"module": ending(nn.Softmax(dim=1))}, "two or more classes"),
        ("binary", {"module": ending(nn.LogSigmoid())}, "ends in log-sigmoid"),
        ("multilabel", {"module": ending(softmax_by_hand)}, "only one of the labels"),
        ("regression", {"module": ending(torch.sigmoid)}, "scale_target=False"),
        ("multiclass", {"module": nn.Linear(4, 3)}, "encoded as 5 inputs"),
        ("multiclass", {"module": nn.Linear(5, 4)}, r"needs 3 output.*shape \(13, 4\)"),
        ("regression", {"module": nn.Linear(5, 2)}, "needs 1 output"),
        ("multiclass", {"module": ending(lambda z: (z, z))}, "returned tuple"),
        ("multiclass", {"module": None}, "must be a torch.nn.Module"),
        ("multiclass", {"module": lambda width: nn.Linear(5, 3)}, "functools.partial"),
        ("multiclass", {"module": nn.Linear(5, 3).requires_grad_(False)}, "no parameters"),
        ("multiclass", {"optimizer": torch.optim.SGD([torch.zeros(1)])}, "not an instance"),
        ("multiclass", {"device": "tpu"}, "cpu, cuda, mps or auto"),
        ("multiclass", {"device": "cuda:99"}, "needs a GPU"),
        ("multiclass", {"loss": nn.MSELoss()}, "does not suit this multiclass"),
        ("binary", {"loss": nn.BCELoss()}, "BCEWithLogitsLoss"),
        ("binary", {"loss": lambda a, b: functional.cross_entropy(a, b)}, "nothing would be"),
    ],
)
@pytest.mark.filterwarnings("ignore:Using a target size")
def test_what_cannot_work_is_refused_with_the_reason(answers, task, settings, message):
    with pytest.raises(RownetError, match=message):
        answers(task, **settings)


def test_two_outputs_for_two_classes_give_their_softmax(own_module, toy):
    model = own_module.classifier(module=nn.Linear(5, 2)).fit(toy.X, toy.binary)
    logits = model.model_.members[0].module(torch.tensor(model.model_.encoder.matrix(toy.X)))
    np.testing.assert_allclose(model.predict_proba(toy.X), logits.softmax(1).detach(), 1e-5)


@pytest.mark.parametrize("weights", [None, np.linspace(1, 5, 200)])
@pytest.mark.parametrize(
    ("task", "loss", "module"),
    [
        ("multiclass", nn.CrossEntropyLoss, nn.Linear),
        ("multiclass", functional.cross_entropy, nn.Linear),
        ("multiclass", nn.NLLLoss(), ending(nn.Softmax(dim=1))),
        ("binary", nn.CrossEntropyLoss(), nn.Linear),
        ("binary", nn.BCEWithLogitsLoss(), ending(torch.sigmoid)),
        ("binary", nn.BCEWithLogitsLoss(), ending(unchanged, width=2)),
        ("multilabel", nn.BCEWithLogitsLoss(reduction="none"), nn.Linear),
        (
            "regression",
            lambda outputs, targets: (outputs - targets).square().mean(),
            nn.Linear,
        ),
    ],
)
def test_pytorchs_losses_equal_the_named_ones(answers, task, loss, module, weights):
    settings = {"module": module, "optimizer": "sgd", "learning_rate": 0.1}
    expected = answers(task, weights, **settings)
    np.testing.assert_allclose(answers(task, weights, loss=loss, **settings), expected, 1e-4)


def test_an_optimizer_class_keeps_its_own_constants(answers):
    own = partial(torch.optim.SGD, lr=0.05, momentum=0.5, weight_decay=0.1)
    named = answers("binary", optimizer="sgd", learning_rate=0.05, momentum=0.5, weight_decay=0.1)
    np.testing.assert_array_equal(answers("binary", optimizer=own, learning_rate=None), named)


def test_lbfgs_reaches_least_squares(answers, toy):
    settings = {"optimizer": torch.optim.LBFGS, "learning_rate": None, "batch_size": "full"}
    found = answers("regression", module=nn.Linear, validation_fraction=0, **settings)
    design = np.column_stack([toy.X, np.ones(200)])
    np.testing.assert_allclose(
        found[:, 0], design @ np.linalg.lstsq(design, toy.regression)[0], 1e-3
    )


def test_auto_keeps_a_small_module_on_the_cpu(own_module, toy):
    assert own_module.classifier(device="auto").fit(toy.X, toy.binary).settings_.device == "cpu"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_cuda_agrees_with_the_cpu_and_repeats_itself(answers):
    before = torch.cuda.get_rng_state()
    on_cpu, on_gpu = (answers("binary", module=Branches, device=each) for each in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-3)
    weights = np.linspace(1, 5, 200)
    first, second = (answers("multiclass", weights, device="cuda") for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert torch.equal(torch.cuda.get_rng_state(), before)


def test_layers_are_listed_in_the_order_called_and_count_every_parameter(own_module, toy):
    layers = own_module.classifier(module=Branches).fit(toy.X, toy.multiclass).model_.layers()
    assert [layer[:4] for layer in layers] == [
        ("left", 5, 8, 48),
        ("right", 5, 8, 48),
        ("out", 16, 3, 51),
        ("Branches", 5, 3, 15),
    ]


def test_a_saved_module_needs_its_own_code_again(own_module, mixed, toy, tmp_path):
    model = own_module.regressor(module=Branches, n_members=2).fit(mixed, toy.regression)
    model.save(path := tmp_path / "m.rownet")
    loaded = rownet.load(path, module=Branches)
    one_by_one = [loaded.predict(row)[0] for row in mixed[:12].to_dict("records")]
    np.testing.assert_allclose(one_by_one, model.predict(mixed)[:12], 1e-6)
    assert loaded.summary() == model.summary()
    with pytest.raises(RownetError, match="module=YourModule"):
        rownet.load(path)
    with pytest.raises(RownetError, match="trained in another module"):
        rownet.load(path, module=nn.Linear)
    with pytest.raises(RownetError, match="gives other outputs"):
        rownet.load(path, module=partial(Branches, activation=torch.tanh))


def test_a_fitted_estimator_survives_pickle(own_module, toy):
    model = TorchClassifier(Branches, max_epochs=2).fit(toy.X, toy.binary)
    copied = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copied.predict_proba(toy.X), model.predict_proba(toy.X))


def test_a_module_is_scored_and_drawn_like_the_built_in_network(own_module, mixed, toy):
    table = mixed.assign(target=toy.binary)
    result = rownet.cross_validate(own_module.classifier(), mixed, table["target"], folds=2)
    assert result.scores["roc_auc"] > 0.7
    model = own_module.classifier().fit(mixed, toy.binary)
    drawn = rownet.plot.network_diagram(model, ax=rownet.plot.offscreen())
    assert any("batch norm" in text.get_text() for text in drawn.texts)


IMPORTS = """
import sys, rownet
sys.modules["torch"] = None
try:
    import rownet.torch
except ImportError as error:
    print(error)
del sys.modules["torch"]
import torch
rownet.load(sys.argv[1], module=torch.nn.Linear).predict([[0.0] * 5])
assert "sklearn" not in sys.modules
from rownet.torch import TorchRegressor
TorchRegressor(torch.nn.Linear, max_epochs=1).fit([[row % 7] for row in range(20)], list(range(20)))
assert "jax" not in sys.modules
"""


def test_the_extra_is_named_and_jax_is_never_imported(own_module, toy, tmp_path):
    own_module.classifier(module=nn.Linear).fit(toy.X, toy.binary).save(tmp_path / "m.rownet")
    command = [sys.executable, "-c", IMPORTS, tmp_path / "m.rownet"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert 'pip install ".[torch]"' in finished.stdout


def test_to_torch_gives_the_same_outputs_and_draws_no_random_numbers(built_in, toy, tmp_path):
    def outputs(model):
        network = to_torch(model)
        return network(network.encode(toy.X)).detach().numpy()

    before = torch.get_rng_state()
    model = built_in.classifier(n_members=2).fit(toy.X, toy.multiclass)
    np.testing.assert_allclose(softmax(outputs(model), axis=1), model.predict_proba(toy.X), 1e-5)
    model = built_in.classifier().fit(toy.X, toy.binary)
    np.testing.assert_allclose(expit(outputs(model)), model.predict_proba(toy.X)[:, 1:], 1e-5)
    built_in.regressor().fit(toy.X, toy.regression).save(tmp_path / "m.rownet")
    model = rownet.load(tmp_path / "m.rownet")
    np.testing.assert_allclose(outputs(model)[:, 0], model.predict(toy.X), 1e-5)
    assert torch.equal(torch.get_rng_state(), before)


def test_to_torch_covers_blanks_large_categories_and_counts(built_in, mixed, toy):
    table = pd.concat([mixed] * 3, ignore_index=True)
    table["town"] = [f"town {row % 150}" for row in range(600)]
    model = built_in.regressor(loss="poisson", hidden=()).fit(
        table, np.tile(toy.multiclass, 3) + 0.0
    )
    network = model.to_torch()
    assert "members.0.0.table" in network.state_dict()
    outputs = network(network.encode(table)).detach()
    np.testing.assert_allclose(outputs[:, 0], model.predict(table), 1e-5)


def test_to_torch_refuses_other_models(own_module, toy):
    with pytest.raises(RownetError, match="Fit this NetClassifier first"):
        to_torch(rownet.NetClassifier())
    with pytest.raises(RownetError, match="modules already"):
        to_torch(own_module.classifier().fit(toy.X, toy.binary))
    with pytest.raises(RownetError, match="preset='plain'"):
        rownet.NetClassifier(n_members=1, max_epochs=1).fit(toy.X, toy.binary).to_torch()
