"""The neural controller's network: from the feature errors to the joint increments that undo them."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell, goal_joints, joints_around
from armsight.servo.motion import without_self_motion
from armsight.servo.networks.model_file import load_model
from armsight.servo.networks.network import Network
from armsight.servo.networks.training import Training, train
from armsight.storage import pack, write_atomically
from armsight.values import Array, Progress, no_progress

FORMAT_VERSION = 1
SAMPLES = 3000
"""How many moves are simulated for training."""
UNITS = 40
TRAINED_ANGLE = np.radians(12)
"""How far each joint strays from the goal in those moves."""
_KIND = "neural controller"
_UNKNOWN_GOAL = (
    "The goal is the network's. Unless that was trained from recorded samples, it was computed from the hand camera's "
    "calibration and the target's size, not shown."
)
ITERATIONS = 1000
SHORTENED_EVERY = 8
"""One simulated move in so many is shortened at random, since convergence is decided close to the goal."""
_TRIES_PER_MOVE = 50


class Moves(NamedTuple):
    """Postures about the goal, with the features at each. The first is the goal itself."""

    joint_names: tuple[str, ...]
    joints: Array
    features_px: Array
    """(moves, features, 2)."""
    goal_caveat: str = ""
    """What the goal rests on, if it was not shown."""


@dataclass(frozen=True, eq=False)
class NeuralMap:
    """A trained map from the feature errors to the joint increments that undo them.

    It holds for one goal and one placement of the target, and for nearby ones as far as feedback forgives.
    """

    network: Network
    joint_names: tuple[str, ...]
    goal_px: Array
    farthest_px: float
    """The largest error that it was trained on. A larger one is scaled down to it."""
    goal_caveat: str = ""
    """What the goal rests on, if it was not shown."""

    def __call__(self, error: Array) -> Array:
        """Give the increments for a flat error in pixels. They are zero at the goal."""
        beyond_training = max(np.abs(error).max() / self.farthest_px, 1)
        return self.network(error / beyond_training) - self._at_zero

    @cached_property
    def _at_zero(self) -> Array:
        return self.network(np.zeros(self.goal_px.size))

    def save(self, path: Path) -> None:
        """Write the network's file."""
        write_atomically(path, pack(_KIND, FORMAT_VERSION, asdict(self)))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that `save` wrote."""
        return load_model(path, _KIND, FORMAT_VERSION, cls._from_dict)

    @classmethod
    def _from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            Network(**stored["network"]),
            tuple(stored["joint_names"]),
            stored["goal_px"],
            stored["farthest_px"],
            stored.get("goal_caveat", _UNKNOWN_GOAL),
        )


def simulate(cell: Cell, count: int, seed: int) -> Moves:
    """Draw `count` random moves from the cell's goal that keep the target in view."""
    rng = np.random.default_rng(seed)
    goal = goal_joints(cell)
    joints = [goal]
    features = [cell.goal_px]
    for attempt in range(_TRIES_PER_MOVE * count):
        share = 1 if attempt % SHORTENED_EVERY else rng.random()
        moved = joints_around(cell, goal, TRAINED_ANGLE * share, rng)
        pixels = cell.hand_view(moved, cell.base_from_target)
        if np.isfinite(pixels).all():
            joints.append(moved)
            features.append(pixels + rng.normal(0, cell.noise_px, pixels.shape))
        if len(joints) > count:
            return Moves(cell.arm.joint_names, np.array(joints), np.array(features), cell.goal_caveat(cell.goal_px))
    raise ArmsightError(f"In the cell {cell.name!r} the target hardly fits the hand camera. Raise goal_depth.")


def fit_neural(
    moves: Moves, units: int = UNITS, seed: int = 0, progress: Progress = no_progress
) -> tuple[NeuralMap, Training]:
    """Train a network with this many hidden units on moves. Return it with the record of its training."""
    errors = (moves.features_px[0] - moves.features_px[1:]).reshape(-1, moves.features_px[0].size)
    increments = moves.joints[0] - moves.joints[1:]
    jacobian = np.linalg.lstsq(increments, errors)[0].T
    increments = without_self_motion(jacobian, increments)
    training = train(errors, increments, "mlp", units, seed=seed, iterations=ITERATIONS, progress=progress)
    farthest_px = float(np.abs(errors).max())
    network = NeuralMap(training.network, moves.joint_names, moves.features_px[0], farthest_px, moves.goal_caveat)
    return network, training


def train_neural(cell: Cell, seed: int = 0, progress: Progress = no_progress) -> NeuralMap:
    """Train the default network on simulated moves of a cell."""
    return fit_neural(simulate(cell, SAMPLES, seed), seed=seed, progress=progress)[0]
