import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.recordings.live.joint_stream import undelayed
from armsight.recordings.live.line_parser import LineParser


@pytest.mark.parametrize(
    ("lines", "time"),
    [
        (['{"a": 1, "b": 2.5}'], math.nan),
        (['{"time": 7, "joints": {"a": 1, "b": 2.5}, "robot": "left"}'], 7),
        (['{"header": {"stamp": {"sec": 7, "nanosec": 500000000}}, "name": ["a", "b"], "position": [1, 2.5]}'], 7.5),
        (["connecting to the arm", "", "time_ms, a, b", "7, 1, 2.5\r"], 7),
        (["a;b", "0;0", "a;b", "1;2,5"], math.nan),
        (["# t a b", "7  1 2.5"], 7),
        (["7,500000000,,a,b,1,2.5,0,0"], 7.5),
    ],
)
def test_each_form_of_line(lines, time):
    parser = LineParser()
    stamp, names, positions = [parser.parse(line) for line in lines][-1]
    assert (list(names), list(positions)) == (["a", "b"], [1, 2.5])
    assert_allclose(stamp, time)


@pytest.mark.parametrize("line", ["1,2,3", "1,x", "[WARN] slow", "{", "{}", '{"name": ["a"], "position": []}'])
def test_other_lines_are_refused_and_change_nothing(line):
    parser = LineParser()
    parser.parse("a,b")
    parser.parse("0,0")
    with pytest.raises(ValueError):
        parser.parse(line)
    assert parser.parse("1,2")[1:] == (["a", "b"], [1, 2])


@pytest.mark.parametrize("unit", [1, 1e9, 0.5])
@pytest.mark.parametrize("burst", [1, 80])
def test_the_stamps_of_the_sender_undo_delays_and_buffering(unit, burst):
    true = 100 + np.arange(800) / 50
    arrived = np.repeat(true[burst - 1 :: burst], burst) + np.random.default_rng(0).exponential(0.02 / burst, 800)
    assert_allclose(undelayed((1.7e9 + true) * unit, np.maximum.accumulate(arrived)), true, atol=2e-3)


def test_stamps_that_are_missing_constant_or_of_uneven_pace_give_way_to_arrival():
    arrived = np.arange(800) / 50
    for sent in (np.full(800, np.nan), np.zeros(800), arrived % 5, arrived**2):
        assert np.array_equal(undelayed(sent, arrived), arrived)
