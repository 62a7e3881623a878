"""Set the episodes that were only calibrated against each other: their delays, their signs and their zeros."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import median_abs_deviation

from armsight.agent.audit_format import AuditFinding, JointReading
from armsight.agent.faults.comparison import small_parts
from armsight.geometry.arm import Arm, joint_units
from armsight.workflows.audit.checks.wording import say_size

_FEWEST = 3
"""With fewer, nothing is usual."""
_SPREADS = 5.0
_LEAST_DELAY_S = 0.15
_LEAST_OFFSET = np.radians(15)
"""One short episode gives its delay and its zeros only roughly."""


class LoneBaseline:
    """The usual delay and reading of some calibrated episodes.

    Args:
        arm: The arm.
        delays: Each one's delay, in seconds.
        readings: How each one's log is read.
        middles: Each one's median joints.
    """

    def __init__(
        self,
        arm: Arm,
        delays: Sequence[float],
        readings: Sequence[Sequence[JointReading]],
        middles: Sequence[Sequence[float]],
    ) -> None:
        self._arm = arm
        self._count = len(delays)
        self.delay_s = float(np.median(delays))
        self._delay_limit_s = max(_LEAST_DELAY_S, _SPREADS * median_abs_deviation(delays, scale="normal"))
        self._gains = np.median([[joint.gain for joint in reading] for reading in readings], axis=0)
        self._offsets = np.median([[joint.offset for joint in reading] for reading in readings], axis=0)
        errors = np.array([self._errors(*one) for one in zip(readings, middles, strict=True)])
        spreads = median_abs_deviation(errors, scale="normal")
        self._offset_limits = np.maximum(_LEAST_OFFSET * joint_units(arm), _SPREADS * spreads)
        self.most_usual = int((np.abs(errors) / self._offset_limits).sum(axis=1).argmin())
        """The index of the episode whose reading is nearest to the usual one."""

    def departures(self, delay: float, reading: Sequence[JointReading], middles: Sequence[float]) -> list[AuditFinding]:
        """Name what sets one of the episodes apart."""
        if self._count < _FEWEST:
            return []
        findings = list(self._misread(reading, middles))
        late = delay - self.delay_s
        if abs(late) > self._delay_limit_s:
            words = f"{1000 * abs(late):.0f} ms {'later' if late > 0 else 'earlier'}"
            message = f"Calibration finds the log {words} against the pictures than is usual in this data set."
            nature = "late" if late > 0 else "early"
            findings.append(AuditFinding(kind="delay", nature=nature, message=message, size=late, unit="s"))
        return findings

    def _errors(self, reading: Sequence[JointReading], middles: Sequence[float]) -> np.ndarray:
        """How far each joint would be off at its middle, if the log were read in the usual way."""
        logged = [(middle - one.offset) / (one.gain or math.inf) for one, middle in zip(reading, middles, strict=True)]
        return self._arm.difference(self._gains * logged + self._offsets, np.array(middles))

    def _misread(self, reading: Sequence[JointReading], middles: Sequence[float]) -> Iterator[AuditFinding]:
        errors = self._errors(reading, middles)
        for index in np.flatnonzero(~small_parts(self._arm)).tolist():
            joint = self._arm.joints[index]
            if reading[index].gain * self._gains[index] < 0:
                message = f"Calibration finds that {joint.name} has the other sign than is usual in this data set."
                yield AuditFinding(kind="encoder", nature="flipped", message=message, joints=(joint.name,))
            elif abs(errors[index]) > self._offset_limits[index]:
                words = f"{say_size(joint, errors[index])} {'higher' if errors[index] > 0 else 'lower'}"
                yield AuditFinding(
                    kind="encoder",
                    nature="offset",
                    message=f"Calibration finds that {joint.name} reads {words} than is usual in this data set.",
                    joints=(joint.name,),
                    size=float(errors[index]),
                    unit=reading[index].unit,
                )
