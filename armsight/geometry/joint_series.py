"""Joint values over time, and the rule by which they are interpolated.

Between two rows a joint moves linearly, and the short way across an angle's wrap. A step between rows is a *gap* if it
is longer than both `GAP_S` and `GAP_STEPS` usual steps. Nothing is known in a gap, nor beyond the ends.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from armsight.geometry.arm import Arm
from armsight.values import Array

TURN = 2 * np.pi
GAP_S = 0.25
"""An arm can change its course within a longer step."""
GAP_STEPS = 2.5
"""A slow log may lose one row without leaving a gap."""
_SHORTEST_HOLD_S = 1e-3
_LONGEST_HOLD_S = 0.02
"""A row holds for half a usual step, within these bounds, so that rounded times find the first and the last row."""
_LARGEST_WRAP = TURN + 1
_LARGEST_WRAPPED_ANGLE = TURN + 0.1
"""Larger steps and values are those of a log in another unit, such as degrees, which does not wrap at a turn."""


@dataclass(frozen=True, eq=False)
class JointSeries:
    """Rows of joint values, shaped (rows, joints), at rising times in seconds. A value that is not known is NaN."""

    times: Array
    joints: Array

    @cached_property
    def step(self) -> float:
        """The usual time between rows, or 0 if there is only one."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0

    @property
    def longest_step(self) -> float:
        """The longest time between two rows that is not a gap."""
        return max(GAP_S, GAP_STEPS * self.step)

    def at(self, times: ArrayLike) -> Array:
        """Interpolate the joints: (times, joints), or (joints,) for one time. They are NaN outside and in gaps."""
        wanted = np.asarray(times, float)
        after = np.searchsorted(self.times, wanted).clip(0, len(self.times) - 1)
        before = (after - 1).clip(0)
        is_early = wanted - self.times[before] < self.times[after] - wanted
        near = np.where(is_early, before, after)
        far = np.where(is_early, after, before)

        distance = np.abs(wanted - self.times[near])
        width = self.times[after] - self.times[before]
        is_inside = (wanted > self.times[0]) & (wanted < self.times[-1]) & (width <= self.longest_step)
        share = np.where(is_inside, distance / width.clip(1e-12), np.nan)
        start = self.joints[near]
        between = start + short_way(start, self.joints[far]) * share[..., None]

        is_held = distance <= np.clip(self.step / 2, _SHORTEST_HOLD_S, _LONGEST_HOLD_S)
        return np.where(np.isnan(between) & is_held[..., None], start, between)


def unwrap_joints(arm: Arm, joints: Array) -> Array:
    """Add whole turns to rows of joints, so that no angle jumps from one row to the next."""
    return np.where(arm.slides, joints, np.unwrap(joints, axis=0))


def resample(times: Array, values: Array, at: Array) -> Array:
    """Interpolate rows that have neither gaps nor wraps. Beyond the ends, the first and the last row hold."""
    places = np.interp(at, times, np.arange(len(times)))
    before = places.astype(int)
    after = np.minimum(before + 1, len(times) - 1)
    share = (places - before)[..., None].astype(values.dtype)
    return values[before] + share * (values[after] - values[before])


def short_way(start: Array | float, end: Array | float) -> Array:
    """Return the change from one angle to the next, without the whole turn that a wrap between them adds."""
    change = end - start
    wraps = (np.abs(change) > np.pi) & (np.abs(change) < _LARGEST_WRAP) & (np.abs(start) < _LARGEST_WRAPPED_ANGLE)
    return np.where(wraps, change - np.sign(change) * TURN, change)
