"""The phrases that the findings share."""

from collections.abc import Sequence

from armsight.geometry.arm import Joint
from armsight.values import Array
from armsight.visualization.units import display_unit

_NEAR_END_S = 0.25
_MOST_NAMED = 8


def say_size(joint: Joint, size: float) -> str:
    """Say how far a joint moves or errs, without the sign."""
    scale, unit = display_unit(joint)
    return f"{abs(size) * scale:.0f}{unit}"


def say_span(start: float, end: float, times: Array) -> str:
    """Say when something holds, in an episode whose frames have these times."""
    if end < times[-1] - _NEAR_END_S:
        return f"from {start:.1f} s to {end:.1f} s"
    return "throughout" if start < times[0] + _NEAR_END_S else f"from {start:.1f} s to the end"


def say_camera(name: str) -> str:
    """Name a camera, which has no name if it is the only one."""
    return f"camera {name}" if name else "the camera"


def say_list(items: Sequence[object]) -> str:
    """List the first few items, and count the rest."""
    named = ", ".join(map(str, items[:_MOST_NAMED]))
    return f"{named} and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else named


def sentence(text: str) -> str:
    """Begin a text with a capital letter, and leave the names in it as they are."""
    return text[:1].upper() + text[1:]
