"""The guide keeps its limits, and stops when it should. Distances are those of the rig's true arm."""

import numpy as np
import pytest

from armsight.guidance import GuideSettings, Plane, PointGoal
from armsight.simulation.spider import HOME, spider
from tests.servo.guide.rig import TICK_S, Rig

ARM = spider()
NAMES = ARM.joint_names
START = ARM.tool_pose(np.array(HOME))[:3, 3]
FAR = PointGoal(START + np.array([-0.05, 0.25, 0.05]))
NEAR = PointGoal(START + np.array([0, 0.05, 0.02]))


def velocities(commands):
    return np.array([[command.joint_velocities[name] for name in NAMES] for command in commands])


def farthest_mm(rig, since=0.0):
    path = rig.tool_path(since)
    return 1000 * np.linalg.norm(path - path[0], axis=1).max()


def top_speed(rig):
    return np.linalg.norm(np.diff(rig.tool_path(), axis=0), axis=1).max() / TICK_S


@pytest.mark.parametrize(("mishap", "state"), [("frozen", "stalled"), ("covered", "features lost")])
@pytest.mark.parametrize("since", [0.61, 1.0, 1.41])
@pytest.mark.parametrize("conditions", [{}, {"period": 0.03, "gives_now": True}, {"latency": 0.25}])
def test_a_camera_that_fails_in_mid_move_stops_the_tool_within_20_mm(mishap, state, since, conditions):
    rig = Rig(gains=1.2, **conditions)
    rig.mishap = (mishap, since)
    command = rig.run(FAR, since + (3 if mishap == "frozen" else 0.8))
    assert command.state == state
    assert not any(command.joint_velocities.values())
    assert 2 < farthest_mm(rig, since) < 20


def test_the_tool_brakes_at_the_first_picture_that_does_not_answer():
    rig = Rig(gains=1.2)
    rig.mishap = ("frozen", 1.41)
    rig.run(FAR, 4.4)
    assert farthest_mm(rig, 1.5) > 5
    assert farthest_mm(rig, 1.6) < 1


def test_a_camera_that_was_never_live_stops_the_tool_within_50_mm_until_the_arm_is_held():
    rig = Rig(gains=1.2)
    rig.mishap = ("frozen", -1)
    assert rig.run(FAR).state == "stalled"
    assert farthest_mm(rig) < 50
    rig.mishap = None
    assert rig.step(NEAR).state == "stalled"
    rig.step(None)
    assert rig.run(NEAR).state == "converged"


def test_the_move_goes_on_when_the_arm_is_seen_again():
    rig = Rig()
    rig.mishap = ("covered", 0.5)
    assert rig.run(FAR, 3).state == "features lost"
    rig.mishap = None
    assert rig.run(FAR).state == "converged"


def test_an_old_picture_or_none_stops_the_arm():
    rig = Rig(gives_now=True)
    rig.run(FAR, 1)
    seen = rig.see()
    commands = [rig.guide.step(FAR, seen, now=rig.time + 0.1 * step) for step in range(7)]
    assert 0.005 < np.linalg.norm(ARM.tool_jacobian(rig.joints)[:3] @ velocities(commands).sum(axis=0) * 0.1) < 0.02
    for command in (commands[-1], rig.guide.step(FAR, None, now=rig.time + 1)):
        assert command.state == "features lost"
        assert not any(command.joint_velocities.values())


@pytest.mark.parametrize(("gain", "state"), [(0, "stalled"), (-1, "diverging")])
def test_a_joint_that_disobeys_is_named(gain, state):
    rig = Rig(gains=np.where(np.arange(len(NAMES)) == 1, gain, 1))
    command = rig.run(PointGoal(START + np.array([0.12, 0.15, 0])))
    assert command.state == state
    assert NAMES[1] in command.reason
    assert abs(rig.joints[1] - HOME[1]) < np.radians(5)


def test_an_arm_that_goes_the_wrong_way_stops_within_50_mm():
    rig = Rig(gains=-1)
    assert rig.run(FAR).state in ("stalled", "diverging")
    assert farthest_mm(rig) < 50


def test_speeds_and_accelerations_keep_their_limits():
    speeds = dict.fromkeys(NAMES, 0.08)
    rig = Rig(settings=GuideSettings(max_speeds=speeds, max_accelerations=dict.fromkeys(NAMES, 0.1)), play_deg=1)
    assert rig.run(NEAR, 12).state == "converged"
    commanded = velocities(rig.commands)
    assert 0.04 < np.abs(commanded).max() <= 0.08
    assert np.abs(np.diff(commanded, axis=0, prepend=0)).max() <= 0.1 * rig.period
    rig = Rig(settings=GuideSettings(max_tool_speed=0.02))
    rig.run(NEAR)
    assert 0.015 < top_speed(rig) < 0.0205


def test_other_joints_make_up_for_one_at_its_limit():
    rig = Rig(settings=GuideSettings(joint_limits={NAMES[0]: (-1, 0.03)}), gains=1.2)
    assert rig.run(FAR, 12).state == "converged"
    assert 0.02 < np.max(rig.history, axis=0)[0] < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_no_link_touches_the_table_on_a_way_close_above_it(seed):
    rig = Rig(seed=seed, gains=np.random.default_rng(seed).choice([0.8, 1.2], len(NAMES)))
    for point in ((0.3, -0.05, 0.025), (0.55, 0.15, 0.025)):
        assert rig.run(PointGoal(point), 12).state == "converged"
    moving = ARM.mesh.vertex_links > 1
    assert 0 < min(ARM.vertices(joints)[moving, 2].min() for joints in rig.history[::5]) < 0.02


@pytest.mark.parametrize(
    ("point", "settings", "words"),
    [
        ((0.4, 0, -0.03), None, "30 mm under the table"),
        ((0.4, 0, 0.02), GuideSettings(table=Plane((0, 0, 0.06))), "40 mm under the table"),
        ((2, 0, 0.3), None, "no nearer than"),
    ],
)
def test_a_goal_out_of_reach_is_refused_before_the_arm_moves_and_the_next_is_taken(point, settings, words):
    rig = Rig(settings=settings)
    command = rig.step(PointGoal(point))
    assert command.state == "unreachable"
    assert words in command.reason
    assert farthest_mm(rig) == 0
    assert rig.run(NEAR).state == "converged"


def test_an_unsure_camera_slows_the_arm_and_never_converges_beyond_what_it_vouches_for():
    sure = Rig()
    sure.run(FAR, 2)
    unsure = Rig(deviation_deg=1.0)
    command = unsure.run(FAR, 25)
    assert np.abs(velocities(unsure.commands[5:20])).mean() < 0.8 * np.abs(velocities(sure.commands[5:20])).mean()
    assert command.state == "unreachable"
    assert "vouch" in command.reason
    lenient = Rig(deviation_deg=1.0, settings=GuideSettings(tolerance=0.05))
    assert lenient.run(FAR, 25).state == "converged"
    later = [lenient.step(FAR) for _ in range(20)]
    assert all(one.error + 2 * one.deviation <= 0.05 for one in later if one.state == "converged")
    assert np.linalg.norm(lenient.tool - FAR.point) < 0.05


def test_a_command_that_ran_out_is_not_counted_as_movement():
    rig = Rig(takes_positions=True)
    last = rig.run(FAR, 1)
    rig.time += 30
    command = rig.step(FAR)
    assert command.state == "running"
    assert max(abs(command.set_points[name] - value) for name, value in last.set_points.items()) < 0.08
