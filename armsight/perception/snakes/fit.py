"""Where one frame's snakes came to rest, and how well the frame supports them."""

from dataclasses import dataclass

import numpy as np

from armsight.perception.snakes.outline import Outline, RenderedOutline
from armsight.values import Array


@dataclass(frozen=True, kw_only=True)
class SnakeFit:
    """The result of settling the snakes on one frame."""

    joints: Array
    information: Array
    """What this frame alone says of the joints, without the prior."""
    rendered: RenderedOutline
    pixels: Array
    """Where the snakes' points came to rest."""
    support: Array
    """For each point, the probability that the frame shows it on its link's outline."""
    moved_px: float
    """How far the outline moved from the start, at its most active part."""
    jacobian: Array
    """How far each point moves along its normal for a unit of each joint, in pixels."""

    @property
    def outline(self) -> Outline:
        """The snakes' points, as they are fixed to the links."""
        return self.rendered.outline

    @property
    def mean_support(self) -> float:
        """The mean support of all points, or 0 if there is none."""
        return float(self.support.mean()) if len(self.support) else 0.0

    def link_support(self, link_count: int) -> tuple[Array, Array]:
        """Return, for each link, the mean support of its points and their number."""
        counts = np.bincount(self.outline.links, minlength=link_count)
        return np.bincount(self.outline.links, self.support, link_count) / counts.clip(1), counts
