"""The built-in arm: seven links and two fingers, written from primitives. It stands in for the paper's SPIDER.

Its joints roll and bend in turn. Each link that rolls is flat or carries a pod, so that its roll shows in the outline.
The tool's z axis points along the fingers, which open along its y axis to a gap of twice the `gripper` joint.
"""

import tempfile
from functools import cache
from math import pi
from pathlib import Path

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import look_at
from armsight.geometry.urdf import load_arm
from armsight.storage import write_atomically

OPEN = 0.07
HOME = (0.0, 0.25, 0.0, 1.55, 0.0, pi - 1.8, 0.0, OPEN)
"""Over the table, with the open hand pointing down."""

Triple = tuple[float, float, float]
_COLOURS = {"shell": "0.92 0.92 0.89", "dark": "0.20 0.22 0.26", "orange": "0.96 0.48 0.10", "blue": "0.13 0.42 0.75"}


def _words(values: Triple) -> str:
    return " ".join(f"{value:.6g}" for value in values)


def _visual(shape: str, colour: str, at: Triple, turn: Triple = (0, 0, 0)) -> str:
    origin = f'<origin xyz="{_words(at)}" rpy="{_words(turn)}"/>'
    return f'    <visual>{origin}<geometry>{shape}</geometry><material name="{colour}"/></visual>\n'


def _box(colour: str, size: Triple, at: Triple) -> str:
    return _visual(f'<box size="{_words(size)}"/>', colour, at)


def _tube(colour: str, radius: float, bottom: float, top: float, x: float = 0.0) -> str:
    return _visual(f'<cylinder radius="{radius}" length="{top - bottom:.6g}"/>', colour, (x, 0, (bottom + top) / 2))


def _drum(colour: str, radius: float, width: float, z: float = 0.0) -> str:
    return _visual(f'<cylinder radius="{radius}" length="{width:.6g}"/>', colour, (0, 0, z), (pi / 2, 0, 0))


def _hinge(radius: float, width: float, z: float) -> str:
    return _drum("dark", radius, width, z) + _drum("orange", round(0.62 * radius, 3), width + 0.024, z)


_FINGER = _box("dark", (0.034, 0.022, 0.03), (0, 0.011, 0.015)) + _box("orange", (0.028, 0.016, 0.08), (0, 0.008, 0.07))
_LINKS = {
    "base": _box("dark", (0.24, 0.24, 0.02), (0, 0, 0.01)) + _tube("shell", 0.088, 0.02, 0.11),
    "turret": _tube("blue", 0.08, 0, 0.03)
    + _box("shell", (0.11, 0.14, 0.13), (0, 0, 0.095))
    + _box("blue", (0.06, 0.09, 0.07), (-0.085, 0, 0.075))
    + _hinge(0.072, 0.16, 0.17),
    "shoulder": _box("shell", (0.09, 0.1, 0.15), (0, 0, 0.085)) + _tube("dark", 0.046, 0.16, 0.18),
    "upper_arm": _box("shell", (0.066, 0.11, 0.18), (0, 0, 0.09))
    + _tube("blue", 0.025, 0.015, 0.125, x=-0.052)
    + _hinge(0.058, 0.13, 0.2),
    "elbow": _box("shell", (0.072, 0.082, 0.13), (0, 0, 0.075)) + _tube("dark", 0.037, 0.14, 0.16),
    "forearm": _box("shell", (0.05, 0.088, 0.18), (0, 0, 0.09))
    + _box("blue", (0.034, 0.05, 0.09), (-0.04, 0, 0.07))
    + _hinge(0.044, 0.104, 0.2),
    "wrist": _tube("shell", 0.036, 0, 0.07) + _tube("dark", 0.028, 0.07, 0.08),
    "hand": _tube("shell", 0.04, 0, 0.015)
    + _box("blue", (0.054, 0.19, 0.04), (0, 0, 0.035))
    + _box("shell", (0.04, 0.044, 0.03), (0.045, 0, 0.025)),
    "left_finger": _FINGER,
    "right_finger": _FINGER,
    "tool": "",
}
_HEIGHTS_AND_LIMITS = ((0.11, 2.9), (0.17, 2.0), (0.18, 2.9), (0.2, 2.4), (0.16, 2.9), (0.2, 2.1), (0.08, 3.0))


def _joint(name: str, kind: str, parent: str, child: str, height: float, rest: str = "", yaw: float = 0.0) -> str:
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="0 0 {height}" rpy="0 0 {yaw:.9g}"/>'
    return f'  <joint name="{name}" type="{kind}">{ends}{rest}</joint>\n'


def _travel(axis: str, lower: float, upper: float, speed: float) -> str:
    return f'<axis xyz="{axis}"/><limit lower="{lower}" upper="{upper}" velocity="{speed}" effort="100"/>'


def spider_urdf() -> str:
    """Compose the text of the arm's URDF."""
    names = list(_LINKS)
    slide = _travel("0 1 0", 0, OPEN, 0.2)
    lines = [f'  <material name="{name}"><color rgba="{rgb} 1"/></material>\n' for name, rgb in _COLOURS.items()]
    lines += [f'  <link name="{name}">\n{visuals}  </link>\n' for name, visuals in _LINKS.items()]
    for i, (height, limit) in enumerate(_HEIGHTS_AND_LIMITS):
        travel = _travel("0 1 0" if i % 2 else "0 0 1", -limit, limit, 2.5)
        lines.append(_joint(f"joint{i + 1}", "revolute", names[i], names[i + 1], height, travel))
    lines += [
        _joint("gripper", "prismatic", "hand", "left_finger", 0.055, slide),
        _joint("gripper_twin", "prismatic", "hand", "right_finger", 0.055, slide + '<mimic joint="gripper"/>', pi),
        _joint("tool_mount", "fixed", "hand", "tool", 0.145),
    ]
    return f'<?xml version="1.0"?>\n<robot name="spider">\n{"".join(lines)}</robot>\n'


def write_spider(folder: Path) -> Path:
    """Write the arm's URDF into a folder, and return its path."""
    path = folder / "spider.urdf"
    write_atomically(path, spider_urdf())
    return path


@cache
def spider() -> Arm:
    """Load the built-in arm."""
    with tempfile.TemporaryDirectory() as folder:
        return load_arm(write_spider(Path(folder)))


def demo_camera(size: tuple[int, int] = (640, 480)) -> Camera:
    """Make a posed camera with square pixels that sees the whole arm throughout the programme."""
    width, height = size
    focal = 1.6 * min(height, 0.75 * width)
    pose = look_at(eye=(1.45, -0.95, 0.9), target=(0.24, -0.03, 0.3))
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, camera_from_base=pose)
