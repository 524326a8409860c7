"""The page for a fitted model."""

from collections.abc import Iterable

from rownet.features.roles import ColumnRole
from rownet.model import Model
from rownet.report.page import Card, Grid, Page, Section, cells, in_words


def model_page(model: Model) -> Page:
    roles = model.encoder.schema.roles
    lead = "It predicts a quantity." if len(model.target_names) == 1 else "It predicts quantities."
    if model.task == "multilabel":
        lead = "It predicts several labels."
    elif model.task != "regression":
        lead = f"Its classes are {in_words(model.classes.tolist(), most=10)}."
    layers = [
        cells(each.name, f"{each.n_inputs:,} → {each.n_outputs:,}", f"{each.n_parameters:,}")
        for each in model.layers()
    ]
    first = Grid("The first member", ["layer", "shape", "parameters"], layers, "lrr")
    return Page(
        "Model",
        f"A model of {in_words(model.target_names)}",
        lead,
        cards=[
            Card("training rows", f"{model.about['n_rows']:,}"),
            Card("columns in use", f"{len(model.encoder.schema.needed):,}", f"of {len(roles):,}"),
            Card("members", f"{model.n_members:,}"),
        ],
        sections=[Section("Its parts", grids=[roles_grid(roles), first], in_notebook=True)],
    )


def roles_grid(roles: Iterable[ColumnRole]) -> Grid:
    rows = [cells(each.name, each.role, each.reason) for each in roles]
    return Grid("How each column was read", ["column", "role", "why"], rows, "lll")
