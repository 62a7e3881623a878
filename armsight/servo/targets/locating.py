"""Finds a target in a picture and places it in space, in one call."""

from typing import NamedTuple

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.servo.targets.depth import register
from armsight.servo.targets.finder import NotFound, Sighting, TargetFinder
from armsight.servo.targets.placement import Placement, place_by_depth, place_by_size
from armsight.values import Array


class Location(NamedTuple):
    """Where the target is in the picture and in space, as far as either is known."""

    sighting: Sighting | None
    placement: Placement | None
    reason: str
    """Why one of the two is missing. Empty if no placement was asked for."""
    depth: Array | None
    """As the colour camera sees it."""


def locate(
    finder: TargetFinder,
    picture: Array,
    camera: Camera | None = None,
    *,
    depth: Array | None = None,
    depth_camera: Camera | None = None,
    size: tuple[float, float] | None = None,
) -> Location:
    """Find the target in a picture, and place it by the depth image or, failing that, by its size.

    Args:
        finder: Knows the target's face.
        picture: uint8, grey or RGB.
        camera: The picture's camera, which a placement needs.
        depth: In metres, and aligned with the picture unless it has a `depth_camera`.
        depth_camera: The depth image's own camera.
        size: The target's width and height in metres.
    """
    if camera is None and (depth is not None or size is not None):
        raise ArmsightError("A position in space needs the colour camera's calibration. Give its camera too.")
    if depth is None and depth_camera is not None:
        raise ArmsightError("There is a depth camera, but no depth image. Give one.")
    if camera is not None and depth is not None:
        depth = register(depth, depth_camera, camera)
    sighting = finder.find(picture, camera)
    if isinstance(sighting, NotFound):
        return Location(None, None, sighting.reason, depth)
    placement: Placement | NotFound = NotFound("")
    if camera is not None and depth is not None:
        placement = place_by_depth(sighting, camera, depth)
    if camera is not None and size is not None and isinstance(placement, NotFound):
        placement = place_by_size(sighting, camera, size)
    if isinstance(placement, NotFound):
        return Location(sighting, None, placement.reason, depth)
    return Location(sighting, placement, "", depth)
