"""From the same weights and batches, both kinds of estimator follow a hand-written PyTorch loop."""

import copy
from functools import partial

import numpy as np
import optax
import pytest
import torch
from torch import nn, optim
from torch.nn import functional

import rownet
from rownet.settings.schedules import ScheduleState
from rownet.torch import TorchClassifier, TorchRegressor

BATCH = 32  # 200 rows leave a last batch of 8
UNCHANGED = {"batch_size": BATCH, "shuffle": False, "scaling": "none", "validation_fraction": 0}

pytestmark = pytest.mark.usefixtures("own_module")


def muon(network):
    hidden = [each.weight for each in network if isinstance(each, nn.Linear)][:-1]
    others = [each for each in network.parameters() if not any(each is one for one in hidden)]
    return [
        optim.Muon(hidden, lr=0.02, weight_decay=0.1),
        optim.AdamW(others, lr=0.004, betas=(0.9, 0.95), weight_decay=0.1),
    ]


def one(kind, **constants):
    return lambda network: [kind(network.parameters(), **constants)]


def by_hand(network, X, targets, optimizers, loss, epochs, l1=0.0, after_epoch=None):
    losses = []
    for _ in range(epochs):
        network.train()
        total = 0.0
        for rows, wanted in zip(X.split(BATCH), targets.split(BATCH), strict=True):
            network.zero_grad()
            value = loss(network(rows), wanted)
            weights = [each.weight for each in network if isinstance(each, nn.Linear)]
            (value + l1 * sum(each.abs().sum() for each in weights)).backward()
            for optimizer in optimizers:
                optimizer.step()
            total += value.item() * len(rows)
        losses.append(total / len(X))
        if after_epoch:
            after_epoch()
    return losses


def started(X, y, layers=None, **settings):
    """The built-in network after one epoch, ready to go on, and a module's estimator like it."""
    regression = y.dtype.kind == "f"
    settings = UNCHANGED | ({"scale_target": False} if regression else {}) | settings
    kind = rownet.NetRegressor if regression else rownet.NetClassifier
    layers = layers or {"hidden": (8,)}
    built_in = kind(preset="plain", max_epochs=1, warm_start=True, **layers, **settings).fit(X, y)
    network = built_in.to_torch().members[0]
    own = (TorchRegressor if regression else TorchClassifier)(copy.deepcopy(network), **settings)
    return built_in, own, network


def assert_follows(estimator, network, losses, tolerance=1e-4):
    member = estimator.model_.members[0]
    trained = member.module if hasattr(member, "module") else estimator.to_torch().members[0]
    assert estimator.history_["train_loss"][-len(losses) :] == pytest.approx(losses, rel=tolerance)
    for name, expected in network.state_dict().items():
        if expected.is_floating_point():
            np.testing.assert_allclose(trained.state_dict()[name], expected, 0, tolerance, name)


def check(X, y, optimizers, loss, /, tolerance=1e-4, layers=None, **settings):
    *estimators, network = started(X, y, layers, **settings)
    start = network[0].weight.detach().clone()
    targets = torch.tensor(y) if loss is functional.cross_entropy else torch.tensor(y).float()
    targets = targets if loss is functional.cross_entropy else targets.reshape(len(y), -1)
    rows, l1 = torch.tensor(X).float(), settings.get("l1", 0.0)
    losses = by_hand(network, rows, targets, optimizers(network), loss, epochs=3, l1=l1)
    assert (network[0].weight - start).abs().max() > 10 * tolerance
    for estimator in estimators:
        assert_follows(estimator.set_params(max_epochs=3).fit(X, y), network, losses, tolerance)


@pytest.mark.parametrize("decay", [None, 0.1])
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("sgd", optim.SGD),
        ("adagrad", optim.Adagrad),
        ("adadelta", optim.Adadelta),
        ("rmsprop", optim.RMSprop),
        ("adam", optim.Adam),
        ("adamw", optim.AdamW),
    ],
)
def test_named_optimizers_at_pytorchs_defaults(toy, name, kind, decay):
    optimizers = one(kind, **({"weight_decay": decay} if decay else {}))
    settings = {"optimizer": name, "weight_decay": decay}
    check(toy.X, toy.multiclass, optimizers, functional.cross_entropy, 2e-5, **settings)


@pytest.mark.parametrize(
    ("name", "optimizers"),
    [
        ("sgd", one(optim.SGD, lr=0.005, momentum=0.8)),
        ("rmsprop", one(optim.RMSprop, lr=0.005, momentum=0.8)),
        ("adam", one(optim.Adam, lr=0.005, betas=(0.8, 0.999))),
    ],
)
def test_momentum(toy, name, optimizers):
    settings = {"optimizer": name, "learning_rate": 0.005, "momentum": 0.8}
    check(toy.X, toy.multiclass, optimizers, functional.cross_entropy, **settings)


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(True, 1e-2), (False, 1e-4)])
def test_muon(toy, monkeypatch, bfloat16, tolerance):
    """PyTorch orthogonalises in bfloat16, and the built-in network in float32."""
    if not bfloat16:
        monkeypatch.setattr(torch.Tensor, "bfloat16", torch.Tensor.clone)
    settings = {"optimizer": "muon", "learning_rate": 0.02, "weight_decay": 0.1}
    layers = {"hidden": (12, 4), "activation": "tanh"}  # a tall matrix and a wide one
    # Many targets give gradients of full rank. In the others, Muon magnifies rounding errors.
    check(toy.X, np.sin(2 * toy.X), muon, functional.mse_loss, tolerance, layers, **settings)


