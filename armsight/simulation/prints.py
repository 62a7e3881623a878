"""Printed labels for a simulated block."""

import cv2
import numpy as np

from armsight.values import Array


def random_print(seed: int = 0, side_px: int = 640) -> Array:
    """Draw an RGB square of overlapping shapes of every size, which has keypoints from near and from far."""
    random = np.random.default_rng(seed)
    label = np.full((side_px, side_px, 3), 235, np.uint8)
    for radius in side_px * np.geomspace(0.16, 0.012, 260):
        colour = (random.uniform(0, 110, 3) + random.choice([0, 145])).tolist()
        middle = random.uniform(0, side_px, 2)
        sides = int(random.choice([3, 4, 24]))
        angles = random.uniform(0, np.pi) + np.arange(sides) * 2 * np.pi / sides
        corners = middle + radius * np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.5, 1, 2)
        cv2.fillConvexPoly(label, corners.round().astype(np.int32), colour, cv2.LINE_AA)
    return label
