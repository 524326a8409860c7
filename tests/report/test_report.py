"""The HTML page, as text and in a browser."""

import base64
import html
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from rownet import NetClassifier, NetRegressor, RownetError, report
from rownet.evaluation.crossval import cross_validate
from rownet.evaluation.explain import explained
from rownet.evaluation.holdout import evaluate, fit_and_score
from rownet.inspection.exploration import explore
from rownet.metrics.registry import figure
from rownet.report.of_evaluation import evaluation_page

QUICK = {"preset": "plain", "hidden": (32,), "max_epochs": 40, "learning_rate": 0.02}
MARKUP = "<script>document.title='run'</script> $x$"
CUT_OFF = """[...document.querySelectorAll('div, figure, pre')]
    .filter(each => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    .map(each => each.innerText)"""


def table(n_rows=400):
    rng = np.random.default_rng(0)
    X = {name: rng.normal(size=n_rows) for name in (MARKUP, "dose", "age", "weight")}
    X["ward"] = rng.choice(["<b>north</b>", "南"], n_rows)
    return X, 2 * X[MARKUP] + X["dose"] + rng.normal(size=n_rows)


@pytest.fixture(scope="module")
def results():
    X, y = table()
    labels = {"<i>state</i>": np.where(y > 0, "<img src=x>", "well")}
    fitted = fit_and_score(NetClassifier(**QUICK), X, labels, by="ward")
    return {
        "fit": fitted,
        "cv": cross_validate(NetRegressor(**QUICK), X, y, folds=2),
        "evaluate": evaluate(fitted.model.model_, X, labels, training_rows=True),
        "explore": explore(X, labels),
    }


