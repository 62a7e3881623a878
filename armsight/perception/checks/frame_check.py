"""Before the arm is sought: is this the taught scene, lit, and through the taught camera?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from armsight.perception.checks.base_finder import IN_PLACE, BaseFinder
from armsight.perception.checks.scenery import Scenery, arm_gain
from armsight.perception.frame.background import UNMOVED, Background, CameraShift, Pyramid
from armsight.perception.frame.tone import tone_curve
from armsight.perception.model import PerceptionModel
from armsight.perception.snakes.appearance import Rendering
from armsight.perception.snakes.snakes import FramePyramid
from armsight.values import Array

CHECK_EVERY_S = 0.3
BASE_EVERY_S = 1.0
"""The tone curve is measured with the base. While anything is amiss, both are checked as often as the camera."""
LEARN_EVERY_S = 1.0
MOST_GAIN = 8.0
FOLLOWED_SHARE = 0.02
"""The largest shift of the picture that is followed, as a share of its width."""
FOLLOWED_ZOOM = 0.08
"""A larger change of size may be a camera that came nearer, which no warp of the picture undoes."""
RECOGNISED, FRESH = 0.3, 0.7
"""Shares of the similarity that was usual in teaching: the least of a known scene, and of a reference that is kept."""
_CHANCE_SIMILARITY = 0.15

DARK = "The picture is dark. Is the lens covered, or the light off?"
STRANGE = "The picture does not show the taught scene. Is the view blocked, or is this another camera?"
KNOCKED = "The camera has moved. Put it back, or renew its pose with `armsight calibrate --station`."


class CheckedFrame(NamedTuple):
    picture: FramePyramid | None
    trouble: str = ""


class FrameCheck:
    """The camera is judged against the taught background for as long as that is there to be seen.

    Once the cell has changed too much for that, a recent frame stands in for it, stabilised to the taught view.
    """

    def __init__(self, model: PerceptionModel) -> None:
        self._taught = self._reference = model.camera_model.background
        self._baseline = model.camera_model.baseline
        self._followed_px = max(
            FOLLOWED_SHARE * model.camera_model.rectifier.pinhole.width, 2 * model.camera_model.baseline.wobble_px
        )
        self._scenery = Scenery(model.camera_model.background)
        self._base = BaseFinder(model)
        self._next_check = self._base_checked_at = self._next_lesson = -np.inf
        self._trouble = ""
        self._similarity = 1.0
        self._tone: Array | None = None
        self._light = np.ones(3)
        self.framing = UNMOVED
        self.slip = IN_PLACE

    @property
    def background(self) -> Background:
        """The scene without the arm, as it is now."""
        return self._scenery.background

    def check(self, image: Array, time: float, *, closely: bool = False) -> CheckedFrame:
        """Bring a frame to the taught framing and tones. Those are measured now and then, or now if `closely`."""
        gain = self._reference.gain(image)
        if gain.min() > MOST_GAIN:
            self._next_check = -np.inf
            return CheckedFrame(None, DARK)
        is_base_due = time - self._base_checked_at >= (CHECK_EVERY_S if closely or self._trouble else BASE_EVERY_S)
        if closely or is_base_due or time >= self._next_check:
            before = self.framing
            self._trouble = self._check_camera(image, with_tone=closely or is_base_due)
            is_calm = abs(self.framing.shift_px - before.shift_px) < 0.3
            self._next_check = time + CHECK_EVERY_S * is_calm / (3 if self._trouble or before.shift_px else 1)
        if is_base_due:
            self._base_checked_at = time
        if self._trouble == KNOCKED or (self._trouble and not is_base_due):
            return CheckedFrame(None, self._trouble)
        picture = self._picture(image)
        if is_base_due:
            if self._trouble:
                picture = self._base.relit(picture)
            self._check_base(picture)
        return CheckedFrame(None, self._trouble) if self._trouble else CheckedFrame(picture)

    def learn(self, picture: FramePyramid, rendering: Rendering, time: float) -> None:
        """Follow the cell's changes, from a picture in which the arm is surely where `rendering` has it."""
        if time < self._next_lesson:
            return
        self._next_lesson = time + LEARN_EVERY_S
        if self._similarity < self._share_of_usual(FRESH):
            self._refer_to(picture)
        if self._reference is not self._taught:  # Of all that was taught, only the arm still tells the light.
            self._light = self._light * arm_gain(picture, rendering)
        self._scenery.learn(picture, rendering)

    def _picture(self, image: Array) -> FramePyramid:
        image = self._toned(self.framing.stabilise(image))
        return FramePyramid(Pyramid(image), self._reference.gain(image) * self._light)

    def _toned(self, image: Array) -> Array:
        return image if self._tone is None else cv2.LUT(image, self._tone)

    def _check_camera(self, image: Array, *, with_tone: bool) -> str:
        toned = self._toned(image)
        for framing in self._framings(toned):
            stabilised = framing.stabilise(image)
            self._similarity = self._recognise(stabilised)
            if self._similarity >= self._share_of_usual(RECOGNISED):
                self.framing = framing
                if with_tone:
                    self._tone = tone_curve(self._reference, stabilised)
                excess = max(framing.shift_px / self._followed_px, abs(np.log(framing.zoom)) / FOLLOWED_ZOOM)
                return KNOCKED if excess > (0.7 if self._trouble == KNOCKED else 1) else ""
        return STRANGE

    def _framings(self, image: Array) -> Iterator[CameraShift]:
        """The ways in which the camera may have moved, the likeliest first."""
        yield self._reference.framing(image) or self._reference.confirmed(self.framing, image)
        if self._reference is not self._taught:
            yield self._taught.framing(image) or UNMOVED
        yield self._jolt(image)

    def _recognise(self, stabilised: Array) -> float:
        """The frame's similarity to the reference, which is the taught background again as soon as that is back."""
        similarity = self._taught.similarity(stabilised)
        if self._reference is self._taught:
            return similarity
        if similarity < self._share_of_usual(FRESH):
            return max(similarity, self._reference.similarity(stabilised))
        self._reference = self._taught
        self._light = np.ones(3)
        return similarity

    def _check_base(self, picture: FramePyramid) -> None:
        """A base at its taught place vouches for the camera, however the cell has changed."""
        slip = self._base.find(picture, self.background)
        if self._trouble and slip is IN_PLACE:
            self._refer_to(picture)
            self._trouble = ""
        if slip and not self._trouble:
            self.slip = slip

    def _refer_to(self, picture: FramePyramid) -> None:
        self._reference = replace(self._taught, image=picture.levels[0].copy())
        self._light = picture.gain
        self._similarity = 1.0

    def _share_of_usual(self, share: float) -> float:
        return _CHANCE_SIMILARITY + share * (self._baseline.similarity - _CHANCE_SIMILARITY)

    def _jolt(self, image: Array) -> CameraShift:
        """A move too large to follow corner by corner, from matched features."""
        orb = cv2.ORB_create(600, fastThreshold=10)
        (before, known), (after, seen) = (orb.detectAndCompute(x, None) for x in (self._reference.image, image))
        matches = [] if known is None or seen is None else cv2.BFMatcher(cv2.NORM_HAMMING, True).match(known, seen)
        if len(matches) < 15:
            return UNMOVED
        pairs = np.array([(before[match.queryIdx].pt, after[match.trainIdx].pt) for match in matches])
        homography, agree = cv2.findHomography(pairs[:, 0], pairs[:, 1], cv2.RANSAC, 3.0, maxIters=500)
        if homography is None or agree.sum() < 15:
            return UNMOVED
        pairs = pairs[agree[:, 0] > 0]
        return replace(self._reference.fit_framing(pairs[:, 0], pairs[:, 1]), frame_from_background=homography)
