import numpy as np
import pytest

from tests.agent.faults.simulated import episode, summary


def test_a_wobble_or_a_passing_jolt_is_nothing():
    run = episode()
    shifts = 2 + 2 * np.sin(run.times) + 30 * run.during(5, 5.6)
    assert run.replay(None, camera_shift_px=shifts, is_knocked=run.during(5, 5.6), wobble_px=2.5) == []


def test_a_lasting_shift_is_followed_and_blames_no_encoder():
    run = episode()
    run.seen[run.during(6, 18), 0] += np.radians(2.5)
    (fault,) = run.replay(run.truth, camera_shift_px=8.0 * run.during(6, 18))
    assert summary([fault]) == [("camera", "shifted")] and "followed" in fault.message
    assert (fault.start, fault.end, fault.size, fault.unit) == (6, pytest.approx(18), 8, "px")


def test_a_knock_after_a_shift_is_told_afresh_and_asks_for_calibration():
    run = episode()
    run.seen[run.times >= 12] = np.nan
    shifted, knocked = run.replay(
        None, camera_shift_px=6.0 * (run.times >= 4) + 30 * (run.times >= 12), is_knocked=run.times >= 12
    )
    assert (shifted.size, shifted.end) == (6, knocked.start)
    assert (knocked.nature, knocked.size) == ("knocked", 36) and "recalibrate" in knocked.message


def test_a_shift_at_the_limit_of_what_is_followed_is_one_fault():
    run = episode()
    (fault,) = run.replay(
        None, camera_shift_px=12.0 * (run.times >= 4), is_knocked=(run.times >= 4) & (run.times % 0.6 < 0.3)
    )
    assert (fault.kind, fault.start, fault.raised) == ("camera", 4, 5)


@pytest.mark.parametrize(
    ("condition", "before", "after", "nature", "size", "words"),
    [
        ("zoom", 1.0, 1.015, "zoomed", 1.5, "lens"),
        ("zoom", 1.0, 0.97, "zoomed", -3, "shrunk"),
        ("base_shift_px", 0.0, 5.0, "base", 5, "base has moved"),
    ],
)
def test_a_moved_lens_or_base_is_named_as_that(condition, before, after, nature, size, words):
    run = episode()
    (fault,) = run.replay(None, **{condition: np.where(run.during(6, 18), after, before)})
    assert summary([fault]) == [("camera", nature)]
    assert (fault.start, fault.end, fault.size) == pytest.approx((6, 18, size))
    assert words in fault.message


def test_a_lens_that_breathes_as_it_focuses_is_nothing():
    run = episode()
    assert run.replay(None, zoom=1 + 0.006 * np.sin(run.times)) == []


def test_a_zoom_that_moves_the_picture_less_than_it_wobbled_in_teaching_is_nothing():
    assert episode().replay(None, wobble_px=16, wobble_zoom=0.04, zoom=0.975) == []
