"""Refuse shapes that are out of all proportion to their chain, as those in another unit are."""

from pathlib import Path

import numpy as np
import trimesh

from armsight.errors import ArmsightError

_LONGEST_SPAN_M = 50.0
_LARGEST_MOVING = 4.0
"""Times the chain's length. A long tool stays under it, and the least mistake of unit is a factor of 39."""
_LARGEST_FIXED = 20.0
"""Times the chain's length, since the base may carry a table or a whole cell."""
_LEAST_CHAIN_M = 0.5
"""A chain of one or two joints is much shorter than its links."""
_SMALLEST_USUAL = 0.01
"""Times the span. Dummy links are smaller, but not most of an arm's."""


def check_proportions(urdf: Path, shapes: dict[str, list[trimesh.Trimesh]], *, span: float, travel: float) -> None:
    """Check each link's shapes, the base's first, against the joints.

    `span` is the sum of the distances between the joints, and `travel` that of the sliding joints, in metres.
    """
    if span > _LONGEST_SPAN_M:
        raise ArmsightError(
            f"{urdf}: its joints span {span:.0f} m. If its lengths are millimetres, scale them all to metres."
        )
    chain = max(span + travel, _LEAST_CHAIN_M)
    moving_sizes = []
    for index, (link, parts) in enumerate(shapes.items()):
        for part in parts:
            size = part.extents.max()
            mesh = part.metadata["mesh"]
            if not np.isfinite(size):
                raise ArmsightError(f"{urdf}: a shape of link {link!r} has a size that is no number. Correct it.")
            is_floor = index == 0 and mesh is None
            if size > chain * (_LARGEST_MOVING if index else _LARGEST_FIXED) and not is_floor:
                remedy = 'add scale="0.001 0.001 0.001" to its <mesh>' if mesh else "scale it to metres"
                raise ArmsightError(
                    f"{urdf}: {mesh or 'a shape'} makes link {link!r} {size:.1f} m long, but the joints span "
                    f"{span:.2f} m. If it is in millimetres, {remedy}."
                )
        if index and any(part.metadata["mesh"] for part in parts):
            moving_sizes.append(np.ptp([corner for part in parts for corner in part.bounds], axis=0).max())
    if moving_sizes and np.median(moving_sizes) < _SMALLEST_USUAL * span:
        raise ArmsightError(
            f"{urdf}: its meshes make the links about {1000 * np.median(moving_sizes):.2g} mm long, but the joints "
            f"span {span:.2f} m. Check each <mesh>'s scale: one in metres, or a DAE that states its unit, needs none."
        )
