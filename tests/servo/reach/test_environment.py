from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from armsight.errors import ArmsightError
from armsight.servo.reach.environment import ReachEnv
from armsight.servo.reach.situations import Situations
from armsight.servo.reach.workspace import MAX_STEPS, Workspace
from armsight.servo.reach.workspaces import paper_workspace
from armsight.simulation.spider import HOME, spider

SPACE = paper_workspace()


@pytest.mark.filterwarnings("error")
def test_it_passes_the_checker():
    check_env(ReachEnv(SPACE), skip_render_check=True)


def test_the_tool_keeps_its_tilt_whatever_the_commands():
    arm = spider()
    tool = arm.tool_pose(HOME)[:3, 3]
    for space in (SPACE, Workspace(arm, np.array(HOME), tool - 0.1, tool + 0.1)):
        joints = space.home + space.commands[np.random.default_rng(0).integers(78, size=20)].sum(axis=0)
        assert space.arm.tool_pose(joints)[2, 2] == pytest.approx(space.arm.tool_pose(space.home)[2, 2])


def test_no_command_takes_the_arm_into_the_table_or_past_a_limit():
    env, arm = ReachEnv(SPACE), SPACE.arm
    for action in range(26):
        env.reset(options={"start": SPACE.home, "target": (0, 0, 1.4)})
        steps = [env.step(action) for _ in range(MAX_STEPS)]
        joints = np.array([seen[:6] for seen, *_ in steps])
        assert ((arm.lower <= joints) & (joints <= arm.upper)).all()
        assert min(arm.vertices(posture)[arm.mesh.vertex_links > 0, 2].min() for posture in joints) > 0
        assert [truncated for *_, truncated, _ in steps] == [False] * (MAX_STEPS - 1) + [True]
        assert steps[-1][4]["refused"] and steps[-1][1] < -0.5


def test_arriving_ends_the_episode_with_a_reward():
    env, target = ReachEnv(SPACE), SPACE.arm.tool_pose(SPACE.home + SPACE.commands[3])[:3, 3]
    env.reset(options={"start": SPACE.home, "target": target})
    _, reward, terminated, truncated, _ = env.step(3)
    assert terminated and not truncated and reward > 2


def test_a_situation_is_the_same_at_any_bearing():
    situation = Situations(SPACE)
    assert situation((0.5, 0, 0.2), (0.55, 0.04, 0.2)) == situation((0, 0.5, 0.2), (-0.04, 0.55, 0.2))
    assert situation((0.5, 0, 0.2), (0.55, 0.04, 0.2)) != situation((0.5, 0, 0.2), (0.55, -0.04, 0.2))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"home": np.zeros(3)}, "3 values for the 6 joints"),
        ({"home": np.full(6, 2.5)}, "joint_2 is 2.500, outside"),
        ({"table": 0.5}, "touches the table"),
        ({"lower": np.ones(3)}, "is empty"),
        ({"tolerance": 15}, "0.001 to 0.05"),
    ],
)
def test_a_bad_workspace_is_named(change, words):
    with pytest.raises(ArmsightError, match=words):
        replace(SPACE, **change)
