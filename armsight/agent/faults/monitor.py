"""Run the checks frame by frame, and tell which faults begin or end and which encoders cannot be checked."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armsight.agent.faults.alignment import LogAligner
from armsight.agent.faults.camera_check import Wobble
from armsight.agent.faults.camera_monitor import CameraMonitor
from armsight.agent.faults.check import CheckInput
from armsight.agent.faults.delay_check import DelayCheck
from armsight.agent.faults.encoder_check import EncoderCheck
from armsight.agent.faults.log_check import LogCheck
from armsight.agent.faults.rate_check import RateCheck
from armsight.agent.faults.registry import FaultRegistry
from armsight.agent.faults.ring_buffer import CAPACITY, CLOSEST_S, JointBuffer
from armsight.agent.faults.stall_check import StallCheck
from armsight.agent.faults.stray_check import StrayCheck
from armsight.geometry.arm import Arm, joint_units
from armsight.perception.conditions import Conditions
from armsight.values import Array, Fault, Posture

COMPARE_EVERY_S = 0.095
"""The tracker's errors change slowly, so comparing more often would add cost and no knowledge."""
LONGEST_STEP_S = 0.34
"""The most that one comparison counts for, so that no single frame proves a fault."""
PHOTOGRAPH_STEP_S = 0.9
"""What a photograph counts for. Three of them can prove a fault."""
FINEST_STD = np.radians(0.15)
"""No joint is taken to be seen more exactly."""
MOVED_CAMERA_FACTOR = 2.0
"""Stds are multiplied by this while the view is not the taught one."""
LARGEST_READING = 1e12
"""A larger value is no reading in any unit, and would overflow the misfits."""


