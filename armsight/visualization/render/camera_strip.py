"""Draw each camera's latest frame with its snakes, side by side."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.values import Array, Interpretation
from armsight.visualization.palette import NEAR_BLACK, predicate_colours
from armsight.visualization.render.overlay import draw_interpretation, draw_label, resized


class CameraStrip:
    """One picture of all of a station's cameras, each as high as the first.

    Attributes:
        picture: RGB, shaped (height, width, 3). A camera that has given no frame yet is black.
    """

    def __init__(self, scene: StationInfo) -> None:
        height = scene.camera.height
        widths = [round(camera.width * height / camera.height) for camera in scene.cameras.values()]
        self.picture = np.zeros((height, sum(widths), 3), np.uint8)
        self._tiles = dict(zip(scene.cameras, np.split(self.picture, np.cumsum(widths)[:-1], axis=1), strict=True))
        self._colours = predicate_colours(scene.predicates)

    def draw(self, images: Mapping[str, Array], seen: Interpretation) -> Array:
        """Draw one moment's frames in their places, and return the whole picture."""
        for name, image in images.items():
            tile = self._tiles[name]
            height, width, _ = tile.shape
            own = replace(seen, links=tuple(link for link in seen.links if link.camera == name))
            fitted = image if image.shape == tile.shape else resized(image, (width, height))
            drawn = draw_interpretation(fitted, own, self._colours, zoom=height / len(image))
            draw_label(drawn, name, "", NEAR_BLACK, line=1)
            tile[:] = drawn
        return self.picture
