"""Controllers by name."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from armsight.errors import ArmsightError
from armsight.servo.controller import Controller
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


def check_name(name: str) -> None:
    if name not in NAMES:
        raise ArmsightError(f"There is no controller {name!r}. Choose among: {', '.join(NAMES)}.")


def make_controller(
    name: str, task: Task, *, network: NeuralMap | None = None, particles: int = DEFAULT_PARTICLES, seed: int = 0
) -> Controller:
    """A controller for one run. `neural` needs its `network`; `uncalibrated` is the Kalman filter."""
    if name in CALIBRATED:
        return CALIBRATED[name](task)
    if (estimator := ESTIMATORS.get(DEFAULT_ESTIMATOR if name == "uncalibrated" else name)) is not None:
        return Uncalibrated(task, estimator(particles, seed))
    check_name(name)
    if network is None:
        raise ArmsightError("The neural controller needs a network. Make one with `armsight servo train neural`.")
    if len(network.joint_names) != len(task.max_speeds):
        raise ArmsightError(f"The network moves {', '.join(network.joint_names)}. Give a speed limit for each.")
    if network.goal_px.shape != task.goal_px.shape or np.abs(network.goal_px - task.goal_px).max() > 20:
        raise ArmsightError("The network was trained for another goal. Use its own, or train one for this goal.")
    if not task.goal_caveat and np.array_equal(network.goal_px, task.goal_px):
        task = replace(task, goal_caveat=network.goal_caveat)
    return LearnedLaw(task, network)
