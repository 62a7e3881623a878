"""An arm over a table, the box that its tool must reach, and the motor commands that it may use."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.values import Array

TOLERANCE = 0.015
"""How near the tool must come to a target, in metres."""
CLEARANCE = 0.005
"""The least height over the table of any part of the arm."""
STRIDES = (7.0, 2.4, 0.8)
"""How far one motor command moves the tool at home, in tolerances."""
MAX_STEPS = 40
MAX_PATH_STEP = 0.02
"""A move is checked for safety at least this often, in radians."""
_SINGULAR_VOLUME = 1e-6
GOOD_VOLUME = 0.5
"""Three joints move the tool well if their Jacobian's determinant is over this share of the best three's."""
_RANK_TOLERANCE = 1e-3
_NEWTON_STEPS = 12
_NEWTON_TOLERANCE_M = 1e-4
_LONGEST_NEWTON_STEP = 0.5
"""In radians. Beyond it the Jacobian no longer holds."""
_TRIES_PER_POSTURE = 200


@dataclass(frozen=True, eq=False)
class Workspace:
    """An arm over a table, and the box from `lower` to `upper` that its tool must reach.

    Lengths are metres in the base frame, whose z axis points up.
    """

    arm: Arm
    home: Array
    """A posture with the tool in the box, tilted as it shall stay."""
    lower: Array
    upper: Array
    table: float = 0.0
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        if not np.allclose(self.arm.up, (0, 0, 1)):
            raise ArmsightError(f"{self.arm.name} does not stand upright. Reaching needs a base with its z axis up.")
        if not np.isfinite([*self.lower, *self.upper, self.table]).all() or (self.lower > self.upper).any():
            raise ArmsightError(f"The box from {self.lower} to {self.upper} is empty. Give its least corner first.")
        if not 0.001 <= self.tolerance <= 0.05:
            raise ArmsightError(f"The tolerance is {self.tolerance} m. Choose one from 0.001 to 0.05 m.")
        problem = self.objection(self.home)
        if problem:
            raise ArmsightError(f"The home posture will not do: {problem}. Choose another home, box or table height.")

    @cached_property
    def motors(self) -> list[int]:
        """The first three joints that move the tool well every way; on most arms base, shoulder and elbow."""
        linear = self.arm.tool_jacobian(self.home)[:3]
        volumes = {trio: abs(np.linalg.det(linear[:, trio])) for trio in combinations(self.arm.chain_joints, 3)}
        if max(volumes.values(), default=0) < _SINGULAR_VOLUME:
            raise ArmsightError(f"At home, no three joints of {self.arm.name} move its tool every way. Bend the arm.")
        enough = GOOD_VOLUME * max(volumes.values())
        return next(list(trio) for trio, volume in volumes.items() if volume > enough)

    @cached_property
    def coupling(self) -> Array:
        """(3, joints): what each joint does as one motor turns. Those beyond the motors undo the tool's tilt."""
        tilt = self.arm.tool_jacobian(self.home)[3:5]
        chain = self.arm.chain_joints
        wrist = list(chain[chain.index(self.motors[-1]) + 1 :])
        coupling = np.eye(len(self.home))[self.motors]
        coupling[:, wrist] = -(np.linalg.pinv(tilt[:, wrist], rcond=_RANK_TOLERANCE) @ tilt[:, self.motors]).T
        return coupling

    @cached_property
    def commands(self) -> Array:
        """(actions, joints): every motor goes back, holds or goes on, by a long, a middling or a short stride."""
        signs = np.array([signs for signs in product((-1, 0, 1), repeat=3) if any(signs)])
        speeds = self.arm.tool_jacobian(self.home)[:3] @ self.coupling.T
        turns = signs / np.linalg.norm(speeds, axis=0)
        turns /= np.linalg.norm(turns @ speeds.T, axis=1, keepdims=True)
        return np.concatenate([stride * self.tolerance * turns @ self.coupling for stride in STRIDES])

    def tool_if_safe(self, joints: Array) -> Array | None:
        """The tool's position, or None beyond a joint limit or with any part of the arm at the table."""
        if not ((joints >= self.arm.lower) & (joints <= self.arm.upper)).all():
            return None
        points = kinematics.place(self.arm.link_poses(joints), *self._hull)
        return points[0] if points[:, 2].min() >= self.table + CLEARANCE else None

    def objection(self, joints: Array) -> str:
        """Say why a posture is not safe. The text is empty if it is safe."""
        names = self.arm.joint_names
        if np.shape(joints) != (len(names),):
            return f"it has {np.size(joints)} values for the {len(names)} joints {', '.join(names)}"
        for joint, value in zip(self.arm.joints, joints, strict=True):
            if not (np.isfinite(value) and joint.lower <= value <= joint.upper):
                return f"{joint.name} is {value:.3f}, outside its limits of {joint.lower:.3f} to {joint.upper:.3f}"
        return "" if self.tool_if_safe(joints) is not None else "the arm touches the table"

    def is_clear(self, start: Array, end: Array) -> bool:
        """Whether the straight move in joint space is safe all along."""
        path = np.linspace(start, end, 2 + int(np.abs(end - start).max() / MAX_PATH_STEP))
        return all(self.tool_if_safe(joints) is not None for joints in path)

    def posture_at(self, point: Array) -> Array | None:
        """Find a safe posture with the tool at a point, by Newton's method. No learner uses this."""
        joints = self.home
        for _ in range(_NEWTON_STEPS):
            error = point - self.arm.tool_pose(joints)[:3, 3]
            if error @ error < _NEWTON_TOLERANCE_M**2:
                return joints if self.tool_if_safe(joints) is not None else None
            step = np.linalg.lstsq(self.arm.tool_jacobian(joints)[:3] @ self.coupling.T, error)[0]
            step /= max(1, np.abs(step).max() / _LONGEST_NEWTON_STEP)
            joints = joints + step @ self.coupling
        return None

    def random_posture(self, random: np.random.Generator) -> Array:
        """Draw a safe posture, with the tool spread evenly over what it can reach of the box."""
        for _ in range(_TRIES_PER_POSTURE):
            joints = self.posture_at(random.uniform(self.lower, self.upper))
            if joints is not None:
                return joints
        raise ArmsightError(f"{self.arm.name} reaches hardly any of the box {self.lower} to {self.upper}. Move it.")

    def is_like(self, other: Self) -> bool:
        """Whether both have the same joints, home, tool, box, table and tolerance."""
        return self.arm.joints == other.arm.joints and np.allclose(self._measures(), other._measures())

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain values and arrays, for storing."""
        kept = {name: getattr(self, name) for name in ("home", "lower", "upper", "table", "tolerance")}
        return {"arm": self.arm.to_dict(), **kept}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Rebuild a workspace from what `to_dict` gave."""
        return cls(**{**stored, "arm": Arm.from_dict(stored["arm"])})

    def _measures(self) -> Array:
        return np.r_[self.home, self.tool_if_safe(self.home), self.lower, self.upper, self.table, self.tolerance]

    @cached_property
    def _hull(self) -> tuple[Array, Array]:
        """Links and points: the tool, then the corners of a box round each link that can come down to the table."""
        links = [self.arm.tool_link]
        points = [self.arm.link_from_tool[:3, 3]]
        for index, link in enumerate(self.arm.links):
            if link.parent > 0 and len(link.vertices):
                extents = zip(link.vertices.min(axis=0), link.vertices.max(axis=0), strict=True)
                for corner in product(*extents):
                    links.append(index)
                    points.append(np.array(corner))
        return np.array(links), np.array(points, float)
