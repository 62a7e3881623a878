"""Whether the camera stood still, judged by the scenery in the views."""

from itertools import pairwise

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.perception.calibration.survey import Survey, names, spread
from armsight.values import Array

WOBBLE_PX = 4.0
"""At the working size. A camera on a light tripod wobbles by half as much."""
_LEAST_MATCHES = 15


def check_steady(survey: Survey) -> None:
    detector = cv2.ORB_create(600, nlevels=2, edgeThreshold=16, patchSize=15, fastThreshold=10)
    chosen = spread(len(survey.images), 24)
    features = [detector.detectAndCompute(survey.images[view], None) for view in chosen]
    usable = [(view, own) for view, own in zip(chosen, features, strict=True) if len(own[0]) >= _LEAST_MATCHES]
    size = survey.images.shape[2:0:-1]
    for (before, earlier), (view, own) in pairwise(usable):
        # Against the first view to catch a drift, and against the last to catch a move that leaves no overlap.
        if (shift := max(_shift(usable[0][1], own, size), _shift(earlier, own, size))) > WOBBLE_PX:
            pair = [survey.recordings[owner] for owner in survey.views.owners[[before, view]]]
            end = survey.views.times[view]
            when = f"by {end:.1f} s"
            if pair[0] is not pair[1]:
                when = f"since {names(pair[:1])}"
            elif pair[1].footage.is_stills:
                when = f"by picture {end + 1:.0f}"
            raise ArmsightError(
                f"{names(pair[1:])}: the camera has moved by {shift * pair[1].footage.width / size[0]:.0f} px {when}. "
                "Fix it firmly, turn off any stabilisation or autofocus, and record again."
            )


def _shift(one: tuple, other: tuple, size: tuple[int, ...]) -> float:
    """How far the whole picture has moved; 0 if a fair part of it has not, as then something moved within it."""
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(one[1], other[1])
    if len(matches) < _LEAST_MATCHES:
        return 0.0
    starts: Array = np.array([one[0][match.queryIdx].pt for match in matches])
    ends: Array = np.array([other[0][match.trainIdx].pt for match in matches])
    together = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=2.5)[1].ravel() > 0
    shifts = np.linalg.norm(ends - starts, axis=1)
    if together.sum() < _LEAST_MATCHES or (shifts < 1.5).sum() > 0.25 * together.sum():
        return 0.0
    is_scenery = (np.ptp(starts[together], axis=0) / size).prod() > 0.15
    return float(np.median(shifts[together])) * is_scenery
