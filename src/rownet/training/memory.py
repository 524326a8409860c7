"""Refuse a fit that cannot fit in memory, before it takes any."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from rownet.errors import RownetError
from rownet.features.encoder import Encoder
from rownet.features.targets import Targets
from rownet.network.initial import N_MIXES, N_WAVES
from rownet.settings.resolved import Settings

BYTES_PER_VALUE = 4
COPIES_OF_WEIGHTS = 8
"""The weights, their gradients, the optimiser's memory and the best weights, before and after."""
COPIES_OF_UNITS = 4
VALUES_PER_ROW = 12
"""Weights, strata and row numbers. The inputs of a large table are on disk."""


def require_memory(encoder: Encoder, targets: Targets, settings: Settings) -> None:
    n_rows, n_inputs, n_numbers = len(targets), sum(encoder.widths), encoder.widths.numbers
    sizes = (n_inputs + N_MIXES * n_numbers, *settings.hidden, targets.n_outputs)
    n_weights = sum(fan_in * fan_out for fan_in, fan_out in pairwise(sizes))
    batch = n_rows if settings.batch_size == "full" else min(n_rows, settings.batch_size)
    n_units = batch * (sum(sizes) + N_WAVES * n_numbers)
    at_once = min(settings.n_jobs, settings.n_members)
    needs = {
        "fewer rows or targets": n_rows * (VALUES_PER_ROW + 2 * targets.n_outputs),
        "narrower hidden layers": n_weights * (COPIES_OF_WEIGHTS * at_once + settings.n_members),
        "a smaller batch_size": n_units * COPIES_OF_UNITS * at_once,
    }
    needed, limit = BYTES_PER_VALUE * sum(needs.values()), memory_limit()
    if needed > limit:
        raise RownetError(
            f"This fit would need about {needed / 1e9:,.1f} GB of memory, and there is "
            f"{limit / 1e9:,.1f} GB. Use {max(needs, key=needs.__getitem__)}."
        )


def memory_limit() -> float:
    """The machine's memory, or less if the process or its container is capped."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in (*limits, *cgroup_limits()) if limit > 0)


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The caps on this process's control group and on each above it, under cgroup v2 or v1.

    Docker and Kubernetes cap the topmost group that a process sees; systemd and Slurm, inner ones.
    """
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        group = Path(path.lstrip("/"))
        for each in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((root / "sys/fs/cgroup" / controllers / each / file).read_text())
