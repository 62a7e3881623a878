"""A guided move as positions, for an arm that takes no velocities."""

from collections.abc import Mapping

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.values import Array

_NUDGE = 1e-3
"""In the encoders' own units. A station reads each of them by a gain and an offset, so any step shows the gain."""


class SetPoints:
    """Counts a move from one reading of the encoders, in their own names and units, so their zeros do not matter.

    Args:
        encoders: The reading, in any form that `reading` understands.
        motors: The sum of the commands at that reading.
        arm: The arm.
        is_free: For each joint, whether the guide moves it.
        reading: How the station reads the encoders.

    Raises:
        ArmsightError: The reading lacks a joint that the guide moves.
    """

    def __init__(
        self, encoders: Mapping[str, float], motors: Array, arm: Arm, is_free: Array, reading: LogReading
    ) -> None:
        self._start = dict(encoders)
        self._start_motors = motors
        self._sources: dict[str, tuple[int, float]] = {}
        """For each encoder, its joint, and how far that goes for one of its units."""
        joints = reading.positions(self._start, arm)
        for name in self._start.keys() & set(reading.names(arm)):
            nudged = reading.positions(self._start | {name: self._start[name] + _NUDGE}, arm)
            gains = np.nan_to_num(nudged - joints) / _NUDGE
            for joint in np.flatnonzero(gains * is_free):
                self._sources[name] = int(joint), float(gains[joint])
        found = [joint for joint, _ in self._sources.values()]
        lacking = [arm.joint_names[joint] for joint in np.flatnonzero(is_free) if joint not in found]
        if lacking:
            raise ArmsightError(
                f"The encoders have no finite value for {', '.join(lacking)}, so there can be no set-points. "
                f"Use these names: {', '.join(reading.names(arm))}."
            )

    def at(self, motors: Array) -> dict[str, float]:
        """Give the set-points for a sum of the commands."""
        moves = motors - self._start_motors
        return {name: self._start[name] + float(moves[joint]) / gain for name, (joint, gain) in self._sources.items()}
