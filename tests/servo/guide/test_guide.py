"""The guide takes the tool to every kind of goal. Distances are those of the rig's true arm."""

from dataclasses import replace

import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.geometry.transforms import rotation_vector, transform
from armsight.guidance import GuideSettings, PixelGoal, Plane, PointGoal, PoseGoal, PostureGoal, TargetGoal
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.sources import Source
from armsight.servo.guide.bounds import nearest_within
from armsight.servo.guide.guide import Guide
from armsight.simulation.spider import HOME, demo_camera, spider
from tests.servo.guide.rig import Rig

ARM = spider()
THERE = np.array(HOME) + np.array([0.25, 0.1, 0, -0.15, 0, 0.1, 0.4, 0])
POSE = ARM.tool_pose(THERE)
POINT = POSE[:3, 3]
MOTORS = np.array([0.8, 1.2, 1.2, 0.8, 0.8, 1.2, 0.8, 1])
TARGET = transform((0.3, 0, 0), POINT) @ transform(translation=(0, 0, -0.05))
TABLE = Plane((0, 0, POINT[2] - 0.04))
GOALS = {
    "point": PointGoal(POINT),
    "pose": PoseGoal(POSE),
    "pixel": PixelGoal(demo_camera().project_from_base(POINT - (0, 0, 0.04)), 0.04, TABLE),
    "posture": PostureGoal(dict(zip(ARM.joint_names, THERE, strict=True))),
    "target": TargetGoal(TARGET, 0.05),
}


def five_joints():
    """The same arm with two of its rolling joints welded, which leaves an arm like an SO-101."""
    kept = [0, 1, 3, 5, 6, 7]
    links = [ARM.links[0]]
    for link in ARM.links[1:]:
        is_kept = link.joint in kept
        links.append(replace(link, joint=kept.index(link.joint) if is_kept else 0, gain=link.gain * is_kept))
    arm = replace(ARM, joints=tuple(ARM.joints[joint] for joint in kept), links=tuple(links), gripper=5)
    return Rig(arm, tuple(np.array(HOME)[kept]))


def miss_mm(rig, point=POINT):
    return 1000 * np.linalg.norm(rig.tool - point)


def turn_deg(rig):
    return np.degrees(np.linalg.norm(rotation_vector(rig.arm.tool_pose(rig.joints)[:3, :3] @ POSE[:3, :3].T)))


@pytest.mark.parametrize("kind", GOALS)
def test_each_kind_of_goal_is_reached_with_late_pictures_and_mistuned_motors(kind):
    rig = Rig(gains=MOTORS)
    command = rig.run(GOALS[kind])
    assert command.state == "converged"
    assert miss_mm(rig) < 1.5
    assert turn_deg(rig) < 0.5 or kind not in ("pose", "posture")
    assert rig.joints[ARM.gripper] == HOME[ARM.gripper]
    assert command.goal == pytest.approx(POINT)
    assert rig.commands[0].path[[0, -1]] == pytest.approx(np.array([rig.tool_path()[0], POINT]), abs=0.002)


def test_five_joints_reach_a_point_and_a_pose_that_they_can_take_and_refuse_one_that_they_cannot():
    for goal in (PointGoal(POINT), PoseGoal(POSE)):
        rig = five_joints()
        assert rig.run(goal).state == "converged"
        assert miss_mm(rig) < 1.5
    sideways = transform(translation=POINT) @ transform((0.5, 0, 0)) @ transform(translation=-POINT) @ POSE
    command = five_joints().step(PoseGoal(sideways))
    assert command.state == "unreachable"
    assert "degrees" in command.reason


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("takes_positions", [False, True])
def test_backlash_and_wrong_encoders_do_not_spoil_the_end(seed, takes_positions):
    rig = Rig(gains=MOTORS, play_deg=1, takes_positions=takes_positions, encoder_offsets=0.07, seed=seed)
    for point in (POINT, POINT - (0.02, 0.03, 0)):
        assert rig.run(PointGoal(point), 10).state == "converged"
        assert miss_mm(rig, point) < 2


@pytest.mark.parametrize("conditions", [{"latency": 0.3}, {"period": 0.03, "gives_now": True}, {"period": 0.2}])
def test_no_delay_or_rate_makes_the_tool_overshoot(conditions):
    rig = Rig(gains=1.2, **conditions)
    assert rig.run(PointGoal(POINT), 12).state == "converged"
    path = rig.tool_path()
    way = (POINT - path[0]) / np.linalg.norm(POINT - path[0])
    assert ((path - POINT) @ way).max() < 0.002


