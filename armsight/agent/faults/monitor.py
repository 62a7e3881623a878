"""Frame by frame: which faults begin or end, and which encoders cannot be checked."""

from collections import deque

import numpy as np

from armsight.agent.faults.camera import CameraCheck
from armsight.agent.faults.encoders import EncoderCheck
from armsight.agent.faults.ledger import Ledger
from armsight.agent.faults.log import LogCheck
from armsight.agent.faults.timing import Aligned, Timing
from armsight.agent.faults.trace import CLOSEST_S, KEPT, Trace
from armsight.geometry.arm import Arm
from armsight.perception.habits import joint_units
from armsight.values import Array, Fault, Posture

LOOK_EVERY_S = 0.095
"""The tracker's errors change slowly, so comparing more often would add cost and no knowledge."""
LONGEST_STEP_S = 0.34
"""The most that one comparison counts for."""
STILL_STEP_S = 0.9
"""What a photograph counts for."""
FINEST = np.radians(0.15)
"""No joint is taken to be seen more exactly."""
MOVED_CAMERA_DOUBT = 2.0


class FaultMonitor:
    """`wobble_px` is the camera's largest shift in teaching. With `stills`, each frame stands alone."""

    def __init__(self, arm: Arm, wobble_px: float, *, stills: bool = False) -> None:
        self._arm, self._stills, self._ledger = arm, stills, Ledger()
        self._camera, self._timing = CameraCheck(self._ledger, wobble_px), Timing(arm, self._ledger)
        self._encoders, self._log_check = EncoderCheck(arm, self._ledger), LogCheck(arm, self._ledger, stills)
        self._log, self._seen = Trace(arm), Trace(arm)
        self._postures: deque[Posture | None] = deque(maxlen=KEPT)
        self._floor = np.diag((FINEST * joint_units(arm)) ** 2)
        self._time = self._kept_at = self._looked_at = -np.inf
        self._unchecked = np.ones(len(arm.joints), bool)
        self._has_log = False

    def observe(
        self, time: float, posture: Posture | None, encoders: Array | None, camera_shift_px: float, is_knocked: bool
    ) -> tuple[tuple[Fault, ...], tuple[str, ...]]:
        """The faults that this frame raised or cleared, and the joints that it leaves unchecked."""
        self._time = time = float(time)
        self._camera.observe(time, camera_shift_px, is_knocked)
        self._has_log = self._has_log or encoders is not None
        if not self._has_log:
            return self._ledger.take_news(), ()
        log = np.full(len(self._arm.joints), np.nan) if encoders is None else np.array(encoders, float)
        log[~(np.abs(log) < 1e12)] = np.nan
        if time - self._kept_at >= CLOSEST_S:
            self._keep(time, posture, log)
        unchecked = self._unchecked | np.isnan(log) | (posture is None)
        return self._ledger.take_news(), tuple(self._arm.joint_names[joint] for joint in np.flatnonzero(unchecked))

    def finish(self) -> tuple[Fault, ...]:
        """Close the faults that are still open."""
        for check in (self._camera, self._timing, self._log_check, self._encoders):
            check.finish(self._time)
        return self._ledger.take_news()

    def _keep(self, time: float, posture: Posture | None, log: Array) -> None:
        self._kept_at = time
        self._log.add(time, np.where(self._log_check.condemned, np.nan, log))
        self._seen.add(time, None if posture is None else posture.joints)
        self._postures.append(posture)
        if not self._stills:
            self._encoders.read(self._log)
        if time - self._looked_at >= LOOK_EVERY_S or self._stills:
            step = STILL_STEP_S if self._stills else min(time - self._looked_at, LONGEST_STEP_S)
            self._looked_at, self._unchecked = time, np.ones_like(self._unchecked)
            if posture is not None and not np.isnan(log).all():
                self._look(time, posture, log, step)

    def _look(self, time: float, posture: Posture, log: Array, step: float) -> None:
        pair = self._align(time, posture, step)
        is_troubled = False
        if pair is not None:
            self._unchecked, is_troubled = self._encoders.judge(time, pair, step)
        self._log_check.observe(time, log, Posture(posture.joints, self._widen(posture)), is_troubled, step)

    def _align(self, time: float, posture: Posture, step: float) -> Aligned | None:
        if self._stills:
            log = self._log.values[-1].copy()
            return Aligned(time, log, self._arm.difference(log, posture.joints), self._widen(posture))
        ago = int((self._seen.times >= time - max(self._timing.delay, 0.0)).sum())
        then = self._postures[-min(ago, len(self._postures))]
        if then is None:
            return None
        return self._timing.align(self._log, self._seen, self._widen(then), self._encoders.doubted, step)

    def _widen(self, posture: Posture) -> Array:
        return (posture.covariance + self._floor) * (MOVED_CAMERA_DOUBT**2 if self._camera.has_moved else 1)
