"""The metrics that watch a run equal scikit-learn's, and are followed in the right direction."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from rownet.features.targets import Targets
from rownet.metrics.bootstrap import Bootstrap
from rownet.metrics.formulas import Scored
from rownet.metrics.outputs import Outputs
from rownet.metrics.registry import metric_of
from rownet.training import scoring

AVERAGED = [f"{a}_{b}" for a in ("precision", "recall", "f1") for b in ("macro", "weighted")]
NAMES = {
    "binary": ["accuracy", "f1", "precision", "recall", "roc_auc", "average_precision", *AVERAGED],
    "multiclass": ["accuracy", "balanced_accuracy", "roc_auc_ovr", "neg_log_loss", *AVERAGED],
    "multilabel": ["accuracy", "f1_macro", "f1_samples", "roc_auc", "average_precision"],
    "regression": ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error", "neg_max_error"],
}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")


def fitted(net, toy, y, **settings):
    kind = net.regressor if y.dtype.kind == "f" else net.classifier
    return kind(**settings).fit(toy.X[:130], y[:130], X_val=toy.X[130:], y_val=y[130:])


@pytest.mark.parametrize("task", NAMES)
def test_recorded_metrics_equal_scikit_learns(net, toy, task):
    y = (toy.binary == "yes").astype(int) if task == "binary" else getattr(toy, task)
    model = fitted(net, toy, y, metrics=NAMES[task], max_epochs=2, restore_best=False)
    for name in NAMES[task]:
        for part, rows in {"train": slice(130), "val": slice(130, None)}.items():
            expected = metrics.get_scorer(name)(model, toy.X[rows], y[rows])
            assert model.history_[f"{part}_{name}"][-1] == pytest.approx(expected, 1e-5), name


@pytest.mark.parametrize("seed", range(8))
def test_metrics_with_weights_and_absent_classes(seed):
    rng = np.random.default_rng(seed)
    weights = rng.random(6)
    cases = [
        ("binary", ["precision", "recall", "f1"], rng.integers(1 + seed % 2, size=(2, 6))),
        ("multiclass", ["accuracy", *AVERAGED], rng.integers(7, size=(2, 6))),
        ("regression", ["r2"], rng.normal(size=(2, 6, 2))),
    ]
    for task, names, (truth, predicted) in cases:
        targets = Targets(task, ("y",), np.arange(2 if task == "binary" else 7), truth)
        scored = Scored(targets, Outputs(predicted, predicted), Bootstrap.plain(weights))
        for name in names:
            kind, _, average = name.partition("_")
            function, options = (
                getattr(metrics, f"{kind}_score"),
                {"average": average} if average else {},
            )
            expected = function(truth, predicted, sample_weight=weights, **options)
            assert metric_of(name, task).value(scored) == pytest.approx(expected), name


@pytest.mark.parametrize("positive", ["no", "yes"])
@pytest.mark.parametrize("as_functions", [False, True])
def test_metrics_are_of_the_positive_class(built_in, toy, positive, as_functions):
    functions = [metrics.f1_score, metrics.average_precision_score, metrics.log_loss]
    chosen = functions if as_functions else ["f1", "average_precision", "log_loss"]
    settings = {"positive": positive, "threshold": 0.6, "restore_best": False, "max_epochs": 2}
    model = fitted(built_in, toy, toy.binary, metrics=chosen, **settings)
    truth, X = toy.binary[130:] == positive, toy.X[130:]
    chances = model.predict_proba(X)[:, int(positive == "yes")]
    expected = {
        "val_f1": metrics.f1_score(truth, model.predict(X) == positive),
        "val_average_precision": metrics.average_precision_score(truth, chances),
        "val_log_loss": metrics.log_loss(truth, chances),
    }
    assert {name: model.history_[name][-1] for name in expected} == pytest.approx(expected, 1e-5)


def worst_error(truth, predicted):
    return np.abs(truth - predicted).max()


@pytest.mark.parametrize(
    ("task", "monitor", "column", "best"),
    [
        ("multiclass", "f1_weighted", "f1_weighted", max),
        ("multiclass", "log_loss", "log_loss", min),
        ("multiclass", "roc_auc", "roc_auc", max),
        ("multiclass", partial(metrics.f1_score, average="macro"), "f1", max),
        ("multiclass", metrics.matthews_corrcoef, "matthews_corrcoef", max),
        ("binary", metrics.make_scorer(metrics.fbeta_score, beta=2), "fbeta", max),
        ("multilabel", metrics.hamming_loss, "hamming_loss", min),
        ("multilabel", "f1_micro", "f1_micro", max),
        ("regression", "mae", "mae", min),
        ("regression", "neg_mean_squared_error", "neg_mean_squared_error", max),
        ("regression", "r2", "r2", max),
        ("regression", worst_error, "worst_error", min),
    ],
)
def test_the_best_epoch_is_best_by_the_monitored_metric(built_in, toy, task, monitor, column, best):
    history = fitted(built_in, toy, getattr(toy, task), monitor=monitor).history_
    values = history[f"val_{column}"]
    assert min(values) < max(values)
    assert history["best"].index(True) == values.index(best(values))


@pytest.mark.parametrize("monitor", ["roc_auc", "log_loss", "f1_macro", metrics.log_loss])
def test_validation_rows_may_lack_a_class(built_in, toy, monitor):
    y = np.append(toy.multiclass[:130], toy.multiclass[130:] % 2)
    history = fitted(built_in, toy, y, monitor=monitor).history_
    if monitor == "roc_auc":  # undefined, so the loss judges
        assert history["best"].index(True) == np.argmin(history["val_loss"])
    else:
        assert np.isfinite(
            history["val_f1_macro" if monitor == "f1_macro" else "val_log_loss"]
        ).all()


def test_a_sample_of_a_large_table_misses_no_alternating_class(built_in, toy, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_TRAINING_ROWS_SCORED", 66)
    model = fitted(built_in, toy, np.arange(200) % 2, metrics=["roc_auc"])
    assert np.isfinite(model.history_["train_roc_auc"]).all()