@pytest.fixture(scope="module")
def pages(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for job, result in results.items():
        report.write(result, folder / f"{job}.html", command=f"rownet {job} {MARKUP}")
    return {job: folder / f"{job}.html" for job in results}


def text_of(page):
    return html.unescape(re.sub(r"<[^>]+>", " ", page[page.index("<body") :]))


def pictures_of(page):
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', page)
    return {title: ElementTree.fromstring(base64.b64decode(source)) for source, title in found}


@pytest.mark.slow
@pytest.mark.parametrize("job", ["fit", "cv", "evaluate"])
def test_the_conclusion_comes_first_then_the_evidence_then_the_settings(job, results, pages):
    result, text = results[job], text_of(pages[job].read_text(encoding="utf-8"))
    in_order = [
        figure(result.scores[result.headline[0]], result.headline[0]),
        result.comparison.text,
        f"The predictions rest most on {MARKUP}",
        "Beside the baselines",
        "Every metric",
        "learning_rate",
        result.provenance.versions["jax"],
        result.provenance.data_hash,
    ]
    for words in in_order:
        text = text[text.index(words) :]


def test_each_page_has_the_plots_and_facts_of_its_task(results, pages):
    fit, cv, first_look = (
        pages[job].read_text(encoding="utf-8") for job in ("fit", "cv", "explore")
    )
    assert {"Confusion matrix", "Calibration", "Learning curves"} < set(pictures_of(fit))
    assert {"Gains", "Contributions", "A typical row", "The worst row"} < set(pictures_of(fit))
    assert {"90% intervals", "Coverage"} < set(pictures_of(cv))
    assert {"Predicted against true", "Residuals", "Effects"} < set(pictures_of(cv))
    assert {"Its spread", "Correlations", "Pairs"} < set(pictures_of(first_look))
    assert "is predicted when its probability reaches 0.5" in text_of(fit)
    assert f"held the truth in {results['cv'].coverage.measured:.1%}" in text_of(cv)


@pytest.mark.parametrize("job", ["fit", "cv", "evaluate", "explore"])
def test_users_text_stays_text(job, pages):
    page = pages[job].read_text(encoding="utf-8")
    assert not re.search("<script|<b>north|<i>state|<img src=x", page)
    assert MARKUP in text_of(page)
    words = "".join(text for each in pictures_of(page).values() for text in each.itertext())
    assert "<script>" in words
    assert "$x$" in words


@pytest.mark.parametrize("job", ["fit", "explore"])
def test_a_notebook_shows_the_conclusion_with_users_text_as_text(job, results):
    shown = results[job]._repr_html_()
    assert not re.search("<script|<b>north|<i>state|<img src=x|<body", shown)
    assert "<i>state</i>" in html.unescape(shown)
    assert ("Logistic regression" if job == "fit" else MARKUP) in html.unescape(shown)


def test_figures_are_the_pages_plots_with_their_numbers(results, pages, tmp_path):
    numbers = {}
    for job in ("fit", "cv", "explore"):
        paths = report.write_figures(results[job], tmp_path / job)
        assert len(paths) == pages[job].read_text(encoding="utf-8").count("<figure")
        for path in paths:
            assert ElementTree.parse(path).getroot().tag.endswith("svg")
            numbers[job, path.stem[10:]] = pl.read_csv(
                path.with_suffix(".csv"), infer_schema_length=None
            )
    fit, cv = results["fit"], results["cv"]
    roc = numbers["fit", "roc-curve"]
    area = np.trapezoid(roc["true positive rate"], roc["false positive rate"])
    assert area == pytest.approx(fit.scores["roc_auc"])
    assert numbers["fit", "confusion-matrix"]["rows"].sum() == fit.n_scored
    assert np.allclose(numbers["cv", "residuals"]["predicted"], cv.predictions.predicted)


def test_the_worst_rows_are_those_with_the_largest_errors(results):
    result, (X, y) = explained(results["cv"]), table()
    errors = (result.predictions.predicted - y) ** 2
    worst = [each for each in result.explanation.cases if each.kind == "worst"]
    assert errors.argmax() in [each.row for each in worst]
    for each in result.explanation.cases:
        assert each.truth == y[each.row]
        assert each.predicted == pytest.approx(result.predictions.predicted[each.row], abs=1e-4)
        assert (errors[each.row] > np.quantile(errors, 0.95)) == (each.kind == "worst")
        first = each.reasons[0]
        assert first.column == "ward" or float(first.value) == pytest.approx(
            X[first.column][each.row]
        )


def test_thresholds_and_segments_are_listed(results):
    result = results["fit"]
    grids = [grid for section in evaluation_page(result).sections for grid in section.grids]
    shown = {grid.title: [[cell.text for cell in row] for row in grid.rows] for grid in grids}
    (in_use,) = (row for row in shown["Thresholds"] if row[0] == "0.5")
    assert in_use[2:4] == [f"{result.scores[name]:.3f}" for name in ("precision", "recall")]
    assert sum(int(row[1]) for row in shown["By ward"]) == result.n_scored


@pytest.mark.slow
def test_a_page_does_not_grow_with_the_rows():
    X, y = table()
    model = NetRegressor(**QUICK).fit(X, y)
    assert len(report.render(evaluate(model, *table(200_000))).encode()) < 1_000_000


@pytest.mark.parametrize("case", ["no target", "one row", "text only", "labels", "huge"])
def test_awkward_tables_can_be_explored(case):
    X, y = table()
    arguments = {
        "no target": ({"dose": X["dose"], "blank": np.full(400, np.nan)},),
        "one row": ({"dose": [1.0], "ward": ["a"]}, [2.5]),
        "text only": ({"ward": X["ward"]}, y > 0),
        "labels": ({"dose": X["dose"]}, {"low": y < -1, "high": y > 1}),
        "huge": ({"dose": np.r_[np.inf, X["dose"][1:] * 1e300]}, y),
    }[case]
    n_rows = 1 if case == "one row" else 400
    assert f"The table has {n_rows} rows" in text_of(report.render(explore(*arguments)))


def test_mistakes_are_named(results, tmp_path):
    with pytest.raises(RownetError, match="needs the result of"):
        report.write(results["fit"].model, tmp_path / "page.html")
    with pytest.raises(RownetError, match="does not exist"):
        report.write(results["fit"], tmp_path / "absent" / "page.html")
    assert not list(tmp_path.iterdir())


def test_pages_load_in_a_browser_with_no_error_request_or_sideways_scroll(pages):
    chromium = shutil.which("chromium") or pytest.skip("there is no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page()
        requests, errors = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: errors.append(message.text))
        tab.on("pageerror", lambda error: errors.append(str(error)))
        for path in pages.values():
            tab.goto(path.as_uri())
            assert tab.title().endswith("rownet")
            assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            for width in (1280, 360):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
                assert tab.evaluate(CUT_OFF) == []
    assert not errors
    fetched = [url for url in requests if not url.startswith("data:")]
    assert fetched == [path.as_uri() for path in pages.values()]
