"""Frames of several recordings, and what each one's log says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from armsight.calibration.parameters import Estimate
from armsight.geometry.joint_series import resample
from armsight.values import Array

_SLOPE_OVER_S = 0.08
"""Long enough to smooth the steps of a coarse encoder."""
_STRETCH_S = 2.0


class LogTable:
    """Several recordings' logs end to end, so that one look-up serves them all. Beyond its ends a log holds still."""

    def __init__(self, times: Sequence[Array], joints: Sequence[Array]) -> None:
        self.firsts = np.array([part[0] for part in times])
        self.lasts = np.array([part[-1] for part in times])
        lengths = self.lasts - self.firsts + 1
        self._shifts = np.cumsum(lengths) - lengths - self.firsts
        self._times = np.concatenate([part + shift for part, shift in zip(times, self._shifts, strict=True)])
        self.rows = np.concatenate(joints)
        self.extremes = np.quantile(self.rows, [0.005, 0.995], axis=0)

    @property
    def middles(self) -> Array:
        """The time in the middle of each log."""
        return (self.firsts + self.lasts) / 2

    def at(self, recording_indices: Array, times: Array) -> Array:
        """The logged values at these times of these recordings, with an axis added for the joints."""
        along = (
            times.clip(self.firsts[recording_indices], self.lasts[recording_indices]) + self._shifts[recording_indices]
        )
        return resample(self._times, self.rows, along)


@dataclass(frozen=True)
class JointsAtTimes:
    """Times in recordings. `times` is shaped (moments,), or (moments, points) for tracks."""

    logs: LogTable
    recording_indices: Array
    """For each moment, the index of its recording."""
    times: Array

    def __getitem__(self, chosen: Any) -> Self:
        return replace(self, recording_indices=self.recording_indices[chosen], times=self.times[chosen])

    def __len__(self) -> int:
        return len(self.times)

    def columns(self, points: Array | slice) -> Self:
        """Keep only some points of each track."""
        return replace(self, times=self.times[:, points])

    @property
    def stretches(self) -> Array:
        """For each moment, a number that it shares with those of its recording that are near it in time."""
        starts = self.times.reshape(len(self), -1)[:, 0]
        return (starts // _STRETCH_S).astype(int) * len(self.logs.firsts) + self.recording_indices

    @property
    def each_recording(self) -> Array:
        """`recording_indices`, shaped like `times`."""
        return np.broadcast_to(self.recording_indices, self.times.T.shape).T

    @property
    def from_middle(self) -> Array:
        """The seconds since the middle of the recording."""
        return self.times - self.logs.middles[self.each_recording]

    def logged(self, estimate: Estimate, later: float = 0.0) -> Array:
        """The log's values as they were loaded, on the clocks of an estimate."""
        recording_indices = self.each_recording
        lags = estimate.delays[recording_indices] + estimate.rates[recording_indices] * self.from_middle
        return self.logs.at(recording_indices, self.times + lags + later)

    def joints(self, estimate: Estimate) -> Array:
        """The corrected joints, shaped like `times` with an axis added."""
        return estimate.correction.apply(self.logged(estimate))

    def velocities(self, estimate: Estimate) -> Array:
        """How fast the corrected joints move."""
        after, before = (estimate.correction.apply(self.logged(estimate, s * _SLOPE_OVER_S / 2)) for s in (1, -1))
        return (after - before) / _SLOPE_OVER_S
