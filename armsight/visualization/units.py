"""The units in which joints are shown to people."""

import math

from armsight.geometry.arm import Joint


def display_unit(joint: Joint) -> tuple[float, str]:
    """Return the factor from metres or radians to millimetres or degrees, and the text that follows the number."""
    if joint.slides:
        return 1000.0, " mm"
    return 180 / math.pi, "°"
