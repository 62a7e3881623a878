"""Check a frame before the arm is sought in it: is this the taught scene, lit, and through the taught camera?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.perception.checks.base_finder import IN_PLACE, BaseFinder
from armsight.perception.checks.scenery import Scenery, arm_gain
from armsight.perception.frame.background import Background
from armsight.perception.frame.camera_shift import UNMOVED, CameraShift
from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.perception.frame.shift_finder import confirm_shift, follow_corners, match_detail, match_features
from armsight.perception.frame.tone import tone_curve
from armsight.perception.model import CameraModel
from armsight.perception.snakes.appearance import Rendering
from armsight.values import Array

CHECK_EVERY_S = 0.3
ALERT_SPEEDUP = 3
"""A camera that is off its taught view is checked this many times as often."""
MOVING_PX = 0.3
"""A camera whose shift has changed by this much since the last check is checked again in the next frame."""
BASE_EVERY_S = 1.0
"""The tone curve is measured with the base. While anything is amiss, both are checked as often as the camera."""
LEARN_EVERY_S = 1.0
MOST_GAIN = 8.0
"""A frame that needs more in every channel is dark: little but noise is left of it."""
FOLLOWED_SHARE = 0.02
"""The largest shift of the picture that is followed, as a share of its width."""
FOLLOWED_ZOOM = 0.08
"""A larger change of size may be a camera that came nearer, which no warp of the picture undoes."""
RETURNED = 0.7
"""A knocked camera must come back to this share of those limits, so that the verdict does not flicker."""
RECOGNISED = 0.3
"""The share of the usual similarity, above chance, at which a frame still shows the known scene."""
FRESH = 0.7
"""Under this share, the reference is out of date and a recent frame replaces it."""
_CHANCE_SIMILARITY = 0.15
"""The share of slopes that point the same way in two unrelated pictures."""

DARK = "The picture is dark. Is the lens covered, or the light off?"
STRANGE = "The picture does not show the taught scene. Is the view blocked, or is this another camera?"
KNOCKED = "The camera has moved. Put it back, or renew its pose with `armsight calibrate --station`."


class CheckedFrame(NamedTuple):
    """A frame that is ready to be measured, or else why it is of no use."""

    frame: FramePyramid | None
    trouble: str = ""


class FrameCheck:
    """Follows one camera's exposure, tone curve and shift, and the place of the arm's base.

    Frames are compared with the taught background for as long as that is there to be seen. Once the cell has changed
    too much for that, a recent frame stands in as the reference, stabilised to the taught view.
    """

    def __init__(self, arm: Arm, model: CameraModel) -> None:
        self.shift = UNMOVED
        self.slip = IN_PLACE
        self._taught = model.background
        self._reference = model.background
        self._usual_similarity = model.baseline.similarity
        self._followed_px = max(FOLLOWED_SHARE * model.rectifier.pinhole.width, 2 * model.baseline.wobble_px)
        self._scenery = Scenery(model.background)
        self._base_finder = BaseFinder(arm, model)
        self._next_check = -np.inf
        self._next_learning = -np.inf
        self._base_checked_at = -np.inf
        self._trouble = ""
        self._similarity = 1.0
        self._tone_curve: Array | None = None
        self._reference_gain = np.ones(3)

    @property
    def background(self) -> Background:
        """The scene without the arm, as it is now."""
        return self._scenery.background

    def check(self, image: Array, time: float, *, closely: bool = False) -> CheckedFrame:
        """Bring a rectified frame to the taught view and tones, measured now and then, or now if `closely`."""
        reference = self._reference
        gain = reference.gain(image)
        if gain.min() > MOST_GAIN:
            self._next_check = -np.inf
            return CheckedFrame(None, DARK)
        base_every_s = CHECK_EVERY_S if closely or self._trouble else BASE_EVERY_S
        is_base_due = time - self._base_checked_at >= base_every_s
        if closely or is_base_due or time >= self._next_check:
            shift_before_px = self.shift.shift_px
            self._trouble = self._check_camera(image, with_tone=closely or is_base_due)
            self._next_check = time + self._pause_s(shift_before_px)
        if is_base_due:
            self._base_checked_at = time
        if self._trouble == KNOCKED or (self._trouble and not is_base_due):
            return CheckedFrame(None, self._trouble)
        corrected = self._toned(self.shift.stabilise(image))
        if corrected is not image or self._reference is not reference:
            gain = self._reference.gain(corrected)
        frame = FramePyramid(Pyramid(corrected), gain * self._reference_gain)
        if is_base_due:
            if self._trouble:
                frame = self._base_finder.relit(frame)
            self._check_base(frame)
        return CheckedFrame(None, self._trouble) if self._trouble else CheckedFrame(frame)

    def learn(self, frame: FramePyramid, rendering: Rendering, time: float) -> None:
        """Follow the cell's changes, from a frame in which the arm is surely where `rendering` has it."""
        if time < self._next_learning:
            return
        self._next_learning = time + LEARN_EVERY_S
        if self._similarity < self._share_of_usual(FRESH):
            self._refer_to(frame)
        if self._reference is not self._taught:  # Of all that was taught, only the arm still tells the light.
            self._reference_gain = self._reference_gain * arm_gain(frame, rendering)
        self._scenery.learn(frame, rendering)

    def _pause_s(self, shift_before_px: float) -> float:
        """Return the time until the camera's next check."""
        if abs(self.shift.shift_px - shift_before_px) >= MOVING_PX:
            return 0.0
        return CHECK_EVERY_S / ALERT_SPEEDUP if self._trouble or shift_before_px else CHECK_EVERY_S

    def _toned(self, image: Array) -> Array:
        return image if self._tone_curve is None else cv2.LUT(image, self._tone_curve)

    def _check_camera(self, image: Array, *, with_tone: bool) -> str:
        """Adopt the first shift under which the scene is recognised, and return the trouble if there is any."""
        if self._reference is not self._taught:  # A stand-in that was stabilised wrongly must not outlast its need.
            self._recognise(image)
        for shift in self._possible_shifts(self._toned(image)):
            stabilised = shift.stabilise(image)
            self._similarity = self._recognise(stabilised)
            if self._similarity >= self._share_of_usual(RECOGNISED):
                self.shift = shift
                if with_tone:
                    self._tone_curve = tone_curve(self._reference, stabilised)
                share_of_limit = max(shift.shift_px / self._followed_px, abs(np.log(shift.zoom)) / FOLLOWED_ZOOM)
                allowed = RETURNED if self._trouble == KNOCKED else 1
                return KNOCKED if share_of_limit > allowed else ""
        return STRANGE

    def _possible_shifts(self, image: Array) -> Iterator[CameraShift]:
        """Yield the ways in which the camera may have moved, the likeliest first."""
        found = follow_corners(self._reference, image) or match_detail(self._reference, image, self.shift)
        yield found or confirm_shift(self._reference, self.shift, image)
        if self._reference is not self._taught:
            yield follow_corners(self._taught, image) or UNMOVED
        yield match_features(self._reference, image)

    def _recognise(self, stabilised: Array) -> float:
        """Return a frame's similarity to the reference, which is the taught background again once that is back."""
        similarity = self._taught.similarity(stabilised)
        if self._reference is self._taught:
            return similarity
        if similarity < self._share_of_usual(FRESH):
            return max(similarity, self._reference.similarity(stabilised))
        self._reference = self._taught
        self._reference_gain = np.ones(3)
        return similarity

    def _check_base(self, frame: FramePyramid) -> None:
        """Find the base. At its taught place it shows that the camera has not moved, however the cell has changed."""
        slip = self._base_finder.find(frame, self.background)
        if self._trouble and slip is IN_PLACE:
            self._refer_to(frame)
            self._trouble = ""
        if slip and not self._trouble:
            self.slip = slip

    def _refer_to(self, frame: FramePyramid) -> None:
        self._reference = replace(self._taught, image=frame.levels[0].copy())
        self._reference_gain = frame.gain
        self._similarity = 1.0

    def _share_of_usual(self, share: float) -> float:
        return _CHANCE_SIMILARITY + share * (self._usual_similarity - _CHANCE_SIMILARITY)
