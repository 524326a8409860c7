"""Open a model file."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.model import Member, Model, Network
from rownet.model.archive import Folders, read_archive
from rownet.model.averaged import AveragedModel, folders_of_part
from rownet.model.head import Head
from rownet.model.members import KernelMember, LinearMember
from rownet.model.summaries import Summaries
from rownet.tables.table import Array

Reader = Callable[[Mapping[str, Any], Mapping[str, Array]], Member]

MEMBERS: dict[str, Reader] = {
    each.kind: each.from_json for each in (Network, LinearMember, KernelMember)
}
"""How to rebuild each of rownet's own kinds of member."""


def load(path: PathLike, module: Any = None) -> Model:
    """Read a saved model. Loading and predicting import neither JAX nor scikit-learn.

    Parameters
    ----------
    path : path
        A file that `save` or `rownet fit` wrote, in this release or an earlier one.
    module : class, factory or instance, optional
        A file never holds code, so a model trained from a PyTorch module needs that module again.

    Returns
    -------
    Model

    Examples
    --------
    >>> rownet.load("model.rownet").predict({"age": 41, "plan": "basic"})  # doctest: +SKIP
    """
    return from_saved(*read_archive(path, "model"), module)


def from_saved(saved: Mapping[str, Any], folders: Folders, module: Any = None) -> Model:
    """The reverse of `Model.saved`."""
    if "parts" in saved:
        numbered = enumerate(saved["parts"])
        parts = [from_saved(each, folders_of_part(folders, at), module) for at, each in numbered]
        return AveragedModel.of(parts, saved["about"], saved["threshold"])
    if module is not None and all(each["kind"] in MEMBERS for each in saved["members"]):
        raise RownetError("This file holds rownet's own network. Load it without module=.")
    readers = MEMBERS | {"torch": partial(_torch_member, module)}
    members = tuple(
        readers[description["kind"]](description, folders.get(f"member{at}", {}))
        for at, description in enumerate(saved["members"])
    )
    return Model(
        Encoder.from_json(saved["encoder"], folders),
        members,
        np.array(saved["shares"]),
        Head.from_json(saved["head"], folders),
        saved["about"],
        Summaries.from_tensors(folders.get("summaries")),
    )


def _torch_member(module: Any, saved: Mapping[str, Any], tensors: Mapping[str, Array]) -> Member:
    if module is None:
        raise RownetError(
            "This file holds the weights of a PyTorch module, but not its code. "
            "Load it from Python with rownet.load(path, module=YourModule)."
        )
    from rownet.torch.member import TorchMember

    return TorchMember.from_json(saved, tensors, module)
