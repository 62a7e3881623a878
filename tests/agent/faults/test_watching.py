"""From pictures to faults, through a taught station."""

import cv2
import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from tests.agent.faults.simulated import summary


def watch(taught, *, offset=0.0, shift_px=0):
    """From 5 s on, the second joint's encoder has this offset, and the picture this shift."""
    station = Station.open(taught.station)
    agent = station.agent()
    log = read_joint_log(taught.log, station.arm)
    seen = []
    for time, image in open_footage(taught.video).frames():
        encoders = log.at(time)
        if time >= 5:
            encoders[1] += offset
            move = np.float32([[1, 0, shift_px], [0, 1, 0]])
            image = cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        seen.append(agent.interpret(image, time, encoders))
    faults = [*(fault for frame in seen for fault in frame.faults), *agent.finish().faults]
    return [fault for fault in faults if fault.end is not None and fault.kind != "delay"], seen[-1]


def test_an_offset_is_seen_in_the_pictures(taught):
    (fault,), _ = watch(taught, offset=0.1)
    assert summary([fault]) == [("encoder", "offset", "joint2")]
    assert fault.size == pytest.approx(0.1, abs=0.02) and 5 < fault.raised < 7


@pytest.mark.parametrize(("shift_px", "nature", "status"), [(6, "shifted", "tracking"), (25, "knocked", "lost")])
def test_a_moved_camera_is_a_camera_fault_alone(taught, shift_px, nature, status):
    (fault,), last = watch(taught, shift_px=shift_px)
    assert (fault.kind, fault.nature, last.status) == ("camera", nature, status)
    assert fault.size == pytest.approx(shift_px, rel=0.2) and fault.start == pytest.approx(5, abs=0.5)
