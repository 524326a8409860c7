"""Every plot stays legible on awkward data, saves cleanly and leaves Matplotlib as it was."""

from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

from rownet import plot
from rownet.errors import RownetError
from rownet.evaluation.results import Fifth
from rownet.inspection.bins import Bins
from rownet.inspection.drift import ColumnDrift, Drift
from rownet.model import Layer
from rownet.model.contributions import Contributions
from rownet.tables.frames import as_table

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
NAMES = [rf"_$\x$ <script> {'Wide and wordy ' * 5}{at:03}" for at in range(200)]
CLASSES = np.array(NAMES[:40])[np.arange(400) % 40]
PROBABILITIES = rng.dirichlet(np.ones(40), 400)
WIDE = pd.DataFrame(rng.normal(size=(400, 200)) * 10.0 ** rng.integers(-7, 9, 200), columns=NAMES)
AMOUNT = pd.Series(np.arange(400) * 1e4 + rng.normal(size=400), name=NAMES[0])
MIXED = WIDE.iloc[:, :2].mask(rng.random((400, 2)) < 0.2)
MIXED = MIXED.assign(kind=CLASSES, day=pd.date_range("2020", periods=400), same=1, blank=np.nan)
PLANE, LINE = WIDE.iloc[:, :2], WIDE.iloc[:, :1]
RUN = {"epoch": [1, 2], "train_loss": [9, 1e-3], "val_loss": [9, 1], "learning_rate": [1, 0.1]}
LAYER = {"n_inputs": 2048, "n_outputs": 2048, "n_parameters": 4_196_352, "activation": "relu"}
LAYERS = [Layer(name=name, batch_norm=True, dropout=0.2, **LAYER) for name in NAMES[:20]]
SIZES = dict(zip(NAMES, rng.normal(size=200) * 1e-4, strict=True))
CURVES = dict(zip(NAMES[:40], PROBABILITIES, strict=False))
EFFECTS = rng.normal(size=(400, 6, 40)) * 1e7
EXPLAINED = Contributions([*MIXED], NAMES[:40], False, EFFECTS[0, 0], EFFECTS, {}, as_table(MIXED))
COUNTS, QUANTILES = rng.integers(0, 99, (2, 33)), np.arange(15) * 1e8
SPREADS = [Bins(role, QUANTILES, NAMES, *COUNTS) for role in ("number", "category", "date")]
MOVES = [ColumnDrift(NAMES[0], True, "", 0, 1, 1, 0, 1, each) for each in SPREADS]
FIFTHS = [Fifth(-1e14 * at, 1e-7 * at, at / 4, 1) for at in range(5)]

AWKWARD = {
    "calibration": (CLASSES, dict.fromkeys(NAMES[:2], PROBABILITIES)),
    "coefficients": (dict.fromkeys(NAMES[:3], SIZES),),
    "confusion_matrix": (CLASSES, CLASSES[::-1]),
    "correlations": (WIDE,),
    "coverage": (SimpleNamespace(coverage=SimpleNamespace(asked=0.9, fifths=FIFTHS)),),
    "decision_boundary": (KNeighborsClassifier(1).fit(PLANE, CLASSES), PLANE, CLASSES),
    "drift": (Drift(400, True, NAMES[:3], [], MOVES, []),),
    "effects": ({NAMES[0]: (NAMES[:40], CURVES), NAMES[1]: (np.arange(40) * 1e-7, CURVES)},),
    "features_against_target": (MIXED, AMOUNT),
    "fitted_line": (LinearRegression().fit(LINE, AMOUNT), LINE, AMOUNT),
    "gains": (CLASSES, PROBABILITIES),
    "histogram": (MIXED,),
    "importance": (SIZES,),
    "intervals": (AMOUNT, AMOUNT * 0.9, AMOUNT - 1e5, AMOUNT * 1.1),
    "learning_curves": (dict.fromkeys(NAMES[:3], RUN),),
    "loss_contours": (LINE, AMOUNT, [(0, 0)]),
    "loss_surface": (LINE, AMOUNT, [(0, 0)]),
    "network_diagram": (SimpleNamespace(layers=lambda: LAYERS, n_members=5),),
    "pairs": (WIDE, CLASSES),
    "precision_recall": (CLASSES, PROBABILITIES),
    "predicted_against_true": (WIDE.iloc[:, :3], WIDE.iloc[::-1, :3]),
    "residuals": (AMOUNT, AMOUNT * 0.9),
    "roc": (CLASSES, PROBABILITIES),
    "summary": (EXPLAINED,),
    "target_by_split": ({NAMES[0]: CLASSES, NAMES[1]: CLASSES[:90]},),
    "waterfall": (EXPLAINED,),
}


def texts_drawn(figure):
    """Each piece of text that is really drawn, with its box."""
    renderer, texts = FigureCanvasAgg(figure).get_renderer(), {}

    def record(gc, x, y, text, prop, angle, ismath=False, mtext=None):
        assert not ismath
        if mtext is not None:
            texts[id(mtext)] = (text, mtext.get_window_extent(renderer).padded(-1), angle)

    renderer.draw_text = record
    figure.draw(renderer)
    return list(texts.values())


