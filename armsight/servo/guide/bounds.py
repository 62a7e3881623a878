"""What a guided arm must keep to: its speeds and accelerations, its joints' limits, and the table.

The joints' limits and the table are *walls*. Near a posture each wall is one linear inequality on a move of the joints,
so the same walls bound both the search for a destination and each velocity.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from armsight.errors import ArmsightError, ChoiceError
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.cell import SLIDING_ACCELERATION, Cell
from armsight.guidance import GuideSettings, Plane, checked_array
from armsight.values import Array

TURNING_SPEED = 0.6
SLIDING_SPEED = 0.1
TOLERANCE_SHARE = 0.01
"""The default tolerance, as a share of the arm's length."""
DEVIATIONS = 2.0
"""What must surely hold is made to hold by this many deviations. An error is within two of them 95% of the time."""
CLEARANCE_M = 0.001
"""The links keep this far from the table, besides their uncertainty."""
WIDEST_JOINT_MARGIN = np.radians(2)
"""A joint keeps no farther from its limit than this, however badly it is seen, so that its range stays of use."""
NEAR_TABLE = 0.25
"""In arm lengths. Points that are higher than this cannot reach the table within one step."""
_IMMOBILE_M = 1e-3
"""A point that rises by less than this for a radian, such as one on a turntable, cannot be kept off the table."""


class Walls(NamedTuple):
    """A small move of the joints keeps within the walls if `rows @ move >= -gaps`."""

    rows: Array
    gaps: Array


class Bounds:
    """A guide's settings, checked against an arm and with their defaults filled in.

    Raises:
        ArmsightError: A setting is out of range, or names a joint that the arm lacks.
    """

    def __init__(self, arm: Arm, settings: GuideSettings) -> None:
        self.arm = arm
        self.is_free = np.array(
            [joint in arm.chain_joints and joint != arm.gripper for joint in range(len(arm.joints))]
        )
        """For each joint, whether the guide moves it."""
        tolerance = TOLERANCE_SHARE * arm.length if settings.tolerance is None else settings.tolerance
        angle_tolerance = _positive(settings.angle_tolerance, "angle_tolerance")
        self.tolerances = np.array([_positive(tolerance, "tolerance"), angle_tolerance])
        self.tool_speed = _positive(settings.max_tool_speed, "max_tool_speed")
        self.stopping_distance = _positive(settings.stopping_distance, "stopping_distance")
        self.max_age = _positive(settings.max_age, "max_age")

        speeds = self._by_joint(settings.max_speeds, np.where(arm.slides, SLIDING_SPEED, TURNING_SPEED), "max_speeds")
        self.speeds = np.minimum(speeds, [joint.max_speed or np.inf for joint in arm.joints])
        accelerations = np.where(arm.slides, SLIDING_ACCELERATION, Cell.max_joint_acceleration)
        self.accelerations = self._by_joint(settings.max_accelerations, accelerations, "max_accelerations")
        self.lower, self.upper = self._narrowed_limits(settings.joint_limits)
        self.table = settings.table or Plane(normal=arm.up)
        self._table_point, self._table_normal = point_and_normal(self.table)
        self._widest_margins = WIDEST_JOINT_MARGIN * joint_units(arm)
        self._point_links = np.append(arm.mesh.vertex_links, arm.tool_link)

    @property
    def braking_s(self) -> float:
        """The longest time that any joint needs to stop."""
        return float((self.speeds / self.accelerations)[self.is_free].max())

    def height(self, points: Array) -> Array:
        """Measure how far points (..., 3) are above the table."""
        return (points - self._table_point) @ self._table_normal

    def walls(self, joints: Array, covariance: Array) -> Walls:
        """Give the walls near a posture, each moved inwards by the uncertainty of what it bounds."""
        arm = self.arm
        points = np.vstack([arm.vertices(joints), arm.tool_pose(joints)[:3, 3]])
        heights = self.height(points)
        near = np.flatnonzero((heights < NEAR_TABLE * arm.length) & (self._point_links > 0))
        rises = self._table_normal @ arm.point_jacobians(arm.link_poses(joints), self._point_links[near], points[near])
        deviations = np.sqrt(np.abs(((rises @ covariance) * rises).sum(axis=1)))
        table_gaps = heights[near] - CLEARANCE_M - DEVIATIONS * deviations

        margins = np.minimum(DEVIATIONS * np.sqrt(covariance.diagonal()), self._widest_margins)
        each = np.eye(len(joints))
        rows = np.vstack([each, -each, rises]) * self.is_free
        gaps = np.concatenate([joints - self.lower - margins, self.upper - margins - joints, table_gaps])
        kept = np.isfinite(gaps) & (np.abs(rows).max(axis=1) > _IMMOBILE_M)
        return Walls(rows[kept], gaps[kept])

    def _index(self, name: str, keyword: str) -> int:
        names = self.arm.joint_names
        if name not in names:
            raise ChoiceError(
                f"{keyword} has {name!r}, which is no joint. Choose among: {', '.join(names)}.", keyword, names
            )
        return names.index(name)

    def _by_joint(self, given: Mapping[str, float], defaults: Array, keyword: str) -> Array:
        values = defaults.astype(float)
        for name, value in given.items():
            values[self._index(name, keyword)] = _positive(value, f"{keyword} of {name}")
        return values

    def _narrowed_limits(self, given: Mapping[str, tuple[float, float]]) -> tuple[Array, Array]:
        lower = self.arm.lower.astype(float)
        upper = self.arm.upper.astype(float)
        for name, (least, most) in given.items():
            joint = self._index(name, "joint_limits")
            lower[joint] = np.maximum(lower[joint], least)
            upper[joint] = np.minimum(upper[joint], most)
            if not lower[joint] < upper[joint]:
                raise ArmsightError(
                    f"joint_limits of {name} is {least} to {most}, which leaves it no room within the URDF's limits. "
                    "Give a lower and a greater upper limit, in radians or metres."
                )
        return lower, upper


def point_and_normal(plane: Plane) -> tuple[Array, Array]:
    """Check a plane, and give its point and its normal of length 1."""
    normal = checked_array(plane.normal, (3,), "A plane's normal")
    if not np.linalg.norm(normal):
        raise ArmsightError("A plane's normal is zero. Give the direction that points away from it, such as (0, 0, 1).")
    return checked_array(plane.point, (3,), "A plane's point"), normal / np.linalg.norm(normal)


def nearest_within(wanted: Array, rows: Array, least: Array) -> Array | None:
    """Find the x nearest to `wanted` with `rows @ x >= least`, or None if there is none.

    This is Lawson and Hanson's least distance programming, which is one non-negative least squares.
    """
    shortfalls = least - rows @ wanted
    if not (shortfalls > 0).any():
        return wanted
    columns = np.vstack([rows.T, shortfalls])
    columns /= np.linalg.norm(columns, axis=0)
    last = np.eye(len(columns))[-1]
    residual = columns @ nnls(columns, last)[0] - last
    return wanted - residual[:-1] / residual[-1] if residual[-1] < -1e-9 else None


def _positive(value: Any, what: str) -> float:
    number = float(checked_array(value, (), what))
    if number <= 0:
        raise ArmsightError(f"{what} is {value}. Give a positive number.")
    return number
