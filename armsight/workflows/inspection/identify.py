"""Tell what kind of file a path is, so that the right reader gets to read or refuse it."""

import codecs
import json
import re
from pathlib import Path
from typing import Literal

from armsight.errors import ArmsightError
from armsight.recordings import kinds

Kind = Literal["description", "camera", "labels", "log", "recording"]

_HEAD_BYTES = 4096
_SETTINGS_SUFFIXES = {".yaml", ".yml", ".json", ".ini"}
_CAMERA_TEXT = re.compile(r"<opencv_storage|^\s*\[image\]\s*$|\A\s*(%YAML|---|\{)", re.MULTILINE)
_MAPPING_TEXT = re.compile(r"""^(joints|units|ignore|time_unit)\s*:|"homing_offset"\s*:""", re.MULTILINE)
_MESH_SUFFIXES = {".stl", ".dae", ".obj", ".ply", ".glb", ".gltf"}


def identify(path: Path) -> Kind:
    """Tell a path's kind by its ending where that settles it, and else by how the file starts."""
    if (path / "station.json").exists():
        raise ArmsightError(f"{path} is a station. Open its report.html, or inspect its camera.yaml.")
    if (path / "run.json").exists():
        raise ArmsightError(f"{path} is a run. Open it with `armsight view`.")
    if path.is_dir():
        return "recording"
    kinds.check_file(path)
    suffix = path.suffix.lower()
    if suffix in (".urdf", ".xacro"):
        return "description"
    if suffix in _MESH_SUFFIXES:
        raise ArmsightError(f"{path} is a mesh. Inspect the URDF that names it.")
    if kinds.is_video(path) or kinds.is_picture(path) or kinds.is_bag(path):
        return "recording"
    if suffix in (".csv", ".tsv"):
        return "labels" if path.name.lower().endswith(".labels.csv") else "log"
    for folder in path.resolve().parents[:3]:
        if kinds.is_lerobot(folder) and path.resolve().relative_to(folder).parts[0] in ("meta", "data"):
            raise ArmsightError(f"{path} is part of a LeRobot data set. Inspect the folder {folder}.")
    if path.name == "metadata.yaml" and kinds.is_bag(path.parent):
        raise ArmsightError(f"{path} is part of a bag. Inspect the folder {path.parent}.")
    return _by_content(path)


def _by_content(path: Path) -> Kind:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if b"\0" in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "recording"
    text = head.decode(json.detect_encoding(head), "replace")
    if _MAPPING_TEXT.search(text):
        raise ArmsightError(f"{path} looks like a mapping file. Inspect a log with --robot, and give it as --mapping.")
    if path.suffix.lower() in _SETTINGS_SUFFIXES or _CAMERA_TEXT.search(text):
        return "camera"
    return "description" if text.lstrip().startswith("<") else "log"
