"""Read an arm from a URDF or xacro file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yourdfpy

from armsight.errors import ArmsightError, ChoiceError, option
from armsight.geometry.arm import Arm, Joint, Link
from armsight.geometry.fingers import deduce_gripper
from armsight.geometry.meshes import lighten, load_shape
from armsight.geometry.named_arms import is_arm_name, named_description
from armsight.geometry.proportions import check_proportions
from armsight.geometry.transforms import transform
from armsight.geometry.urdf_file import read_robot
from armsight.values import Array

FACE_BUDGET = 14_000
"""The faces of all links together: enough for a true outline, and few enough to draw for every frame."""
_DETAILS_ALONG_ARM = 700
"""No face is kept finer than the arm's length over this, which is about a pixel when the arm fills a picture."""
_TOOL_NAME = re.compile(r"tcp|tool|grasp|gripper|(^|_)(ee|eef)(_|$)", re.IGNORECASE)
_JAW_NAME = re.compile(r"grip|finger|jaw|claw", re.IGNORECASE)


@dataclass
class _Body:
    """URDF links that are fixed to each other, each with its `body_from_link`."""

    parent: int
    joint: Any
    parent_from_body: Array
    frames: dict[str, Array] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The name of the link that the others are fixed to."""
        return next(iter(self.frames))


class _Drive(NamedTuple):
    """The actuated joint that moves a body, by `gain * position + offset`."""

    joint: Any
    gain: float
    offset: float


def load_arm(
    path: Path,
    tool: str | None = None,
    gripper: str | None = None,
    *,
    tool_offset: Sequence[float] = (0, 0, 0),
    up: Sequence[float] = (0, 0, 1),
    arguments: Mapping[str, str] | None = None,
    face_budget: int = FACE_BUDGET,
) -> Arm:
    """Load an arm from a URDF or xacro file.

    Args:
        path: The file, or a well-known arm's name. Its meshes and packages are found with or without ROS.
        tool: The link that is the tool's frame. By default it is deduced from the tree and the names.
        gripper: The joint that moves the fingers. By default it is deduced from the geometry.
        tool_offset: The tool point within the tool link's frame, in metres.
        up: The direction against gravity, in the base frame.
        arguments: The arguments of a xacro file.
        face_budget: About how many faces the links' meshes are reduced to, in all.

    Raises:
        ChoiceError: The file has no such `tool` or `gripper`.
        ArmsightError: The file or one of its meshes cannot be read, or it describes no arm.
    """
    if not (np.isfinite([*tool_offset, *up]).all() and any(up)):
        raise ArmsightError(
            f"{option('tool_offset')} and {option('up')} each take three numbers, and those of {option('up')} cannot "
            "all be zero."
        )
    path = Path(path)
    if is_arm_name(path):
        path, usual_arguments = named_description(path.name)
        arguments = {**usual_arguments, **(arguments or {})}
    robot = read_robot(path, arguments or {})
    bodies = _rigid_bodies(robot, path)
    tool = tool or _deduce_tool(bodies, gripper)
    hand = _body_of_tool(bodies, tool, robot, path)
    drives = {index: _drive(bodies[index].joint, robot, path) for index in range(1, len(bodies))}
    chain_first = [*_lineage(bodies, hand), *drives]
    actuated = {drives[index].joint.name: drives[index].joint for index in chain_first}
    names = list(actuated)
    if gripper is not None and gripper not in names:
        raise ChoiceError(
            f"{path} has no actuated joint {gripper!r}. For {option('gripper')} choose among: {', '.join(names)}.",
            "gripper",
            names,
        )

    meshes = _meshes(bodies, robot, path, face_budget)
    arm = Arm(
        name=robot.name,
        joints=tuple(map(_joint, actuated.values())),
        links=tuple(_link(body, drives.get(i), meshes[i], names, path) for i, body in enumerate(bodies)),
        tool=tool,
        tool_link=hand,
        link_from_tool=bodies[hand].frames[tool] @ transform(translation=tool_offset),
        gripper=None if gripper is None else names.index(gripper),
        up=np.array(up, float) / np.linalg.norm(up),
        passive_joints=tuple(joint.name for joint in robot.joints if joint.name not in names),
    )
    if arm.gripper in arm.chain_joints:
        raise ArmsightError(
            f"{path}: {gripper!r} moves the tool {tool!r}, so it is no gripper. Check {option('gripper')}."
        )
    return replace(arm, gripper=deduce_gripper(arm)) if gripper is None else arm


def _body_of_tool(bodies: list[_Body], tool: str, robot: Any, path: Path) -> int:
    hand = next((i for i, body in enumerate(bodies) if tool in body.frames), None)
    if hand is None:
        names = [link.name for link in robot.links]
        raise ChoiceError(
            f"{path} has no link {tool!r}. For {option('tool')} choose among: {', '.join(names)}.", "tool", names
        )
    if hand == 0:
        raise ArmsightError(
            f"{path}: no joint moves the tool link {tool!r}. Name the arm's last link with {option('tool')}."
        )
    return hand


def _link(
    body: _Body, drive: _Drive | None, mesh: tuple[Array, Array, Array], joint_names: list[str], path: Path
) -> Link:
    """Make the link of a body. The base has no `drive`."""
    axis = np.array((1, 0, 0) if drive is None or body.joint.axis is None else body.joint.axis, float)
    if axis.shape != (3,) or not 0 < np.linalg.norm(axis) < np.inf:
        raise ArmsightError(f'{path}: joint {body.joint.name!r} has no axis. Give it one, such as xyz="0 0 1".')
    vertices, faces, face_colours = mesh
    return Link(
        name=body.name,
        parent=body.parent,
        parent_from_link=body.parent_from_body,
        axis=axis / np.linalg.norm(axis),
        slides=drive is not None and body.joint.type == "prismatic",
        joint=joint_names.index(drive.joint.name) if drive else -1,
        gain=drive.gain if drive else 0.0,
        offset=drive.offset if drive else 0.0,
        vertices=vertices,
        faces=faces,
        face_colours=face_colours,
    )


def _rigid_bodies(robot: Any, path: Path) -> list[_Body]:
    """Walk the URDF's tree from its root, and merge the links that are fixed to each other."""
    names = {link.name for link in robot.links}
    children = [joint.child for joint in robot.joints]
    unknown = {name for joint in robot.joints for name in (joint.parent, joint.child)} - names
    if unknown:
        raise ArmsightError(f"{path}: a joint names the link {unknown.pop()!r}, which is not defined. Define it.")
    roots = sorted(names - set(children))
    if len(roots) != 1 or len(set(children)) < len(children):
        raise ArmsightError(f"{path} is not one tree of links (its roots are {roots}). Join them, and open any loop.")
    bodies = [_Body(-1, None, np.eye(4), {roots[0]: np.eye(4)})]
    waiting = [(roots[0], 0)]
    for link, index in waiting:
        for joint in (joint for joint in robot.joints if joint.parent == link):
            origin = bodies[index].frames[link] @ (np.eye(4) if joint.origin is None else joint.origin)
            if not np.isfinite(origin).all():
                raise ArmsightError(f"{path}: the origin of joint {joint.name!r} is no number. Correct it.")
            if index == 0 and joint.type in ("floating", "planar"):  # It places the base, which stands still.
                joint.type = "fixed"
            if joint.type == "fixed":
                bodies[index].frames[joint.child] = origin
            elif joint.type in ("revolute", "continuous", "prismatic"):
                bodies.append(_Body(index, joint, origin, {joint.child: np.eye(4)}))
            else:
                raise ArmsightError(f"{path}: joint {joint.name!r} is {joint.type}, which no arm has. Make it fixed.")
            waiting.append((joint.child, index if joint.type == "fixed" else len(bodies) - 1))
    if len(waiting) < len(names):
        raise ArmsightError(
            f"{path} has links that form a loop apart from the base. Open it, and join them to the base."
        )
    return bodies


