"""Frame by frame: which faults begin or end, and which encoders cannot be checked."""

from collections import deque

import numpy as np

from armsight.agent.faults.alignment import Aligned, Timing
from armsight.agent.faults.camera_check import CameraCheck
from armsight.agent.faults.encoder_check import EncoderCheck, Verdict
from armsight.agent.faults.log_check import LogCheck
from armsight.agent.faults.rate_check import RateCheck
from armsight.agent.faults.registry import Ledger
from armsight.agent.faults.ring_buffer import CLOSEST_S, KEPT, Trace
from armsight.agent.faults.stall_check import StallCheck
from armsight.agent.faults.stray_check import StrayCheck
from armsight.geometry.arm import Arm, joint_units
from armsight.perception.conditions import Conditions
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
LARGEST_READING = 1e12


class FaultMonitor:
    """Runs every check on the frames of one camera.

    `wobble_px` is the camera's largest shift in teaching, and `wobble_zoom` the growth of the picture that would move
    its corners as far. With `stills`, each frame stands alone.
    """

    def __init__(self, arm: Arm, wobble_px: float, *, wobble_zoom: float = 0.0, stills: bool = False) -> None:
        self._arm = arm
        self._stills = stills
        self._ledger = Ledger()
        self._camera = CameraCheck(self._ledger, wobble_px, wobble_zoom)
        self._strays = StrayCheck(arm, self._ledger)
        self._stall = StallCheck(arm, self._ledger)
        self._timing = Timing(arm, self._ledger)
        self._rate = RateCheck(arm, self._ledger)
        self._encoders = EncoderCheck(arm, self._ledger)
        self._log_check = LogCheck(arm, self._ledger, stills)
        self._log = Trace(arm)
        self._seen = Trace(arm)
        self._postures: deque[Posture | None] = deque(maxlen=KEPT)
        self._floor = np.diag((FINEST * joint_units(arm)) ** 2)
        self._time = self._kept_at = self._looked_at = -np.inf
        self._unchecked = np.ones(len(arm.joints), bool)
        self._has_log = False

    def observe(
        self,
        time: float,
        posture: Posture | None,
        encoders: Array | None,
        conditions: Conditions,
        log_rows: Array | None = None,
    ) -> tuple[tuple[Fault, ...], tuple[str, ...]]:
        """The faults that this frame raised or cleared, and the joints that it leaves unchecked.

        `log_rows` are the log's own rows since the last frame. Without them, `encoders` count as its one row.
        """
        self._time = time = float(time)
        self._camera.observe(time, conditions)
        self._has_log = self._has_log or encoders is not None
        if not self._has_log:
            return self._ledger.take_news(), ()
        log = np.full(len(self._arm.joints), np.nan) if encoders is None else _readable(encoders)
        if not self._stills:
            rows = log[None] if log_rows is None else _readable(log_rows)
            self._strays.observe(time, np.where(self._log_check.condemned, np.nan, rows), self._seen)
        if time - self._kept_at >= CLOSEST_S:
            self._keep(time, posture, np.where(self._strays.condemned, np.nan, log), conditions)
        unchecked = self._unchecked | np.isnan(log) | (posture is None)
        return self._ledger.take_news(), tuple(self._arm.joint_names[joint] for joint in np.flatnonzero(unchecked))

    def finish(self) -> tuple[Fault, ...]:
        """Close the faults that are still open."""
        self._encoders.diagnose()
        self._ledger.close_all(self._time)
        return self._ledger.take_news()

    def _keep(self, time: float, posture: Posture | None, log: Array, conditions: Conditions) -> None:
        self._kept_at = time
        self._log.add(time, np.where(self._log_check.condemned, np.nan, log))
        self._seen.add(time, None if posture is None else posture.joints)
        self._postures.append(posture)
        if not self._stills:
            for jump in self._encoders.read(self._log):
                self._timing.disregard(jump.time)
        if time - self._looked_at >= LOOK_EVERY_S or self._stills:
            step = STILL_STEP_S if self._stills else min(time - self._looked_at, LONGEST_STEP_S)
            self._looked_at = time
            self._unchecked = np.ones_like(self._unchecked)
            if not np.isnan(log).all():
                self._look(time, posture and self._widen(posture), log, conditions, step)

    def _look(self, time: float, posture: Posture | None, log: Array, conditions: Conditions, step: float) -> None:
        """Compare the log with the picture: first as a whole, and then joint by joint."""
        is_in_reach = self._rate.is_in_reach(time)
        if not self._stills and is_in_reach:
            trusted = np.where(self._encoders.faulty, np.nan, self._log.values[-1])
            # An arm whose log has not been fitting its movements gets longer: the log may be another episode's.
            lag_s = self._timing.longest_lag_s + self._stall.has_seen_motion * self._log_check.mismatched_s
            self._stall.observe(time, trusted, posture, conditions, lag_s, step)
        if posture is None:
            return
        if self._stall.is_stalled:
            self._timing.forget()
            self._encoders.forget()
            return
        pair = self._align(time, posture, step)
        if not self._stills:
            self._follow_clock(time, log, posture, step)
        if not is_in_reach:
            return
        verdict = Verdict(self._unchecked, is_troubled=False, leftover=0.0)
        if pair is not None:
            verdict = self._encoders.judge(time, pair, conditions.misfit, step)
            self._unchecked = verdict.unchecked
            self._stall.settle(verdict.is_troubled)
        self._log_check.observe(time, log, posture, verdict, step)

    def _align(self, time: float, posture: Posture, step: float) -> Aligned | None:
        if self._stills:
            log = self._log.values[-1].copy()
            return Aligned(time, log, self._arm.difference(log, posture.joints), posture.covariance)
        ago = int((self._seen.times >= time - max(self._timing.delay, 0.0)).sum())
        then = self._postures[-min(ago, len(self._postures))]
        if then is None:
            return None
        return self._timing.align(self._log, self._seen, self._widen(then).covariance, self._encoders.doubted, step)

    def _follow_clock(self, time: float, log: Array, posture: Posture, step: float) -> None:
        """Report a delay, or one that keeps growing. The log of an arm that has just stalled seems early."""
        self._rate.remember(time, log, posture)
        measured = self._timing.take_measurement()
        if measured is None or self._stall.is_suspected:
            return
        if measured.is_sure:
            self._rate.add_delay(time, measured.delay)
        if not self._rate.is_wrong:
            self._timing.report(time, measured, step)

    def _widen(self, posture: Posture) -> Posture:
        doubt = MOVED_CAMERA_DOUBT if self._camera.has_moved else 1
        return Posture(posture.joints, (posture.covariance + self._floor) * doubt**2)


def _readable(values: Array) -> Array:
    """A copy with NaN for what is no number of any use."""
    values = np.asarray(values, float)
    return np.where(np.abs(values) < LARGEST_READING, values, np.nan)
