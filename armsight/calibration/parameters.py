"""What calibration seeks: the camera, the log's correction and each recording's clock, as one vector of parameters.

Every parameter but the pose is a departure from what was assumed, so a parameter that stays at zero changes nothing.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from armsight.calibration.lens import bent
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, transform
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.values import Array

POSE = (0, 1, 2, 3, 4, 5)
"""A turn of the arm about the pivot, and then a shift, both along the camera's axes."""
FOCAL = 6
"""The logarithm of a zoom. The pivot's depth grows with it, which keeps the arm's size in the picture."""
ASPECT = 7
"""The logarithm of a stretch of fy."""
CENTRE = (8, 9)
"""A shift of the principal point, as a share of the picture's width."""
DISTORTION = (10, 11)
"""The two numbers of `lens.bent`."""
LENS = (FOCAL, ASPECT, *CENTRE, *DISTORTION)
MARGIN = 12
"""How many pixels outside the mesh the arm's edges appear. Blur and decimation would otherwise pass for nearness."""
CAMERA_PARAMETERS = 13

FLIP_PENALTY = 4.0
"""The negative log probability that a joint has the other sign than its convention says."""

_LARGEST_STEP = 0.3
"""Of any parameter but the pose and the margin. Beyond it the linear model means little."""
_DISTORTION_LIMITS = ((-0.4, -0.1), (1.3, 0.1))
"""From a strong pincushion to an equisolid fisheye."""


@dataclass(frozen=True)
class Layout:
    """Where the parameters of the joints and of the recordings lie in the vector."""

    joint_count: int
    recording_count: int

    @cached_property
    def zeros(self) -> Array:
        """Each joint's offset, in radians or metres."""
        return CAMERA_PARAMETERS + np.arange(self.joint_count)

    @cached_property
    def scales(self) -> Array:
        """The share by which each joint moves more than its log says."""
        return self.zeros + self.joint_count

    @cached_property
    def corrections(self) -> Array:
        """The zeros and the scales. All cameras share them, and have them in the same places."""
        return np.r_[self.zeros, self.scales]

    @cached_property
    def delays(self) -> Array:
        """The seconds by which each recording's log is late, in the middle of the recording."""
        return CAMERA_PARAMETERS + 2 * self.joint_count + np.arange(self.recording_count)

    @cached_property
    def rates(self) -> Array:
        """The share by which the clock of each recording's log runs fast."""
        return self.delays + self.recording_count

    @property
    def size(self) -> int:
        """The number of parameters."""
        return CAMERA_PARAMETERS + 2 * (self.joint_count + self.recording_count)


@dataclass(frozen=True, eq=False, kw_only=True)
class Hypothesis:
    """The discrete part of a correction: a convention, perhaps with signs changed, joints turned or columns swapped."""

    convention: Convention
    correction: Correction
    anchors: Array
    """For each joint, the logged value that a change of scale leaves in place."""
    penalty: float = 0.0
    """How unlikely the changes are, as a negative log probability."""

    def changed(self, joint: int, gain: float, offset: float, penalty: float = 0.0) -> Self:
        """Give one joint another gain and offset."""
        gains = self.correction.gains.copy()
        offsets = self.correction.offsets.copy()
        gains[joint] = gain
        offsets[joint] = offset
        correction = replace(self.correction, gains=gains, offsets=offsets)
        return replace(self, correction=correction, penalty=self.penalty + penalty)

    def flipped(self, joint: int) -> Self:
        """Give one joint the other sign."""
        gain = self.correction.gains[joint]
        was_flipped = gain * self.convention.correction.gains[joint] < 0
        penalty = -FLIP_PENALTY if was_flipped else FLIP_PENALTY
        return self.changed(joint, -gain, self.correction.offsets[joint], penalty)

    @property
    def key(self) -> tuple[float, ...]:
        """Equal for hypotheses that read the log alike."""
        correction = self.correction
        return tuple(np.concatenate([correction.sources, correction.gains, correction.offsets]).round(3).tolist())


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """One value for everything that calibration seeks."""

    layout: Layout
    lens: Camera
    """The lens that was given, or the usual one."""
    finds_distortion: bool
    pose: Array
    """`camera_from_base`."""
    pivot: Array
    """A point amid the moving arm, in the base frame."""
    hypothesis: Hypothesis
    values: Array
    """The parameters. Those of the pose stay zero, since each step is taken into `pose`."""

    @cached_property
    def camera(self) -> Camera:
        """The posed camera, with the lens as the parameters change it."""
        lens = self.lens
        zoom, stretch = np.exp(self.values[[FOCAL, ASPECT]]).tolist()
        right, down = (self.values[list(CENTRE)] * lens.width).tolist()
        camera = replace(
            lens,
            fx=lens.fx * zoom,
            fy=lens.fy * zoom * stretch,
            cx=lens.cx + right,
            cy=lens.cy + down,
            camera_from_base=self.pose,
        )
        return bent(camera, *self.values[list(DISTORTION)]) if self.finds_distortion else camera

    @cached_property
    def correction(self) -> Correction:
        """The hypothesis's correction, with the fitted zeros and scales."""
        assumed = self.hypothesis.correction
        extra_gains = assumed.gains * self.values[self.layout.scales]
        offsets = assumed.offsets + self.values[self.layout.zeros] - extra_gains * self.hypothesis.anchors
        return replace(assumed, gains=assumed.gains + extra_gains, offsets=offsets)

    @property
    def delays(self) -> Array:
        """Each recording's delay, in seconds."""
        return self.values[self.layout.delays]

    @property
    def rates(self) -> Array:
        """Each recording's clock rate, as a share."""
        return self.values[self.layout.rates]

    def with_values(self, indices: Array | list[int], values: Array | float) -> Self:
        """Set some parameters, and leave the pose as it is."""
        changed = self.values.copy()
        changed[indices] = values
        return replace(self, values=changed)

    def corrected_as(self, other: "Estimate") -> Self:
        """Take another camera's correction of the log."""
        corrections = self.layout.corrections
        return replace(self.with_values(corrections, other.values[corrections]), hypothesis=other.hypothesis)

    def reading(self, joint: int, hypothesis: Hypothesis, zero: float = 0.0) -> Self:
        """Take a hypothesis that reads one joint anew, and forget what was fitted for that joint."""
        own = [self.layout.zeros[joint], self.layout.scales[joint]]
        return replace(self.with_values(own, np.array([zero, 0])), hypothesis=hypothesis)

    def stepped(self, free: Array, changes: Array) -> Self:
        """Change the `free` parameters. A very long step is shortened."""
        step = np.zeros(self.layout.size)
        step[free] = changes
        longest = np.abs(np.delete(step, [*POSE, MARGIN])).max()
        step = step * min(1.0, _LARGEST_STEP / max(longest, 1e-9))
        pivot_in_camera = (apply(self.pose, self.pivot) + step[3:6]) * (1, 1, np.exp(step[FOCAL]))
        pose = transform(step[:3]) @ self.pose
        pose[:3, 3] += pivot_in_camera - apply(pose, self.pivot)
        values = self.values + step
        values[list(POSE)] = 0
        values[list(DISTORTION)] = values[list(DISTORTION)].clip(*_DISTORTION_LIMITS)
        return replace(self, pose=pose, values=values)