def _lineage(bodies: list[_Body], index: int) -> list[int]:
    return [*_lineage(bodies, bodies[index].parent), index] if index else []


def _deduce_tool(bodies: list[_Body], gripper: str | None) -> str:
    """The hand is the last link before the fingers; the tool is its farthest frame, by preference one named so."""
    hand = 0
    for index in max((_lineage(bodies, i) for i in range(len(bodies))), key=len):
        joint = bodies[index].joint
        forks = sum(body.parent == hand for body in bodies) > 1
        is_jaw = _JAW_NAME.search(joint.name) or (_JAW_NAME.search(joint.parent) and "jaw" in joint.child.lower())
        if hand and (forks or joint.name == gripper or is_jaw):
            break
        hand = index
    frames = bodies[hand].frames
    named = [name for name in frames if _TOOL_NAME.search(name)] or list(frames)
    return max(reversed(named), key=lambda name: round(float(np.linalg.norm(frames[name][:3, 3])), 5))


def _drive(joint: Any, robot: Any, path: Path) -> _Drive:
    """Follow a joint's <mimic> elements to the actuated joint."""
    gain = 1.0
    offset = 0.0
    for _ in robot.joints:
        mimic = joint.mimic
        if mimic is None:
            return _Drive(joint, gain, offset)
        offset += gain * (mimic.offset or 0.0)
        gain *= 1.0 if mimic.multiplier is None else mimic.multiplier
        joint = next((other for other in robot.joints if other.name == mimic.joint and other.type != "fixed"), joint)
    raise ArmsightError(f"{path}: joint {joint.name!r} mimics no actuated joint. Correct its <mimic> element.")


