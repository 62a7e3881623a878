"""OpenCV draws between pixels when it is given fixed-point coordinates and their number of fractional bits."""

import numpy as np

from armsight.values import Array

SHIFT = 4
"""The number of fractional bits."""
_FARTHEST_PX = 1e6
"""Farther points would overflow."""


def fixed_point(pixels: Array | float) -> Array:
    """Convert coordinates or lengths in pixels to fixed point."""
    return np.rint(np.clip(pixels, -_FARTHEST_PX, _FARTHEST_PX) * 2**SHIFT).astype(np.int32)
