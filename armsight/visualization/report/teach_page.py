"""The pictures and the page of teach's report."""

import base64
import io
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

_TILE_PX = 480
_STYLE = """body {font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em}
img {max-width: 100%} td, th {padding: 2px 14px; text-align: right} td:first-child, th:first-child {text-align: left}
.warning {background: #fff1d6; border-left: 4px solid #e69f00; padding: 6px 10px}"""


def page(
    sentences: Sequence[str], warnings: Sequence[str], table: str, outlines: str, errors: str, arsom: str | None
) -> str:
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>Armsight station</title><style>{_STYLE}</style>',
        "<h1>Armsight station</h1>",
        *(f"<p>{escape(sentence)}</p>" for sentence in sentences),
        *(f'<p class="warning">{escape(warning)}</p>' for warning in warnings),
        "<h2>Outlines</h2><p>Magenta is the arm where the joint log puts it: it must hug the arm in every picture. "
        f"The other lines are the snakes, which were not told the log.</p>{outlines}",
        "<h2>Errors against the joint log</h2><p>The networks never trained on the frames that were held back.</p>",
        table,
        errors,
        f"<h2>The ARSOM</h2>{arsom}" if arsom else "",
    ]
    return "\n".join(parts)


def joint_table(arm: Arm, taught: Array, errors: Mapping[str, Array]) -> str:
    rows = [["Joint", "Range taught", *(f"{name}: mean error" for name in errors)]]
    means = [np.ma.masked_invalid(group).mean(axis=0).filled(np.nan) for group in errors.values()]
    for index, joint in enumerate(arm.joints):
        scale, unit = (1000, " mm") if joint.slides else (180 / np.pi, "°")
        rows.append([joint.name, *(f"{scale * column[index]:.2f}{unit}" for column in (taught, *means))])
    tags = ["th"] + ["td"] * len(arm.joints)
    cells = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=True))
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def outlines(scene: StationInfo, frames: Sequence[tuple[Array, Interpretation, Array]]) -> str:
    camera = scene.camera.resized(_TILE_PX, round(_TILE_PX * scene.camera.height / scene.camera.width))
    colours, tiles = predicate_colours(scene.predicates), []
    for image, seen, truth in frames:
        tile, zoom = resized(image, (camera.width, camera.height)), _TILE_PX / scene.camera.width
        tile = draw_interpretation(tile, seen, colours, not seen.posture, zoom=zoom)
        mask = (link_image(scene.arm, camera, truth) >= 0).view(np.uint8)
        tile[cv2.dilate(mask, np.ones((3, 3), np.uint8)) > mask] = (255, 0, 255)
        tiles.append(tile)
    tiles += [np.full((camera.height, camera.width, 3), 255, np.uint8)] * (-len(tiles) % 3 if tiles else 3)
    sheet = np.vstack([np.hstack(tiles[start : start + 3]) for start in range(0, len(tiles), 3)])
    return _image(cv2.imencode(".jpg", sheet[..., ::-1])[1].tobytes(), "jpeg")


def error_plot(tool_errors: Array, held_back: Array) -> str:
    figure = Figure((11, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Rehearsed frame", ylabel="Tool error (mm)")
    for label, chosen, colour in (("Trained on", ~held_back, "#0072b2"), ("Held back", held_back, "#d55e00")):
        axes.plot(np.flatnonzero(chosen), 1000 * tool_errors[chosen], ".", color=colour, markersize=4, label=label)
    lost = np.flatnonzero(np.isnan(tool_errors))
    axes.plot(lost, np.zeros(len(lost)), "kx", label="Lost", clip_on=False)
    axes.set_ylim(0)
    figure.legend(loc="outside right upper", frameon=False)
    return _plot(figure)


def map_plot(scene: StationInfo, training_errors: Sequence[float]) -> str:
    figure, colours = Figure((11, 4), layout="constrained"), predicate_colours(scene.predicates)
    training, units = figure.subplots(1, 2)
    training.plot(training_errors, color="#0072b2")
    training.set(title="Training error", xlabel="Epoch", ylabel="RMS mismatch of the winning unit", ylim=0)
    units.imshow(np.array([colours[name] for name in scene.unit_predicates], np.uint8).reshape(*scene.map_shape, 3))
    units.set(title="Units by predicate", xticks=[], yticks=[])
    patches = [Patch(color=tuple(np.divide(colour, 255))) for colour in colours.values()]
    for text in figure.legend(patches, list(colours), loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    return _plot(figure)


def _plot(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png")
    return _image(buffer.getvalue(), "png")


def _image(data: bytes, kind: str) -> str:
    return f'<img alt="" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'
