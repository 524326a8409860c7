"""The metrics and their bootstrap, against scikit-learn and against theory."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics

from rownet.data.splits import Splitter
from rownet.features.targets import Targets
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.formulas import Scored
from rownet.metrics.outputs import Outputs
from rownet.metrics.registry import figure, figures_of, implied_kind, metric_of, metrics_for


def measure(targets, outputs, bootstrap, positive=1):
    return figures_of(metrics_for(targets.task), Scored(targets, outputs, bootstrap, positive))


def noisy_problem(task, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    if task == "regression":
        y = rng.normal(size=(n_rows, 2)) * [1, 50] + [0, 1e6]
        targets = Targets.of(y, classify=False)
        return targets, Outputs.likeliest(y + rng.normal(size=y.shape), targets)
    if task == "multilabel":
        p = rng.uniform(0.01, 0.99, (n_rows, 3)).round(3)
        targets = Targets.of(rng.random(p.shape) < p, classify=True)
        return targets, Outputs.likeliest(p, targets)
    p = rng.dirichlet([3, 1] if task == "binary" else [3, 2, 1, 1], n_rows)
    targets = Targets.of((rng.random((n_rows, 1)) > p.cumsum(axis=1)).sum(axis=1), classify=True)
    return targets, Outputs.likeliest(p, targets)


def by_scikit_learn(targets, outputs, weights, positive=1):
    y, p, guess, w = targets.values, outputs.values, outputs.decisions, {"sample_weight": weights}
    if targets.task == "regression":
        return {
            "mse": metrics.mean_squared_error(y, p, **w),
            "rmse": metrics.root_mean_squared_error(y, p, **w),
            "mae": metrics.mean_absolute_error(y, p, **w),
            "r2": metrics.r2_score(y, p, **w),
        }
    found = {"accuracy": metrics.accuracy_score(y, guess, **w)}
    for average in ("weighted", "macro", "binary")[: 3 if targets.task == "binary" else 2]:
        label = {"pos_label": positive} if average == "binary" else {}
        three = metrics.precision_recall_fscore_support(
            y, guess, average=average, zero_division=0, **label, **w
        )
        for name, value in zip(("precision", "recall", "f1"), three, strict=False):
            found[f"{name}_{average}".removesuffix("_binary")] = value
    if targets.task == "multilabel":
        cases = y
        found["log_loss"] = np.mean([metrics.log_loss(*c, **w) for c in zip(y.T, p.T, strict=True)])
    else:
        cases = np.eye(p.shape[1])[y]
        found["log_loss"] = metrics.log_loss(y, p, **w)
    if targets.task == "binary":
        cases, p = cases[:, positive], p[:, positive]
    found["roc_auc"] = metrics.roc_auc_score(cases, p, **w)
    found["average_precision"] = metrics.average_precision_score(cases, p, **w)
    return found


@pytest.mark.parametrize("n_rows", [60, 900])
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_every_metric_and_its_resamples_agree_with_scikit_learn(task, n_rows):
    targets, outputs = noisy_problem(task, n_rows)
    weights = np.random.default_rng(1).uniform(0.5, 2, n_rows)
    bootstrap = Bootstrap.of(weights, Splitter.of(targets))
    ours = measure(targets, outputs, bootstrap)
    assert set(ours) == set(by_scikit_learn(targets, outputs, None))
    for entry in (0, 1, 2):
        resampled = weights * bootstrap.draws[entry, bootstrap.blocks]
        for name, expected in by_scikit_learn(targets, outputs, resampled).items():
            coarse = entry and n_rows > 128 and name in ("roc_auc", "average_precision")
            assert ours[name][entry] == pytest.approx(expected, abs=5e-3 if coarse else 1e-8), name


@pytest.mark.parametrize(
    ("name", "loss", "function", "constant"),
    [
        ("pinball_loss", {"name": "quantile", "level": 0.8}, "mean_pinball_loss", {"alpha": 0.8}),
        ("poisson_deviance", {}, "mean_poisson_deviance", {}),
        ("gamma_deviance", {}, "mean_gamma_deviance", {}),
        (
            "tweedie_deviance",
            {"name": "tweedie", "power": 1.3},
            "mean_tweedie_deviance",
            {"power": 1.3},
        ),
    ],
)
def test_each_loss_has_its_metric_with_the_losss_constant(name, loss, function, constant):
    truth, predicted, weights = np.random.default_rng(0).gamma(2, size=(3, 50))
    truth[:20] *= "gamma" in name
    targets = Targets.of(truth, classify=False)
    outputs = Outputs.likeliest(predicted[:, None], targets)
    metric = metric_of(name, "regression", SimpleNamespace(**loss))
    expected = getattr(metrics, function)(truth, predicted, sample_weight=weights, **constant)
    assert metric.value(Scored(targets, outputs, Bootstrap.plain(weights))) == pytest.approx(
        expected
    )


def test_a_function_or_a_scorer_is_resampled_like_the_metric_that_it_equals():
    targets, outputs = noisy_problem("regression", 60)
    scored = Scored(targets, outputs, Bootstrap.of(np.ones(60), Splitter.of(targets)))
    own = metric_of("mae", "regression").figures(scored)
    for choice in (metrics.mean_absolute_error, metrics.get_scorer("neg_mean_absolute_error")):
        metric = metric_of(choice, "regression")
        assert (metric.name, metric.sign) == ("mean_absolute_error", -1)
        np.testing.assert_allclose(metric.figures(scored)[:200], own[:200])


def test_each_of_scikit_learns_names_implies_its_task():
    kinds = {name: implied_kind(name) for name in metrics.get_scorer_names()}
    for_numbers = {name for name, kind in kinds.items() if kind == "regression"}
    assert None not in kinds.values()
    assert {"r2", "explained_variance", "d2_absolute_error_score", "neg_max_error"} < for_numbers
    assert not for_numbers & {"neg_log_loss", "neg_brier_score", "matthews_corrcoef", "f1_micro"}


def test_the_first_class_can_be_the_positive_one():
    targets, outputs = noisy_problem("binary", 200)
    ours = measure(targets, outputs, Bootstrap.plain(np.ones(200)), positive=0)
    expected = by_scikit_learn(targets, outputs, None, positive=0)
    assert {name: each[0] for name, each in ours.items()} == pytest.approx(expected)


def test_errors_near_the_largest_float_stay_finite():
    targets = Targets.of(np.array([1.0, 2, 3, 4]) * 1e300, classify=False)
    outputs = Outputs.likeliest(targets.values + 1e300, targets)
    ours = measure(targets, outputs, Bootstrap.plain(np.ones(4)))
    assert [ours[name][0] for name in ("rmse", "mae", "r2")] == pytest.approx([1e300, 1e300, 0.2])


@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_an_interval_has_the_width_that_theory_gives(n_rows):
    values = np.random.default_rng(0).normal(size=n_rows)
    bootstrap = Bootstrap.of(np.ones(n_rows), Splitter(np.zeros(n_rows, int)))
    low, high = bootstrap.interval(bootstrap.mean(values))
    assert high - low == pytest.approx(2 * 1.96 / n_rows**0.5, rel=0.12)


def test_intervals_by_group_cover_the_truth_and_those_by_row_do_not():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 10)
    by_group = Bootstrap.of(np.ones(200), Splitter(np.zeros(200, int), groups))
    by_row = Bootstrap.of(np.ones(200), Splitter(np.zeros(200, int)))
    draws = [rng.normal(size=20)[groups] for _ in range(400)]

    def coverage(bootstrap):
        intervals = np.array([bootstrap.interval(bootstrap.mean(values)) for values in draws])
        return np.mean((intervals[:, 0] < 0) & (intervals[:, 1] > 0))

    assert 0.92 < coverage(by_group) < 0.98
    assert coverage(by_row) < 0.6


def test_rows_in_time_are_resampled_in_runs():
    times = np.random.default_rng(0).permutation(400)
    bootstrap = Bootstrap.of(np.ones(400), Splitter(np.zeros(400, int), times=times))
    assert (
        np.count_nonzero(np.diff(bootstrap.blocks[times.argsort()])) == bootstrap.n_units - 1 == 39
    )


def test_too_few_groups_give_no_interval():
    bootstrap = Bootstrap.of(np.ones(30), Splitter(np.zeros(30, int), np.arange(30) % 3))
    assert bootstrap.interval(bootstrap.mean(np.arange(30.0))) is None


def test_figures_keep_their_digits_at_any_size():
    shown = [figure(value) for value in (0.9, 0.000123, 53.216, 48210.7, 0)]
    assert shown == ["0.900", "0.000123", "53.22", "48,211", "0.000"]
    assert (figure(-2e-5, "r2"), figure(2e-5, "mse")) == ("0.000", "2.00e-05")
