"""One column's rows by bin, at fit and now, and the conditions that those bins stand for."""

from typing import NamedTuple

import numpy as np

from rownet.model.contributions import rounded
from rownet.model.summaries import BLANK, N_BINS, UNSEEN
from rownet.tables.table import Array

MAX_LEVELS_SHOWN = 6
CUTS_SHOWN = (2, 5, 7, 9, 12)
"""The quantiles between the parts of a column that is drawn."""


class Bins(NamedTuple):
    role: str
    quantiles: Array
    levels: tuple[str, ...]
    at_fit: Array
    now: Array

    def checks(self, counts: Array) -> Array:
        """For each bin's condition, the rows that meet it and the rows that could: [2, bins]."""
        counts = counts.astype(np.float64)
        hits, totals = counts.copy(), np.full(len(counts), counts[:BLANK].sum())
        totals[BLANK] = counts.sum()
        if self.role != "category":
            hits[:N_BINS] = totals[:N_BINS] - counts[:N_BINS].cumsum()
        elif len(self.levels) >= N_BINS:
            # Had training seen these levels, they would have been dealt out to the bins evenly.
            hits[:N_BINS] += counts[UNSEEN] / N_BINS
        return np.array([np.minimum(hits, totals), totals])

    def condition(self, at: int) -> str:
        if at >= UNSEEN:
            return "blank or unreadable" if at == BLANK else "an unseen level"
        if self.role == "category":
            n_more = len(self.levels[at::N_BINS]) - 1
            return repr(self.levels[at]) + f" or {n_more:,} rarer" * bool(n_more)
        # Each quantile has an edge just below it and one just above, and equal ones interleave.
        edge = np.argsort(np.tile(self.quantiles, 2), kind="stable")[at]
        is_above, quantile = divmod(edge, len(self.quantiles))
        value = self._spelled(self.quantiles[quantile])
        if self.role == "date":
            return f"after {value}" if is_above else f"from {value} on"
        unit = " characters long" * (self.role == "text")
        return f"{'above' if is_above else 'at least'} {value}{unit}"

    def parts(self) -> dict[str, Array]:
        """A few named parts of the column, each with its fraction of the rows at fit and now."""
        fractions = np.array([self.at_fit / self.at_fit.sum(), self.now / self.now.sum()]).T
        if self.role == "category":
            moves = np.abs(np.diff(fractions[: min(N_BINS, len(self.levels))])[:, 0])
            shown = np.sort(np.argsort(-moves, kind="stable")[:MAX_LEVELS_SHOWN]).tolist()
            parts = {
                self.levels[at] + " etc." * (at + N_BINS < len(self.levels)): fractions[at]
                for at in shown
            }
            parts["(others)"] = np.delete(fractions[:N_BINS], shown, axis=0).sum(axis=0)
        else:
            parts, start = {}, 0
            for cut in np.unique(self.quantiles[list(CUTS_SHOWN)]):
                end, value = 2 * int((self.quantiles <= cut).sum()), self._spelled(cut)
                name = f"≤ {value}"
                parts[name] = parts.get(name, 0) + fractions[start:end].sum(axis=0)
                start = end
            parts[f"> {value}"] = fractions[start:N_BINS].sum(axis=0)
        parts |= {"(unseen)": fractions[UNSEEN], "(blank)": fractions[BLANK]}
        return {name: pair for name, pair in parts.items() if pair.any()}

    def _spelled(self, value: float) -> str:
        if self.role == "date":
            return str(np.datetime64(int(value), "s").astype("M8[D]"))
        return rounded(value)
