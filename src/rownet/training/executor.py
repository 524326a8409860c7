"""Run members' jobs side by side: in threads, or on joblib's Dask cluster."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from rownet.data.encoded import EncodedData
from rownet.training.checkpoint import Checkpoint
from rownet.training.cluster import SECONDS_PER_POLL, Cluster, active_back_end
from rownet.training.learner import Backend, Job
from rownet.training.loop import Trained, train
from rownet.training.progress import Progress

TIME_FOR_TRAINING = 0.97
"""The rest of a time limit is for scoring and blending."""


@dataclass(frozen=True)
class Executor:
    backend: Backend
    dataset: EncodedData
    progress: Progress
    checkpoint: Checkpoint | None
    together: int
    """How many members one call of the back end steps."""

    @cached_property
    def cluster(self) -> Cluster | None:
        return Cluster(self.backend, self.dataset, self.progress) if active_back_end() else None

    @property
    def n_threads(self) -> int:
        """How many teams train at once. On a cluster, a thread waits for each."""
        if self.cluster:
            return self.cluster.n_slots
        return self.progress.settings.n_jobs if self.together == 1 else 1

    def run(self, jobs: Sequence[Job], time_fraction: float = 1.0) -> list[Trained]:
        """Train the jobs, in order. Those that find the time gone or the fit stopped are left out.

        They may use `time_fraction` of the time that is left.
        """
        with self.cluster.waiting() if self.cluster else nullcontext():
            return self._run(self._teams(jobs), time_fraction)

    def _run(self, teams: Sequence[Sequence[Job]], time_fraction: float) -> list[Trained]:
        kept_back = self.progress.seconds_left * (1 - time_fraction * TIME_FOR_TRAINING)
        n_threads = min(self.n_threads, len(teams))

        def run_team(position: int) -> list[Trained]:
            left = self.progress.seconds_left - kept_back if math.isfinite(kept_back) else math.inf
            if position and (left <= 0 or self.progress.stopping):
                return []
            team, seconds = teams[position], left / math.ceil((len(teams) - position) / n_threads)
            try:
                if self.cluster:
                    return self.cluster.train(team, seconds, left, first=not position)
                return train(
                    self.backend, self.dataset, team, self.progress, seconds, self.checkpoint
                )
            except KeyboardInterrupt:
                self.progress.interrupted = True
                return []
            except BaseException:
                self.progress.failed = True
                raise

        if n_threads <= 1:
            return [each for position in range(len(teams)) for each in run_team(position)]
        futures: list[Future[list[Trained]]] = []
        with ThreadPoolExecutor(n_threads, "rownet") as pool:
            try:
                futures.extend(pool.submit(run_team, position) for position in range(len(teams)))
                while wait(futures, SECONDS_PER_POLL).not_done:
                    pass  # a wait without a limit can sleep through Ctrl-C
            except KeyboardInterrupt:
                self.progress.interrupted = True
        return [each for future in futures for each in future.result()]

    def _teams(self, jobs: Sequence[Job]) -> list[list[Job]]:
        """Neighbours whose programs are the same may step together."""
        teams = []
        for _, alike in groupby(jobs, lambda job: (job.settings.program_key, job.batch_size)):
            members = list(alike)
            starts = range(0, len(members), self.together)
            teams += [members[start : start + self.together] for start in starts]
        return teams
