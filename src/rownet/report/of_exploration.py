"""The page for a table before any model."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rownet import plot
from rownet.inspection.exploration import ColumnSummary, Exploration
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
    picture,
    short,
)

TASKS = {
    "binary": "two classes",
    "multiclass": "several classes",
    "multilabel": "several labels",
    "regression": "regression",
}
PLURALS = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "text": "texts",
    "drop": "left out",
}
NOTABLE_STRENGTH = 0.05
MAX_PANELS, MAX_PAIRED, MAX_CORRELATED = 6, 4, 20
MAX_COLUMNS_OPEN = 60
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
        sections,
        details_of(result.provenance),
    )


def _findings(result: Exploration) -> Iterator[Finding]:
    if dropped := [each.name for each in result.columns if each.role == "drop"]:
        text = f"A model will leave out {in_words(dropped)}. The table of columns says why."
        yield Finding("Left out", "neutral", text)
    if result.task:
        ranked = _strongest_first(result)
        # Below this, a strength is within chance of zero.
        floor = max(NOTABLE_STRENGTH, 2 / math.sqrt(result.n_rows))
        telling = [each.name for each in ranked if (each.strength or 0) > floor][:3]
        text = "No column says much alone. They may still do so together."
        if telling:
            text = f"Taken one at a time, the most telling columns are {in_words(telling)}."
        yield Finding("About the target", "neutral", text)


def _strongest_first(result: Exploration) -> list[ColumnSummary]:
    used = (each for each in result.columns if each.role != "drop")
    return sorted(used, key=lambda each: -(each.strength or 0))


def _target(result: Exploration) -> Section:
    if (targets := result.sample_targets) is None:
        return Section("")
    pictures = [picture("Its spread", "Rows by value.", plot.histogram, targets, top=MAX_PANELS)]
    telling = result.sample.select(each.name for each in _strongest_first(result)[:MAX_PANELS])
    if telling.columns:
        caption = "Each one alone against the target."
        draw = plot.features_against_target
        pictures.append(
            picture("The most telling columns", caption, draw, telling, targets, top=MAX_PANELS)
        )
    return Section("The target", "", pictures)


def _columns(result: Exploration) -> Section:
    header = ["column", "role", "spread", "values", "distinct", "blank", "strength"]
    rows = [_column_row(each) for each in (*result.targets, *result.columns)]
    caption = "Strength is how well a column alone tells the target: 0 by chance, 1 without error."
    if not result.task:
        header, rows, caption = header[:-1], [row[:-1] for row in rows], ""
    return Section(
        "Columns",
        grids=[Grid("Every column", header, rows, "llllrrr", caption, most_open=MAX_COLUMNS_OPEN)],
        in_notebook=True,
    )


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
    names = [each.name for each in result.columns if each.role == "number"]
    # Of very many columns, the plots need only those that stand out.
    if len(names) > MAX_CORRELATED:
        paired = [name for each in result.correlated for name in (each.first, each.second)]
        telling = [each.name for each in _strongest_first(result) if each.role == "number"]
        names = list(dict.fromkeys([*telling[:MAX_PAIRED], *paired, *telling]))[:MAX_CORRELATED]
    numbers = result.sample.select(names)
    pictures: list[Picture] = []
    if len(numbers.columns) > 1:
        caption = f"Pearson's r between {len(names)} columns of numbers."
        heatmap = picture("Correlations", caption, plot.correlations, numbers)
        pictures = [
            replace(heatmap, wide=len(names) > MAX_CORRELATED // 2),
            picture(
                "Pairs",
                "Columns two at a time.",
                plot.pairs,
                numbers,
                result.sample_targets,
                top=MAX_PAIRED,
            ),
        ]
    rows = [cells(each.first, each.second, f"{each.r:.3f}") for each in result.correlated]
    grids = (
        [Grid("The most correlated pairs", ["column", "column", "r"], rows, "llr")] if rows else []
    )
    return Section("Between the columns", "", pictures, grids)
