import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.sources import Source
from armsight.service.agent_service.encoders import Encoders
from armsight.service.joint_readings import KEPT


def first_joint(scene, readings, time):
    encoders = Encoders(scene.arm)
    for when, value in readings:
        encoders.report(when, {scene.arm.joint_names[0]: value})
    values = encoders.at(time)
    assert values is None or np.isnan(values[1:]).all()
    return None if values is None else values[0]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(0, 0.5), max_size=20), st.floats(0, 0.5))
def test_readings_in_any_order_interpolate_as_numpy_does(scene, times, time):
    times = np.round([0.5, *times, 0.0], 4)
    expected = np.interp(time, np.sort(times), np.sin(9 * np.sort(times)))
    assert first_joint(scene, zip(times, np.sin(9 * times), strict=True), time) == pytest.approx(expected, abs=1e-9)


def test_a_frame_just_after_the_last_reading_gets_the_joint_where_it_was_heading(scene):
    burst = [(0.0, 0.0), (0.09999, 0.09), (0.1, 0.1)]
    assert first_joint(scene, burst, 0.15) == pytest.approx(0.15)


@pytest.mark.parametrize("time", [-0.01, 0.5, 1.25])
def test_nothing_is_made_up_before_between_or_long_after_readings(scene, time):
    assert first_joint(scene, [(0.0, 0), (0.1, 0), (1.0, 0), (1.1, 0)], time) is None


def test_an_angle_that_wraps_goes_the_short_way(scene):
    assert abs(first_joint(scene, [(0.0, 3.1), (0.1, -3.1)], 0.05)) == pytest.approx(math.pi)


def test_old_readings_are_forgotten(scene):
    readings = [(index / 1000, 1.0) for index in range(KEPT + 10)]
    assert first_joint(scene, readings, 0.005) is None


def test_a_report_under_the_taught_names_gets_the_stations_correction(scene):
    columns = [f"main_{name}" for name in scene.arm.joint_names]
    reading = LogReading(
        given=tuple(Source(column=column) for column in columns),
        units=(math.pi / 180,) * len(columns),
        found=tuple(Source(column=column, gain=-math.pi / 180, offset=0.1) for column in columns),
    )
    encoders = Encoders(scene.arm, reading)
    encoders.report(0.0, {columns[0]: 90.0, f" {scene.arm.joint_names[1]} ": 0.5})
    assert encoders.at(0.0)[:2] == pytest.approx([0.1 - math.pi / 2, 0.5])


def test_each_reading_is_taken_once_even_if_it_arrives_after_its_frame(scene):
    first, second = scene.arm.joint_names[:2]
    encoders = Encoders(scene.arm)
    assert encoders.take_rows(0.0).shape == (0, len(scene.arm.joints))
    encoders.report(0.01, {first: 0.5})
    encoders.report(0.02, {second: 0.25})
    np.testing.assert_equal(encoders.take_rows(0.1)[:, :2], [[0.5, np.nan], [0.5, 0.25]])
    for time, value in ((0.08, 0.0), (0.09, 0.5), (0.3, 0.75)):
        encoders.report(time, {first: value})
    np.testing.assert_equal(encoders.take_rows(0.2)[:, :2], [[0.0, 0.25], [0.5, 0.25]])