def test_a_converged_arm_rests_and_returns_when_it_is_pushed():
    rig = Rig()
    rig.run(PointGoal(POINT))
    resting = [rig.step(PointGoal(POINT)) for _ in range(20)]
    assert all(one.state == "converged" and not any(one.joint_velocities.values()) for one in resting)
    rig.motors[0] -= 0.1
    assert [rig.step(PointGoal(POINT)).state for _ in range(4)][-1] == "running"
    assert rig.run(PointGoal(POINT)).state == "converged"
    assert miss_mm(rig) < 1.5


def test_a_step_that_is_within_the_tolerance_is_still_made():
    rig = Rig()
    rig.run(PointGoal(POINT))
    nearby = POINT + np.array([0, 0, 0.004])
    assert rig.run(PointGoal(nearby)).state == "converged"
    assert miss_mm(rig, nearby) < 1.5


def test_set_points_are_in_the_encoders_own_terms_and_start_anew_after_a_hold():
    rig = Rig()
    given = tuple(Source(column=f"m{index}") for index in range(len(ARM.joints)))
    found = tuple(replace(source, gain=-np.radians(1), offset=0.3) for source in given)
    rig.station.reading = LogReading(given=given, found=found, units=(np.radians(1),) * len(given))
    guide = Guide(rig.station)
    encoders = {source.column: 10.0 for source in given}
    first = guide.step(PointGoal(POINT), rig.see(), encoders=encoders)
    assert first.set_points.keys() == encoders.keys() - {"m7"}
    assert first.set_points["m0"] == pytest.approx(10 - 0.1 * np.degrees(first.joint_velocities[ARM.joint_names[0]]))
    assert first.set_points["m0"] < 10
    rig.time += 0.1
    assert guide.step(None, rig.see(), encoders=encoders).set_points == {}
    rig.time += 0.1
    assert guide.step(PointGoal(POINT), rig.see(), encoders=encoders | {"m0": 50.0}).set_points["m0"] > 47


@pytest.mark.parametrize("seed", range(20))
def test_the_nearest_point_within_walls_is_no_farther_than_any_other(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(6, 3))
    least = -rng.uniform(0.1, 1, 6)
    wanted = 3 * rng.normal(size=3)
    found = nearest_within(wanted, rows, least)
    others = found + 0.3 * rng.normal(size=(500, 3))
    others = others[(others @ rows.T >= least).all(axis=1)]
    assert (rows @ found >= least - 1e-9).all()
    assert (np.linalg.norm(others - wanted, axis=1) >= np.linalg.norm(found - wanted)).all()
    assert nearest_within(wanted, np.array([rows[0], -rows[0]]), np.ones(2)) is None


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (POINT, "no goal"),
        (PointGoal((0.1, np.nan, 0)), "finite"),
        (PointGoal((0.1, 0.2)), r"shaped \(3,\)"),
        (PointGoal((300, 0, 200)), "in metres"),
        (PoseGoal(POSE.T), "rigid"),
        (PoseGoal(np.diag([1, 1, -1, 1])), "rigid"),
        (PixelGoal((5000, 5), 0.01), "not in the picture"),
        (PixelGoal((5, 5), 0.01, Plane((0, 0, 50))), "does not see the plane"),
        (PixelGoal((5, 5), 0.01, Plane(normal=(0, 0, 0))), "normal is zero"),
        (PixelGoal((5, 5), 0.01, camera="side"), "no camera 'side'"),
        (PostureGoal({"elbow": 0.0}), ARM.joint_names[0]),
        (TargetGoal(None, 0.05), "target's pose"),
        (TargetGoal(TARGET, -0.05), "behind the surface"),
    ],
)
def test_a_malformed_goal_is_named(goal, words):
    with pytest.raises(ArmsightError, match=words):
        Rig().step(goal)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"tolerance": 0}, "tolerance"),
        ({"max_tool_speed": np.inf}, "max_tool_speed"),
        ({"max_speeds": {"knee": 1}}, "no joint"),
        ({"max_accelerations": {ARM.joint_names[0]: -1}}, "positive"),
        ({"joint_limits": {ARM.joint_names[1]: (10, 90)}}, "radians"),
        ({"joint_limits": {ARM.joint_names[1]: (np.nan, 1)}}, "no room"),
    ],
)
def test_a_bad_setting_is_named(settings, words):
    with pytest.raises(ArmsightError, match=words):
        Rig(settings=GuideSettings(**settings))


def test_times_that_cannot_be_and_encoders_that_lack_a_joint_are_refused():
    rig = Rig()
    with pytest.raises(ArmsightError, match="one clock"):
        rig.guide.step(PointGoal(POINT), rig.see(), now=-5)
    with pytest.raises(ArmsightError, match=ARM.joint_names[1]):
        rig.guide.step(PointGoal(POINT), rig.see(), now=0.1, encoders={ARM.joint_names[0]: 0.0})
    with pytest.raises(ArmsightError, match="later time"):
        rig.guide.step(PointGoal(POINT), rig.see(), now=0.05)
