"""A cell's description: one YAML file that names a URDF and two camera files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from armsight.errors import ArmsightError, OutputExistsError, option
from armsight.geometry.camera import Camera
from armsight.geometry.cell import Cell, chain_of, faces_away, goal_joints, rectangle
from armsight.geometry.transforms import apply, transform
from armsight.geometry.urdf import load_arm
from armsight.recordings.camera_file import read_camera, write_camera
from armsight.recordings.text.files import parse_yaml, read_text
from armsight.servo.features import error_and_size, target_pose
from armsight.servo.task import MAX_JOINTS
from armsight.simulation.cells import IRB1200_URDF, block_cell
from armsight.storage import check_format_version, new_folder, write_atomically
from armsight.values import Array

FORMAT_VERSION = 1
EXAMPLE = Path(__file__).with_name("cell.yaml")
_MAX_TURN_DEG = 150
_WORST_MISS_PX = 15.0
"""A shown goal may miss the target's shape by this much, since the calibration need not be exact."""
_GOAL_ENTRY = re.compile(r"^goal_px\s*:.*(\n[ \t\]-].*)*", re.MULTILINE)


def read_cell(path: Path) -> Cell:
    """Read a cell's file, and check that its goal is in reach and in view.

    Paths in the file count from its folder.

    Raises:
        ArmsightError: A setting is missing or out of range, or a file that it names cannot be used.
    """
    return _parse_cell(read_text(path), path)


def show_goal(path: Path, corners_px: Array, replace: bool = False) -> Cell:
    """Write the corners that the hand camera sees at the goal into a cell's file, if they suit the cell."""
    text = read_text(path)
    entry = f"goal_px: {np.round(corners_px, 2).tolist()}"
    text, found = _GOAL_ENTRY.subn(entry, text)
    if found and not replace:
        raise OutputExistsError(
            f"{path} has a shown goal already. Pass {option('replace', True)} to show another.", path
        )
    if not found:
        text = f"{text.rstrip()}\n\n# The target's corners in the hand camera, as they were shown.\n{entry}\n"
    cell = _parse_cell(text, path)
    if cell.shown_px is None:
        raise ArmsightError(f"{path} takes no line at its end. Add this to its settings yourself: {entry}")
    write_atomically(path, text)
    return cell


def _parse_cell(text: str, path: Path) -> Cell:
    file = _Settings(text, path)
    arm = chain_of(load_arm(file.path_of("robot"), file.text("tool")))
    if len(arm.joints) > MAX_JOINTS:
        raise ArmsightError(f"{path}: {len(arm.joints)} joints move the tool. A cell may have up to {MAX_JOINTS}.")
    fixed_camera = read_camera(file.path_of("fixed_camera"))
    if fixed_camera.camera_from_base is None:
        raise ArmsightError(f"{file.path_of('fixed_camera')} has no pose. Find it with `armsight calibrate`.")
    home = file.numbers("home", len(arm.joints), -np.inf, np.inf)
    outside = (home < arm.lower) | (home > arm.upper)
    if outside.any():
        raise ArmsightError(f"{path}: home has {arm.joint_names[outside.argmax()]} beyond its limit. Give radians.")
    width, height = file.numbers("target_size", 2, 1e-3, 5)
    across, along = file.numbers("target_spread", 2, 0, 5).tolist()
    least, greatest = sorted(file.numbers("proximities", 2, 0.02, 10).tolist())
    hand_camera = read_camera(file.path_of("hand_camera"))
    corners = rectangle(width, height)
    shown_px = None
    shown_pose = None
    if file.has("goal_px"):
        shown_px = file.numbers("goal_px", 2 * len(corners), -np.inf, np.inf).reshape(-1, 2)
        shown_pose = _shown_pose(shown_px, hand_camera, corners, path)
    cell = Cell(
        name=file.text("name"),
        arm=arm,
        fixed_camera=fixed_camera,
        hand_camera=hand_camera,
        tool_from_camera=file.pose("hand_camera"),
        corners=corners,
        base_from_target=file.pose("target"),
        spread=(across, along),
        turn=float(np.radians(file.number("target_turn_deg", 0, _MAX_TURN_DEG))),
        goal_depth=file.number("goal_depth", 0.02, 10) if shown_pose is None else float(shown_pose[2, 3]),
        proximities=(least, greatest),
        home=home,
        noise_px=file.number("noise_px", 0, 10, Cell.noise_px),
        latency=file.number("latency", 0, 1, Cell.latency),
        period=1 / file.number("rate_hz", 1, 1000, 1 / Cell.period),
        max_joint_speed=file.number("max_joint_speed", 0.01, 10, Cell.max_joint_speed),
        max_joint_acceleration=file.number("max_joint_acceleration", 0.05, 100, Cell.max_joint_acceleration),
        shown_px=shown_px,
        shown_pose=shown_pose,
    )
    if not cell.hand_camera.contains(cell.goal_px).all():
        raise ArmsightError(f"{path}: at goal_depth the target does not fit the hand camera. Raise goal_depth.")
    goal_joints(cell)  # Refuses a goal that is out of reach.
    return cell


