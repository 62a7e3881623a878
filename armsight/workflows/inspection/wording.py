"""Format what `inspect` says: tables, counts, and joints' ranges."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from armsight.geometry.arm import Joint

Say = Callable[[str], None]
"""Takes each paragraph as soon as it is known, so that a refusal does not hide what was read before it."""
Facts = dict[str, Any]
"""What `armsight inspect --json` prints."""


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Line up the cells, with an empty line above and below."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join(["", *lines, ""])


def counted(count: int, thing: str) -> str:
    """Give `1 frame` or `1,200 frames`."""
    return f"{count:,} {thing}{'s' * (count != 1)}"


def joint_span(joint: Joint, lowest: float, highest: float) -> str:
    """Give a span of a joint's positions in degrees or millimetres."""
    if not np.isfinite(highest - lowest):
        return "none"
    if joint.slides:
        return f"{1000 * lowest:z.1f} to {1000 * highest:z.1f} mm"
    return f"{np.degrees(lowest):z.1f} to {np.degrees(highest):z.1f} degrees"
