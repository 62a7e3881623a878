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


def find_mesh(filename: str, urdf: Path) -> Path:
    """Resolve a path relative to the URDF, or a `package://` path to a package at, in or above the URDF's folder."""
    folder = urdf.resolve().parent
    if filename.startswith("package://"):
        package, _, inner = filename.removeprefix("package://").partition("/")
        places = [root / middle / inner for root in (folder, *folder.parents) for middle in (package, "")]
    else:
        places = [folder / filename.removeprefix("file://")]
    for place in places:
        if place.is_file():
            return place
    raise ArmsightError(
        f"{urdf} needs the mesh {filename}, which is not at {places[0]}. "
        "Put the meshes, or the package that holds them, beside the URDF."
    )


def load_shape(element: Any, colour: Any, urdf: Path) -> list[trimesh.Trimesh]:
    """The parts of one <visual> or <collision>, in its link's frame, each with one colour in its metadata."""
    shape = element.geometry
    if shape.box is not None:
        parts = [trimesh.creation.box(shape.box.size)]
    elif shape.cylinder is not None:
        parts = [trimesh.creation.cylinder(shape.cylinder.radius, shape.cylinder.length, sections=24)]
    elif shape.sphere is not None:
        parts = [trimesh.creation.icosphere(2, shape.sphere.radius)]
    else:
        parts = _read(find_mesh(shape.mesh.filename, urdf))
        for part in parts:
            part.apply_scale(1.0 if shape.mesh.scale is None else shape.mesh.scale)
    for part in parts:
        part.apply_transform(np.eye(4) if element.origin is None else element.origin)
        own = getattr(getattr(part.visual, "material", None), "main_color", GREY)
        part.metadata["colour"] = np.array(own[:3] if colour is None else 255 * np.array(colour[:3]), np.uint8)
    return parts


def lighten(parts: list[trimesh.Trimesh], face_budget: int, detail: float) -> tuple[Array, Array, Array]:
    """Merge a link's parts into about so many faces, none finer than `detail`: vertices, faces and their colours."""
    if not parts:
        return np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32), np.zeros((0, 3), np.uint8)
    whole = trimesh.Trimesh(
        *trimesh.util.append_faces([p.vertices for p in parts], [p.faces for p in parts]), process=False
    )
    colours = np.repeat([part.metadata["colour"] for part in parts], [len(part.faces) for part in parts], axis=0)
    whole.merge_vertices(digits_vertex=5)
    vertices, faces = np.asarray(whole.vertices), np.asarray(whole.faces)
    if len(faces) > face_budget:
        vertices, faces = _cluster(vertices, faces, detail)
        vertices, faces = fast_simplification.simplify(
            vertices / (50 * detail), faces, target_count=min(face_budget, len(faces)), agg=4
        )
        vertices *= 50 * detail
        colours = colours[KDTree(whole.triangles_center).query(vertices[faces].mean(axis=1))[1]]
    return vertices.astype(np.float32), faces.astype(np.int32), colours


def _cluster(vertices: Array, faces: Array, cell: float) -> tuple[Array, Array]:
    """Merge the vertices in each cell at the point nearest their faces' planes.

    Edge collapses alone stall on the slivers of CAD exports, and then eat into the outline instead.
    """
    key = np.array([1, 2**20, 2**40])
    cells = np.unique(np.floor(vertices / cell).astype(np.int64) @ key, return_inverse=True)[1]
    corners, count = vertices[faces], cells.max() + 1
    middles = np.column_stack([np.bincount(cells, column) / np.bincount(cells) for column in vertices.T])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    planes = normals[:, :, None] * normals[:, None] / np.linalg.norm(normals, axis=1).clip(1e-20)[:, None, None] ** 1.5
    quadrics, pulls, merged = np.zeros((count, 3, 3)), np.zeros((count, 3, 1)), cells[faces]
    for corner, owner in zip(np.moveaxis(corners, 1, 0), merged.T, strict=True):
        np.add.at(quadrics, owner, planes)
        np.add.at(pulls, owner, planes @ (corner - middles[owner])[..., None])
    quadrics += (0.02 * np.trace(quadrics, axis1=1, axis2=2) + 1e-20)[:, None, None] * np.eye(3)
    merged = merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]
    distinct = np.unique(np.sort(merged, axis=1) @ key, return_index=True)[1]
    return middles + np.linalg.solve(quadrics, pulls)[..., 0], merged[distinct]


def _read(path: Path) -> list[trimesh.Trimesh]:
    try:
        scene = trimesh.load_scene(path)
        parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    except Exception as error:  # Each format's parser raises its own kinds.
        raise ArmsightError(f"{path} cannot be read as a mesh ({error}). Export it as STL, DAE or OBJ.") from error
    if not parts:
        raise ArmsightError(f"{path} holds no triangles. Export it again as STL, DAE or OBJ.")
    return parts
