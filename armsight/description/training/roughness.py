"""How jerky an arm is from frame to frame. A smooth filter would carry each jerk of a teleoperated arm forward."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.describer import Describer
from armsight.description.training.sequences import Demonstration, runs
from armsight.geometry.arm import Arm
from armsight.values import Array, Posture

CHOICES = (0.0, 0.2, 0.5, 0.8)
_FRAMES = 200
_LOG_DEVIATION = 1e-3


def with_fitted_roughness(arsom: Arsom, arm: Arm, demonstrations: Sequence[Demonstration]) -> Arsom:
    """Keep the roughness that best predicts the busiest stretch of the logs."""
    stretches = [
        (shown.times[part], shown.joints[part])
        for shown in demonstrations
        for run in runs(shown.times, shown.joints)
        for part in np.array_split(run, 1 + len(run) // _FRAMES)
    ]
    times, joints = max(stretches, key=lambda stretch: _distance(arsom, arm, stretch[1][1:], stretch[1][:-1]))
    covariance = np.diag((_LOG_DEVIATION * arsom.gauge.scales) ** 2)

    def miss(trial: Arsom) -> float:
        describer, predicted = Describer(trial, arm), []
        for time, row in zip(times, joints, strict=True):
            posture = Posture(row, covariance)
            predicted.append((describer.predict(time) or posture).joints)
            describer.observe(time, posture)
        return _distance(arsom, arm, np.array(predicted), joints)

    return min((replace(arsom, roughness=roughness) for roughness in CHOICES), key=miss)


def _distance(arsom: Arsom, arm: Arm, joints: Array, others: Array) -> float:
    return float(np.linalg.norm(arm.difference(joints, others) / arsom.gauge.scales, axis=1).sum())
