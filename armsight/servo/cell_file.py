"""A cell's description: one YAML file that names a URDF and two camera files."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from armsight.errors import ArmsightError
from armsight.geometry.transforms import transform
from armsight.geometry.urdf import load_arm
from armsight.recordings.camera_file import read_camera, write_camera
from armsight.recordings.text_files import parse_yaml, read_text
from armsight.servo.task import MAX_JOINTS
from armsight.simulation.cell import Cell, chain_of, rectangle
from armsight.simulation.cells import IRB1200_URDF, block_cell
from armsight.simulation.simulator import goal_joints
from armsight.storage import new_folder
from armsight.values import Array

FORMAT_VERSION = 1
EXAMPLE = Path(__file__).with_name("cell.yaml")
_MAX_TURN_DEG = 150


def read_cell(path: Path) -> Cell:
    """Paths in the file count from its folder. The cell is tried out: the goal must be in reach and in view."""
    file = _Settings(path)
    arm = chain_of(load_arm(file.path_of("robot"), file.text("tool")))
    if len(arm.joints) > MAX_JOINTS:
        raise ArmsightError(f"{path}: {len(arm.joints)} joints move the tool. A cell may have up to {MAX_JOINTS}.")
    fixed_camera = read_camera(file.path_of("fixed_camera"))
    if fixed_camera.camera_from_base is None:
        raise ArmsightError(f"{file.path_of('fixed_camera')} has no pose. Find it with `armsight calibrate`.")
    home = file.numbers("home", len(arm.joints), -np.inf, np.inf)
    if (outside := (home < arm.lower) | (home > arm.upper)).any():
        raise ArmsightError(f"{path}: home has {arm.joint_names[outside.argmax()]} beyond its limit. Give radians.")
    width, height = file.numbers("target_size", 2, 1e-3, 5)
    across, along = file.numbers("target_spread", 2, 0, 5).tolist()
    least, greatest = sorted(file.numbers("proximities", 2, 0.02, 10).tolist())
    cell = Cell(
        name=file.text("name"),
        arm=arm,
        fixed_camera=fixed_camera,
        hand_camera=read_camera(file.path_of("hand_camera")),
        tool_from_camera=file.pose("hand_camera"),
        corners=rectangle(width, height),
        base_from_target=file.pose("target"),
        spread=(across, along),
        turn=float(np.radians(file.number("target_turn_deg", 0, _MAX_TURN_DEG))),
        goal_depth=file.number("goal_depth", 0.02, 10),
        proximities=(least, greatest),
        home=home,
        noise_px=file.number("noise_px", 0, 10, Cell.noise_px),
        latency=file.number("latency", 0, 1, Cell.latency),
        period=1 / file.number("rate_hz", 1, 1000, 1 / Cell.period),
        max_joint_speed=file.number("max_joint_speed", 0.01, 10, Cell.max_joint_speed),
    )
    if not cell.hand_camera.contains(cell.goal_px).all():
        raise ArmsightError(f"{path}: at goal_depth the target does not fit the hand camera. Raise goal_depth.")
    goal_joints(cell)
    return cell


def write_example(folder: Path, replace: bool = False) -> Path:
    """The built-in cell's files, to be edited into one's own."""
    cell = block_cell()
    with new_folder(folder, EXAMPLE.name, replace) as draft:
        for source in (EXAMPLE, IRB1200_URDF):
            (draft / source.name).write_bytes(source.read_bytes())
        write_camera(draft / "fixed_camera.yaml", cell.fixed_camera)
        write_camera(draft / "hand_camera.yaml", cell.hand_camera)
    return folder / EXAMPLE.name


class _Settings:
    def __init__(self, path: Path) -> None:
        self._path, self._values = path, parse_yaml(read_text(path), path)
        if self.number("version", 1, np.inf, FORMAT_VERSION) > FORMAT_VERSION:
            raise ArmsightError(f"{path} has a format version above {FORMAT_VERSION}. Upgrade Armsight.")
        known = parse_yaml(read_text(EXAMPLE), EXAMPLE)
        if unknown := [key for key in self._values if key not in known]:
            raise ArmsightError(f"{path} has the unknown key {unknown[0]!r}. The keys are: {', '.join(known)}.")

    def text(self, key: str) -> str:
        if not isinstance(value := self._need(key), str):
            raise ArmsightError(f"{self._path}: {key} is no text. Give one name.")
        return value

    def path_of(self, key: str) -> Path:
        return self._path.parent / Path(self.text(key)).expanduser()

    def numbers(self, key: str, count: int, least: float, most: float) -> Array:
        value = self._need(key)
        items = value if isinstance(value, list) else [value]
        try:
            numbers = np.array([float(item) for item in items if isinstance(item, str)])
        except ValueError:
            numbers = np.empty(0)
        if not len(numbers) == len(items) == count or not ((numbers >= least) & (numbers <= most)).all():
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
