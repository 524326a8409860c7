"""The container of model files and checkpoints: safetensors, with JSON and a checksum."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from rownet.atomic import PathLike, replacing
from rownet.errors import RownetError
from rownet.model.migration import from_format_1
from rownet.tables.table import Array

FORMAT = 2
MAX_DESCRIPTION = 25_000_000
"""A safetensors header holds 100 MB, escapes included. A longer description is a tensor."""

Folders = Mapping[str, Mapping[str, Array]]
"""Tensors by name, in named groups."""


def write_archive(path: PathLike, kind: str, description: Any, folders: Folders) -> None:
    tensors = {
        f"{folder}/{name}": np.asarray(tensor, order="C")
        for folder, contents in folders.items()
        for name, tensor in contents.items()
    }
    text = json.dumps(description, separators=(",", ":"))
    if len(text) > MAX_DESCRIPTION:
        tensors["description"], text = np.frombuffer(text.encode(), np.uint8), ""
    metadata = {"rownet": kind, "format": str(FORMAT), "description": text}
    metadata["sha256"] = digest(text, tensors)
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(tensors, metadata))


def read_archive(path: PathLike, kind: str) -> tuple[Any, Folders]:
    """A model of an earlier format comes back as it would be saved today."""
    if not Path(path).is_file():
        raise RownetError(f"There is no {kind} file at {path}.")
    refusal = RownetError(f"{path} is not a rownet {kind} file, or it is damaged or cut short.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError, TypeError, AttributeError:  # or a dtype NumPy lacks
        raise refusal from None
    version, text = metadata.get("format", ""), metadata.get("description", "")
    if metadata.get("rownet") == kind and version.isdecimal() and int(version) > FORMAT:
        raise RownetError(
            f"{path} has format {version}, from a newer rownet; this one reads up to format "
            f"{FORMAT}. Upgrade rownet."
        )
    expected = {"rownet": kind, "sha256": digest(text, tensors)}
    is_known = version in map(str, range(1, FORMAT + 1))
    if not is_known or any(metadata.get(key) != value for key, value in expected.items()):
        raise refusal
    description = json.loads(text or tensors.pop("description").tobytes())
    folders: defaultdict[str, dict[str, Array]] = defaultdict(dict)
    for full_name, tensor in tensors.items():
        folder, _, name = full_name.partition("/")
        folders[folder][name] = tensor
    if kind == "model" and version == "1":
        from_format_1(description, folders)
    return description, folders


def digest(text: str, tensors: Mapping[str, Array]) -> str:
    summed = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        summed.update(f"{name} {tensor.dtype.str} {tensor.shape}".encode())
        summed.update(np.ascontiguousarray(tensor).reshape(-1).view(np.uint8).data)
    return summed.hexdigest()
