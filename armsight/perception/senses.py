"""All that perception has learned of one cell."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

from armsight.geometry.arm import Arm
from armsight.perception.appearance import Appearance, Voxels
from armsight.perception.background import Background
from armsight.perception.detector import Detector
from armsight.perception.evidence import Evidence
from armsight.perception.habits import Habits
from armsight.perception.snakes import Fit, Snakes
from armsight.perception.uncertainty import Uncertainty
from armsight.perception.view import View
from armsight.values import Array

FEWEST_POINTS = 20
WEAK_LINK = 0.6


@dataclass(frozen=True, eq=False)
class Norms:
    """What was usual in the teaching frames."""

    link_support: Array
    likeness: float
    wobble_px: float
    least_change: float
    """The least noise that the camera showed from frame to frame, in grey levels."""

    def standing(self, fit: Fit) -> float:
        """The snakes' support as a share of what is usual for these links."""
        if len(fit.support) < FEWEST_POINTS:
            return 0.0
        return float(fit.support.sum() / self.link_support[fit.outline.links].sum())

    def borne_out(self, fit: Fit, links: Iterable[int]) -> dict[int, bool]:
        """For those of the links that should be in plain view, whether the picture shows them there."""
        support, counts = fit.link_support(len(self.link_support))
        is_shown = support >= WEAK_LINK * self.link_support
        return {link: bool(is_shown[link]) for link in links if counts[link] >= FEWEST_POINTS / 2}


@dataclass(frozen=True, eq=False)
class Senses:
    arm: Arm
    view: View
    background: Background
    appearance: Appearance
    evidence: Evidence
    detector: Detector
    habits: Habits
    norms: Norms
    uncertainty: Uncertainty

    def snakes(self, withheld: tuple[int, ...] = ()) -> Snakes:
        return Snakes(self.arm, self.view.pinhole, self.appearance, self.background, self.evidence, withheld)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            Arm.from_dict(stored["arm"]),
            View.from_dict(stored["view"]),
            Background(**stored["background"]),
            Appearance(**{**stored["appearance"], "voxels": Voxels(*stored["appearance"]["voxels"])}),
            Evidence(**stored["evidence"]),
            Detector(**stored["detector"]),
            Habits(**stored["habits"]),
            Norms(**stored["norms"]),
            Uncertainty(**stored["uncertainty"]),
        )
