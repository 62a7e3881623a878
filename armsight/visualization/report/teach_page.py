"""The HTML page of teach's report. Its images are inside it, so that it is one file."""

import base64
from collections.abc import Mapping, Sequence
from html import escape

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from armsight.agent.station_info import StationInfo
from armsight.geometry.arm import Arm
from armsight.geometry.raster import link_image
from armsight.values import Array, Interpretation
from armsight.visualization.palette import predicate_colours
from armsight.visualization.render.overlay import draw_interpretation, resized
from armsight.visualization.report.figures import add_legend, as_png
from armsight.visualization.units import display_unit

_TILE_PX = 480
_TILES_ACROSS = 3
_MAGENTA = (255, 0, 255)
_STYLE = """body {font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em}
img {max-width: 100%} td, th {padding: 2px 14px; text-align: right} td:first-child, th:first-child {text-align: left}
.warning {background: #fff1d6; border-left: 4px solid #e69f00; padding: 6px 10px}"""


def page(sentences: Sequence[str], warnings: Sequence[str], sections: Sequence[str], arsom: str | None) -> str:
    """Put the page together. The sentences and the warnings are plain text, and the rest is HTML from this module."""
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>Armsight station</title><style>{_STYLE}</style>',
        "<h1>Armsight station</h1>",
        *(f"<p>{escape(sentence)}</p>" for sentence in sentences),
        *(f'<p class="warning">{escape(warning)}</p>' for warning in warnings),
        *sections,
        f"<h2>The ARSOM</h2>{arsom}" if arsom else "",
    ]
    return "\n".join(parts)


def camera_section(name: str, table: str, outlines: str, errors: str) -> str:
    """Put together what the page shows of one camera. A station's only camera has no name."""
    of_camera = f" of camera {escape(name)}" if name else ""
    parts = [
        f"<h2>Outlines{of_camera}</h2><p>Magenta is the arm where the joint log puts it: it must hug the arm in every "
        f"picture. The other lines are the snakes, which were not told the log.</p>{outlines}",
        f"<h2>Errors{of_camera} against the joint log</h2>"
        "<p>The networks never trained on the frames that were held back.</p>",
        table,
        errors,
    ]
    return "\n".join(parts)


def joint_table(arm: Arm, taught: Array, errors: Mapping[str, Array]) -> str:
    """Make the table of each joint's taught range and mean errors.

    Args:
        arm: The arm.
        taught: The range that each joint covered, in radians or metres.
        errors: For each named group of frames, the absolute errors of shape (frames, joints), NaN where lost.
    """
    rows = [_table_row("th", ["Joint", "Range taught", *(f"{name}: mean error" for name in errors)])]
    means = [np.ma.masked_invalid(group).mean(axis=0).filled(np.nan) for group in errors.values()]
    for index, joint in enumerate(arm.joints):
        scale, unit = display_unit(joint)
        figures = [f"{scale * column[index]:.2f}{unit}" for column in (taught, *means)]
        rows.append(_table_row("td", [joint.name, *figures]))
    return f"<table>{''.join(rows)}</table>"


def outlines(scene: StationInfo, frames: Sequence[tuple[Array, Interpretation, Array]]) -> str:
    """Make a sheet of frames, each an (image, interpretation, logged joints), with the snakes and the log's outline."""
    zoom = _TILE_PX / scene.camera.width
    camera = scene.camera.resized(_TILE_PX, round(_TILE_PX * scene.camera.height / scene.camera.width))
    colours = predicate_colours(scene.predicates)
    tiles = []
    for image, seen, logged in frames:
        tile = resized(image, (camera.width, camera.height))
        tile = draw_interpretation(tile, seen, colours, banner=not seen.posture, zoom=zoom)
        mask = (link_image(scene.arm, camera, logged) >= 0).view(np.uint8)
        tile[cv2.dilate(mask, np.ones((3, 3), np.uint8)) > mask] = _MAGENTA
        tiles.append(tile)
    while not tiles or len(tiles) % _TILES_ACROSS:
        tiles.append(np.full((camera.height, camera.width, 3), 255, np.uint8))
    rows = [np.hstack(tiles[start : start + _TILES_ACROSS]) for start in range(0, len(tiles), _TILES_ACROSS)]
    _, jpeg = cv2.imencode(".jpg", np.vstack(rows)[..., ::-1])
    return _image(jpeg.tobytes(), "jpeg")


def error_plot(tool_errors: Array, held_back: Array) -> str:
    """Plot each frame's tool error, given in metres and NaN where lost, and mark the frames that were held back."""
    figure = Figure((11, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Rehearsed frame", ylabel="Tool error (mm)")
    for label, chosen, colour in (("Trained on", ~held_back, "#0072b2"), ("Held back", held_back, "#d55e00")):
        axes.plot(np.flatnonzero(chosen), 1000 * tool_errors[chosen], ".", color=colour, markersize=4, label=label)
    lost = np.flatnonzero(np.isnan(tool_errors))
    axes.plot(lost, np.zeros(len(lost)), "kx", label="Lost", clip_on=False)
    axes.set_ylim(0)
    figure.legend(loc="outside right upper", frameon=False)
    return _image(as_png(figure), "png")


def map_plot(scene: StationInfo, training_errors: Sequence[float]) -> str:
    """Plot the ARSOM's error by epoch, and its units in their predicates' colours."""
    figure = Figure((11, 4), layout="constrained")
    colours = predicate_colours(scene.predicates)
    training, units = figure.subplots(1, 2)
    training.plot(training_errors, color="#0072b2")
    training.set(title="Training error", xlabel="Epoch", ylabel="RMS mismatch of the winning unit", ylim=0)
    unit_colours = np.array([colours[name] for name in scene.unit_predicates], np.uint8)
    units.imshow(unit_colours.reshape(*scene.map_shape, 3))
    units.set(title="Units by predicate", xticks=[], yticks=[])
    patches = [Patch(color=tuple(np.divide(colour, 255))) for colour in colours.values()]
    add_legend(figure, patches, list(colours), loc="outside right upper")
    return _image(as_png(figure), "png")


def _table_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _image(data: bytes, kind: str) -> str:
    return f'<img alt="" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'
