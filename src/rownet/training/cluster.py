"""Train members on the Dask cluster that joblib's active back end is connected to.

Members go to that back end's client directly. joblib would send the data again with each call,
lose it with the worker that holds it, and leave members running after Ctrl-C.
"""

import os
import threading
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from rownet.data.encoded import EncodedData
from rownet.errors import RownetError, needs_extra
from rownet.model import Model
from rownet.settings.resolved import Settings
from rownet.training.history import Epoch
from rownet.training.learner import Backend, Job
from rownet.training.loop import Trained, train
from rownet.training.progress import Progress

SECONDS_PER_POLL = 0.25
SHARED_VARIABLES = ("PJRT_NPROC",)
"""The size of JAX's thread pool can change the last digits, so workers take the caller's."""


@contextmanager
def connected(address: str, timeout: float = 10.0) -> Iterator[None]:
    """Inside this block, members and folds run on a Dask cluster.

    Parameters
    ----------
    address : str
        Its scheduler's address.
    timeout : float
        Seconds to wait for an answer.

    Examples
    --------
    >>> with connected("tcp://scheduler:8786"):  # doctest: +SKIP
    ...     model.fit(X, y)
    """
    with needs_extra("dask", "Training on a cluster"):
        from distributed import Client

    try:
        client = Client(address, timeout=timeout)  # type: ignore[no-untyped-call]
    except OSError, ValueError:
        raise RownetError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client, joblib.parallel_config("dask", client=client):
        try:
            client.wait_for_workers(1, timeout)
        except TimeoutError:
            raise RownetError(
                f"The Dask scheduler at {address!r} has no workers. "
                f"Start some with `dask worker {address}`."
            ) from None
        yield


def active_back_end() -> Any:
    """joblib's active back end if that is Dask, else None."""
    back_end, _ = joblib.parallel.get_active_backend()
    return back_end if type(back_end).__name__ == "DaskDistributedBackend" else None


def sent_once(value: Any) -> Any:
    """An argument for many joblib tasks: the value or, on Dask, a handle that stands for it.

    It goes as a task's result, which the scheduler can make again if the workers that hold it die.
    """
    if (back_end := active_back_end()) is None:
        return value
    with _allowing_large_tasks():
        return back_end.client.submit(_unchanged, value, pure=False)


def _unchanged(value: Any) -> Any:
    return value


@contextmanager
def _allowing_large_tasks() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _refuse_local_settings(settings: Settings) -> None:
    reasons = {
        "callbacks": "they would run in the workers' processes, not in yours",
        "checkpoint": "the workers may not see your folder, and a lost member is run again anyway",
    }
    for name, reason in reasons.items():
        if getattr(settings, name):
            raise RownetError(
                f"{name} cannot be used on a Dask cluster: {reason}. "
                f"Leave {name} out, or fit on this machine."
            )


class Cluster:
    """One fit's use of a cluster."""

    def __init__(self, backend: Backend, dataset: EncodedData, progress: Progress) -> None:
        from distributed import Event

        _refuse_local_settings(progress.settings)
        self.backend, self.dataset, self.progress = backend, dataset, progress
        self.dask, self.sent = active_back_end(), sent_once(dataset)
        self.stop: Any = Event(client=self.dask.client)  # type: ignore[no-untyped-call]
        self._busy: list[str] = []
        self._lock = threading.Lock()

    @property
    def n_slots(self) -> int:
        """How many members the workers train at once. Workers may come and go during a fit."""
        return max(1, int(sum(self.dask.client.nthreads().values())))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """A fit that is itself a task, such as a fold, lends its slot to the members meanwhile."""
        with _allowing_large_tasks(), self.dask.retrieval_context():
            try:
                yield
            finally:
                self.stop.clear()

    def train(self, team: Sequence[Job], seconds: float, left: float, first: bool) -> list[Trained]:
        """Train on a worker for at most `seconds`, ending within `left` seconds from now."""
        variables = {name: os.environ[name] for name in SHARED_VARIABLES if name in os.environ}
        order = Order(self.backend, team, seconds, time.time() + left, first, variables)
        with self._placement() as options:
            future = self.dask.client.submit(
                _train_member, order, self.sent, self.stop, pure=False, **options
            )
            try:
                trained = self._wait(future)
            finally:
                # Or Dask would train it again, unwatched, if the worker with its result died.
                future.release()
        for each in trained:
            self._show(each)
        return trained

    @contextmanager
    def _placement(self) -> Iterator[Mapping[str, Any]]:
        """Suggest the freest worker, or Dask would queue every member where the data is."""
        slots = self.dask.client.nthreads()
        if self.dask.submit_kwargs or not slots:  # the user's own wishes, such as resources
            yield self.dask.submit_kwargs
            return
        with self._lock:
            # Fits that share a cluster break ties differently.
            worker = max(slots, key=lambda w: (slots[w] - self._busy.count(w), hash((self, w))))
            self._busy.append(worker)
        try:
            yield {"workers": worker, "allow_other_workers": True}
        finally:
            self._busy.remove(worker)

    def _wait(self, future: Any) -> list[Trained]:
        while not future.done():
            try:
                if self.progress.stopping:
                    self.stop.set()
                    if not self.dask.client.nthreads():
                        return []  # no worker is left to answer
                with suppress(TimeoutError):
                    future.exception(SECONDS_PER_POLL)
            except KeyboardInterrupt:
                self.progress.interrupted = True
        return list(future.result())

    def _show(self, trained: Trained) -> None:
        """The bar and the epoch log learn of a member when it comes back."""
        model = partial(
            Model, self.dataset.encoder, (trained.member,), np.ones(1), self.dataset.head
        )
        for row in trained.history:
            scores = {name: row[name] for name in row if name not in ("member", "epoch", "best")}
            self.progress.epoch_ended(Epoch(row["member"], row["epoch"], scores, model))
        self.progress.advanced(trained.job.index, 1.0)


@dataclass(frozen=True)
class Order:
    """What a worker is told, besides the data."""

    backend: Backend
    team: Sequence[Job]
    seconds: float
    deadline: float
    """By the wall clock, which other machines share: an order may wait for a free worker."""
    first: bool
    """The first team trains however late it is, so that there is a model."""
    variables: Mapping[str, str]


class RemoteProgress(Progress):
    """Shows nothing, and asks the scheduler now and then whether the fit was stopped."""

    def __init__(self, settings: Settings, stop: Any) -> None:
        super().__init__(replace(settings, verbose=0))
        self._stop, self._next_poll = stop, 0.0

    @property
    def stopping(self) -> bool:
        if time.monotonic() >= self._next_poll:
            self.interrupted = self.interrupted or self._stop.is_set()
            self._next_poll = time.monotonic() + SECONDS_PER_POLL
        return self.interrupted


def _train_member(order: Order, dataset: EncodedData, stop: Any) -> list[Trained]:
    for name, value in order.variables.items():
        os.environ.setdefault(name, value)
    progress = RemoteProgress(order.team[0].settings, stop)
    seconds = min(order.seconds, order.deadline - time.time())
    if not order.first and (seconds <= 0 or progress.stopping):
        return []
    with threadpool_limits(1, "blas"):
        return train(order.backend, dataset, order.team, progress, seconds)
