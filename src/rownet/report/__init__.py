"""One offline HTML page for a result: the conclusion, the evidence, and how to repeat it."""

from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from rownet.atomic import PathLike, check_writable, replacing
from rownet.errors import RownetError
from rownet.evaluation.explain import explained
from rownet.evaluation.results import Evaluation
from rownet.inspection.exploration import Exploration
from rownet.report.of_evaluation import evaluation_page
from rownet.report.of_exploration import exploration_page

__all__ = ["render", "write"]

_TEMPLATES = Environment(
    loader=PackageLoader("rownet.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write(
    result: Evaluation | Exploration,
    path: PathLike,
    *,
    title: str | None = None,
    command: str | None = None,
) -> None:
    """Write the page for a result of `fit_and_score`, `cross_validate`, `evaluate` or `explore`.

    `command` is shown among the details that repeat the run.
    """
    check_writable(path)
    page = render(result, title=title, command=command)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def render(
    result: Evaluation | Exploration, *, title: str | None = None, command: str | None = None
) -> str:
    """The page as text."""
    if isinstance(result, Evaluation):
        page = evaluation_page(explained(result))
    elif isinstance(result, Exploration):
        page = exploration_page(result)
    else:
        raise RownetError(
            "A report needs the result of fit_and_score, cross_validate, evaluate or explore, "
            f"not {type(result).__name__}."
        )
    page = replace(page, title=title or page.title)
    return _TEMPLATES.get_template("page.html").render(page=page, command=command)
