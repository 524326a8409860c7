"""PyTorch's schedulers, gradient clipping, and losses under weights."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.optim import lr_scheduler

from rownet import RownetError

N_BATCHES, N_EPOCHS = 5, 5


def rates(model):
    return list(model.history_["learning_rate"])


def warm_then_decay(optimizer):
    parts = [lr_scheduler.LinearLR(optimizer, 0.1), lr_scheduler.ExponentialLR(optimizer, 0.5)]
    return lr_scheduler.SequentialLR(optimizer, parts, [2])


@pytest.mark.parametrize(
    ("schedule", "by_hand", "steps"),
    [
        (partial(lr_scheduler.MultiStepLR, milestones=[1, 3]), {}, 1),
        (partial(lr_scheduler.LambdaLR, lr_lambda=lambda epoch: 1 / (1 + epoch)), {}, 1),
        (warm_then_decay, {}, 1),
        (lr_scheduler.CosineAnnealingLR, {"T_max": N_EPOCHS}, 1),
        (lr_scheduler.OneCycleLR, {"max_lr": 0.01, "total_steps": 25}, N_BATCHES),
        (lambda each: lr_scheduler.CyclicLR(each, 0.001, 0.1, 7), {}, N_BATCHES),
    ],
)
def test_a_scheduler_gives_the_rates_that_it_gives_by_hand(
    own_module, toy, schedule, by_hand, steps
):
    optimizer = torch.optim.Adam([torch.zeros(1)], lr=0.01)
    scheduler, expected = schedule(optimizer, **by_hand), []
    for _ in range(N_EPOCHS * steps):
        expected.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    model = own_module.classifier(schedule=schedule).fit(toy.X, toy.binary)
    np.testing.assert_allclose(rates(model), expected[steps - 1 :: steps])


def test_a_scheduler_can_advance_with_each_step(own_module, toy):
    schedule = partial(lr_scheduler.ExponentialLR, gamma=0.9)
    model = own_module.classifier(schedule=schedule, schedule_every="step").fit(toy.X, toy.binary)
    np.testing.assert_allclose(rates(model), 0.01 * 0.9 ** np.arange(4, 25, 5))


@pytest.mark.parametrize(("monitor", "mode"), [("loss", "min"), ("accuracy", "max")])
def test_reduce_on_plateau_follows_the_monitored_value(own_module, toy, monitor, mode):
    def fit(schedule):
        settings = {"monitor": monitor, "max_epochs": 15, "learning_rate": 0.1}
        return rates(own_module.classifier(schedule=schedule, **settings).fit(toy.X, toy.binary))

    own = fit(partial(lr_scheduler.ReduceLROnPlateau, mode=mode, factor=0.5, patience=1))
    assert own[-1] < own[0]
    np.testing.assert_allclose(own, fit("plateau:factor=0.5,patience=1"))


@pytest.mark.parametrize(
    "schedule", [lr_scheduler.OneCycleLR, partial(lr_scheduler.StepLR, step_size=1, gamma=0.5)]
)
def test_a_scheduler_resumes_from_a_checkpoint(own_module, toy, tmp_path, schedule):
    def crash(epoch):
        if epoch.epoch == 3:
            raise ZeroDivisionError

    make = partial(own_module.classifier, schedule=schedule, restore_best=False)
    with pytest.raises(ZeroDivisionError):
        make(checkpoint=tmp_path, callbacks=[crash]).fit(toy.X, toy.binary)
    resumed, whole = (make(checkpoint=at).fit(toy.X, toy.binary) for at in (tmp_path, None))
    assert rates(resumed) == rates(whole)
    np.testing.assert_array_equal(resumed.predict_proba(toy.X), whole.predict_proba(toy.X))


@pytest.mark.parametrize(("setting", "order"), [("max_grad_norm", 2), ("max_grad_value", np.inf)])
def test_clipping_bounds_a_step(own_module, toy, setting, order):
    start = nn.Linear(5, 1, bias=False)
    one_step = {"optimizer": "sgd", "learning_rate": 1.0, "batch_size": "full", "max_epochs": 1}
    model = own_module.regressor(module=start, **one_step, **{setting: 0.01})
    moved = model.fit(toy.X, toy.regression).model_.members[0].module.weight - start.weight
    assert np.linalg.norm(moved.detach()[0], order) == pytest.approx(0.01, 1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"schedule": lr_scheduler.StepLR}, "step_size.*functools.partial"),
        ({"schedule": lr_scheduler.StepLR(torch.optim.SGD([torch.zeros(1)]), 1)}, "its class"),
        ({"schedule": lambda optimizer: 0.5}, "must make a scheduler"),
        ({"schedule": partial(lr_scheduler.OneCycleLR, total_steps=9)}, "this fit takes 25"),
        ({"schedule": "cosine", "schedule_every": "step"}, "applies to a schedule from"),
        ({"schedule_every": "batch"}, "epoch or step"),
        ({"max_grad_norm": -1}, "above 0"),
    ],
)
def test_what_cannot_work_is_refused(own_module, toy, settings, message):
    with pytest.raises(RownetError, match=message):
        own_module.classifier(**settings).fit(toy.X, toy.binary)


def class_weighted(outputs, targets):
    return functional.cross_entropy(outputs, targets, weight=torch.tensor([1.0, 1.0, 12.0]))


def pairwise(outputs, targets):
    return ((outputs - outputs.T) - (targets - targets.T)).square().mean()


def root_mean_square(outputs, targets):
    return (outputs - targets).square().mean().sqrt()


@pytest.mark.parametrize(
    ("task", "loss"),
    [
        ("multiclass", class_weighted),
        ("binary", pairwise),
        ("regression", pairwise),
        ("regression", root_mean_square),
    ],
)
def test_weights_near_one_leave_a_loss_of_the_whole_batch_as_it_is(own_module, toy, task, loss):
    kind = own_module.regressor if task == "regression" else own_module.classifier
    model = kind(module=nn.Linear, loss=loss, optimizer="sgd", learning_rate=0.1)
    plain, weighted = (
        model.fit(toy.X, getattr(toy, task), weights).model_.respond(toy.X)
        for weights in (None, np.linspace(1, 1.001, 200))
    )
    np.testing.assert_allclose(weighted, plain, 5e-3)


def test_weights_count_in_a_loss_that_compares_rows(own_module):
    x = np.random.default_rng(0).normal(size=(400, 1))
    slopes = np.tile([1.0, -1.0], 200)
    model = own_module.regressor(module=nn.Linear, loss=pairwise, max_epochs=20, restore_best=False)
    for favoured in (1, -1):
        model.fit(x, x[:, 0] * slopes, np.where(slopes == favoured, 100.0, 1.0))
        assert np.diff(model.predict([[0.0], [1.0]]))[0] * favoured > 0.3


@pytest.mark.parametrize("loss", ["tweedie", "gamma"])
def test_losses_for_amounts_recover_the_mean(own_module, toy, loss):
    mean = 100 * np.exp(0.5 * toy.X[:, 0])
    y = mean * np.random.default_rng(0).gamma(20, 1 / 20, 200)
    model = own_module.regressor(module=nn.Linear, loss=loss, max_epochs=40).fit(toy.X, y)
    assert np.abs(model.predict(toy.X) / mean - 1).mean() < 0.1
