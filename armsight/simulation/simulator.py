"""A cell in motion: joints that obey their limits, and pictures that are late and noisy."""

import numpy as np

from armsight.geometry.cell import Cell, view
from armsight.geometry.transforms import invert, transform
from armsight.simulation.trajectory import Quintic
from armsight.values import Array


class Simulator:
    """Moves a cell's arm period by period, and reports the target's corners as a camera would.

    The hand camera watches the target. Given `tool_from_target`, the fixed camera watches it in the hand.
    """

    def __init__(
        self,
        cell: Cell,
        joints: Array,
        base_from_target: Array | None = None,
        *,
        tool_from_target: Array | None = None,
        seed: int | np.random.Generator = 0,
    ) -> None:
        self.cell = cell
        self.base_from_target = cell.base_from_target if base_from_target is None else base_from_target
        self.path = [np.array(joints, float)]
        """The joints at the start and after each period."""
        self._tool_from_target = tool_from_target
        self._knocked = np.eye(4)
        self._rng = np.random.default_rng(seed)
        self.views = [self._view(self.joints)]
        """The true features at those times."""

    @property
    def joints(self) -> Array:
        """The joints' present positions."""
        return self.path[-1]

    @property
    def time(self) -> float:
        """The seconds since the start."""
        return (len(self.path) - 1) * self.cell.period

    @property
    def true_features(self) -> Array:
        """The corners now, without noise; NaN for those out of view."""
        return self.views[-1]

    def features(self) -> Array:
        """The corners as the servo's camera reports them: as they were `latency` ago, with noise."""
        frames, part = divmod(self.cell.latency / self.cell.period, 1)
        index = len(self.views) - 1 - int(frames)
        newer = self.views[max(index, 0)]
        older = self.views[max(index - 1, 0)]
        return self._noisy(newer + part * (older - newer) if part else newer)

    def fixed_features(self) -> Array:
        """The corners of the resting target in the fixed camera, with noise."""
        return self._noisy(self.cell.fixed_view(self.base_from_target))

    def move(self, joint_velocity: Array) -> None:
        """Let one period pass at this velocity, within the joints' limits of speed and position."""
        cell = self.cell
        step = joint_velocity.clip(-cell.max_speeds, cell.max_speeds) * cell.period
        self.path.append((self.joints + step).clip(cell.arm.lower, cell.arm.upper))
        self.views.append(self._view(self.joints))

    def move_to(self, joints: Array) -> None:
        """Follow the fastest quintic, and rest until the camera has caught up."""
        for waypoint in Quintic.fastest(self.joints, joints, self.cell.max_speeds).sampled(self.cell.period):
            self.move((waypoint - self.joints) / self.cell.period)
        for _ in range(int(np.ceil(self.cell.latency / self.cell.period))):
            self.move(np.zeros_like(joints))

    def knock(self, rotation_vector: Array) -> None:
        """Turn the servo's camera on its mount, and tell nobody."""
        self._knocked = transform(rotation_vector) @ self._knocked

    def _view(self, joints: Array) -> Array:
        cell = self.cell
        if self._tool_from_target is None:
            camera = cell.hand_camera
            camera_from_target = invert(cell.eye.tool_pose(joints)) @ self.base_from_target
        else:
            camera = cell.fixed_camera
            camera_from_target = camera.pose @ cell.arm.tool_pose(joints) @ self._tool_from_target
        return view(camera, self._knocked @ camera_from_target, cell.corners)

    def _noisy(self, pixels: Array) -> Array:
        return pixels + self._rng.normal(0, self.cell.noise_px, pixels.shape)
