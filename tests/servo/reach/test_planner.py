from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from armsight.errors import ArmsightError
from armsight.servo.reach.learners import new_learner
from armsight.servo.reach.planner import NoPlan, Plan, ReachPlanner
from armsight.servo.reach.situations import SITUATIONS
from armsight.servo.reach.trials import random_tasks, try_out
from armsight.servo.reach.workspaces import PAPER_BOX
from tests.servo.reach.learned import planner


def test_q_learning_reaches_new_targets():
    assert try_out(planner(), random_tasks(planner().workspace, 200, seed=7)).reached.mean() >= 0.99


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.tuples(*(st.floats(*bounds) for bounds in zip(*PAPER_BOX, strict=True))),
    st.lists(st.floats(-1, 1), min_size=6, max_size=6),
)
def test_a_plan_from_any_start_arrives_within_the_limits_and_above_the_table(target, start):
    space = planner().workspace
    assume(not space.objection(np.array(start)))
    plan, arm = planner().plan(target, start), space.arm
    assert isinstance(plan, Plan), plan
    assert plan.waypoints[0] == pytest.approx(start, abs=1e-8)
    assert np.linalg.norm(arm.tool_pose(plan.waypoints[-1])[:3, 3] - target) <= space.tolerance
    assert ((arm.lower <= plan.waypoints) & (plan.waypoints <= arm.upper)).all()
    for one, other in pairwise(plan.waypoints):
        for joints in np.linspace(one, other, 8):
            assert arm.vertices(joints)[arm.mesh.vertex_links > 0, 2].min() > 0


@pytest.mark.parametrize("target", [(1.2, 0, 0.2), (0.45, 0, -0.05), (-0.45, 0, 0.2)])
def test_a_target_outside_the_workspace_gets_no_plan(target):
    assert "outside the workspace" in planner().plan(target).reason


def test_a_learner_that_has_not_practised_gets_nowhere():
    space = planner().workspace
    untaught = ReachPlanner(space, new_learner("q-learning", SITUATIONS, len(space.commands)))
    assert isinstance(untaught.plan((0.5, 0.2, 0.1)), NoPlan)


def test_bad_requests_are_named():
    with pytest.raises(ArmsightError, match="x, y and z"):
        planner().plan((0.5, np.nan, 0.1))
    with pytest.raises(ArmsightError, match="joint_1 is nan"):
        planner().plan((0.5, 0, 0.1), np.full(6, np.nan))
