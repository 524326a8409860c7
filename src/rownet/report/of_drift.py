"""The page for a new table beside the one that a model was fitted on."""

from collections.abc import Iterator

from rownet import plot
from rownet.inspection.drift import ColumnDrift, Drift
from rownet.model.contributions import rounded
from rownet.report.page import Card, Cell, Finding, Grid, Page, Section, cells, in_words, picture

MAX_FINDINGS = 6
ANSWERS = {True: "yes", False: "no"}
HEADER = ["column", "moved", "rows that are", "at fit", "now", "reliance"]


def drift_page(result: Drift) -> Page:
    caption = (
        "Each column is given by its clearest move; values are counted among the rows that have "
        "one. Reliance is its fraction of all that the columns contribute to the predictions."
    )
    columns = Grid("Every column", HEADER, [*map(_row, result.columns)], "lllrrr", caption)
    caption = "The columns that moved most." if result.drifted else "The nearest to having moved."
    spreads = picture("At fit and now", caption, plot.drift, result, top=MAX_FINDINGS)
    rows = [
        cells(each.output, ANSWERS[each.drifted], rounded(each.at_fit), rounded(each.now))
        for each in result.predictions
    ]
    means = Grid("The mean prediction", ["of", "moved", "at fit", "now"], rows, "llrr")
    return Page(
        "Drift",
        "The data has moved" if result.moved else "The data has not moved",
        result.text,
        "A move counts if it is beyond chance, for this many checks, and large enough to matter.",
        [
            Card("rows", f"{result.n_rows:,}"),
            Card("columns moved", f"{len(result.drifted):,}", f"of {len(result.columns):,}"),
        ],
        list(_findings(result)),
        [
            Section("Columns", pictures=[spreads], grids=[columns], in_notebook=True),
            Section("Predictions", grids=[means], in_notebook=True),
        ],
    )


def _findings(result: Drift) -> Iterator[Finding]:
    for each in result.columns[: min(len(result.drifted), MAX_FINDINGS)]:
        text = f"{each.now:.1%} of rows are {each.condition}, against {each.at_fit:.1%} at fit."
        yield Finding(in_words([each.column]), "caution", text)
    if moved := [each.output for each in result.predictions if each.drifted]:
        yield Finding("Predictions", "caution", f"Their mean moved for {in_words(moved)}.")
    if result.later_dates:
        text = f"{in_words(result.later_dates)} moved on in time, which is no alarm."
        yield Finding("Dates", "neutral", text)


def _row(each: ColumnDrift) -> list[Cell]:
    fractions = (f"{fraction:.1%}" for fraction in (each.at_fit, each.now, each.reliance))
    return cells(each.column, ANSWERS[each.drifted], each.condition, *fractions)
