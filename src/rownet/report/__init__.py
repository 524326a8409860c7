"""One offline HTML page for a result: the conclusion, the evidence, and how to repeat it."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rownet.atomic import PathLike, check_writable, replacing
from rownet.errors import RownetError
from rownet.report.page import Page
from rownet.report.pictures import drawing, file_stem

__all__ = ["render", "write", "write_figures"]

# By name, so that the page for a loaded model imports nothing that training needs.
_PAGES = {
    "Evaluation": "of_evaluation.evaluation_page",
    "Exploration": "of_exploration.exploration_page",
    "Contributions": "of_contributions.contributions_page",
    "Importance": "of_contributions.importance_page",
    "Drift": "of_drift.drift_page",
    "Model": "of_model.model_page",
}
_TEMPLATES = Environment(
    loader=PackageLoader("rownet.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["drawing"] = drawing


def write(
    result: Any, path: PathLike, *, title: str | None = None, command: str | None = None
) -> None:
    """Write a result's page.

    Parameters
    ----------
    result
        Of `fit_and_score`, `cross_validate`, `evaluate`, `explore`, `explain` or `drift`.
    path : path
        The HTML file.
    title : str, optional
        In place of the page's own.
    command : str, optional
        Shown among the details that repeat the run.

    Examples
    --------
    >>> report.write(rownet.drift(model, X), "drift.html")  # doctest: +SKIP
    """
    check_writable(path)
    page = render(result, title=title, command=command)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def render(result: Any, *, title: str | None = None, command: str | None = None) -> str:
    """The page as text. The parameters are those of `write`."""
    page = _whole_page(result)
    page = replace(page, title=title or page.title)
    return _TEMPLATES.get_template("page.html").render(page=page, command=command)


def write_figures(result: Any, folder: PathLike) -> list[Path]:
    """Write each plot of a result's page as SVG, with its numbers beside it as CSV.

    Parameters
    ----------
    result
        As for `write`.
    folder : path
        It is made if it is missing. The files are named as in `figure-02-roc-curve.svg`.

    Returns
    -------
    list of Path
        The SVG files.

    Examples
    --------
    >>> report.write_figures(rownet.cross_validate(estimator, X, y), "figures")  # doctest: +SKIP
    """
    from rownet.tables.write import write_table

    pictures = [each for section in _whole_page(result).sections for each in section.pictures]
    if not Path(folder).is_dir():
        check_writable(folder).mkdir()
    paths = []
    for number, picture in enumerate(pictures, start=1):
        drawn = drawing(picture, narrow=False)
        paths.append(Path(folder, f"{file_stem(number, picture)}.svg"))
        with replacing(paths[-1]) as temporary:
            temporary.write_bytes(drawn.svg)
        if drawn.numbers:
            write_table(drawn.table(), paths[-1].with_suffix(".csv"))
    return paths


def fragment(result: Any) -> str | None:
    """The head of a result's page, for a notebook. None for a result that has no page."""
    if type(result).__name__ not in _PAGES:
        return None
    return _TEMPLATES.get_template("notebook.html").render(page=_page(result))


def _whole_page(result: Any) -> Page:
    if type(result).__name__ == "Evaluation":
        result = import_module("rownet.evaluation.explain").explained(result)
    return _page(result)


def _page(result: Any) -> Page:
    if (home := _PAGES.get(type(result).__name__)) is None:
        raise RownetError(
            "A report needs the result of fit_and_score, cross_validate, evaluate, explore, "
            f"explain or drift, not {type(result).__name__}."
        )
    module, _, function = home.partition(".")
    page: Page = getattr(import_module(f"rownet.report.{module}"), function)(result)
    return replace(page, sections=[each for each in page.sections if each.pictures or each.grids])
