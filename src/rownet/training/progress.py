"""What the members of one fit share while they run: the stop signal, callbacks and the display."""

import sys
import threading
import time
from dataclasses import dataclass, field

from rownet.settings.resolved import Settings
from rownet.training.history import Epoch

BAR_WIDTH = 24
SECONDS_PER_REDRAW = 0.1


@dataclass
class Progress:
    settings: Settings
    n_runs: int = 1
    """How many members the bar waits for."""
    interrupted: bool = False
    failed: bool = False
    began: float = field(default_factory=time.monotonic)
    _shares: dict[int, float] = field(default_factory=dict)
    _drawn: float = 0.0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def stopping(self) -> bool:
        return self.interrupted or self.failed

    @property
    def seconds_left(self) -> float:
        return self.settings.time_limit - (time.monotonic() - self.began)

    def epoch_ended(self, epoch: Epoch) -> bool:
        """Log the epoch and tell the callbacks, one member at a time. True stops the member."""
        with self._lock:
            if self.settings.verbose > 1:
                member = f"member {epoch.member}  " if self.n_runs > 1 else ""
                scores = "  ".join(f"{name} {value:<8.4g}" for name, value in epoch.scores.items())
                print(f"{member}epoch {epoch.epoch:>4}  {scores}".rstrip(), file=sys.stderr)
            answers = [callback(epoch) for callback in self.settings.callbacks]
        return any(answers)

    def advanced(self, member: int, share: float) -> None:
        """Redraw the bar in place, which a terminal and a notebook both can do."""
        if self.settings.verbose != 1 or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
            return
        with self._lock:
            self._shares[member] = share
            if time.monotonic() > self._drawn + SECONDS_PER_REDRAW:
                by_time = 1 - self.seconds_left / self.settings.time_limit
                self._draw(max(sum(self._shares.values()) / self.n_runs, by_time), end="")

    def close(self) -> None:
        if self.settings.verbose == 1 and not self.stopping:
            self._draw(1.0, end="\n")
        elif self._drawn:
            print(file=sys.stderr)

    def _draw(self, share: float, end: str) -> None:
        filled = round(min(share, 1) * BAR_WIDTH)
        bar = "#" * filled + "." * (BAR_WIDTH - filled)
        line = f"Training [{bar}] {filled / BAR_WIDTH:4.0%}  {time.monotonic() - self.began:.1f} s"
        print("\r" * bool(self._drawn) + line, end=end, file=sys.stderr, flush=True)
        self._drawn = time.monotonic()
