"""A joint log once it is read: an arm's joints over time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.geometry.joint_series import JointSeries
from armsight.values import Array


@dataclass(frozen=True, eq=False)
class JointLog:
    """Rows of an arm's joints, in radians or metres."""

    times: Array | None
    """Rising seconds from the video's first frame, or None if the rows have no times."""
    joints: Array
    """Shaped (rows, joints), in the order of `Arm.joint_names`. NaN where a joint is not known."""
    clock_start: float | None = None
    """For a log with a clock of its own, that clock's reading at time 0."""

    @cached_property
    def series(self) -> JointSeries:
        """The rows with their times. Raises `ArmsightError` if they have none."""
        if self.times is None:
            raise ArmsightError("The joint log has no times. Add a `time` column, or give it a row for each frame.")
        return JointSeries(self.times, self.joints)

    @property
    def step(self) -> float:
        """The usual time between rows, or 0 if there is none."""
        return 0.0 if self.times is None else self.series.step

    def shifted(self, seconds: float) -> Self:
        """Make a log of the same rows, this much later."""
        if self.times is None:
            return self
        start = None if self.clock_start is None else self.clock_start - seconds
        return replace(self, times=self.times + seconds, clock_start=start)

    def at(self, times: ArrayLike) -> Array:
        """Interpolate the joints, as `JointSeries.at` does. They are NaN outside the log, and in its gaps."""
        return self.series.at(times)

    def rows_between(self, start: float, end: float) -> Array:
        """Give the rows as they were logged after `start` and up to `end`, shaped (rows, joints)."""
        if self.times is None:
            return self.joints[:0]
        first, last = self.times.searchsorted([start, end], side="right")
        return self.joints[first:last]
