"""A model's layers as a small text table."""

from collections.abc import Sequence

from rownet.model.head import Head
from rownet.model.members import Layer, Member


class Summary(str):
    """Text that a prompt or a notebook shows as it is, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


def summarise(head: Head, members: Sequence[Member]) -> Summary:
    title = f"{head.task.capitalize()} model of {', '.join(head.names)}: {which_network(members)}"
    return Summary("\n".join([title, *layer_lines(members[0].layers())]))


def which_network(members: Sequence[Member]) -> str:
    return "one network" if len(members) == 1 else f"the first of {len(members)} networks"


def layer_lines(layers: Sequence[Layer]) -> list[str]:
    rows = [("layer", "shape", "parameters", "then"), *map(_cells, layers)]
    rows.append(("total", "", f"{sum(layer.n_parameters for layer in layers):,}", ""))
    name, shape, size = (max(len(row[at]) for row in rows) for at in range(3))
    return [f"{a:<{name}}  {b:<{shape}}  {c:>{size}}  {d}".rstrip() for a, b, c, d in rows]


def _cells(layer: Layer) -> tuple[str, str, str, str]:
    steps = ["batch norm"] if layer.batch_norm else []
    steps += [layer.activation] if layer.activation != "none" else []
    steps += [f"dropout {layer.dropout:g}"] if layer.dropout else []
    shape = f"{layer.n_inputs:,} -> {layer.n_outputs:,}"
    return layer.name, shape, f"{layer.n_parameters:,}", ", ".join(steps)
