"""A run's links.csv: a row of 2D link estimates for each camera's frame."""

import csv
import math
from collections.abc import Iterable
from typing import TextIO

from armsight.agent.run_text import DECIMALS
from armsight.agent.station_info import StationInfo
from armsight.recordings.text.tables import as_text
from armsight.values import Interpretation, LinkEstimate

_PLACE = ("x", "y")
_DETAILS = ("confidence", "direction", "var_x", "cov_xy", "var_y")


class LinkRows:
    """Writes the rows as the frames come. All links' places come first, since most readers want only those."""

    def __init__(self, file: TextIO, scene: StationInfo) -> None:
        self._file = file
        self._csv = csv.writer(file)
        self._links = [link.name for link in scene.arm.links if link.parent >= 0]
        places = [f"{link}.{name}" for link in self._links for name in _PLACE]
        details = [f"{link}.{name}" for link in self._links for name in _DETAILS]
        camera = ["camera"] if scene.named_cameras else []
        self._csv.writerow(map(as_text, ["time", *places, *camera, *details]))

    def add(self, moments: Iterable[Interpretation]) -> None:
        """Write a row for each frame of these moments."""
        self._csv.writerows(self._row(seen, camera) for seen in moments for camera in seen.cameras or ("",))
        self._file.flush()

    def _row(self, seen: Interpretation, camera: str) -> list[str]:
        found = {link.link: link for link in seen.links if link.camera == camera}
        estimates = [found.get(name) for name in self._links]
        places = [cell for link in estimates for cell in _place(link)]
        details = [cell for link in estimates for cell in _details(link)]
        named = [as_text(camera)] if camera else []
        return [f"{seen.time:.{DECIMALS}f}", *places, *named, *details]


def _place(link: LinkEstimate | None) -> list[str]:
    return [""] * len(_PLACE) if link is None else [f"{value:.3f}" for value in link.centre_px]


def _details(link: LinkEstimate | None) -> list[str]:
    if link is None:
        return [""] * len(_DETAILS)
    var_x, cov_xy, _, var_y = [math.nan] * 4 if link.covariance_px is None else link.covariance_px.ravel().tolist()
    values = (link.confidence, link.direction_rad, var_x, cov_xy, var_y)
    return [f"{value:.4g}" if math.isfinite(value) else "" for value in values]