def assert_legible(figure):
    texts = texts_drawn(figure)
    assert texts
    for text, box, _ in texts:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text
    upright = [(text, box) for text, box, angle in texts if angle % 90 == 0]
    for (one, box), (other, other_box) in combinations(upright, 2):
        assert not box.overlaps(other_box), (one, other)


def test_every_plot_has_an_awkward_case():
    assert {*AWKWARD, "offscreen"} == set(plot.__all__)


@pytest.mark.slow
@pytest.mark.parametrize("name", AWKWARD)
def test_no_label_is_clipped_overlapped_or_read_as_mathematics(name):
    settings, figures = dict(matplotlib.rcParams.copy()), pyplot.get_fignums()
    ax = plot.offscreen()
    figure = ax.figure
    axes = np.ravel(getattr(plot, name)(*AWKWARD[name], ax=ax))
    assert all(each in figure.axes for each in axes)
    assert_legible(figure)
    assert (dict(matplotlib.rcParams.copy()), pyplot.get_fignums()) == (settings, figures)


@pytest.mark.parametrize("size", [(5, 4), (9, 4)])
@pytest.mark.parametrize("name", ["confusion_matrix", "importance", "roc", "network_diagram"])
def test_a_plot_fits_the_figure_it_is_given(name, size):
    figure = Figure(size, layout="constrained")
    getattr(plot, name)(*AWKWARD[name], ax=figure.add_subplot())
    assert tuple(figure.get_size_inches()) == size
    assert_legible(figure)


def test_plots_side_by_side_keep_their_own_legends():
    figure = Figure((10, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    assert plot.roc(*AWKWARD["roc"], ax=left) is left
    plot.learning_curves(RUN, ax=right)
    assert left.get_legend() and right.get_legend()
    assert_legible(figure)


@pytest.mark.slow
def test_a_hundred_classes_are_all_named():
    classes = np.array(NAMES[:100])
    ax = plot.confusion_matrix(classes, classes, ax=plot.offscreen())
    assert len(ax.get_xticks()) == len(ax.get_yticks()) == 100
    assert_legible(ax.figure)


def test_users_text_stays_text(tmp_path):
    names = ["$x$", r"\$y$", "_first", "<script>"]
    ax = plot.target_by_split({name: [name, "a\0b"] for name in names}, path=tmp_path / "a.svg")
    drawn = {text for text, _, _ in texts_drawn(ax.figure)}
    assert {*names, "a b", *(f"{name} (2 rows)" for name in names)} <= drawn
    assert not [
        each for each in ElementTree.parse(tmp_path / "a.svg").iter() if "script" in each.tag
    ]


def test_panels_take_an_array_of_axes():
    axes = Figure().subplots(1, 2)
    assert list(plot.histogram(PLANE, ax=axes)) == list(axes)
    with pytest.raises(RownetError, match="6 panels"):
        plot.histogram(MIXED, ax=axes)


def test_only_a_plot_with_nowhere_else_to_go_is_left_to_pyplot(tmp_path):
    before = pyplot.get_fignums()
    plot.histogram([1, 2], path=tmp_path / "a.PNG")
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(RownetError, match=r"\.svg or \.png"):
        plot.histogram([1, 2], path=tmp_path / "a.txt")
    assert pyplot.get_fignums() == before
    assert plot.histogram([1, 2]).figure is pyplot.gcf()
    pyplot.close()


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fail(figure, path, **options):
        path.write_text("half")
        raise OSError("disk full")

    (tmp_path / "a.svg").write_text("earlier")
    monkeypatch.setattr(Figure, "savefig", fail)
    with pytest.raises(RownetError, match=r"Cannot write .*a\.svg: disk full"):
        plot.histogram([1, 2], path=tmp_path / "a.svg")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_million_rows_make_small_files(tmp_path):
    X = np.random.default_rng(1).normal(size=(1_000_000, 2))
    y = X.sum(axis=1)
    for function, arguments in [
        (plot.predicted_against_true, (y, X[:, 0])),
        (plot.precision_recall, (y > 0, X[:, 0])),
        (plot.features_against_target, (X, y)),
        (plot.pairs, (X, y > 0)),
        (plot.histogram, (y,)),
    ]:
        function(*arguments, path=tmp_path / "a.svg")
        assert (tmp_path / "a.svg").stat().st_size < 200_000


@pytest.mark.parametrize(
    "values",
    [
        [1.0],
        [2.5] * 4,
        [np.nan] * 4,
        [np.inf, 1, 2, 3.5],
        [1e300, -1e300, 0, 5e299],
        [1e9, 1e9 + 0.5],
    ],
)
def test_degenerate_numbers_are_drawn_without_warnings(values):
    other = np.arange(len(values)) + 0.5
    table = {"a": values, "b": other}
    for function, arguments in [
        (plot.histogram, (values,)),
        (plot.residuals, (values, other)),
        (plot.features_against_target, (table, values)),
        (plot.pairs, (table,)),
    ]:
        ax = plot.offscreen()
        figure = ax.figure
        function(*arguments, ax=ax)
        assert_legible(figure)
