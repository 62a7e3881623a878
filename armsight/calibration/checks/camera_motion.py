"""Whether the camera stood still, judged by the scenery in the views."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from armsight.calibration.checks.objections import Objection
from armsight.calibration.observations.survey import Survey, names, spread
from armsight.errors import option
from armsight.recordings.camera_choice import is_swept
from armsight.values import Array

WOBBLE_PX = 4.0
"""At the working size. A camera on a light tripod wobbles by half as much."""
_LEAST_MATCHES = 15
_COMPARED_VIEWS = 24
_FIX_IT = "Fix it firmly, turn off any stabilisation or autofocus, and record again."


def camera_moves(survey: Survey) -> list[Objection]:
    """Find the videos in which the camera moves, and the recordings in which it stands elsewhere than in most."""
    scenery = _Scenery(survey)
    moving = [found for views in survey.parts for found in scenery.moves_within(views)]
    steady = [views for views in survey.parts if not any(views is found.views for found in moving)]
    return moving + list(scenery.stands_elsewhere(steady))


def camera_rides(survey: Survey) -> Objection | None:
    """Tell whether the whole scene sweeps by. A near arm can look so too, so this only explains a failed fit."""
    images = survey.images[spread(len(survey.images), _COMPARED_VIEWS // 2)]
    if np.mean([is_swept(before, after) for before, after in pairwise(images)] or [False]) < 0.5:
        return None
    return Objection(
        cause="camera moves",
        where=names(survey.recordings),
        reason="the whole scene moves in the pictures, as for a camera that rides on the arm or is held by hand",
        remedy=f"Use a fixed camera that looks at the arm. In a data set or a bag, {option('image')} chooses one.",
    )


class _Scenery:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._size = survey.images.shape[2:0:-1]
        detector = cv2.ORB_create(600, nlevels=2, edgeThreshold=16, patchSize=15, fastThreshold=10)
        self._features = [detector.detectAndCompute(image, None) for image in survey.images]

    def moves_within(self, views: Array) -> Iterator[Objection]:
        chosen = views[spread(len(views), _COMPARED_VIEWS)]
        for before, view in pairwise(chosen):
            # Against the first view to catch a drift, and against the last to catch a move that leaves no overlap.
            shift = max(self._shift(chosen[0], view), self._shift(before, view))
            if shift > WOBBLE_PX:
                yield self._objection(
                    views, f"has moved by {self._px(shift)} by {self._survey.views.times[view]:.1f} s"
                )
                return

    def stands_elsewhere(self, parts: list[Array]) -> Iterator[Objection]:
        firsts = [views[0] for views in parts]
        candidates = [firsts[index] for index in spread(len(firsts), 5)]
        shifts = np.array([[self._shift(candidate, first) for first in firsts] for candidate in candidates])
        if not shifts.size:
            return
        usual = int((shifts <= WOBBLE_PX).sum(axis=1).argmax())
        other = self._survey.name_of(parts[firsts.index(candidates[usual])])
        for views, shift in zip(parts, shifts[usual], strict=True):
            if shift > WOBBLE_PX:
                yield self._objection(views, f"has moved by {self._px(shift)} from where it stands in {other}")

    def _objection(self, views: Array, what: str) -> Objection:
        where = self._survey.name_of(views)
        return Objection(cause="camera moves", where=where, reason=f"the camera {what}", remedy=_FIX_IT, views=views)

    def _px(self, shift: float) -> str:
        return f"{shift * self._survey.recordings[0].footage.width / self._size[0]:.0f} px"

    def _shift(self, view: int, other_view: int) -> float:
        """How far the whole picture has moved; 0 if a fair part of it has not, as then something moved within it."""
        points, descriptors = self._features[view]
        other_points, other_descriptors = self._features[other_view]
        if view == other_view or min(len(points), len(other_points)) < _LEAST_MATCHES:
            return 0.0
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, other_descriptors)
        if len(matches) < _LEAST_MATCHES:
            return 0.0
        starts: Array = np.array([points[match.queryIdx].pt for match in matches])
        ends: Array = np.array([other_points[match.trainIdx].pt for match in matches])
        together = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=2.5)[1].ravel() > 0
        shifts = np.linalg.norm(ends - starts, axis=1)
        if together.sum() < _LEAST_MATCHES or (shifts < 1.5).sum() > 0.25 * together.sum():
            return 0.0
        is_scenery = (np.ptp(starts[together], axis=0) / self._size).prod() > 0.15
        return float(np.median(shifts[together])) * is_scenery
