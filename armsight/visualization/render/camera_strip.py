"""Draw each camera's latest frame with its snakes, side by side."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.values import Array, Interpretation
from armsight.visualization.palette import NEAR_BLACK, RGB, predicate_colours
from armsight.visualization.render.overlay import draw_interpretation, draw_label, resized


class CameraStrip:
    """One picture of all of a station's cameras, at one height.

    Args:
        scene: The station's cameras and predicates.
        height: In pixels, and the widths are then even. By default it is the first camera's.
        colours: Each predicate's colour. By default they are the station's.

    Attributes:
        picture: RGB, shaped (height, width, 3). A camera that has given no frame yet is black.
    """

    def __init__(self, scene: StationInfo, height: int | None = None, colours: Mapping[str, RGB] | None = None) -> None:
        step = 2 if height else 1
        height = height or scene.camera.height
        widths = [step * round(camera.width * height / camera.height / step) for camera in scene.cameras.values()]
        self.picture = np.zeros((height, sum(widths), 3), np.uint8)
        self._tiles = dict(zip(scene.cameras, np.split(self.picture, np.cumsum(widths)[:-1], axis=1), strict=True))
        self._cameras = scene.cameras
        self._colours = colours or predicate_colours(scene.predicates)

    def draw(self, images: Mapping[str, Array], seen: Interpretation) -> Array:
        """Draw one moment's frames in their places, and return the whole picture."""
        for name, image in images.items():
            tile = self._tiles[name]
            height, width, _ = tile.shape
            own = replace(seen, links=tuple(link for link in seen.links if link.camera == name))
            fitted = image if image.shape == tile.shape else resized(image, (width, height))
            drawn = draw_interpretation(fitted, own, self._colours, zoom=height / self._cameras[name].height)
            draw_label(drawn, name, "", NEAR_BLACK, line=1)
            tile[:] = drawn
        return self.picture
