"""Compare what shows between the fingertips with the scene that would show there if the hand were empty.

The *gap* is a slab between the two tips. It reaches a little beyond them and to both sides, so that a sheet in a shut
hand still shows. Its probes are compared with two backgrounds: the taught one, and the one that is kept up to date.
A probe that may show a finger, or the hand's shadow, is no evidence either way.
"""

from typing import NamedTuple

import cv2
import numpy as np

from armsight.geometry.camera import Camera
from armsight.geometry.jaws import Jaws
from armsight.geometry.transforms import apply
from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.snakes.appearance import NO_LINK, Rendering
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.snakes import Snakes
from armsight.values import Array

FEWEST_PIXELS = 6
"""With fewer in sight, nothing is said of the gap."""
STALE_SHARE = 0.5
"""The taught background is out of date here if this share of a ring around the gap differs from it."""

# Colours are compared by the logarithms of their channels. The mean change is the brightness, and the rest the tint.
SAME_TINT = 0.07
SAME_BRIGHTNESS = 0.3
DEEPEST_SHADOW = 0.9
_MEAN = np.full(3, 1 / 3, np.float32)
_DARK_LEVEL = np.float32(20)
"""In grey levels. It is added before the logarithm, which would otherwise magnify the noise of dark pixels."""

# Places near the tips, in finger lengths.
_ALONG = np.linspace(-0.25, 0.1, 8)
_ASIDE = np.linspace(-0.12, 0.12, 5)
_ON_FINGER = np.array([(0, -0.03), (0, -0.2)])
_RING_RADIUS = 0.6
_ACROSS = np.linspace(0.2, 0.8, 5)
"""Shares of the way from one tip to the other."""
_SLAB = np.stack(np.meshgrid(_ACROSS, _ALONG, _ASIDE), axis=-1).reshape(-1, 3)
_RING = np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.linspace(0, 2 * np.pi, 40, endpoint=False)])
_NEIGHBOURS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])[:, None]
"""A probe may match the background at any of these offsets in pixels, since the camera wobbles."""
_ARM_MARGIN = np.ones((3, 3), np.uint8)


class GapSight(NamedTuple):
    """What one camera sees between the fingertips, as shares of the probes that are in sight."""

    scene: float
    """The share that shows either background."""
    foreign: float
    """The share that shows something else, which has only just come there."""
    untaught: float | None
    """That share, and what lay there lately but not in teaching, such as an object that is yet to be lifted.

    It is None if the scene around the hand is no longer as it was taught.
    """
    unlike_ring: float
    """The share that differs from the usual colour around the gap. On a bare table there is none."""
    line_of_sight: Array
    """The unit vector from the camera to the gap, in the base frame."""


class _Match(NamedTuple):
    """For each probe, how its colour compares with what is expected."""

    is_same: Array
    may_be_shaded: Array
    """Whether it is the same, or darker by no more than a shadow."""


def look_between_fingers(
    jaws: Jaws, taught: Background, frame: FramePyramid, snakes: Snakes, fit: SnakeFit
) -> GapSight | None:
    """Look at the gap in one frame. It is None if the arm hides the gap, or if that is out of view."""
    arm = snakes.arm
    camera = snakes.camera
    rendering = fit.rendered.rendering
    camera_from_plane = camera.pose @ arm.link_poses(fit.joints)[arm.tool_link] @ jaws.link_from_plane
    tips = jaws.tips_at(fit.joints[jaws.joint])
    slab = apply(camera_from_plane, _slab(tips, jaws.length))
    near_arm = cv2.erode(rendering.links, _ARM_MARGIN) != NO_LINK

    def off_arm(points: Array) -> Array:
        pixels = _pixels(camera, points)
        return pixels[~_look_up(rendering, near_arm, pixels)]

    pixels = off_arm(slab)
    if len(set((pixels @ (1, camera.width)).tolist())) < FEWEST_PIXELS:
        return None
    colours = _colours(frame, pixels)
    as_taught = _match(colours, _around(taught, pixels))
    as_lately = _match(colours, _around(snakes.background, pixels))
    on_fingers = np.pad((tips[:, None] + _ON_FINGER * jaws.length).reshape(-1, 2), ((0, 0), (0, 1)))
    finger_colours = _look_up(rendering, rendering.image, _pixels(camera, apply(camera_from_plane, on_fingers)))
    is_finger = _match(colours, finger_colours[finger_colours[:, 3] > 0, None, :3]).is_same
    is_scene = as_taught.is_same | as_lately.is_same
    is_untaught = ~as_taught.may_be_shaded & ~is_finger
    is_foreign = is_untaught & ~as_lately.may_be_shaded

    middle = slab.mean(axis=0)
    ring = off_arm(middle + _RING * (_RING_RADIUS * jaws.length + np.linalg.norm(tips[1] - tips[0]) / 2))
    if not len(ring):
        return None
    ring_colours = _colours(frame, ring)
    is_plain = _match(colours, np.sort(ring_colours, axis=0)[None, [len(ring) // 2]]).is_same | is_finger
    is_fresh = _match(ring_colours, _around(taught, ring)).may_be_shaded.sum() > STALE_SHARE * len(ring)
    return GapSight(
        scene=float(is_scene.mean()),
        foreign=float(is_foreign.mean()),
        untaught=float(is_untaught.mean()) if is_fresh else None,
        unlike_ring=1 - float(is_plain.mean()),
        line_of_sight=middle @ camera.pose[:3, :3] / np.linalg.norm(middle),
    )


def _slab(tips: Array, finger_length: float) -> Array:
    """Return the gap's probes in the frame of the jaws' plane."""
    points = _SLAB * (0, finger_length, finger_length)
    points[:, :2] += tips[0] + _SLAB[:, :1] * (tips[1] - tips[0])
    return points


def _pixels(camera: Camera, points: Array) -> Array:
    """Return the whole pixels of those points that are inside the picture."""
    pixels = np.rint(camera.project(points[points[:, 2] > 0])).astype(np.intp)
    return pixels[((pixels > 0) & (pixels < (camera.width - 1, camera.height - 1))).all(axis=1)]


def _look_up(rendering: Rendering, plane: Array, pixels: Array) -> Array:
    """Read a plane of a rendering's window at pixels of the picture. Beyond the window, its empty edge goes on."""
    x, y = (pixels - rendering.surface.corner).clip(0, np.subtract(plane.shape[1::-1], 1)).T
    return plane[y, x]


def _colours(frame: FramePyramid, pixels: Array) -> Array:
    return _sample(frame.levels[0], pixels) * frame.gain.astype(np.float32)


def _around(background: Background, pixels: Array) -> Array:
    return _sample(background.image, pixels + _NEIGHBOURS)


def _sample(image: Array, pixels: Array) -> Array:
    return image.reshape(-1, 3).take(pixels[..., 0] + image.shape[1] * pixels[..., 1], axis=0)


def _match(colours: Array, expected: Array) -> _Match:
    """Compare colours (probes, RGB) with any of several that are expected: (choices, probes or 1, RGB)."""
    change = np.log((colours + _DARK_LEVEL) / (expected + _DARK_LEVEL))
    brightness = change @ _MEAN
    is_untinted = 3 * (change**2 @ _MEAN - brightness**2) < SAME_TINT**2
    may_be_shaded = is_untinted & (brightness < SAME_BRIGHTNESS) & (brightness > -DEEPEST_SHADOW)
    return _Match((may_be_shaded & (brightness > -SAME_BRIGHTNESS)).any(axis=0), may_be_shaded.any(axis=0))
