"""Controllers by name."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from armsight.errors import ArmsightError, ChoiceError
from armsight.servo.controller import Controller
from armsight.servo.controllers.fixed_camera import FixedIbvs, FixedPbvs
from armsight.servo.controllers.ibvs import Ibvs
from armsight.servo.controllers.learned import LearnedLaw
from armsight.servo.controllers.pbvs import Pbvs
from armsight.servo.controllers.supervisor import Supervisor
from armsight.servo.controllers.uncalibrated import Uncalibrated
from armsight.servo.estimators.broyden import Broyden
from armsight.servo.estimators.estimator import Estimator
from armsight.servo.estimators.kalman import Kalman
from armsight.servo.estimators.remedied import Remedied
from armsight.servo.estimators.sampling import Sampling
from armsight.servo.neural import NeuralMap
from armsight.servo.task import Task

CALIBRATED: dict[str, Callable[[Task], Controller]] = {"ibvs": Ibvs, "pbvs": Pbvs, "supervisor": Supervisor}
FIXED_CAMERA: dict[str, Callable[[Task], Controller]] = {"ibvs": FixedIbvs, "pbvs": FixedPbvs}
DEFAULT_ESTIMATOR = "kalman"
ESTIMATORS: dict[str, Callable[[int, int], Estimator]] = {
    "broyden": lambda particles, seed: Broyden(),
    "kalman": lambda particles, seed: Kalman(),
    "sampling": Sampling,
    "remedied": Remedied,
    "frozen": lambda particles, seed: Estimator(),
}
NAMES = (*CALIBRATED, "neural", "uncalibrated", *ESTIMATORS)
DEFAULT_PARTICLES = 5
MAX_GOAL_SHIFT_PX = 20
"""A network serves a goal this near to the one that it was trained for, since feedback removes the difference."""


def check_name(name: str) -> None:
    """Raise a `ChoiceError` unless a controller has this name."""
    if name not in NAMES:
        raise ChoiceError(f"There is no controller {name!r}. Choose among: {', '.join(NAMES)}.", "name", NAMES)


def make_controller(
    name: str, task: Task, *, network: NeuralMap | None = None, particles: int = DEFAULT_PARTICLES, seed: int = 0
) -> Controller:
    """Make a controller for one run.

    Args:
        name: One of `NAMES`. An estimator's name gives the uncalibrated law with that estimator, and `uncalibrated`
            gives it with the Kalman filter.
        task: The goal, the limits, and what is known of the camera and the arm.
        network: The trained network, which only `neural` needs.
        particles: How many particles `sampling` and `remedied` use.
        seed: Seeds those particles.

    Raises:
        ArmsightError: The name is unknown, the task lacks what the law needs, or the network does not fit the task.
    """
    check_name(name)
    if name in FIXED_CAMERA and task.fixed_camera:
        return FIXED_CAMERA[name](task)
    if name in CALIBRATED:
        return CALIBRATED[name](task)
    if name == "uncalibrated":
        name = DEFAULT_ESTIMATOR
    if name in ESTIMATORS:
        return Uncalibrated(task, ESTIMATORS[name](particles, seed))
    if network is None:
        raise ArmsightError("The neural controller needs a network. Make one with `armsight servo train neural`.")
    if len(network.joint_names) != len(task.max_speeds):
        raise ArmsightError(f"The network moves {', '.join(network.joint_names)}. Give a speed limit for each.")
    if network.goal_px.shape != task.goal_px.shape or np.abs(network.goal_px - task.goal_px).max() > MAX_GOAL_SHIFT_PX:
        raise ArmsightError("The network was trained for another goal. Use its own, or train one for this goal.")
    if not task.goal_caveat and np.array_equal(network.goal_px, task.goal_px):
        task = replace(task, goal_caveat=network.goal_caveat)
    return LearnedLaw(task, network)
