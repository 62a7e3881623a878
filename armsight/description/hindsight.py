"""Name the movements in a whole sequence of postures at once."""

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.describer import Describer
from armsight.geometry.arm import Arm
from armsight.values import Array, Movement, Posture

_STD = 1e-3
"""In the scaler's scales. The words do not depend on it."""


def movements_in_hindsight(
    arsom: Arsom, arm: Arm, times: Array, joints: Array, grip_doubts: Array | None = None
) -> tuple[Movement, ...]:
    """Name the movements of a finished recording, as a `Describer` does frame by frame.

    Args:
        arsom: The map.
        arm: The arm that it was trained for.
        times: The frames' times in seconds, which do not fall.
        joints: The postures, shaped (frames, joints). A row with NaN is a frame in which the arm is lost.
        grip_doubts: For each frame, what `Describer.observe` takes as `grip_doubt`.

    Returns:
        Movements with their ends, which cover all frames with no gap and no overlap.
    """
    describer = Describer(arsom, arm)
    covariance = np.diag((_STD * arsom.scaler.scales) ** 2)
    doubts = np.zeros(len(times)) if grip_doubts is None else grip_doubts
    movements: list[Movement] = []
    for time, row, doubt in zip(times, joints, doubts, strict=True):
        posture = Posture(row, covariance) if np.isfinite(row).all() else None
        movements += describer.observe(time, posture, doubt).movements
    return tuple(movement for movement in (*movements, *describer.finish()) if movement.end is not None)
