"""Ctrl-C. Python acts on a signal between any two instructions, also deep inside a library that cannot bear it."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from armsight.errors import ArmsightError

INTERRUPTED = 130
_AGAIN_S = 0.02


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM and a closed terminal only set this event, so that the work stops at a place of its choice."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Ignored under nohup.
        numbers.append(signal.SIGHUP)
    stop = threading.Event()
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def quiet_exit_on_ctrl_c() -> Iterator[None]:
    """For a whole program. Compiled loops and imports turn the interrupt into other errors, or drop it."""
    pressed, running = False, True

    class Interrupt(KeyboardInterrupt):
        def __del__(self) -> None:
            if running:  # Something dropped it.
                threading.Timer(_AGAIN_S, _thread.interrupt_main).start()

    def interrupt(*_: object) -> NoReturn:
        nonlocal pressed
        pressed, sys.unraisablehook = True, lambda _: None
        raise Interrupt

    if heeded := signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except (ArmsightError, OSError):
        raise  # What could not be saved on the way out must still be told.
    except (Exception, KeyboardInterrupt):
        if not pressed:
            raise
        sys.exit(INTERRUPTED)
    finally:
        running = False
        if heeded:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
