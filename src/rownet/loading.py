"""Open a model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rownet.atomic import PathLike
from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.model import Member, Model, Network
from rownet.model.archive import read_archive
from rownet.model.head import Head
from rownet.tables.table import Array


def load(path: PathLike, module: Any = None) -> Model:
    """Read a saved model. Loading and predicting import neither JAX nor scikit-learn.

    A file never holds code, so a model trained from a PyTorch module needs that `module` again:
    its class, a factory or an instance.
    """
    saved, folders = read_archive(path, "model")
    members = tuple(
        _member(description, folders[f"member{at}"], module)
        for at, description in enumerate(saved["members"])
    )
    return Model(
        Encoder.from_json(saved["encoder"], dict(folders["encoder"])),
        members,
        np.array(saved["shares"]),
        Head.from_json(saved["head"], folders["head"]),
        saved["about"],
    )


def _member(saved: Mapping[str, Any], tensors: Mapping[str, Array], module: Any) -> Member:
    if saved["kind"] == "network":
        if module is not None:
            raise RownetError("This file holds rownet's own network. Load it without module=.")
        return Network.from_json(saved, tensors)
    if module is None:
        raise RownetError(
            "This file holds the weights of a PyTorch module, but not its code. "
            "Load it from Python with rownet.load(path, module=YourModule)."
        )
    from rownet.torch.member import TorchMember

    return TorchMember.from_json(saved, tensors, module)
