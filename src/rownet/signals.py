"""Signals that would end the process at once become exceptions, so that cleaning up can run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = [getattr(signal, n) for n in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, n)]


@contextmanager
def unwinding_on_signals() -> Iterator[list[int]]:
    """Make these signals act as Ctrl-C inside the block, and list those that come.

    If nothing in the block catches the `KeyboardInterrupt`, the signal then takes its course.
    A signal that the program handles or ignores itself is left alone.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _ENDING if is_main and signal.getsignal(each) == signal.SIG_DFL]
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    is_caught = False
    try:
        for each in taken:
            signal.signal(each, interrupt)
        yield received
        is_caught = True
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if received and not is_caught:
            signal.raise_signal(received[0])
