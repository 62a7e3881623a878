"""Before the arm is sought: is this the taught scene, lit, and through the taught camera?"""

from typing import NamedTuple

import cv2
import numpy as np

from armsight.perception.background import UNMOVED, Framing, Pyramid
from armsight.perception.senses import Senses
from armsight.perception.snakes import Picture
from armsight.values import Array

CHECK_EVERY_S = 0.3
MOST_GAIN = 8.0
FOLLOWED_SHARE = 0.02
"""The largest shift of the picture that is followed, as a share of its width."""
_CHANCE_LIKENESS = 0.15

DARK = "The picture is dark. Is the lens covered, or the light off?"
STRANGE = "The picture does not show the taught scene. Is the view blocked, or is this another camera?"
KNOCKED = "The camera has moved. Put it back, or renew its pose with `armsight calibrate --station`."


class Outlook(NamedTuple):
    picture: Picture | None
    trouble: str = ""


class Lookout:
    def __init__(self, senses: Senses) -> None:
        self._background, self._norms = senses.background, senses.norms
        self._followed_px = max(FOLLOWED_SHARE * senses.view.pinhole.width, 2 * senses.norms.wobble_px)
        self._next_check, self._trouble = -np.inf, ""
        self.framing = UNMOVED

    def look(self, image: Array, time: float, *, closely: bool = False) -> Outlook:
        gain = self._background.gain(image)
        if gain.min() > MOST_GAIN:
            self._next_check = -np.inf
            return Outlook(None, DARK)
        if closely or time >= self._next_check:
            before = self.framing.shift_px
            self._trouble = self._check(image)
            is_calm = abs(self.framing.shift_px - before) < 0.3
            self._next_check = time + CHECK_EVERY_S * is_calm / (3 if self._trouble or before else 1)
        if self._trouble:
            return Outlook(None, self._trouble)
        return Outlook(Picture(Pyramid(self.framing.steady(image)), gain))

    def _check(self, image: Array) -> str:
        for framing in (self._background.framing(image) or self.framing, None):
            framing = framing or self._jolt(image)
            if self._is_taught_scene(framing.steady(image)):
                self.framing = framing
                limit = self._followed_px * (0.7 if self._trouble == KNOCKED else 1)
                return KNOCKED if framing.shift_px > limit else ""
        return STRANGE

    def _is_taught_scene(self, steadied: Array) -> bool:
        least = _CHANCE_LIKENESS + 0.3 * (self._norms.likeness - _CHANCE_LIKENESS)
        return self._background.likeness(steadied) >= least

    def _jolt(self, image: Array) -> Framing:
        """A move too large to follow corner by corner, from matched features."""
        orb = cv2.ORB_create(600, fastThreshold=10)
        (before, known), (after, seen) = (orb.detectAndCompute(x, None) for x in (self._background.image, image))
        matches = [] if known is None or seen is None else cv2.BFMatcher(cv2.NORM_HAMMING, True).match(known, seen)
        if len(matches) < 15:
            return UNMOVED
        pairs = np.array([(before[match.queryIdx].pt, after[match.trainIdx].pt) for match in matches])
        homography, agree = cv2.findHomography(pairs[:, 0], pairs[:, 1], cv2.RANSAC, 3.0, maxIters=500)
        if homography is None or agree.sum() < 15:
            return UNMOVED
        moves = np.linalg.norm(pairs[:, 1] - pairs[:, 0], axis=1)
        return Framing(homography, float(moves[agree[:, 0] > 0].mean()))
