"""Each plot draws the right values, and refuses what it cannot draw."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from rownet import plot
from rownet.errors import RownetError
from rownet.features.targets import Targets

HISTORY = {
    "member": [0, 0, 0, 1, 1],
    "epoch": [1, 2, 3, 1, 2],
    "train_loss": [3.0, 2.0, 1.0, 3.5, 2.5],
    "val_loss": [4.0, 2.2, 2.4, 4.5, 3.0],
    "learning_rate": [0.1, 0.1, 0.05, 0.1, 0.1],
    "best": [False, True, False, False, True],
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draw(function, *arguments, **options):
    return function(*arguments, ax=plot.offscreen(), **options)


def legend_of(ax):
    return [text.get_text() for text in ax.figure.legends[0].get_texts()]


def names_down(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def bar_ends(collection):
    return [path.vertices[1, 0] for path in collection.get_paths()]


def cell_texts(ax):
    return {text.get_position()[::-1]: text.get_text() for text in ax.texts}


@pytest.mark.parametrize("form", [dict, pd.DataFrame, lambda h: SimpleNamespace(history_=h)])
def test_learning_curves_show_each_member_its_best_epoch_and_the_rate(form):
    ax = draw(plot.learning_curves, form(HISTORY), log_x=True, log_y=True)
    *curves, best = ax.lines
    expected = [[3, 2, 1], [3.5, 2.5], [4, 2.2, 2.4], [4.5, 3]]
    assert [list(line.get_ydata()) for line in curves] == expected
    assert best.get_xydata().tolist() == [[2, 2.2], [2, 3]]
    assert list(ax.figure.axes[1].lines[0].get_ydata()) == [0.1, 0.1, 0.05]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")


@pytest.mark.parametrize(("kept", "label"), [(2, "best epoch (2)"), (3, "last epoch (3)")])
def test_learning_curves_do_not_call_the_last_epoch_the_best(kept, label):
    epochs = np.array([1, 2, 3])
    run = {"epoch": epochs, "val_loss": [3.0, 1.0, 2.0], "best": epochs == kept}
    assert legend_of(draw(plot.learning_curves, run)) == ["validation", label]


def test_learning_curves_compare_runs_without_validation_or_a_changing_rate():
    run = {"epoch": [1, 2], "train_mae": [2, 1], "learning_rate": [0.1, 0.1]}
    ax = draw(plot.learning_curves, {"sgd": run, "adam": run}, "mae")
    assert sorted(legend_of(ax)) == ["adam", "sgd", "training"]
    assert len(ax.figure.axes) == 1


def test_a_long_run_keeps_its_spikes():
    loss = np.ones(100_000)
    loss[54_321] = 9
    ax = draw(plot.learning_curves, {"epoch": np.arange(1, 100_001), "train_loss": loss})
    assert len(ax.lines[0].get_ydata()) < 1000
    assert ax.lines[0].get_ydata().max() == 9


def test_the_loss_surface_holds_the_true_losses(rng):
    x = rng.uniform(3, 9, 50)
    y = 2 + 0.5 * x + rng.normal(size=50)
    fitted = LinearRegression().fit(x[:, None], y)
    ax = draw(plot.loss_surface, x, y, [(0, 0), (1, 1), (np.nan, 1), fitted])
    descent, lowest = (np.array(line.get_data_3d()).T for line in ax.lines[1:])
    for intercept, slope, loss in descent:
        assert loss == pytest.approx(np.mean((intercept + slope * x - y) ** 2))
    assert len(descent) == 3
    assert descent[-1] == pytest.approx(lowest[0])
    star = draw(plot.loss_contours, x, y).lines[0].get_xydata()[0]
    assert star == pytest.approx([fitted.intercept_, fitted.coef_[0]])


@pytest.mark.parametrize("labels", [["b", "a", "c"], [10, 2, 1], [True, False]])
def test_the_confusion_matrix_is_scikit_learns(rng, labels):
    y, predicted = rng.choice(labels, (2, 200))
    for given in (y, Targets.of(y, classify=True)):
        ax = draw(plot.confusion_matrix, given, predicted)
        expected = confusion_matrix(y, predicted)
        assert cell_texts(ax) == {at: str(count) for at, count in np.ndenumerate(expected)}
        assert names_down(ax) == [str(label) for label in sorted(labels)]


@pytest.mark.parametrize("y", [[0, 1, 1], Targets.of([0, 1, 1], classify=True)])
def test_true_is_the_same_class_as_one(y):
    ax = draw(plot.confusion_matrix, y, np.array([False, True, False]))
    assert list(cell_texts(ax).values()) == ["1", "0", "1", "1"]


def test_several_labels_each_get_their_four_outcomes():
    y = pd.DataFrame({"a": [1, 1, 1, 0], "b": [0, 0, 0, 1]})
    ax = draw(plot.confusion_matrix, y, [[1, 1], [1, 1], [0, 0], [0, 1]])
    assert "".join(cell_texts(ax).values()) == "21011021"
    assert names_down(ax) == ["a", "b"]


@pytest.mark.parametrize(
    ("function", "area", "metric"),
    [(plot.roc, "AUC", roc_auc_score), (plot.precision_recall, "AP", average_precision_score)],
)
def test_curves_report_scikit_learns_areas(rng, function, area, metric):
    p = rng.dirichlet([1, 1, 1], 300)
    y = np.array(["a", "b", "c"])[(p + rng.random(p.shape)).argmax(axis=1)]
    expected = [f"{c} ({area} {metric(y == c, p[:, at]):.2f})" for at, c in enumerate("abc")]
    assert legend_of(draw(function, y, p))[:3] == expected
    assert legend_of(draw(function, y, p[:, ::-1], classes=list("cba")))[:3] == expected[::-1]
    flags = pd.DataFrame({c: y == c for c in "abc"})
    assert legend_of(draw(function, flags, p))[:3] == expected
    two, both = np.where(y == "a", "a", "z"), np.c_[p[:, 0], 1 - p[:, 0]]
    for given in (both, p[:, 0]):
        assert legend_of(draw(function, two, given, positive="a"))[0] == expected[0]
    other = f"net ({area} {metric(two == 'z', both[:, 1]):.2f})"
    assert legend_of(draw(function, two, {"net": both}))[0] == other


def test_a_class_absent_from_the_rows_has_no_curve():
    p = np.array([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]])
    ax = draw(plot.roc, [0, 2], p, classes=[0, 1, 2])
    assert legend_of(ax) == ["0 (AUC 1.00)", "2 (AUC 1.00)", "chance"]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_honest_probabilities_lie_on_the_diagonal(rng, n_classes):
    p = rng.dirichlet(np.ones(n_classes), 20_000)
    y = (rng.random((len(p), 1)) > p.cumsum(axis=1)).sum(axis=1)
    expected, observed = draw(plot.calibration, y, p).lines[0].get_data()
    assert len(expected) == 10
    assert observed == pytest.approx(expected, abs=0.04)


def test_predictions_and_residuals_are_drawn_by_fold():
    y, predicted, folds = [1.0, 2.0, 3.0, np.nan], [1.5, 2.0, 2.0, 1.0], [1, 1, 2, 2]
    ax = draw(plot.predicted_against_true, y, predicted, folds=folds)
    assert [line.get_xydata().tolist() for line in ax.lines[:2]] == [[[1, 1.5], [2, 2]], [[3, 2]]]
    assert legend_of(ax) == ["fold 1", "fold 2"]
    points = draw(plot.residuals, y, predicted).lines[0].get_xydata()
    assert points.tolist() == [[1.5, -0.5], [2, 0], [2, 1]]


def test_thinning_keeps_the_worst_miss_and_says_so(rng):
    y = rng.normal(size=200_000)
    predicted = y.copy()
    predicted[123] += 0.5
    ax = draw(plot.predicted_against_true, y, predicted)
    assert y[123] in ax.lines[0].get_xdata()
    assert "of 200,000 rows" in ax.get_xlabel()


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, lambda x: x["mass"][:, None]])
def test_the_fitted_line_is_the_models(form):
    x = form({"mass": np.arange(5.0)})
    y = 1 + 2 * np.arange(5.0)
    along, fitted = draw(plot.fitted_line, LinearRegression().fit(x, y), x, y).lines[1].get_data()
    assert fitted == pytest.approx(1 + 2 * along)
    assert (along[0], along[-1]) == (0, 4)


@pytest.mark.parametrize("multilabel", [False, True])
def test_points_lie_on_regions_of_their_own_colour(multilabel):
    X = pd.DataFrame({"a": [0.0, 0, 1, 1], "b": [0.0, 9, 0, 9]})
    y = X > 0 if multilabel else np.array(["z", "y", "x", "z"])
    model = KNeighborsClassifier(1).fit(X, y)
    train, test = draw(plot.decision_boundary, model, X, y, test=(X[1:2], y[1:2]))
    assert (len(train.lines), len(test.lines)) == (3 + multilabel, 1)
    for ax in (train, test):
        for line in ax.lines:
            a, b = line.get_xydata()[0]
            corner = ax.images[0].get_array()[-int(b > 0), -int(a > 0), :3]
            assert (
                "#" + bytes(np.rint(corner * 255).astype(np.uint8)).hex().upper()
                == line.get_color()
            )


def test_bars_are_ranked_and_cut():
    ax = draw(plot.coefficients, {"ridge": {"a": 1, "b": -3, "c": 0}, "lasso": {"a": 2}}, top=2)
    assert names_down(ax) == ["b", "a"]
    assert [bar_ends(each) for each in ax.collections] == [[-3, 1], [2]]
    assert "2 of 3" in ax.get_xlabel()
    ax = draw(plot.importance, pd.Series({"a": -5.0, "b": 2.0}), {"b": 0.5})
    assert names_down(ax) == ["b", "a"]
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [1.5, 2.5]


def test_effects_share_one_scale():
    age, plan = draw(plot.effects, {"age": ([1, 2], [0, 10]), "plan": (["x", "b"], [4, 5])})
    assert age.lines[0].get_xydata().tolist() == [[1, 0], [2, 10]]
    assert dict(zip(names_down(plan), plan.lines[0].get_xdata(), strict=True)) == {"x": 4, "b": 5}
    assert age.get_ylim() == plan.get_xlim()


def test_distributions_count_every_row(rng):
    for values in (rng.normal(size=500), rng.integers(0, 97, 500), np.full(500, 0.5)):
        assert draw(plot.histogram, values).patches[0].get_data().values.sum() == 500
    ax = draw(plot.target_by_split, {"train": ["b", "b", "b", "a"], "test": ["c", None]})
    assert names_down(ax) == ["a", "b", "c", "(blank)"]
    assert [bar_ends(each) for each in ax.collections] == [[0.25, 0.75, 0, 0], [0, 0, 0.5, 0.5]]


def test_correlations_skip_blanks_text_and_constants(rng):
    frame = pd.DataFrame(rng.normal(size=(80, 3)) @ rng.normal(size=(3, 3)), columns=list("abc"))
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    ax = draw(plot.correlations, frame.assign(a=frame.a * 1e300, same=1, text="x"))
    assert names_down(ax) == list("abc")
    assert ax.images[0].get_array().data == pytest.approx(frame.corr().to_numpy())


@pytest.mark.parametrize("classes", [False, True])
def test_the_most_telling_columns_come_first(rng, classes):
    X = pd.DataFrame(rng.normal(size=(600, 5)), columns=list("abcde"))
    X["plan"], X["same"] = rng.choice(["x", "y"], 600), 1
    y = X.d**2 + (X.plan == "x") * 0.8
    y = y > 1 if classes else y
    axes = draw(plot.features_against_target, X, y, top=2)
    assert [ax.get_title("left") for ax in axes] == ["d", "plan"]
    assert draw(plot.pairs, X, y, top=2)[1].get_xlabel() == "d"


def test_the_target_is_summarised_for_each_level():
    X = {"plan": ["a", "a", "b", "b", "b", "b"]}
    ax = draw(plot.features_against_target, X, [1, 3, 5, 5, 7, 7], classify=False)
    assert list(ax.lines[0].get_xdata()) == [2, 6]
    ax = draw(plot.features_against_target, X, ["no", "yes", "no", "yes", "yes", "yes"])
    assert bar_ends(ax.collections[0]) == [0.5, 0.25]


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (plot.correlations, ({"a": ["x", "y"], "b": [1, 2]},)),
        (plot.pairs, ({"a": [1, 1], "b": [1, 2]},)),
        (plot.features_against_target, ({"a": [1, 1]}, [1, 2])),
        (plot.roc, ([1, 1], [0.2, 0.4])),
        (plot.importance, ({},)),
        (plot.coefficients, ({},)),
        (plot.effects, ({},)),
    ],
)
def test_data_that_leaves_a_plot_empty_gives_a_sentence(function, arguments):
    ax = draw(function, *arguments)
    assert not ax.axison
    assert ax.texts[0].get_text().endswith(".")


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (plot.learning_curves, (HISTORY, "los"), "Did you mean 'loss'"),
        (plot.learning_curves, (LinearRegression(),), "no history"),
        (plot.network_diagram, (LinearRegression(),), "no layers"),
        (plot.confusion_matrix, ([0, 1], [0]), "y has 2 and predicted has 1"),
        (plot.roc, ([0, 1], np.full((2, 3), 0.3)), "classes="),
        (plot.roc, ([0, 1], [0.5, np.nan]), "finite"),
        (plot.residuals, (["a"], [1]), "holds text"),
        (plot.residuals, (np.ones((2, 2)), [1, 2]), "2 column"),
        (plot.histogram, ([],), "no rows"),
        (plot.loss_contours, ([1, 1], [1, 2]), "two different values"),
        (plot.loss_contours, ([1, 2], [1, 2], [(1, 2, 3)]), "pair"),
        (plot.decision_boundary, (LogisticRegression(), np.ones((2, 3)), [0, 1]), "two columns"),
        (plot.fitted_line, (LinearRegression(), ["a", "b"], [0, 1]), "numbers in 'x'"),
    ],
)
def test_mistakes_are_named(function, arguments, message):
    with pytest.raises(RownetError, match=message):
        draw(function, *arguments)
