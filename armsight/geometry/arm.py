"""An arm: its actuated joints, its rigid links with light meshes, its tool and its gripper."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Self

from armsight import geometry
from armsight.values import Array

LONGEST_TRAVEL_M = 10.0
"""Stands for the travel of a sliding joint that has no limits."""


@dataclass(frozen=True)
class Joint:
    """An actuated joint, in radians or, if it slides, metres. A continuous one has infinite limits."""

    name: str
    slides: bool
    lower: float
    upper: float
    max_speed: float

    @property
    def travel(self) -> float:
        """The distance between the limits, up to `LONGEST_TRAVEL_M`."""
        return min(self.upper - self.lower, LONGEST_TRAVEL_M)


@dataclass(frozen=True, eq=False, kw_only=True)
class Link:
    """A rigid body: one URDF link and all that are fixed to it.

    It turns about `axis`, or slides along it, by `gain * joints[joint] + offset`. The gain and the offset are those of
    a mimic joint, and otherwise 1 and 0. `parent` and `joint` are indices, which are -1 for the base. The mesh is in
    the link's own frame.
    """

    name: str
    parent: int
    parent_from_link: Array
    axis: Array
    slides: bool
    joint: int
    gain: float
    offset: float
    vertices: Array
    faces: Array
    face_colours: Array


class Mesh(NamedTuple):
    """All links' meshes as one. Each vertex is in its own link's frame."""

    vertices: Array
    vertex_links: Array
    faces: Array
    face_links: Array
    face_normals: Array
    face_colours: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Arm:
    """A robot arm's kinematics and shape. `urdf.load_arm` makes one from a URDF.

    A posture is an array with a value for each of `joints`, in radians or metres. The *chain* is the path of links from
    the base to the tool. A station stores the fields under their names.
    """

    name: str
    joints: tuple[Joint, ...]
    """Those from the base to the tool first, in order; then the others."""
    links: tuple[Link, ...]
    """The base first, and each parent before its children."""
    tool: str
    """The name of the URDF link that is the tool's frame."""
    tool_link: int
    """The index of the rigid link that carries the tool."""
    link_from_tool: Array
    gripper: int | None
    """The index of the joint that moves the fingers."""
    up: Array
    """The unit vector against gravity, in the base frame."""
    passive_joints: tuple[str, ...] = ()
    """The names of the URDF's fixed and mimic joints."""

    @cached_property
    def joint_names(self) -> tuple[str, ...]:
        """The actuated joints' names, in the order of a posture."""
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def lower(self) -> Array:
        """Each joint's lower limit."""
        return np.array([joint.lower for joint in self.joints])

    @cached_property
    def upper(self) -> Array:
        """Each joint's upper limit."""
        return np.array([joint.upper for joint in self.joints])

    @cached_property
    def slides(self) -> Array:
        """For each joint, whether it is prismatic."""
        return np.array([joint.slides for joint in self.joints])

    @cached_property
    def chain(self) -> tuple[int, ...]:
        """The indices of the moving links from the base to the tool."""
        return self.lineage(self.tool_link)

    @cached_property
    def chain_joints(self) -> tuple[int, ...]:
        """The indices of the joints that move the tool."""
        return tuple(dict.fromkeys(self.links[link].joint for link in self.chain))

    @cached_property
    def length(self) -> float:
        """The length of the chain from the base to the tool, with each sliding joint at full travel."""
        links = [self.links[link] for link in self.chain]
        steps = [link.parent_from_link[:3, 3] for link in links] + [self.link_from_tool[:3, 3]]
        travel = sum(self.joints[link.joint].travel for link in links if link.slides)
        return float(np.linalg.norm(steps, axis=1).sum() + travel)

    @cached_property
    def tree(self) -> "geometry.kinematics.Tree":
        """The links as arrays, for the compiled kinematics."""
        fields = ("parent", "parent_from_link", "axis", "slides", "joint", "gain", "offset")
        return geometry.kinematics.Tree(*(np.array([getattr(link, field) for link in self.links]) for field in fields))

    @cached_property
    def mesh(self) -> Mesh:
        """All links' meshes, joined into one."""
        vertex_counts = [len(link.vertices) for link in self.links]
        starts = np.cumsum([0, *vertex_counts[:-1]])
        indices = np.arange(len(self.links))
        vertices = np.concatenate([link.vertices for link in self.links]).astype(float)
        faces = np.concatenate([link.faces + start for link, start in zip(self.links, starts, strict=True)])
        a, b, c = np.moveaxis(vertices[faces], 1, 0)
        normals = np.cross(b - a, c - a)
        return Mesh(
            vertices,
            np.repeat(indices, vertex_counts),
            faces.astype(np.int32),
            np.repeat(indices, [len(link.faces) for link in self.links]),
            normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30),
            np.concatenate([link.face_colours for link in self.links]),
        )

    @cached_property
    def link_centres(self) -> Array:
        """The middle of each link's bounding box, in its own frame."""
        boxes = [link.vertices if len(link.vertices) else np.zeros((1, 3)) for link in self.links]
        return np.array([(box.min(axis=0) + box.max(axis=0)) / 2 for box in boxes], float)

    @cached_property
    def skeleton_points(self) -> tuple[Array, Array]:
        """The links that carry the points of `skeleton`, and each point in its link's frame."""
        links = np.array([*self.chain[1:], self.tool_link])
        points = np.zeros((len(links), 3))
        points[-1] = self.link_from_tool[:3, 3]
        return links, points

    def lineage(self, link: int) -> tuple[int, ...]:
        """List the moving links from the base to this one, itself included."""
        return () if link == 0 else (*self.lineage(self.links[link].parent), link)

    def link_poses(self, joints: Array) -> Array:
        """Compute `base_from_link`, shaped (..., links, 4, 4), for joints shaped (..., joints)."""
        joints = np.ascontiguousarray(joints, float)
        poses = geometry.kinematics.link_poses(self.tree, joints.reshape(-1, len(self.joints)))
        return poses.reshape(joints.shape[:-1] + poses.shape[1:])

    def tool_pose(self, joints: Array) -> Array:
        """Compute `base_from_tool`, shaped (..., 4, 4)."""
        return self.link_poses(joints)[..., self.tool_link, :, :] @ self.link_from_tool

    def skeleton(self, joints: Array) -> Array:
        """Locate the origins of the chain's links after the first, and then the tool point: (..., len(chain), 3)."""
        joints = np.ascontiguousarray(joints, float)
        points = geometry.kinematics.locate(self.tree, joints.reshape(-1, len(self.joints)), *self.skeleton_points)
        return points.reshape(joints.shape[:-1] + points.shape[1:])

    def tool_point(self, joints: Array) -> Array:
        """Locate the tool's origin in the base frame: (..., 3)."""
        return self.skeleton(joints)[..., -1, :]

    def moving_link_centres(self, joints: Array) -> Array:
        """Locate the middle of each link but the base, in the base frame: (..., links - 1, 3)."""
        poses = self.link_poses(joints)[..., 1:, :3, :]
        return np.einsum("...lij,lj->...li", poses[..., :3], self.link_centres[1:]) + poses[..., 3]

    def vertices(self, joints: Array) -> Array:
        """Place the vertices of `mesh` in the base frame, for one posture."""
        return geometry.kinematics.place(self.link_poses(joints), self.mesh.vertex_links, self.mesh.vertices)

    def point_jacobians(self, poses: Array, links: Array, points: Array) -> Array:
        """Compute how points that are fixed to `links` move with each joint: (points, 3, joints).

        The points and the result are in the frame that the link `poses` lead to.
        """
        return geometry.kinematics.point_jacobians(self.tree, poses, links, points, len(self.joints))

    def tool_jacobian(self, joints: Array) -> Array:
        """Compute the tool's linear and then angular velocity in the base frame, by joint speed: (6, joints)."""
        posture = np.ascontiguousarray(joints, float).reshape(1, len(self.joints))
        point = np.ascontiguousarray(self.link_from_tool[None, :3, 3], float)
        return geometry.kinematics.tool_jacobian(self.tree, posture, self.tool_link, point)

    def within_limits(self, joints: Array) -> Array:
        """Bring joints, shaped (..., joints), to the nearest values that their limits allow."""
        return np.minimum(np.maximum(joints, self.lower), self.upper)

    def difference(self, joints: Array, others: Array) -> Array:
        """Subtract two postures, the short way round for joints that turn."""
        plain = joints - others
        return np.where(self.slides, plain, (plain + np.pi) % (2 * np.pi) - np.pi)

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain values and arrays, for storing."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Restore an arm from what `to_dict` gave."""
        joints = tuple(Joint(**joint) for joint in stored["joints"])
        links = tuple(Link(**link) for link in stored["links"])
        return cls(**{**stored, "joints": joints, "links": links, "passive_joints": tuple(stored["passive_joints"])})


def joint_units(arm: Arm) -> Array:
    """Return, for each joint, a move that looks about as large as one radian: 1, or metres for a sliding joint."""
    return np.where(arm.slides, np.minimum(arm.upper - arm.lower, arm.length / 3), 1.0)
