"""Find a flat target in pictures, from one reference picture of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.servo.targets.alignment import MIN_SIDE_PX, Aligner
from armsight.servo.targets.keypoints import MIN_MATCHES, KeypointMatcher
from armsight.servo.targets.outline import UNIT_SQUARE, TargetOutline, straightened
from armsight.values import Array

MAX_SIDE_PX = 10_000
MIN_AGREEMENT = 0.4
"""The least share of the reference that must look alike in the picture."""
MAX_DEVIATION = 0.005
"""Of a corner, as a share of the target's mean side."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """Where a picture shows the target, and how sure that is."""

    outline: TargetOutline
    matches: int
    """The keypoint matches that agreed on it; 0 where it was followed from the picture before."""
    agreement: float
    """The share of the reference that looks alike in the picture. The rest is hidden, outside it or unlike."""
    deviation_px: float
    """The least certain corner's standard deviation, from the scatter of the fit."""
    seen_px: Array
    """Pixels (n, 2) that show the target itself, and nothing that hides it."""

    @property
    def corners_px(self) -> Array:
        """(4, 2) as (x, y): the reference's top left, top right, bottom right and bottom left, even if hidden."""
        return self.outline.pixels(UNIT_SQUARE)

    @property
    def centre_px(self) -> Array:
        """The middle of the target's face, as (x, y)."""
        return self.outline.pixels(np.array([0.5, 0.5]))


@dataclass(frozen=True)
class NotFound:
    """Why the target was not found, or could not be placed in space."""

    reason: str


class TargetFinder:
    """Finds one flat, textured target in pictures.

    Args:
        reference: Shows the target's face square on, cropped to its edges. Like all pictures here it is uint8, and
            grey or RGB.
        detector: `sift` or `orb`.

    Raises:
        ArmsightError: The reference has too little texture to be found.
    """

    def __init__(self, reference: Array, detector: str = "sift") -> None:
        grey = _grey(reference, "reference picture")
        self._matcher = KeypointMatcher(grey, detector)
        self._aligner = Aligner(grey)
        count = len(self._matcher.front.places)
        if count < 2 * MIN_MATCHES:
            raise ArmsightError(
                f"The reference picture has {count} keypoints, and {2 * MIN_MATCHES} are needed. "
                "Use a larger, sharper picture of a face with print or texture on it."
            )

    def find(
        self, picture: Array, camera: Camera | None = None, last: Sighting | NotFound | None = None
    ) -> Sighting | NotFound:
        """Find the target in a picture.

        Args:
            picture: Shaped (height, width) or (height, width, 3).
            camera: The picture's camera, to allow for the lens's distortion.
            last: In a control loop, the answer for the picture before. The target is followed from there, which is
                far quicker, and is searched for only if that fails.
        """
        grey = _grey(picture, "picture")
        if camera is not None and grey.shape != (camera.height, camera.width):
            raise ArmsightError(
                f"The picture is {grey.shape[1]}x{grey.shape[0]}, but its camera is {camera.width}x{camera.height}. "
                "Use the camera file of this picture."
            )
        if isinstance(last, Sighting):
            followed = self._confirm(grey, TargetOutline(last.outline.picture_from_target, camera), 0)
            if isinstance(followed, Sighting):
                return followed
        scene = self._matcher.keypoints(grey)
        refusal = None
        for guess in self._matcher.guesses(scene._replace(places=straightened(scene.places, camera))):
            answer = self._confirm(grey, TargetOutline(guess.picture_from_target, camera), guess.matches)
            if isinstance(answer, Sighting):
                return answer
            refusal = refusal or answer
        return refusal or NotFound("no keypoints of the picture match the reference in any one place")

    def _confirm(self, grey: Array, outline: TargetOutline, matches: int) -> Sighting | NotFound | None:
        aligned = self._aligner.align(grey, outline)
        if aligned is None or not aligned.outline.is_possible(MIN_SIDE_PX, np.inf):
            return None
        if aligned.agreement < MIN_AGREEMENT:
            return NotFound(
                f"the best place looks like {aligned.agreement:.0%} of the reference, and {MIN_AGREEMENT:.0%} is needed"
            )
        if aligned.deviation_px > MAX_DEVIATION * aligned.outline.sides_px.mean():
            return NotFound(f"the part in view leaves a corner uncertain by {aligned.deviation_px:.1f} px")
        seen_px = aligned.outline.pixels(aligned.seen) if len(aligned.seen) else aligned.seen
        return Sighting(aligned.outline, matches, aligned.agreement, aligned.deviation_px, seen_px)


def _grey(picture: Array, name: str) -> Array:
    if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (3,)):
        raise ArmsightError(f"The {name} is {picture.dtype} {picture.shape}. Pass uint8, (h, w) or (h, w, 3).")
    height, width = picture.shape[:2]
    if min(height, width) < MIN_SIDE_PX or max(height, width) > MAX_SIDE_PX:
        raise ArmsightError(f"The {name} is {width}x{height}. Each side must be {MIN_SIDE_PX} to {MAX_SIDE_PX} px.")
    return np.ascontiguousarray(picture) if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
