"""Measure how jerky an arm is. A smooth filter would carry each jerk of a teleoperated arm forward."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.describer import Describer
from armsight.description.training.sequences import UnbrokenLog
from armsight.geometry.arm import Arm
from armsight.values import Array, Posture

CHOICES = (0.0, 0.2, 0.5, 0.8)
"""From a programmed arm to a teleoperated one."""
_MOST_ROWS = 200
"""Each choice is tried on a stretch of up to this many rows, which is enough to rank them."""
_LOG_STD = 1e-3
"""The log stands in for a tracker that is this exact, in the scaler's scales."""


def with_fitted_roughness(arsom: Arsom, arm: Arm, logs: Sequence[UnbrokenLog]) -> Arsom:
    """Give the map the roughness that best predicts the busiest stretch of the logs."""
    times, joints = _busiest_stretch(arsom, arm, logs)
    trials = [replace(arsom, roughness=roughness) for roughness in CHOICES]
    return min(trials, key=lambda trial: _prediction_error(trial, arm, times, joints))


def _busiest_stretch(arsom: Arsom, arm: Arm, logs: Sequence[UnbrokenLog]) -> tuple[Array, Array]:
    stretches: list[tuple[Array, Array]] = []
    for log in logs:
        count = 1 + len(log.times) // _MOST_ROWS
        stretches += zip(np.array_split(log.times, count), np.array_split(log.joints, count), strict=True)
    travels = [_total_distance(arsom, arm, joints[1:], joints[:-1]) for _, joints in stretches]
    return stretches[np.argmax(travels)]


def _prediction_error(arsom: Arsom, arm: Arm, times: Array, joints: Array) -> float:
    covariance = np.diag((_LOG_STD * arsom.scaler.scales) ** 2)
    describer = Describer(arsom, arm)
    predicted = []
    for time, row in zip(times, joints, strict=True):
        posture = Posture(row, covariance)
        prediction = describer.predict(time) or posture
        predicted.append(prediction.joints)
        describer.observe(time, posture)
    return _total_distance(arsom, arm, np.array(predicted), joints)


def _total_distance(arsom: Arsom, arm: Arm, joints: Array, others: Array) -> float:
    return float(np.linalg.norm(arm.difference(joints, others) / arsom.scaler.scales, axis=1).sum())
