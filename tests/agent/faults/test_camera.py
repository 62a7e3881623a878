import numpy as np
import pytest

from tests.agent.faults.simulated import episode, summary


def test_a_wobble_or_a_passing_jolt_is_nothing():
    run = episode()
    shifts = 2 + 2 * np.sin(run.times) + 30 * run.during(5, 5.6)
    assert run.replay(None, shifts, knocked=run.during(5, 5.6), wobble_px=2.5) == []


def test_a_lasting_shift_is_followed_and_blames_no_encoder():
    run = episode()
    run.seen[run.during(6, 18), 0] += np.radians(2.5)
    (fault,) = run.replay(run.truth, 8.0 * run.during(6, 18))
    assert summary([fault]) == [("camera", "shifted")] and "followed" in fault.message
    assert (fault.start, fault.end, fault.size, fault.unit) == (6, pytest.approx(18), 8, "px")


def test_a_knock_after_a_shift_is_told_afresh_and_asks_for_calibration():
    run = episode()
    run.seen[run.times >= 12] = np.nan
    shifted, knocked = run.replay(None, 6.0 * (run.times >= 4) + 30 * (run.times >= 12), knocked=run.times >= 12)
    assert (shifted.size, shifted.end) == (6, knocked.start)
    assert (knocked.nature, knocked.size) == ("knocked", 36) and "recalibrate" in knocked.message


def test_a_shift_at_the_limit_of_what_is_followed_is_one_fault():
    run = episode()
    (fault,) = run.replay(None, 12.0 * (run.times >= 4), knocked=(run.times >= 4) & (run.times % 0.6 < 0.3))
    assert (fault.kind, fault.start, fault.raised) == ("camera", 4, 5)
