"""The syntaxes of camera files, each parsed to nested settings: YAML, JSON, OpenCV's YAML and XML, and ROS's INI."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from armsight.errors import ArmsightError
from armsight.recordings.text.files import parse_yaml, read_text

_INI_SECTION = re.compile(r"^\s*\[([^\]\n]+)\]\s*$", re.MULTILINE)
_INI_ENTRY = re.compile(r"^[ \t]*([a-z][a-z _]*)\s*\n((?:\s*[-+.\d][^\n]*\n?)+)", re.MULTILINE | re.IGNORECASE)


def parse_camera_file(path: Path) -> dict[str, Any]:
    """Parse a file in whichever syntax it has, to nested settings whose values are text."""
    text = "\n".join(read_text(path).splitlines()).strip("\n")
    if text.lstrip().startswith("<"):
        return _parse_xml(text, path)
    if "image" in map(str.lower, _INI_SECTION.findall(text)):
        return _parse_ini(text)
    return parse_yaml(re.sub(r"(?m)^%YAML.*", "", text), path)  # OpenCV's `%YAML:1.0` is no valid directive.


def _parse_xml(text: str, path: Path) -> dict[str, Any]:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ArmsightError(f"{path} is not valid XML ({error}). Correct it.") from error
    settings: dict[str, Any] = {}
    for entry in root:
        parts = {part.tag: part.text for part in entry.iterfind(".//*")}
        settings[entry.tag] = parts or (entry.text or "").strip('" \n')
    return settings


def _parse_ini(text: str) -> dict[str, Any]:
    """Each camera's section follows the `[image]` section that gives its size."""
    parts = _INI_SECTION.split(re.sub(r"[#;].*", "", text))
    cameras = {}
    size = {}
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        entries = dict(_INI_ENTRY.findall(body))
        if name.lower() == "image":
            size = entries
        else:
            cameras[name] = size | entries
    return cameras
