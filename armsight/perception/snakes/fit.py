"""Where one frame's snakes came to rest, and how well the frame supports them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from armsight.perception.snakes.chain_fit import SearchLines
from armsight.perception.snakes.outline import Outline, RenderedOutline
from armsight.values import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class SnakeFit:
    """The result of settling the snakes on one frame."""

    joints: Array
    information: Array
    """What this frame alone says of the joints, without the prior."""
    lines: SearchLines
    """The last search lines."""
    last_step: Array
    """The step of the joints since those were laid."""
    support: Array
    """For each point, the probability that the frame shows it on its link's outline."""
    moved_px: float
    """How far the outline moved from the start, at its most active part."""

    @property
    def rendered(self) -> RenderedOutline:
        """The rendering on which the snakes were laid."""
        return self.lines.rendered

    @property
    def jacobian(self) -> Array:
        """How far each point moves along its normal for a unit of each joint, in pixels."""
        return self.lines.jacobian

    @property
    def outline(self) -> Outline:
        """The snakes' points, as they are fixed to the links."""
        return self.rendered.outline

    @property
    def mean_support(self) -> float:
        """The mean support of all points that have a say, or 0 if there is none."""
        support = self.support[self.lines.has_say]
        return float(support.sum()) / max(len(support), 1)

    @cached_property
    def link_support(self) -> tuple[Array, Array]:
        """For each link, the mean support of its points that have a say, and their number."""
        has_say = self.lines.has_say
        return link_means(
            self.outline.links[has_say], self.support[has_say], len(self.rendered.rendering.surface.poses)
        )


@njit(cache=True, nogil=True)
def link_means(links: Array, values: Array, link_count: int) -> tuple[Array, Array]:
    """Return, for each link, the mean of its points' values and their number."""
    means = np.zeros(link_count)
    counts = np.zeros(link_count, np.int64)
    for n in range(len(links)):
        means[links[n]] += values[n]
        counts[links[n]] += 1
    for link in range(link_count):
        means[link] /= max(counts[link], 1)
    return means, counts
