from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from armsight.errors import ArmsightError
from armsight.geometry.cell import goal_joints
from armsight.geometry.transforms import transform
from armsight.servo.catalogue import NAMES, make_controller
from armsight.servo.loop import close_loop
from armsight.servo.task import Task
from armsight.servo.trials import far_starts, near_starts
from armsight.simulation.cells import square_cell
from armsight.simulation.simulator import Simulator
from tests.servo.trained import CELL, network

GOAL = CELL.goal_px
UNUSABLE = {
    "none": None,
    "NaN": np.where([[1, 0], [0, 0], [0, 0], [0, 0]], np.nan, GOAL),
    "infinite": GOAL * np.inf,
    "too few": GOAL[:3],
    "one point": GOAL * 0,
    "one line": GOAL[:, [0, 0]],
    "mirrored": GOAL[::-1],
    "two swapped": GOAL[[1, 0, 2, 3]],
}


def make(name, cell=CELL, **settings):
    return make_controller(name, Task.in_cell(cell, **settings), network=network() if name == "neural" else None)


@pytest.mark.parametrize("name", NAMES)
def test_every_controller_converges_and_says_so(name):
    cell = CELL if name == "neural" else square_cell()
    for start in near_starts(cell, 3, seed=0):
        run = close_loop(make(name, cell), start.simulator(cell))
        states = [command.state for command in run.commands]
        assert run.steps is not None and "converged" in states[-20:]
        assert run.errors_px[states.index("converged")] < 1.5
        assert all((np.abs(command.velocity) <= cell.max_speeds).all() for command in run.commands)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("features", UNUSABLE)
def test_unusable_features_give_zero_velocity_and_a_reason(name, features):
    controller = make(name)
    for time in (0.0, 0.05):
        controller.step(GOAL + 30, time, CELL.home)
    command = controller.step(UNUSABLE[features], 0.1, CELL.home)
    assert command.state == "features lost" and command.reason and not command.velocity.any()
    assert controller.step(GOAL + 30, 0.15, CELL.home).state == "running"


@pytest.mark.parametrize("name", NAMES)
@given(
    arrays(float, (5, 4, 2), elements=st.floats(-300, 300) | st.floats()), arrays(float, 6, elements=st.floats(-7, 7))
)
def test_no_input_gives_a_velocity_beyond_the_limits(name, offsets, joints):
    controller = make(name)
    for index, offset in enumerate(offsets):
        velocity = controller.step(GOAL + offset, index / 20, joints, offset).velocity
        assert (np.abs(velocity) <= CELL.max_speeds).all()


@pytest.mark.parametrize("name", ["ibvs", "pbvs", "neural"])
def test_zero_error_gives_zero_motion(name):
    assert make(name).step(GOAL, 0, goal_joints(CELL)).velocity == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("name", ["ibvs", "pbvs"])
def test_with_no_cell_the_camera_follows_the_target(name):
    task = Task(GOAL, np.ones(6), camera=CELL.hand_camera, target_points=CELL.corners)
    shifted = GOAL + np.array([CELL.hand_camera.fx * 0.01 / CELL.goal_depth, 0])
    controller = make_controller(name, task)
    controller.step(shifted, 0)
    assert controller.step(shifted, 0.05).velocity == pytest.approx([0.015, 0, 0, 0, 0, 0], abs=1e-5)


@pytest.mark.parametrize("name", ["ibvs", "pbvs"])
def test_it_converges_through_a_distorting_lens(name):
    cell = square_cell()
    cell = replace(cell, hand_camera=replace(cell.hand_camera, distortion=(-0.25, 0.08)))
    assert close_loop(make(name, cell), near_starts(cell, 1, seed=0)[0].simulator(cell)).steps is not None


@pytest.mark.parametrize("name", ["ibvs", "pbvs"])
def test_a_camera_mounted_upside_down_is_stopped_as_diverging(name):
    cell = square_cell()
    believed = replace(cell, tool_from_camera=cell.tool_from_camera @ transform((0, 0, np.pi)))
    run = close_loop(make(name, believed), Simulator(cell, goal_joints(cell) + np.array([0.01, 0, 0, 0, 0, 0])))
    assert run.commands[-1].state == "diverging" and not run.commands[-1].velocity.any()
    assert np.isfinite(run.errors_px).all()


@pytest.mark.parametrize("name", ["ibvs", "pbvs"])
def test_a_target_that_jumps_and_then_glides_is_no_divergence(name):
    cell = square_cell()
    simulator, steps = Simulator(cell, goal_joints(cell)), iter([0] * 10 + [0.03] + [0] * 25 + [0.002] * 60 + [0] * 600)

    def push(error_px):
        simulator.base_from_target = simulator.base_from_target @ transform(translation=(0, next(steps), 0))

    assert close_loop(make(name, cell), simulator, disturb=push).steps > 96


def test_a_joint_stops_short_of_its_limit_and_is_named():
    joints = (replace(CELL.arm.joints[0], upper=-0.02), *CELL.arm.joints[1:])
    limited = replace(CELL, arm=replace(CELL.arm, joints=joints))
    simulator = Simulator(CELL, goal_joints(CELL) - np.array([0.06, 0, 0, 0, 0, 0]))
    run = close_loop(make("ibvs", limited), simulator, limit_s=4)
    assert -0.021 < np.max(simulator.path, axis=0)[0] <= -0.02
    assert "joint_1" in run.commands[-1].reason


def test_the_supervisor_guides_then_servos_and_goes_back_when_features_are_lost():
    simulator, supervisor = far_starts(CELL, 1, seed=0)[0].simulator(CELL), make("supervisor")
    run = close_loop(supervisor, simulator)
    assert run.steps is not None and run.modes == ["guiding", "servoing"]
    assert supervisor.step(None, 100, simulator.joints, simulator.fixed_features()).mode == "guiding"
    assert supervisor.step(None, 101, simulator.joints, simulator.fixed_features()[::-1]).state == "features lost"


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: make("pid"), "Choose among: ibvs"),
        (lambda: make("ibvs", gain=-1), "gain"),
        (lambda: make("ibvs", max_speeds=np.full(6, np.nan)), "max_speeds"),
        (lambda: make("ibvs", goal_px=GOAL * 0), "one line"),
        (lambda: make("neural", goal_px=GOAL + 50), "another goal"),
        (lambda: make("ibvs").step(GOAL, 0), "joints"),
        (lambda: make("ibvs").step(GOAL, np.nan, CELL.home), "time"),
        (lambda: make_controller("pbvs", Task(GOAL, np.ones(6))), "camera"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(ArmsightError, match=words):
        mistake()
