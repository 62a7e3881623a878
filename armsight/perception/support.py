"""How well the teaching frames supported the snakes, as a baseline for judging a new fit."""

from collections.abc import Iterable
from dataclasses import dataclass

from armsight.perception.snakes.fit import SnakeFit
from armsight.values import Array

FEWEST_POINTS = 20
"""A fit with fewer points in view has no support: so few match by chance."""
FEWEST_LINK_POINTS = 10
"""A link with fewer points in view is not judged."""
WEAK_LINK = 0.6
"""A link with less than this share of its usual support is not where the fit has it, or is hidden."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SupportBaseline:
    """What was usual in one camera's teaching frames."""

    link_support: Array
    """The mean support of each link's points."""
    similarity: float
    """The median similarity of a frame to the background."""
    wobble_px: float
    """The largest shift of the camera, in the working view."""
    least_noise: float
    """The least noise that the camera showed from frame to frame, in grey levels."""

    def relative_support(self, fit: SnakeFit) -> float:
        """Return the snakes' support as a share of what is usual for their links."""
        support, counts = fit.link_support
        if sum(counts.tolist()) < FEWEST_POINTS:
            return 0.0
        return float(support.dot(counts) / self.link_support.dot(counts))

    def supported_links(self, fit: SnakeFit, links: Iterable[int]) -> dict[int, bool]:
        """Say, for each of the links that should be in plain view, whether the frame shows it there."""
        support, counts = fit.link_support
        is_shown = (support >= WEAK_LINK * self.link_support).tolist()
        is_plain = (counts >= FEWEST_LINK_POINTS).tolist()
        return {link: is_shown[link] for link in links if is_plain[link]}
