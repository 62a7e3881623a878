"""A rough place for the target: keypoints, Lowe's ratio test and a robust homography."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from armsight.errors import ChoiceError
from armsight.geometry.transforms import transform
from armsight.servo.targets.outline import UNIT_SQUARE
from armsight.values import Array

RATIO = 0.8
"""Lowe's: a match must be nearer than this share of the second best."""
MIN_MATCHES = 6
"""A homography takes four, and the rest check it."""
TOLERANCE_PX = 3.0
MAX_SCENE_PIXELS = 1920 * 1080
MAX_REFERENCE_PIXELS = 640 * 480
SLANT = 0.5
"""The cosine of the 60 degrees from which the reference is also viewed."""
SLANT_DIRECTIONS = 6

DETECTORS: dict[str, Callable[[int], Any]] = {
    "sift": lambda most: cv2.SIFT_create(most, contrastThreshold=0.03, enable_precise_upscale=True),
    "orb": lambda most: cv2.ORB_create(most, edgeThreshold=15, fastThreshold=10),
}
MAX_SCENE_KEYPOINTS = 10_000
MAX_REFERENCE_KEYPOINTS = 1500
CLAHE_CLIP_LIMIT = 3.0
CLAHE_TILES = (4, 4)


class Keypoints(NamedTuple):
    """The keypoints of one picture: their places (n, 2) as (x, y), and a descriptor for each."""

    places: Array
    descriptors: Array


class Guess(NamedTuple):
    """A rough place for the target, with the number of matches that agree on it."""

    picture_from_target: Array
    """A homography from the unit square, which stands for the reference picture."""
    matches: int


class KeypointMatcher:
    """Matches pictures to one grey reference."""

    def __init__(self, reference: Array, detector: str) -> None:
        if detector not in DETECTORS:
            message = f"There is no detector named {detector!r}. Choose one of: {', '.join(DETECTORS)}."
            raise ChoiceError(message, "detector", DETECTORS)
        self._create = DETECTORS[detector]
        self._norm = self._create(1).defaultNorm()
        self._reference = _shrunk(reference, MAX_REFERENCE_PIXELS)
        self.front = self._view(np.eye(2))

    def keypoints(self, grey: Array) -> Keypoints:
        """Detect the keypoints of a grey picture, in its pixels.

        Contrast is evened out first, since the detectors' thresholds would pass over a target in the shade.
        """
        small = _shrunk(grey, MAX_SCENE_PIXELS)
        evened = cv2.createCLAHE(CLAHE_CLIP_LIMIT, CLAHE_TILES).apply(small)
        places, descriptors = self._detect(evened, MAX_SCENE_KEYPOINTS)
        scale = np.divide(grey.shape, small.shape)[::-1]
        return Keypoints((places + 0.5) * scale - 0.5, descriptors)

    def guesses(self, scene: Keypoints) -> Iterator[Guess]:
        """Yield places for the target, from the reference as it is and then from slanted views of it."""
        yield from self._guess(self.front, scene)
        for view in self._slanted:
            yield from self._guess(view, scene)

    @cached_property
    def _slanted(self) -> list[Keypoints]:
        turns = np.arange(SLANT_DIRECTIONS) * np.pi / SLANT_DIRECTIONS
        return [self._view(np.diag([SLANT, 1]) @ transform((0, 0, turn))[:2, :2]) for turn in turns]

    def _guess(self, view: Keypoints, scene: Keypoints) -> Iterator[Guess]:
        if min(len(view.places), len(scene.places)) < MIN_MATCHES:
            return
        # Each scene keypoint chooses among the reference's, so that a second copy of the target spoils no ratio.
        pairs = cv2.BFMatcher(self._norm).knnMatch(scene.descriptors, view.descriptors, k=2)
        kept = [best for best, second in pairs if best.distance < RATIO * second.distance]
        kept.sort(key=lambda match: match.distance)
        source = view.places[[m.trainIdx for m in kept]]
        seen = scene.places[[m.queryIdx for m in kept]]
        distinct = np.unique(source, axis=0, return_index=True)[1]
        if len(distinct) < MIN_MATCHES:
            return
        source = source[distinct]
        seen = seen[distinct]
        homography, agree = cv2.findHomography(source, seen, cv2.RANSAC, TOLERANCE_PX)
        if homography is not None and agree.sum() >= MIN_MATCHES:
            yield Guess(homography, int(agree.sum()))
        # A few matches close together leave perspective loose, and an affine map is then the better start.
        affine, agree = cv2.estimateAffine2D(source, seen, ransacReprojThreshold=TOLERANCE_PX)
        if affine is not None and agree.sum() >= MIN_MATCHES:
            yield Guess(np.vstack([affine, [0, 0, 1]]), int(agree.sum()))

    def _view(self, squeeze: Array) -> Keypoints:
        """The keypoints of the reference under a linear map, placed in the unit square."""
        size = np.array(self._reference.shape[::-1])
        corners = UNIT_SQUARE * (size - 1) @ squeeze.T
        shift = -corners.min(axis=0)
        warp = np.column_stack([squeeze, shift])
        shape = np.ceil(np.ptp(corners, axis=0) + 1).astype(int).tolist()
        picture = cv2.warpAffine(self._reference, warp, shape, borderMode=cv2.BORDER_REPLICATE)
        places, descriptors = self._detect(picture, MAX_REFERENCE_KEYPOINTS)
        places = ((places - shift) @ np.linalg.inv(squeeze).T + 0.5) / size
        inside = ((places > 0) & (places < 1)).all(axis=1)
        return Keypoints(places[inside], descriptors[inside])

    def _detect(self, grey: Array, most: int) -> Keypoints:
        found, descriptors = self._create(most).detectAndCompute(grey, None)
        if not found:
            return Keypoints(np.zeros((0, 2)), np.zeros((0, 1)))
        return Keypoints(np.array([keypoint.pt for keypoint in found]), descriptors)


def _shrunk(grey: Array, most_pixels: int) -> Array:
    scale = np.sqrt(most_pixels / grey.size)
    return grey if scale >= 1 else cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