class FaultMonitor:
    """Runs every check on one stream of postures.

    Args:
        arm: The arm.
        wobbles: How far each camera moved in teaching, by name. A single camera's name is empty.
        stills: Whether each frame stands alone, so that nothing which needs motion is checked.
    """

    def __init__(self, arm: Arm, wobbles: Mapping[str, Wobble], *, stills: bool = False) -> None:
        self._arm = arm
        self._stills = stills
        self._log = JointBuffer(arm)
        self._seen = JointBuffer(arm)
        self._postures: deque[Posture | None] = deque(maxlen=CAPACITY)
        self._least_covariance = np.diag((FINEST_STD * joint_units(arm)) ** 2)
        self._aligner = LogAligner(arm)

        self._registry = FaultRegistry()
        self._cameras = {name: CameraMonitor(self._registry, name, wobble) for name, wobble in wobbles.items()}
        self._used = list(self._cameras.values())
        self._stray_check = StrayCheck(arm, self._registry, self._seen)
        self._rate_check = RateCheck(arm, self._registry, self._aligner)
        self._delay_check = DelayCheck(self._registry, self._aligner)
        self._encoder_check = EncoderCheck(arm, self._registry, self._aligner)
        self._log_check = LogCheck(arm, self._registry, self._encoder_check, stills)
        self._stall_check = StallCheck(arm, self._registry, self._delay_check, self._log_check)

        self._time = -np.inf
        self._buffered_at = -np.inf
        self._compared_at = -np.inf
        self._unchecked = np.ones(len(arm.joints), bool)
        self._has_log = False

    def observe(
        self,
        time: float,
        posture: Posture | None,
        encoders: Array | None,
        conditions: Mapping[str, Conditions],
        log_rows: Array | None = None,
    ) -> tuple[tuple[Fault, ...], tuple[str, ...]]:
        """Check the next frame.

        Args:
            time: The frame's time, in seconds.
            posture: What was seen, or None if the arm is lost.
            encoders: The log's reading at that time, if there is one.
            conditions: What the tracker can tell of each camera and its stream, by name.
            log_rows: The log's own rows since the last frame. Without them, `encoders` count as its one row.

        Returns:
            The faults that this frame raised or ended, and the names of the joints that it leaves unchecked.
        """
        is_new_moment = time > self._time
        self._time = float(time)
        used = [name for name, each in conditions.items() if each.is_used] or list(conditions)
        self._used = [self._cameras[name] for name in used]
        log = np.full(len(self._arm.joints), np.nan) if encoders is None else _readable(encoders)
        rows = log[None] if log_rows is None else _readable(log_rows)
        self._has_log = self._has_log or encoders is not None
        if self._has_log:
            rows = _without(rows, self._log_check.ruled_out)
        clearest = min((conditions[name] for name in used), key=lambda each: each.misfit)
        frame = CheckInput(time=self._time, posture=posture, conditions=clearest, log=log, log_rows=rows)
        for name, camera in self._cameras.items():
            camera.observe(frame, conditions[name])
        if not self._has_log:
            return self._registry.take_updates(), ()
        if is_new_moment:
            self._check_log(frame)
        unchecked = np.flatnonzero(self._unchecked | np.isnan(log) | (posture is None))
        return self._registry.take_updates(), tuple(self._arm.joint_names[joint] for joint in unchecked)

    def finish(self) -> tuple[Fault, ...]:
        """End the faults that are still open, and return them."""
        self._encoder_check.update_diagnoses()
        self._registry.close_all(self._time)
        return self._registry.take_updates()

    def _check_log(self, frame: CheckInput) -> None:
        """Look for strays in every frame and for jumps in nearly every one. Compare with the picture less often."""
        if not self._stills:
            self._stray_check.observe(frame)
        if frame.time - self._buffered_at < CLOSEST_S:
            return
        log = _without(frame.log, self._stray_check.ruled_out)
        self._buffer(frame.time, frame.posture, log)
        elapsed = frame.time - self._compared_at
        if elapsed < COMPARE_EVERY_S and not self._stills:
            return
        self._compared_at = frame.time
        self._unchecked = np.ones_like(self._unchecked)
        if np.isnan(log).all():
            return
        posture = frame.posture and self._widened(frame.posture)
        if self._stills:
            self._compare_photograph(replace(frame, posture=posture, log=log, step=PHOTOGRAPH_STEP_S))
        else:
            self._compare_video(replace(frame, posture=posture, log=log, step=min(elapsed, LONGEST_STEP_S)))

    def _buffer(self, time: float, posture: Posture | None, log: Array) -> None:
        self._buffered_at = time
        self._log.add(time, _without(log, self._log_check.ruled_out))
        self._seen.add(time, None if posture is None else posture.joints)
        self._postures.append(posture)
        if not self._stills:
            for jump in self._encoder_check.find_jumps(self._log):
                self._aligner.disregard(jump.time)

    def _compare_photograph(self, frame: CheckInput) -> None:
        if frame.posture is not None:
            log = self._log.values[-1].copy()
            self._aligner.pair_photograph(frame.time, log, frame.posture.joints, frame.posture.covariance)
            self._check_readings(frame)

    def _compare_video(self, frame: CheckInput) -> None:
        """Ask first whether the arm follows its log at all, then how late, and last whether the readings are right."""
        is_in_reach = self._rate_check.is_in_reach(frame.time)
        if is_in_reach:
            trusted = _without(self._log.values[-1], self._encoder_check.faulty)
            self._stall_check.observe(replace(frame, log=trusted))
        if frame.posture is None:
            return
        if self._stall_check.is_stalled or all(camera.freeze.is_open for camera in self._used):
            self._aligner.forget()
            self._delay_check.forget()
            self._encoder_check.forget()
            return
        self._check_timing(frame)
        if is_in_reach:
            self._check_readings(frame)

    def _check_timing(self, frame: CheckInput) -> None:
        frames_ago = int((self._seen.times >= frame.time - max(self._aligner.delay, 0.0)).sum())
        posture_then = self._postures[-min(frames_ago, len(self._postures))]
        covariance = None if posture_then is None else self._widened(posture_then).covariance
        self._aligner.align(self._log, self._seen, covariance, self._encoder_check.doubted, frame.step)
        if self._stall_check.is_suspected:  # The log of an arm that has just stalled seems early.
            self._aligner.measurement = None
        self._rate_check.observe(frame)
        if not self._rate_check.is_wrong:
            self._delay_check.observe(frame)

    def _check_readings(self, frame: CheckInput) -> None:
        self._encoder_check.observe(frame)
        verdict = self._encoder_check.verdict
        self._unchecked = verdict.unchecked
        if self._aligner.pair is not None and not verdict.is_troubled:
            self._stall_check.release()
        self._log_check.observe(frame)

    def _widened(self, posture: Posture) -> Posture:
        factor = MOVED_CAMERA_FACTOR if any(camera.view.has_moved for camera in self._used) else 1
        return Posture(posture.joints, (posture.covariance + self._least_covariance) * factor**2)


def _readable(values: Array) -> Array:
    """A copy with NaN for what is no number of any use."""
    values = np.asarray(values, float)
    return np.where(np.abs(values) < LARGEST_READING, values, np.nan)


def _without(readings: Array, joints: Array) -> Array:
    """A copy with NaN for the joints in this mask."""
    return np.where(joints, np.nan, readings)