def _joint(joint: Any) -> Joint:
    limit = joint.limit or yourdfpy.Limit()
    lower = limit.lower or 0.0
    upper = limit.upper or 0.0
    if joint.type == "continuous" or lower >= upper:
        lower = -np.inf
        upper = np.inf
    return Joint(joint.name, joint.type == "prismatic", lower, upper, limit.velocity or np.inf)


def _meshes(bodies: list[_Body], robot: Any, path: Path, face_budget: int) -> list[tuple[Array, Array, Array]]:
    """Load and check each body's shapes, and share out the faces by the bodies' sizes."""
    links = {link.name: link for link in robot.links}
    palette = {material.name: material.color for material in robot.materials}

    def colour(element: Any) -> Any:
        material = getattr(element, "material", None)
        return getattr(material and (material.color or palette.get(material.name)), "rgba", None)

    def load_parts(body: _Body) -> list[Any]:
        loaded = []
        for name, body_from_link in body.frames.items():
            for element in links[name].visuals:
                loaded += [part.apply_transform(body_from_link) for part in load_shape(element, colour(element), path)]
        return loaded

    parts = [load_parts(body) for body in bodies]
    sizes = np.sqrt([sum(part.area for part in body) for body in parts])
    if not sizes[1:].any():
        raise ArmsightError(f"{path} gives its moving links no shape. Add <visual> or <collision> geometry.")
    moving = [body.joint for body in bodies[1:]]
    check_proportions(
        path,
        {body.name: body_parts for body, body_parts in zip(bodies, parts, strict=True)},
        span=sum(float(np.linalg.norm(body.parent_from_body[:3, 3])) for body in bodies if body.parent > 0),
        travel=sum(_joint(joint).travel for joint in moving if joint.type == "prismatic"),
    )
    reach = sum(max(part.extents.max() for part in body) for body in parts if body)
    budgets = (face_budget * sizes / sizes.sum()).astype(int)
    return [lighten(body, budget, reach / _DETAILS_ALONG_ARM) for body, budget in zip(parts, budgets, strict=True)]