def _shown_pose(shown_px: Array, camera: Camera, corners: Array, path: Path) -> Array:
    """The `camera_from_target` of a shown goal."""
    if not camera.contains(shown_px).all():
        raise ArmsightError(
            f"{path}: goal_px lies outside the hand camera's {camera.width}x{camera.height} picture. Give pixels of it."
        )
    spans_an_area = error_and_size(shown_px, shown_px)[1] > 0
    pose = target_pose(camera, corners, shown_px) if spans_an_area else None
    if (
        pose is None
        or faces_away(pose)
        or np.abs(camera.project(apply(pose, corners)) - shown_px).max() > _WORST_MISS_PX
    ):
        raise ArmsightError(
            f"{path}: goal_px is no view of the target's face. Give its top left, top right, bottom right and bottom "
            "left corner, and check target_size."
        )
    return pose


def write_example(folder: Path, replace: bool = False) -> Path:
    """Write the built-in cell's files, to be edited into one's own. Return the path of the cell's file."""
    cell = block_cell()
    with new_folder(folder, EXAMPLE.name, replace) as draft:
        for source in (EXAMPLE, IRB1200_URDF):
            (draft / source.name).write_bytes(source.read_bytes())
        write_camera(draft / "fixed_camera.yaml", cell.fixed_camera)
        write_camera(draft / "hand_camera.yaml", cell.hand_camera)
    return folder / EXAMPLE.name


class _Settings:
    """The values of a cell's file, each checked as it is taken."""

    def __init__(self, text: str, path: Path) -> None:
        self._path = path
        self._values = parse_yaml(text, path)
        check_format_version(path, self.number("version", 1, np.inf, FORMAT_VERSION), FORMAT_VERSION)
        known = [*parse_yaml(read_text(EXAMPLE), EXAMPLE), "goal_px"]
        unknown = [key for key in self._values if key not in known]
        if unknown:
            raise ArmsightError(f"{path} has the unknown key {unknown[0]!r}. The keys are: {', '.join(known)}.")

    def has(self, key: str) -> bool:
        return key in self._values

    def text(self, key: str) -> str:
        value = self._need(key)
        if not isinstance(value, str):
            raise ArmsightError(f"{self._path}: {key} is no text. Give one name.")
        return value

    def path_of(self, key: str) -> Path:
        return self._path.parent / Path(self.text(key)).expanduser()

    def numbers(self, key: str, count: int, least: float, most: float) -> Array:
        value = self._need(key)
        items = [item for row in _listed(value) for item in _listed(row)]
        try:
            numbers = np.array([float(item) for item in items if isinstance(item, str)])
        except ValueError:
            numbers = np.empty(0)
        is_complete = len(numbers) == len(items) == count
        in_range = (numbers >= least) & (numbers <= most)
        if not (is_complete and in_range.all()):
            amount = "a number" if count == 1 else f"a list of {count} numbers"
            raise ArmsightError(f"{self._path}: {key} must be {amount} from {least:g} to {most:g}. Check the unit.")
        return numbers

    def number(self, key: str, least: float, most: float, default: float | None = None) -> float:
        if default is not None and key not in self._values:
            return default
        return float(self.numbers(key, 1, least, most)[0])

    def pose(self, thing: str) -> Array:
        turn = Rotation.from_euler("xyz", self.numbers(f"{thing}_rpy_deg", 3, -360, 360), degrees=True)
        return transform(turn.as_rotvec(), self.numbers(f"{thing}_xyz", 3, -10, 10))

    def _need(self, key: str) -> Any:
        if not self._values.get(key):
            raise ArmsightError(f"{self._path} lacks {key}. `armsight servo cell --out DIR` writes an example.")
        return self._values[key]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
