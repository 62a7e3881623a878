"""Find how the camera has shifted, from the corners and features of the background."""

from dataclasses import replace

import cv2
import numpy as np

from armsight.perception.frame.background import Background
from armsight.perception.frame.camera_shift import UNMOVED, CameraShift, fit_shift
from armsight.values import Array

_FEWEST_CORNERS = 8
_LEAST_INLIER_SHARE = 0.25
"""A shift that fewer of the background's corners agree on may be a thing that moved."""
_STILL_CORNER_PX = 0.2
_STILL_CORNERS = 0.6
"""If this share of the corners lie so near their places, the camera stands, and they need not be followed."""
_FLOW_WINDOW_PX = (15, 15)
_FLOW_RANSAC_PX = 2.0
_REFITS = 3
_INLIER_MEDIANS = 2.5
_INLIER_LIMITS_PX = (0.3, 2.5)
"""A corner agrees with a fit if it misses by under `_INLIER_MEDIANS` of the median miss, kept within these limits."""
_CLEARLY_NEARER = 1.5
"""A slope votes for moved or unmoved only if the one explains it this many times better than the other."""
_DETAIL_REACH = 0.1
"""Of the width."""
_CLEARLY_BETTER = 1.05
"""A shift must agree this many times as well as none. It is little, since an edge along the shift agrees with both."""
_SURELY_BETTER = 1.15
"""To replace a shift takes more, or it would change whenever the arm hides some of the edges."""
_LEAST_AGREEMENT = 0.35
"""Another scene agrees less than this at its best shift."""
_SPREAD = np.array([[0.3, 0.3], [0.7, 0.3], [0.3, 0.7], [0.7, 0.7]])
"""Places in the picture, as shares of its size, at which a turn of the camera is measured in pixels."""
_FEATURES = 600
_FEATURE_CONTRAST = 10
"""Half of ORB's default, for dim and plain cells."""
_FEWEST_MATCHES = 15
_MATCH_RANSAC_PX = 3.0


def follow_corners(background: Background, image: Array) -> CameraShift | None:
    """Follow the background's corners into a frame, and fit a turn and a zoom. Return None if too few agree."""
    corners = background.corners
    if len(corners) < _FEWEST_CORNERS:
        return None
    if background.still_share(image, _STILL_CORNER_PX) >= _STILL_CORNERS:
        return UNMOVED
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    grey = cv2.convertScaleAbs(grey, alpha=float(background.gain(image).mean()))
    found, status, _ = cv2.calcOpticalFlowPyrLK(background.grey, grey, corners, None, winSize=_FLOW_WINDOW_PX)
    is_followed = status[:, 0] > 0
    before = corners[is_followed, 0]
    after = found[is_followed, 0]
    if len(before) < _FEWEST_CORNERS:
        return None
    _, mask = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=_FLOW_RANSAC_PX, maxIters=100)
    inliers = mask[:, 0] > 0
    for _ in range(_REFITS):
        if inliers.sum() < max(_FEWEST_CORNERS, _LEAST_INLIER_SHARE * len(corners)):
            return None
        shift = fit_shift(background.matrix, before[inliers], after[inliers])
        misses = np.linalg.norm(shift.to_frame(before) - after, axis=1)
        fitted = inliers
        inliers = misses < np.clip(_INLIER_MEDIANS * np.median(misses[fitted]), *_INLIER_LIMITS_PX)
        if np.array_equal(inliers, fitted):
            break
    return confirm_shift(background, shift, image)


def match_detail(background: Background, image: Array, last: CameraShift = UNMOVED) -> CameraShift | None:
    """Find a shift from the edges of a background that has too few corners, or None unless it clearly beats none.

    The `last` shift is kept unless another surely beats it, since few edges leave many shifts about as good.
    """
    agreements, step = background.detail_agreements(image, _DETAIL_REACH)
    middle = len(agreements) // 2
    row, column = np.add(np.unravel_index(agreements[1:-1, 1:-1].argmax(), np.subtract(agreements.shape, 2)), 1)
    if agreements[row, column] <= max(_CLEARLY_BETTER * agreements[middle, middle], _LEAST_AGREEMENT):
        return None
    centre = background.matrix[None, :2, 2]
    last_turn = np.arctan((last.to_frame(centre) - centre)[0] / background.matrix[0, 0])
    last_column, last_row = (middle + np.rint(last_turn / step).astype(int)).clip(0, len(agreements) - 1)
    is_elsewhere = (row, column) != (last_row, last_column)
    is_surely_better = agreements[row, column] > _SURELY_BETTER * agreements[last_row, last_column]
    if is_elsewhere and not (is_surely_better or last.is_unmoved):
        return last
    across = column - middle + _peak(agreements[row, column - 1 : column + 2])
    down = row - middle + _peak(agreements[row - 1 : row + 2, column])
    before = _SPREAD * image.shape[1::-1]
    turn = cv2.Rodrigues(step * np.array([-down, across, 0]))[0]
    after = cv2.perspectiveTransform(before[None], background.matrix @ turn @ np.linalg.inv(background.matrix))[0]
    return fit_shift(background.matrix, before, after)


def _peak(three: Array) -> float:
    """Return how far from the middle of three values their parabola peaks."""
    return float(np.clip((three[2] - three[0]) / max(4 * three[1] - 2 * three[0] - 2 * three[2], 1e-9), -0.5, 0.5))


def confirm_shift(background: Background, shift: CameraShift, image: Array) -> CameraShift:
    """Return the shift, or `UNMOVED` if more of the background's detail has stayed in place than has moved with it.

    On a bare table, one box that is pushed aside takes most of the corners with it.
    """
    if shift.is_unmoved:
        return UNMOVED
    gain = float(background.gain(image).mean())
    if_stayed = background.detail_misses(image, gain)
    if_moved = background.detail_misses(shift.stabilise(image), gain)
    stayed = np.count_nonzero(_CLEARLY_NEARER * if_stayed < if_moved)
    moved = np.count_nonzero(_CLEARLY_NEARER * if_moved < if_stayed)
    return UNMOVED if stayed > moved else shift


def match_features(background: Background, image: Array) -> CameraShift:
    """Find a shift that is too large for `follow_corners`, from ORB features. Return `UNMOVED` if too few match."""
    orb = cv2.ORB_create(_FEATURES, fastThreshold=_FEATURE_CONTRAST)
    taught_points, taught_descriptors = orb.detectAndCompute(background.image, None)
    seen_points, seen_descriptors = orb.detectAndCompute(image, None)
    if taught_descriptors is None or seen_descriptors is None:
        return UNMOVED
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(taught_descriptors, seen_descriptors)
    if len(matches) < _FEWEST_MATCHES:
        return UNMOVED
    before = np.array([taught_points[match.queryIdx].pt for match in matches])
    after = np.array([seen_points[match.trainIdx].pt for match in matches])
    homography, mask = cv2.findHomography(before, after, cv2.RANSAC, _MATCH_RANSAC_PX, maxIters=500)
    if homography is None or mask.sum() < _FEWEST_MATCHES:
        return UNMOVED
    inliers = mask[:, 0] > 0
    return replace(fit_shift(background.matrix, before[inliers], after[inliers]), frame_from_background=homography)
