"""Detects a camera that the commands do not move as the law believes, such as one that is not on the hand.

The features then go another way than the interaction matrix says. So they also do when the target moves, which a
standstill tells, and while joints take up their backlash, which ends after a short way.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armsight.servo.guards.standstill import SHIFT_DEVIATIONS, Standstill
from armsight.servo.motion import length
from armsight.values import Array

STRETCH_M = 0.006
"""The features' shift is judged over each such stretch of the camera's way."""
WRONG_STRETCHES = 4
"""So many in a row are a longer way than 2 degrees of backlash lead astray."""
LEAST_COSINE = 0.5
"""A shift is wrong if it is over 60 degrees from the expected one. A camera that is turned by less still converges."""
LEAST_SHIFT = 0.3
"""A shift shows no direction if it is under this share of the expected one."""
DOUBTING_SPEED = 0.04
"""In metres a second, after a wrong stretch. The arm then goes little further than the pictures have shown."""


class Picture(NamedTuple):
    """The features at one time, and where the sum of the commands had then brought the camera."""

    time: float
    features: Array
    position: Array


class Mounting:
    """Compares the features' way with the commands.

    Args:
        metric: Turns a small move into a vector as long as its way in metres.
        jacobian_at: Gives the map from a move to the features' shift in pixels, at some features.
    """

    def __init__(self, metric: Array, jacobian_at: Callable[[Array], Array]) -> None:
        self._metric = metric
        self._jacobian_at = jacobian_at
        self._start: Picture | None = None
        self._standstill: Standstill | None = None
        self._wrong_stretches = 0.0
        self._target_moves = False

    @property
    def stands_still(self) -> bool:
        """Whether the arm must stand, to show if the target moves."""
        return self._standstill is not None

    @property
    def is_wrong(self) -> bool:
        """Whether the features have gone astray for too long, though the target is at rest."""
        return self._wrong_stretches >= WRONG_STRETCHES and not self.stands_still

    def watch(self, picture: Picture, noise_px: float, latency: float) -> None:
        """Take each step's picture, until the target is found to move: its shifts then tell nothing of the camera."""
        if self._standstill:
            moves = self._standstill.target_moves(picture.time, picture.features, noise_px)
            self._standstill = self._standstill if moves is None else None
            self._target_moves = bool(moves)
        if self._target_moves:
            self._wrong_stretches = 0
            return
        start = self._start = self._start or picture
        move = picture.position - start.position
        stretches = length(self._metric, move) / STRETCH_M
        if stretches < 1:
            return
        shift = (picture.features - start.features).ravel()
        expected = self._jacobian_at(picture.features) @ move
        size = float(np.linalg.norm(shift))
        expected_size = float(np.linalg.norm(expected))
        points = math.sqrt(len(picture.features))
        if max(size, expected_size) < SHIFT_DEVIATIONS * noise_px * points:
            return
        self._start = picture
        if size < LEAST_SHIFT * expected_size or shift @ expected > LEAST_COSINE * size * expected_size:
            self._wrong_stretches = 0
            return
        if not self._wrong_stretches:
            speed_px = float(np.linalg.norm(shift - expected)) / points / (picture.time - start.time)
            self._standstill = Standstill(picture.time, latency, speed_px)
        self._wrong_stretches += min(stretches, WRONG_STRETCHES / 2)

    def slowed(self, velocity: Array) -> Array:
        """Give as much of a velocity as the doubts allow."""
        if self.stands_still:
            return np.zeros_like(velocity)
        if self._wrong_stretches:
            return velocity / max(length(self._metric, velocity) / DOUBTING_SPEED, 1.0)
        return velocity
