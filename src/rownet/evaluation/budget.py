"""One time limit and one checkpoint folder, shared out among the fits of an evaluation."""

import time
from pathlib import Path
from typing import Any

from sklearn.base import clone

from rownet.evaluation.pipelines import network_of
from rownet.settings.checks import checked
from rownet.settings.recipe import SEARCH_SECONDS

TIME_SHARE_OF_FITS = 0.93
"""Of a time limit. The rest is left for scoring and the baselines."""
SHORTEST_FIT_SECONDS = 0.01


def deadline_of(network: Any) -> float | None:
    """The network's time limit, begun now. By the wall clock, which other machines share."""
    searches = getattr(network, "preset", None) == "best"
    given = checked({"time_limit": network.time_limit})
    limit = given.get("time_limit", SEARCH_SECONDS if searches else None)
    return None if limit is None else time.time() + limit


def seconds_left(deadline: float) -> float:
    return deadline - time.time()


def copy_for(estimator: Any, part: str, deadline: float | None, share: float) -> Any:
    """An unfitted copy, with its own checkpoint and its share of the time that is left."""
    copy = clone(estimator)
    network = network_of(copy)
    if network.checkpoint:
        network.set_params(checkpoint=str(Path(network.checkpoint) / part))
    if deadline is not None:
        network.set_params(time_limit=max(share * seconds_left(deadline), SHORTEST_FIT_SECONDS))
    return copy
