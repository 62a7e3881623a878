"""The pictures of an audit's evidence."""

from collections.abc import Mapping

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.values import Array
from armsight.visualization.palette import RGB

OUTLINE_COLOURS: dict[str, RGB] = {"logged": (255, 140, 40), "seen": (40, 200, 255), "usual view": (255, 140, 40)}
"""Orange and blue stay apart under every common kind of colour blindness."""
_LONGER_SIDE_PX = 560
_LINES_PX = {"logged": 4, "seen": 2}
"""Where the two agree, the wider one still shows."""
_MARGIN_PX = 6
"""Keeps the picture's border from being taken for the arm's outline."""
_JPEG_QUALITY = 80
_BRIGHT = 235
_MOST_GAIN = 2.5
"""A dim picture is brightened, so that the reader can see the arm under its outlines."""
_EDGE_SLOPES = (25, 60)


def evidence_picture(
    image: Array, arm: Arm, camera: Camera | None, postures: Mapping[str, Array], usual_view: Array | None = None
) -> bytes:
    """Draw on a frame, and give it as a JPEG file.

    Args:
        image: The frame, in RGB.
        arm: The arm.
        camera: The posed camera that took it, if that is known.
        postures: The joints whose outline is drawn, under `logged` or `seen`.
        usual_view: A grey picture of what this camera usually shows. Its edges are drawn.
    """
    zoom = _LONGER_SIDE_PX / max(image.shape[:2])
    size = round(zoom * image.shape[1]), round(zoom * image.shape[0])
    picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    gain = np.clip(_BRIGHT / max(np.quantile(picture[::8, ::8], 0.99), 1), 1, _MOST_GAIN)
    picture = cv2.convertScaleAbs(picture, alpha=float(gain))
    if usual_view is not None:
        enlarged = cv2.convertScaleAbs(cv2.resize(usual_view, size, interpolation=cv2.INTER_CUBIC), alpha=float(gain))
        _trace(picture, cv2.Canny(enlarged, *_EDGE_SLOPES), OUTLINE_COLOURS["usual view"], 1)
    if camera is not None:
        for word, joints in postures.items():
            mask = np.pad(link_image(arm, camera.resized(*size), joints) >= 0, _MARGIN_PX, "edge").view(np.uint8)
            _trace(picture, mask, OUTLINE_COLOURS[word], _LINES_PX[word], _MARGIN_PX)
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _trace(picture: Array, mask: Array, colour: RGB, width: int, margin: int = 0) -> None:
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=(-margin, -margin))
    cv2.drawContours(picture, contours, -1, colour, width, cv2.LINE_AA)
