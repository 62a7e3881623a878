"""A URDF's shapes as light triangle meshes."""

from pathlib import Path
from typing import Any

import fast_simplification
import numpy as np
import trimesh
from scipy.spatial import KDTree

from armsight.errors import ArmsightError
from armsight.values import Array

GREY = (190, 190, 190)
_Z_UP_FROM_Y_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
_EMPTY_STL_BYTES = (80, 84)
"""A header alone, which CAD exporters write for a link that is only a frame."""
_SIMPLIFIER_UNIT = 50
"""In details. The simplifier's thresholds are absolute, so it is given lengths in this unit."""
_PULL_TO_MIDDLE = 0.02
"""A merged vertex is held near its cell's middle by this share of its planes' weight, in case they are parallel."""


def load_shape(element: Any, colour: Any, urdf: Path) -> list[trimesh.Trimesh]:
    """Load the parts of one <visual>, in its link's frame. Each has its colour and its mesh file in its metadata."""
    shape = element.geometry
    try:
        parts = _parts(shape)
        for part in parts:
            part.apply_transform(np.eye(4) if element.origin is None else element.origin)
    except (ValueError, IndexError) as error:
        raise ArmsightError(f"{urdf} has a shape with a bad size or scale ({error}). Correct it.") from error
    for part in parts:
        own = getattr(getattr(part.visual, "material", None), "main_color", GREY)
        part.metadata["colour"] = np.array(own[:3] if colour is None else 255 * np.clip(colour[:3], 0, 1), np.uint8)
        part.metadata["mesh"] = None if shape.mesh is None else shape.mesh.filename
    return [part for part in parts if len(part.faces)]


def lighten(parts: list[trimesh.Trimesh], face_budget: int, detail: float) -> tuple[Array, Array, Array]:
    """Merge a link's parts into one mesh of about `face_budget` faces, none finer than `detail` metres.

    Returns:
        The vertices, the faces, and the faces' colours.
    """
    if not parts:
        return np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32), np.zeros((0, 3), np.uint8)
    joined = trimesh.util.append_faces([part.vertices for part in parts], [part.faces for part in parts])
    whole = trimesh.Trimesh(*joined, process=False)
    colours = np.repeat([part.metadata["colour"] for part in parts], [len(part.faces) for part in parts], axis=0)
    whole.merge_vertices(digits_vertex=5)
    vertices = np.asarray(whole.vertices)
    faces = np.asarray(whole.faces)
    if len(faces) > face_budget:
        vertices, faces = _cluster(vertices, faces, detail)
        unit = _SIMPLIFIER_UNIT * detail
        count = min(face_budget, len(faces))
        vertices, faces = fast_simplification.simplify(vertices / unit, faces, target_count=count, agg=4)
        vertices *= unit
        _, nearest = KDTree(whole.triangles_center).query(vertices[faces].mean(axis=1))
        colours = colours[nearest]
    return vertices.astype(np.float32), faces.astype(np.int32), colours


def _cluster(vertices: Array, faces: Array, cell: float) -> tuple[Array, Array]:
    """Merge the vertices in each cell at the point nearest their faces' planes.

    Edge collapses alone stall on the slivers of CAD exports, and then eat into the outline instead.
    """
    key = np.array([1, 2**20, 2**40])
    cells = np.unique(np.floor(vertices / cell).astype(np.int64) @ key, return_inverse=True)[1]
    corners = vertices[faces]
    count = cells.max() + 1
    middles = np.column_stack([np.bincount(cells, column) / np.bincount(cells) for column in vertices.T])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    planes = normals[:, :, None] * normals[:, None] / np.linalg.norm(normals, axis=1).clip(1e-20)[:, None, None] ** 1.5
    quadrics = np.zeros((count, 3, 3))
    pulls = np.zeros((count, 3, 1))
    merged = cells[faces]
    for corner, owner in zip(np.moveaxis(corners, 1, 0), merged.T, strict=True):
        np.add.at(quadrics, owner, planes)
        np.add.at(pulls, owner, planes @ (corner - middles[owner])[..., None])
    quadrics += (_PULL_TO_MIDDLE * np.trace(quadrics, axis1=1, axis2=2) + 1e-20)[:, None, None] * np.eye(3)
    merged = merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]
    distinct = np.unique(np.sort(merged, axis=1) @ key, return_index=True)[1]
    return middles + np.linalg.solve(quadrics, pulls)[..., 0], merged[distinct]


def _parts(shape: Any) -> list[trimesh.Trimesh]:
    if shape.box is not None:
        return [trimesh.creation.box(shape.box.size)]
    if shape.cylinder is not None:
        return [trimesh.creation.cylinder(shape.cylinder.radius, shape.cylinder.length, sections=24)]
    if shape.sphere is not None:
        return [trimesh.creation.icosphere(2, shape.sphere.radius)]
    scale = 1.0 if shape.mesh.scale is None else shape.mesh.scale
    return [part.apply_scale(scale) for part in _read(Path(shape.mesh.filename))]


def _read(path: Path) -> list[trimesh.Trimesh]:
    """A file's parts as RViz places them: in the unit that the file states, and glTF turned from y up to z up."""
    suffix = path.suffix.lower()
    if suffix == ".stl" and path.stat().st_size in _EMPTY_STL_BYTES:
        return []
    try:
        scene = trimesh.load_scene(path)
        parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
        for part in parts:
            part.apply_scale(trimesh.units.unit_conversion(part.units or scene.units or "meters", "meters"))
            if suffix in (".gltf", ".glb"):
                part.apply_transform(_Z_UP_FROM_Y_UP)
    except Exception as error:  # Each format's parser raises its own kinds.
        raise ArmsightError(f"{path} cannot be read as a mesh ({error}). Export it as STL, DAE or OBJ.") from error
    if not parts:
        raise ArmsightError(f"{path} holds no triangles. Export it again as STL, DAE or OBJ.")
    return parts
