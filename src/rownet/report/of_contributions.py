"""The pages for what drives predictions: each row's contributions, and importance."""

from collections.abc import Sequence

from rownet import plot
from rownet.inspection.results import Case, Importance
from rownet.model.contributions import Contributions, rounded
from rownet.report.page import Cell, Grid, Page, Picture, Section, cells, in_words, picture, short

MAX_REASONS, MAX_ROWS_LISTED, MAX_WATERFALLS = 3, 10, 3
REASONS = [f"reason {rank + 1}" for rank in range(MAX_REASONS)]
CAUTION = "This is what the model relies on, which need not be a cause."


def contributions_page(result: Contributions) -> Page:
    n_rows, sizes = len(result), result.sizes()
    if not n_rows:
        return Page("Explanation", "Why these predictions", "There are no rows to explain.")
    waterfalls = [
        picture(f"Row {row + 1:,}", "From the average prediction.", plot.waterfall, result, row)
        for row in range(min(n_rows, MAX_WATERFALLS))
    ]
    rows = [
        [*cells(f"{row + 1:,}"), *prediction_cells(result, row)]
        for row in range(min(n_rows, MAX_ROWS_LISTED))
    ]
    header = ["row", "predicted", *REASONS]
    title = "Each row" if n_rows <= MAX_ROWS_LISTED else f"The first {MAX_ROWS_LISTED} rows"
    overview = [*([summary_picture(result)] if n_rows > 1 else ()), waterfalls.pop(0)]
    reasons = Grid(title, header, rows, "lrlll")
    means = [cells(name, result.spelled(size)) for name, size in sizes.items()]
    return Page(
        "Explanation",
        "Why these predictions" if n_rows > 1 else "Why this prediction",
        f"In {n_rows:,} row{'s' * (n_rows > 1)}, most comes from {in_words(list(sizes)[:3])}.",
        f"The average prediction and a row's contributions add up to its prediction. {CAUTION}",
        sections=[
            Section("Overview", "", overview, [reasons], in_notebook=True),
            Section("Row by row", pictures=waterfalls),
            Section("Columns", grids=[Grid("Mean effect", ["column", "size"], means, "lr")]),
        ],
    )


def summary_picture(result: Contributions) -> Picture:
    caption = "A dot for each row. The further from 0, the more the column moved its prediction."
    return picture("Contributions", caption, plot.summary, result, top=12)


def prediction_cells(result: Contributions, row: int) -> Sequence[Cell]:
    """A row's prediction, then its largest reasons."""
    one = result.of(result.leading_output(row))
    predicted = Cell(one.spelled(one.base + one.values[row].sum()), short(one.quantity))
    reasons = [
        Cell(short(each.label), one.spelled(each.effect, "+"))
        for each in one.reasons(row, MAX_REASONS)
    ]
    return [predicted, *reasons, *[Cell()] * (MAX_REASONS - len(reasons))]


def cases_section(cases: Sequence[Case]) -> Section:
    grids, pictures = [], []
    for kind, title in {"typical": "Typical rows", "worst": "The worst rows"}.items():
        own = [each for each in cases if each.kind == kind]
        rows = [
            [*cells(f"{e.row + 1:,}", _truth(e)), *prediction_cells(e.contributions, 0)]
            for e in own
        ]
        for first in own[:1]:
            grids.append(Grid(title, ["row", "true", "predicted", *REASONS], rows, "lrrlll"))
            caption = f"Row {first.row + 1:,}, whose true value is {short(_truth(first))}."
            heading = "A typical row" if kind == "typical" else "The worst row"
            pictures.append(picture(heading, caption, plot.waterfall, first.contributions, top=7))
    text = (
        "Rows near the median loss, and those with the highest. Row 1 is the first with a target."
    )
    return Section("Row by row", text, pictures, grids)


def _truth(case: Case) -> str:
    return rounded(case.truth) if isinstance(case.truth, float) else str(case.truth)


def importance_page(result: Importance) -> Page:
    triples = zip(result.columns, result.means, result.standard_errors, strict=True)
    rows = [cells(name, f"{mean:z.4f}", f"{error:.4f}") for name, mean, error in triples]
    grid = Grid("Every column", ["column", result.measure, "standard error"], rows, "lrr")
    return Page(
        "Importance",
        "What the model relies on",
        f"Shuffling {in_words(result.columns[:3])} does most harm.",
        CAUTION,
        sections=[Section("Columns", "", [importance_picture(result)], [grid], in_notebook=True)],
    )


def importance_picture(found: Importance, n_used: int = 0) -> Picture:
    caption = f"The harm of shuffling a column in {found.n_rows:,} rows, ± a standard error."
    if len(found.columns) < n_used:
        caption += f" A first pass chose {len(found.columns):,} of the {n_used:,} columns."
    return picture(
        "Importance",
        caption,
        plot.importance,
        dict(zip(found.columns, found.means, strict=True)),
        dict(zip(found.columns, found.standard_errors, strict=True)),
        top=15,
        label=found.measure,
    )
