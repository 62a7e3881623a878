"""A drawing of an arm to scale, by which to check its description."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from armsight.geometry.arm import Arm
from armsight.geometry.raster import fill
from armsight.values import Array
from armsight.visualization.report.figures import add_legend, as_png

_SIDE_PX = 900
_MARGIN = 1.15
_MOST_NAMED = 20
"""After so many links the colours come round again."""
_VIEWS = {"From the side (-y)": (0, 2), "From the front (+x)": (1, 2), "From above (+z)": (0, 1)}
"""The base frame's axes that run to the right and upwards."""
_TOWARDS_LIGHT = np.array([-0.35, 0.5, 0.79])
_EYE_DISTANCE = 10.0
"""In sides of the view. It only orders the faces, since the projection is parallel."""
_TOOL_MARK: dict[str, Any] = {"marker": "+", "markersize": 14, "markeredgewidth": 2, "color": "black", "linestyle": ""}
_JOINT_MARK: dict[str, Any] = {
    "marker": "o",
    "markersize": 5,
    "markerfacecolor": "white",
    "color": "black",
    "linestyle": "",
}


def draw_arm(arm: Arm) -> bytes:
    """Draw three views of the arm with every joint at zero, each link in a colour of its own, as a PNG file."""
    joints = np.zeros(len(arm.joints))
    vertices = arm.vertices(joints)
    origins = arm.link_poses(joints)[1:, :3, 3]
    tool = arm.tool_pose(joints)[:3, 3]
    points = np.vstack([vertices, origins, tool])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    side = _MARGIN * np.ptp(points, axis=0).max()
    dark_then_pale = np.r_[0:20:2, 1:20:2]
    shades = colormaps["tab20"](dark_then_pale)[:, :3]
    colours = shades[np.arange(len(arm.links)) % len(shades)]

    figure = Figure(figsize=(15, 6.2), layout="constrained")
    figure.suptitle(f"{arm.name}, with every joint at zero", parse_math=False)
    for axes, (title, (right, up)) in zip(figure.subplots(1, 3), _VIEWS.items(), strict=True):
        view = np.eye(3)[[right, up]]
        view = np.vstack([view, np.cross(*view)])
        picture = _shade(arm, (vertices - centre) @ view.T / side, colours)
        extent = (centre[[right, up], None] + (-side / 2, side / 2)).ravel()
        axes.imshow(picture, extent=extent, origin="lower", zorder=2)
        axes.plot(origins[:, right], origins[:, up], zorder=3, **_JOINT_MARK)
        axes.plot(tool[right], tool[up], zorder=4, **_TOOL_MARK)
        axes.set(title=title, xlabel=f"{'xyz'[right]} (m)", ylabel=f"{'xyz'[up]} (m)")
        axes.grid(color="0.9")
    _add_legend(figure, arm, colours)
    return as_png(figure)


def _shade(arm: Arm, vertices: Array, colours: Array) -> Array:
    """Give RGBA rows from the bottom up, of `vertices` whose x and y span -0.5 to 0.5, and whose z faces the viewer."""
    pixels = np.ascontiguousarray((vertices[:, :2] + 0.5) * _SIDE_PX - 0.5)
    faces, _ = fill(pixels, _EYE_DISTANCE - vertices[:, 2], arm.mesh.faces, _SIDE_PX, _SIDE_PX)
    a, b, c = np.moveaxis(vertices[arm.mesh.faces], 1, 0)
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    light = 0.5 + 0.5 * (normals @ _TOWARDS_LIGHT).clip(0, 1)
    paints = np.column_stack([colours[arm.mesh.face_links] * light[:, None], np.ones(len(light))])
    paints = np.vstack([paints, np.zeros(4)])  # Pixels that show no face have the index -1.
    return (255 * paints).astype(np.uint8)[faces]


def _add_legend(figure: Figure, arm: Arm, colours: Array) -> None:
    shown = range(min(len(arm.links), _MOST_NAMED))
    handles = [*(Patch(color=colours[i]) for i in shown), Line2D([], [], **_JOINT_MARK), Line2D([], [], **_TOOL_MARK)]
    names = [*(arm.links[i].name for i in shown), "a joint", f"the tool, {arm.tool}"]
    add_legend(figure, handles, names, loc="outside lower center", ncols=6)
