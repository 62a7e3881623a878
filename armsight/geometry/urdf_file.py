"""Parse a URDF or xacro file as leniently as ROS does, and keep what an arm's shape and motion need."""

import io
import logging
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import yourdfpy
from lxml import etree
from scipy.spatial.transform import Rotation

from armsight.errors import ArmsightError
from armsight.geometry.packages import Packages
from armsight.geometry.xacro_file import expand_xacro

MAX_LINKS = 500
MAX_URDF_BYTES = 2**24
_OTHER_FORMATS = {"mujoco": "a MuJoCo model (MJCF)", "sdf": "a Gazebo model (SDF)", "COLLADA": "a mesh"}
_SHAPES = ("box", "cylinder", "sphere", "capsule", "mesh")
_UNUSED = ("inertial", "dynamics", "calibration", "safety_controller", "gazebo", "transmission", "ros2_control")
_HARMLESS_ERRORS = {
    "ERR_DOCUMENT_END",
    "ERR_ENTITYREF_SEMICOL_MISSING",
    "ERR_HYPHEN_IN_COMMENT",
    "ERR_INVALID_CHAR",
    "ERR_INVALID_ENCODING",
    "ERR_LT_IN_ATTRIBUTE",
    "ERR_NAME_REQUIRED",
    "ERR_RESERVED_XML_NAME",
    "ERR_UNDECLARED_ENTITY",
}
"""Breaches of XML that ROS's parser lets pass, as it does any of namespaces."""


def read_robot(path: Path, arguments: Mapping[str, str]) -> Any:
    """Read a description as yourdfpy's `Robot`.

    Each link's `visuals` are the shapes to draw, and each mesh's `filename` is the path of a file that exists.
    """
    if not path.is_file():
        raise ArmsightError(f"{path} is not a file. Give the path of the arm's URDF or xacro file.")
    if path.stat().st_size > MAX_URDF_BYTES:
        raise ArmsightError(f"{path} is over {MAX_URDF_BYTES >> 20} MiB, the most for a URDF. Check the path.")
    packages = Packages(path)
    root = _parse_xml(path.read_bytes(), path)
    if arguments or path.suffix.lower() == ".xacro" or _uses_xacro(root):
        root = _parse_xml(expand_xacro(path, arguments, packages), path)
    root = _plain_copy(root)
    root.set("name", root.get("name") or path.stem)
    _check_names(root, path)
    _keep_drawn_shapes(root, path)
    meshes = root.findall("link/visual/geometry/mesh")
    files = packages.find_meshes([mesh.get("filename", "") for mesh in meshes])
    for mesh in meshes:
        mesh.set("filename", str(files[mesh.get("filename", "")]))
    try:
        return yourdfpy.URDF.load(io.BytesIO(etree.tostring(root)), load_meshes=False, build_scene_graph=False).robot
    except Exception as error:  # yourdfpy lets all kinds through.
        raise ArmsightError(f"{path} cannot be read as a URDF ({error}). Check it with `check_urdf`.") from error


def _parse_xml(text: bytes, path: Path) -> Any:
    parser = etree.XMLParser(recover=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.lstrip() or b"<empty/>", parser)
    kind = "" if root is None else _local_name(root)
    if kind in _OTHER_FORMATS:
        raise ArmsightError(f"{path} is {_OTHER_FORMATS[kind]}. Give the arm's URDF or xacro file.")
    for error in parser.error_log.filter_from_fatals():
        if error.type_name not in _HARMLESS_ERRORS:
            cause = f"line {error.line}: {error.message.strip()}"
            raise ArmsightError(f"{path} cannot be read as a URDF ({cause}). Correct it, or copy it again.")
    if kind != "robot":
        raise ArmsightError(f"{path} cannot be read as a URDF: it has no <robot>. Give the arm's URDF or xacro file.")
    if len(root) and b"</robot" not in text.replace(b"\0", b""):  # After a harmless error, lxml does not report it.
        raise ArmsightError(f"{path} cannot be read as a URDF: it ends before </robot>. Copy it again.")
    return root


def _local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2].rpartition(":")[2]


def _uses_xacro(root: Any) -> bool:
    """A file named .urdf may be xacro all the same. What its simulator's parts hold does not count."""
    parts = [part for part in root.iterchildren(etree.Element) if _local_name(part) not in _UNUSED]
    return any(
        "xacro" in element.tag or any("${" in value or "$(arg" in value for value in element.attrib.values())
        for part in parts
        for element in part.iter(etree.Element)
    )


def _plain_copy(element: Any) -> Any:
    """A copy without the unused parts, and without other programs' extensions, unless those are shapes."""
    attributes = {key: value for key, value in element.items() if key.isidentifier()}
    copy = etree.Element(_local_name(element), attributes)
    for child in element.iterchildren(etree.Element):
        is_extension = child.prefix or ":" in child.tag.rpartition("}")[2]
        if copy.tag == "geometry" or not (is_extension or _local_name(child) in _UNUSED):
            copy.append(_plain_copy(child))
    return copy


def _check_names(root: Any, path: Path) -> None:
    count = len(root.findall("link"))
    if not count:
        raise ArmsightError(f"{path} has no links. If it holds macros or is an SRDF, give the arm's main file.")
    if count > MAX_LINKS:
        raise ArmsightError(f"{path} has {count} links; an arm's URDF must have 2 to {MAX_LINKS}.")
    for kind in ("link", "joint"):
        for name, uses in Counter(element.get("name") for element in root.findall(kind)).items():
            if uses > 1:
                raise ArmsightError(f"{path} has {uses} {kind}s called {name!r}. Give each a name of its own.")


def _keep_drawn_shapes(root: Any, path: Path) -> None:
    """Leave each link its visuals, or its collision shapes as visuals if the model has none."""
    drawn = "visual" if root.find("link/visual/geometry/*") is not None else "collision"
    for link in root.findall("link"):
        elements = link.findall(drawn)
        etree.strip_elements(link, "visual", "collision")
        for element in elements:
            element.tag = "visual"
            shape = element.find("geometry/*")
            if shape is not None and shape.tag not in _SHAPES:
                logging.warning("%s: the <%s> of link %s is no URDF shape.", path, shape.tag, link.get("name"))
            elif shape is not None:
                link.extend(_capsule_parts(element, path) if shape.tag == "capsule" else [element])
    for colour in root.findall(".//material/color"):
        if not _are_numbers(colour.get("rgba", "")):
            colour.getparent().remove(colour)


def _capsule_parts(visual: Any, path: Path) -> list[Any]:
    """A cylinder and two spheres."""
    capsule = visual.find("geometry/*")
    if visual.find("origin") is None:
        etree.SubElement(visual, "origin")
    origin = visual.find("origin")
    try:
        middle = np.array(origin.get("xyz", "0 0 0").split(), float)
        turn = Rotation.from_euler("xyz", np.array(origin.get("rpy", "0 0 0").split(), float))
        ends = middle + np.outer((-0.5, 0.5), turn.apply((0, 0, float(capsule.get("length", "")))))
    except ValueError as error:
        raise ArmsightError(f"{path} has a capsule with a bad length or origin ({error}). Correct it.") from error
    capsule.tag = "cylinder"
    parts = [visual]
    for end in ends:
        ball = deepcopy(visual)
        ball.find("geometry/*").tag = "sphere"
        ball.find("origin").set("xyz", " ".join(map(str, end)))
        parts.append(ball)
    return parts


def _are_numbers(text: str) -> bool:
    try:
        return len(np.array(text.split(), float)) >= 3
    except ValueError:
        return False
