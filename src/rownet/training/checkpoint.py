"""Keep each member's progress on disk, so that a killed run ends with the same model."""

import inspect
import json
import time
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from rownet.atomic import PathLike
from rownet.data.encoded import EncodedData
from rownet.errors import RownetError
from rownet.model.archive import digest, read_archive, write_archive
from rownet.settings.resolved import RUNNING, Settings
from rownet.settings.schedules import ScheduleState
from rownet.training.history import Record
from rownet.training.learner import Job, Learner, Tensors

TRAINING_PER_SAVING = 4
"""Epochs go unsaved where saving them all would take over a fifth of the run."""
MAY_BE_CODE = ("loss", "optimizer", "schedule", "monitor")


@dataclass
class TrainState:
    """Where a run stands between two epochs."""

    schedule: ScheduleState
    epoch: int = 0
    step: int = 0
    best_epoch: int = 0
    best_cost: float | None = None
    finished: bool = False
    history: list[Record] = field(default_factory=list)


@dataclass
class Checkpoint:
    """A folder with one file for each member, and one that says which run they belong to."""

    folder: Path
    _next_save: dict[int, float] = field(default_factory=dict)

    @classmethod
    def open(
        cls, path: PathLike, dataset: EncodedData, settings: Settings, network: str
    ) -> Checkpoint:
        folder = Path(path)
        if folder.is_file():
            raise RownetError(f"checkpoint={str(path)!r} is a file. Name a folder.")
        folder.mkdir(parents=True, exist_ok=True)
        run = {"data": _fingerprint(dataset), "network": network, **_shown(settings)}
        for name in MAY_BE_CODE:
            code = getattr(settings, name)
            attributes = {} if isinstance(code, type) else getattr(code, "__dict__", {})
            run[name] = [run[name], _constants((code, attributes), set())]
        if (folder / "run").exists():
            saved, _ = read_archive(folder / "run", "checkpoint")
            if changed := [name for name, value in run.items() if saved.get(name) != value]:
                other = "data" if "data" in changed else f"settings ({', '.join(changed)})"
                raise RownetError(
                    f"The checkpoint in {path} is from a run with other {other}. "
                    "Delete that folder, or name another."
                )
        else:
            for stale in folder.glob("member*.checkpoint"):
                stale.unlink()
            write_archive(folder / "run", "checkpoint", run, {})
        return cls(folder)

    def _path(self, job: Job) -> Path:
        return self.folder / f"member{job.index}.checkpoint"

    def read(self, job: Job) -> tuple[TrainState, Tensors, Tensors] | None:
        """The state, the learner's state and the best weights, if any were saved."""
        if not self._path(job).exists():
            return None
        saved, folders = read_archive(self._path(job), "checkpoint")
        if saved.pop("job") != _identity(job):
            return None  # a search drew other settings for this place, or a warm start goes on
        schedule = ScheduleState(job.settings.schedule, **saved.pop("schedule"))
        return TrainState(schedule, **saved), folders["state"], folders["best"]

    def write(
        self, job: Job, state: TrainState, learner: Learner, best: Tensors, last: bool
    ) -> None:
        began = time.monotonic()
        if not last and began < self._next_save.get(job.index, 0):
            return
        schedule = {n: value for n, value in vars(state.schedule).items() if n != "schedule"}
        description = vars(state) | {"schedule": schedule, "job": _identity(job)}
        folders = {"state": learner.state(), "best": best}
        write_archive(self._path(job), "checkpoint", description, folders)
        now = time.monotonic()
        self._next_save[job.index] = now + TRAINING_PER_SAVING * (now - began)


def _shown(settings: Settings) -> dict[str, Any]:
    return {key: value for key, value in settings.as_dict().items() if key not in RUNNING}


def _constants(value: Any, seen: set[FunctionType]) -> list[str]:
    """The numbers and names that a function holds: optax.sgd(0.1) is not optax.sgd(0.2)."""
    if isinstance(value, str | int | float | type) or hasattr(value, "shape"):
        return [getattr(value, "__name__", None) or str(value)]
    parts: Any = ()
    if isinstance(value, tuple | dict):
        parts = value.items() if isinstance(value, dict) else value
    elif isinstance(value, partial):
        parts = value.func, value.args, value.keywords
    elif isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        code, enclosed = value.__code__, inspect.getclosurevars(value).nonlocals
        parts = code.co_code.hex(), code.co_names, code.co_consts, value.__defaults__, enclosed
    return [each for part in parts for each in _constants(part, seen)]


def _identity(job: Job) -> str:
    start = job.start.tensors if job.start else {}  # each warm start is a run of its own
    course = json.dumps([_shown(job.settings), job.last_epoch])
    return digest(course, {**start, "validation": job.validation})


def _fingerprint(dataset: EncodedData) -> str:
    chunks = dataset.chunks(np.arange(len(dataset)))
    inputs = " ".join(digest("", each._asdict()) for _, each in chunks)
    tensors: dict[str, Any] = {
        **{each.name: getattr(dataset.splitter, each.name) for each in fields(dataset.splitter)},
        "targets": dataset.targets.values,
        "weights": dataset.sample_weights,
    }
    return digest(inputs, {name: each for name, each in tensors.items() if each is not None})
