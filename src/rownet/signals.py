"""Signals that would end the process at once become exceptions, so that cleaning up can run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = [getattr(signal, n) for n in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, n)]


class Terminated(KeyboardInterrupt):
    """Like Ctrl-C, from another signal."""

    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Raise `Terminated` inside the block. If nothing catches it, the signal then takes its course.

    A signal that the program handles or ignores itself is left alone.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _ENDING if is_main and signal.getsignal(each) == signal.SIG_DFL]

    def terminate(number: int, _: object) -> None:
        raise Terminated(number)

    received = None
    try:
        for each in taken:
            signal.signal(each, terminate)
        yield
    except Terminated as error:
        received = error.number
        raise
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if received is not None and received in taken:
            signal.raise_signal(received)
