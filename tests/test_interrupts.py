import signal
import subprocess
import sys
import textwrap

import pytest

from armsight.interrupts import deferred_signals, stop_requests

PRELUDE = """
import contextlib, os, signal, threading, time
import armsight.cli
def press(): signal.raise_signal(signal.SIGINT)
def app():
{}
armsight.cli.app = app
armsight.cli.main()
"""


def program(body):
    code = PRELUDE.format(textwrap.indent(textwrap.dedent(body), "    "))
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


def test_ctrl_c_inside_a_compiled_loop_is_quiet():
    body = """
        import numba, numpy as np
        @numba.njit(nogil=True)
        def spin(turns):
            values = np.ones(2)
            for _ in range(turns):
                values[0] = np.sin(values[0]) + 1
            return values, values.copy()
        spin(1)
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            while True:
                spin(5_000_000)
        finally:
            print("tidied")
    """
    assert program(body) == (130, "tidied\n", "")


@pytest.mark.parametrize(
    "dropping",
    ["type('Litter', (), {'__del__': lambda _: press()})()", "with contextlib.suppress(BaseException): press()"],
    ids=["a finaliser", "a catch-all"],
)
def test_ctrl_c_that_is_dropped_comes_again(dropping):
    assert program(f"{dropping}\nfor _ in range(3000): time.sleep(0.01)") == (130, "", "")


def test_slow_tidying_after_ctrl_c_is_left_to_finish():
    body = """
        try:
            press()
        finally:
            time.sleep(0.3)
            print("tidied")
    """
    assert program(body) == (130, "tidied\n", "")


def test_a_failure_to_save_after_ctrl_c_is_told():
    body = """
        try:
            press()
        finally:
            raise OSError(28, "No space left on device", "run")
    """
    assert program(body) == (1, "", "error: run: No space left on device.\n")


def test_sigterm_tidies_up_as_ctrl_c_does():
    body = """
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            print("tidied")
    """
    assert program(body) == (143, "tidied\n", "")


def test_a_deferred_signal_comes_when_the_block_has_ended():
    with pytest.raises(KeyboardInterrupt), deferred_signals() as came:
        signal.raise_signal(signal.SIGINT)
        noticed = list(came)
    assert noticed == [signal.SIGINT]


def test_progress_that_nobody_reads_ends_no_work():
    body = """
        import sys
        theirs, ours = os.pipe()
        os.dup2(ours, 2)
        os.close(theirs)
        print("50%", file=sys.stderr, flush=True)
        print("done")
    """
    assert program(body) == (0, "done\n", "")


def test_a_bug_without_ctrl_c_keeps_its_traceback():
    status, _, complaint = program("1 / 0")
    assert status == 1 and "ZeroDivisionError" in complaint


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_only_asks_for_a_stop(number):
    earlier = signal.getsignal(number)
    with stop_requests() as stop:
        assert not stop.is_set()
        signal.raise_signal(number)
        assert stop.is_set()
    assert signal.getsignal(number) == earlier


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP.")
@pytest.mark.parametrize(("inherited", "stops"), [(signal.SIG_DFL, True), (signal.SIG_IGN, False)])
def test_a_closed_terminal_asks_for_a_stop_except_under_nohup(inherited, stops):
    earlier = signal.signal(signal.SIGHUP, inherited)
    try:
        with stop_requests() as stop:
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, earlier)
    assert stop.is_set() == stops
