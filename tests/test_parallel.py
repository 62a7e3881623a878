import threading
import time

import cv2
import pytest

from armsight.errors import ArmsightError
from armsight.parallel import map_side_by_side, side_by_side
from armsight.values import no_progress


def endless(tell):
    while True:
        tell("", 0.5)
        time.sleep(0.001)


def test_results_come_in_order_and_progress_rises_to_one_on_the_callers_thread():
    def slow(tell):
        for share in (0.8, 0.1):
            tell("own name", share)
            time.sleep(0.15)
        return "slow"

    told = []

    def progress(stage, share):
        assert stage == "both"
        assert threading.current_thread() is threading.main_thread()
        told.append(share)

    jobs = [slow, lambda tell: side_by_side([lambda _: "nested"], tell, "")]
    assert side_by_side(jobs, progress, "both") == ["slow", ["nested"]]
    assert told == sorted(told)
    assert told[0] < told[-1] == 1


def test_one_jobs_error_is_raised_and_stops_the_others():
    def failing(_):
        time.sleep(0.02)
        raise ArmsightError("no arm")

    with pytest.raises(ArmsightError, match="no arm"):
        side_by_side([failing, lambda tell: side_by_side([endless] * 3, tell, "")], no_progress, "")
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("job")]


def test_ctrl_c_stops_the_jobs():
    def interrupted(stage, share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        side_by_side([endless] * 5, interrupted, "")
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("job")]


def test_opencvs_threads_are_off_within_nested_jobs_and_as_they_were_afterwards():
    def threads_after_a_nested_call(_):
        map_side_by_side(abs, [1])
        return cv2.getNumThreads()

    usual = cv2.getNumThreads()
    cv2.setNumThreads(3)
    assert map_side_by_side(threads_after_a_nested_call, range(4)) == [1] * 4
    assert cv2.getNumThreads() == 3
    cv2.setNumThreads(usual)
