"""The page for a table before any model."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rownet import plot
from rownet.evaluation import ColumnSummary, Exploration
from rownet.report.page import (
    Card,
    Cell,
    Finding,
    Grid,
    Page,
    Picture,
    Section,
    cells,
    details_of,
    in_words,
    short,
)
from rownet.report.pictures import picture

TASKS = {
    "binary": "two classes",
    "multiclass": "several classes",
    "multilabel": "several labels",
    "regression": "regression",
}
PLURALS = {"number": "numbers", "category": "categories", "date": "dates", "drop": "left out"}
NOTABLE_STRENGTH = 0.05
MOST_PANELS, MOST_PAIRED, MOST_CORRELATED = 6, 4, 20
BAR_HEIGHT = 20


def exploration_page(result: Exploration) -> Page:
    n_columns = len(result.columns)
    roles = Counter(each.role for each in result.columns)
    blank = sum(each.n_blank for each in result.columns) / max(1, n_columns * result.n_rows)
    names = in_words(each.name for each in result.targets)
    beside = " beside the target" if names else ""
    sections = [_target(result), _columns(result), _relations(result)]
    return Page(
        "Exploration",
        f"Before predicting {names}" if names else "A first look at the table",
        f"The table has {result.n_rows:,} rows and {n_columns:,} columns{beside}. "
        f"A model can use {n_columns - roles['drop']:,} of the columns.",
        f"The task is {TASKS[result.task]}: {result.task_reason}." if result.task else "",
        [
            Card("rows", f"{result.n_rows:,}", f"{result.n_repeated_rows:,} repeated"),
            *(
                Card(plural, f"{roles[role]:,}", "columns")
                for role, plural in PLURALS.items()
                if roles[role]
            ),
            Card("blank", f"{blank:.1%}", "of cells"),
        ],
        [*map(Finding.of, result.notes), *_findings(result)],
        [section for section in sections if section.pictures or section.grids],
        details_of(result.provenance),
    )


def _findings(result: Exploration) -> Iterator[Finding]:
    if dropped := [each.name for each in result.columns if each.role == "drop"]:
        text = f"A model will leave out {in_words(dropped)}. The table of columns says why."
        yield Finding("Left out", "neutral", text)
    if result.task:
        ranked = sorted(result.columns, key=lambda each: -(each.strength or 0))
        # Below this, a strength is within chance of zero.
        floor = max(NOTABLE_STRENGTH, 2 / math.sqrt(result.n_rows))
        telling = [each.name for each in ranked if (each.strength or 0) > floor][:3]
        text = "No column says much alone. They may still do so together."
        if telling:
            text = f"Taken one at a time, most is told by {in_words(telling)}."
        yield Finding("About the target", "neutral", text)


def _target(result: Exploration) -> Section:
    targets = result.sample_targets
    if targets is None:
        return Section("")
    pictures = [
        picture("The target", _rows_drawn(result), plot.histogram, targets, top=MOST_PANELS)
    ]
    if result.sample.columns:
        if len(targets.names) > MOST_PANELS:
            values = targets.values[:, :MOST_PANELS]
            targets = replace(targets, names=targets.names[:MOST_PANELS], values=values)
        pictures.append(
            picture(
                "The most telling columns",
                "Each alone against the target, strongest first.",
                plot.features_against_target,
                result.sample,
                targets,
                top=MOST_PANELS,
            )
        )
    return Section("The target", "", pictures)


def _columns(result: Exploration) -> Section:
    header = ["column", "role", "spread", "values", "distinct", "blank", "strength"]
    rows = [_column_row(each) for each in (*result.targets, *result.columns)]
    caption = "Strength is how well a column alone tells the target: 0 by chance, 1 without error."
    if not result.task:
        header, rows, caption = header[:-1], [row[:-1] for row in rows], ""
    return Section("Columns", grids=[Grid("Every column", header, rows, "llllrrr", caption)])


def _column_row(column: ColumnSummary) -> list[Cell]:
    shown = {
        name: value if isinstance(value, str) else f"{value:,.6g}"
        for name, value in column.statistics.items()
    }
    values = Cell(short(", ".join(column.commonest)))
    if shown:
        values = Cell(f"{shown['min']} to {shown['max']}", f"median {shown['median']}")
    tallest = max(column.histogram, default=1)
    return [
        Cell(short(column.name)),
        Cell(column.role, short(column.reason) if column.role != "number" else ""),
        Cell(bars=tuple(math.ceil(BAR_HEIGHT * count / tallest) for count in column.histogram)),
        values,
        *cells(f"{column.n_distinct:,}", f"{column.n_blank:,}"),
        Cell("" if column.strength is None else f"{column.strength:.2f}"),
    ]


def _relations(result: Exploration) -> Section:
    numbers = result.sample.select(each.name for each in result.columns if each.role == "number")
    pictures: list[Picture] = []
    if len(numbers.columns) > 1:
        caption = "Pearson's r between the columns of numbers."
        pictures = [
            picture("Correlations", caption, plot.correlations, numbers, top=MOST_CORRELATED),
            picture(
                "Pairs",
                "Columns two at a time.",
                plot.pairs,
                numbers,
                result.sample_targets,
                top=MOST_PAIRED,
            ),
        ]
    rows = [cells(each.first, each.second, f"{each.r:.3f}") for each in result.correlated]
    grids = (
        [Grid("The most correlated pairs", ["column", "column", "r"], rows, "llr")] if rows else []
    )
    return Section("Between the columns", _rows_drawn(result), pictures, grids)


def _rows_drawn(result: Exploration) -> str:
    sampled = len(result.sample) < result.n_rows
    return f"From {'a sample of' if sampled else 'all'} {len(result.sample):,} rows."
