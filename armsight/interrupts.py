"""Handle Ctrl-C, SIGTERM and a closed terminal.

Python acts on a signal between any two instructions, also within a write. These context managers choose where it does.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from armsight.errors import ArmsightError

_SIGNALLED = 128
"""A program that a signal ends has this status plus the signal's number."""
_AGAIN_S = 0.02
"""An interrupt that was swallowed is raised again after this long."""


def _ending_signals() -> list[int]:
    """Ctrl-C, SIGTERM and a closed terminal, but for those that are ignored, as under nohup."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Put off the signals that end a program until the block has ended, and yield the list of those that have come.

    A second Ctrl-C does not wait.
    """
    came: list[int] = []

    def defer(number: int, _: object) -> None:
        if number == signal.SIGINT and number in came:
            raise KeyboardInterrupt
        came.append(number)

    numbers = _ending_signals() if threading.current_thread() is threading.main_thread() else []
    earlier = {number: signal.signal(number, defer) for number in numbers}
    try:
        yield came
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if came:
        signal.raise_signal(came[0])


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C, SIGTERM and a closed terminal set, so that the work chooses where to stop."""
    numbers = {signal.SIGINT, signal.SIGTERM, *_ending_signals()}
    stop = threading.Event()
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def quiet_exit_on_ctrl_c() -> Iterator[None]:
    """Make each signal that ends a program unwind it as Ctrl-C does, and exit quietly with the signal's status.

    Compiled loops and imports may turn the interrupt into another error, or swallow it. Both still end the program.
    """
    received = 0
    running = True

    class Interrupt(KeyboardInterrupt):
        def __del__(self) -> None:
            if running:  # Something dropped it.
                threading.Timer(_AGAIN_S, _thread.interrupt_main, [received]).start()

    def interrupt(number: int, _: object) -> NoReturn:
        nonlocal received
        received = number
        sys.unraisablehook = lambda _: None
        raise Interrupt

    heeded = _ending_signals()
    for number in heeded:
        signal.signal(number, interrupt)
    try:
        yield
    except (ArmsightError, OSError):
        raise  # What could not be saved on the way out must still be told.
    except (Exception, KeyboardInterrupt, SystemExit):
        if not received:
            raise
        sys.exit(_SIGNALLED + received)
    finally:
        running = False
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)