def test_batch_norm_l1_and_every_activation(toy):
    # Adam would blow up the rounding noise that is the gradient of a bias before batch norm.
    activations = ("relu", "tanh", "silu", "gelu", "selu", "sigmoid", "none")
    layers = {"hidden": (8,) * 7, "activation": activations, "batch_norm": (1, 0, 0, 1, 0, 0, 0)}
    settings = {"optimizer": "sgd", "learning_rate": 0.1, "l1": 0.002}
    sgd = one(optim.SGD, lr=0.1)
    check(toy.X, toy.multiclass, sgd, functional.cross_entropy, 1e-4, layers, **settings)


def pinball(outputs, targets):
    return torch.where(
        targets > outputs,
        0.9 * (targets - outputs),
        0.1 * (outputs - targets),
    ).mean()


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("squared", functional.mse_loss),
        ("absolute", functional.l1_loss),
        ("huber:0.5", partial(functional.huber_loss, delta=0.5)),
        ("quantile:0.9", pinball),
        ("poisson", functional.poisson_nll_loss),
        (
            lambda outputs, targets: (outputs - targets) ** 4,
            lambda a, b: ((a - b) ** 4).mean(),
        ),
    ],
)
def test_regression_losses(toy, name, loss):
    settings = {"loss": name, "optimizer": "sgd", "learning_rate": 0.02}
    check(toy.X, np.abs(toy.X[:, :2]), one(optim.SGD, lr=0.02), loss, **settings)


def test_cross_entropy_of_labels(toy):
    loss, sgd = functional.binary_cross_entropy_with_logits, one(optim.SGD, lr=0.1)
    check(toy.X, toy.multilabel, sgd, loss, optimizer="sgd", learning_rate=0.1)


def test_sample_weights_scale_each_rows_loss(toy):
    weights = np.linspace(0.2, 1.8, len(toy.X))
    *estimators, network = started(toy.X, toy.multiclass)
    targets = torch.tensor(np.column_stack([toy.multiclass, weights])).float()

    def loss(outputs, both):
        each = functional.cross_entropy(outputs, both[:, 0].long(), reduction="none")
        return (each * both[:, 1]).mean()

    rows = torch.tensor(toy.X).float()
    losses = by_hand(network, rows, targets, one(optim.Adam)(network), loss, epochs=2)
    for estimator in estimators:
        estimator.set_params(max_epochs=2).fit(toy.X, toy.multiclass, 7 * weights)
        assert_follows(estimator, network, losses)


@pytest.mark.parametrize(
    "settings",
    [{"optimizer": optax.adamax(0.01)}, {"optimizer": optax.adamax, "learning_rate": 0.01}],
)
def test_optax_transformations_ready_or_as_functions(toy, settings):
    built_in, _, network = started(toy.X, toy.multiclass, **settings)
    rows, targets = torch.tensor(toy.X).float(), torch.tensor(toy.multiclass)
    optimizers = one(optim.Adamax, lr=0.01)(network)
    losses = by_hand(network, rows, targets, optimizers, functional.cross_entropy, epochs=3)
    assert_follows(built_in.set_params(max_epochs=3).fit(toy.X, toy.multiclass), network, losses)


def test_plateau_in_a_whole_run(toy):
    X, y = toy.X[:96], toy.multiclass[:96]
    rule = {"factor": 0.5, "patience": 1, "threshold": 0.02}
    *estimators, network = started(X, y, learning_rate=0.03, schedule=rownet.Plateau(**rule))
    optimizer = optim.Adam(network.parameters(), lr=0.03)
    scheduler = optim.lr_scheduler.ReduceLROnPlateau(optimizer, **rule)
    rows, targets = torch.tensor(toy.X).float(), torch.tensor(toy.multiclass)
    rates, held_losses = [], []

    def after_epoch():
        rates.append(optimizer.param_groups[0]["lr"])
        held_losses.append(functional.cross_entropy(network(rows[96:]), targets[96:]).item())
        scheduler.step(held_losses[-1])

    loss = functional.cross_entropy
    losses = by_hand(
        network, rows[:96], targets[:96], [optimizer], loss, 20, after_epoch=after_epoch
    )
    assert len(set(rates)) > 3
    for estimator in estimators:
        estimator.set_params(max_epochs=20, restore_best=False)
        estimator.fit(X, y, X_val=toy.X[96:], y_val=toy.multiclass[96:])
        assert estimator.history_["learning_rate"][-20:] == pytest.approx(rates)
        assert estimator.history_["val_loss"][-20:] == pytest.approx(held_losses, rel=1e-4)
        assert_follows(estimator, network, losses)


@pytest.mark.parametrize(("mode", "sign"), [("min", 1), ("max", -1)])
@pytest.mark.parametrize(("patience", "cooldown", "floor"), [(0, 0, 0), (3, 2, 0), (2, 0, 0.3)])
def test_plateau_rule_on_a_noisy_curve(mode, sign, patience, cooldown, floor):
    rule = {"factor": 0.9, "patience": patience, "threshold": 0.01, "cooldown": cooldown}
    optimizer = optim.SGD([nn.Parameter(torch.zeros(1))], lr=1.0)
    theirs = optim.lr_scheduler.ReduceLROnPlateau(optimizer, mode, min_lr=floor, **rule)
    ours = ScheduleState(rownet.Plateau(min_rate=floor, **rule), 1.0)
    for value in 3 - sign * np.linspace(0, 1, 120) + np.random.default_rng(0).normal(0, 0.05, 120):
        theirs.step(value)
        ours.observe(sign * value)
        assert ours.rate == pytest.approx(optimizer.param_groups[0]["lr"])
    assert ours.rate < 0.7
