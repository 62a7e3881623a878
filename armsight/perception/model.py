"""All that perception has learned of one cell."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

from armsight.geometry.arm import Arm
from armsight.perception.detection.detector import Detector
from armsight.perception.frame.background import Background
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.appearance import Appearance, Voxels
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.snakes import SnakeFit, Snakes
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array

FEWEST_POINTS = 20
WEAK_LINK = 0.6


@dataclass(frozen=True, eq=False)
class SupportBaseline:
    """What was usual in the teaching frames."""

    link_support: Array
    likeness: float
    wobble_px: float
    least_change: float
    """The least noise that the camera showed from frame to frame, in grey levels."""

    def standing(self, fit: SnakeFit) -> float:
        """The snakes' support as a share of what is usual for these links."""
        if len(fit.support) < FEWEST_POINTS:
            return 0.0
        return float(fit.support.sum() / self.link_support[fit.outline.links].sum())

    def borne_out(self, fit: SnakeFit, links: Iterable[int]) -> dict[int, bool]:
        """For those of the links that should be in plain view, whether the picture shows them there."""
        support, counts = fit.link_support(len(self.link_support))
        is_shown = support >= WEAK_LINK * self.link_support
        return {link: bool(is_shown[link]) for link in links if counts[link] >= FEWEST_POINTS / 2}


@dataclass(frozen=True, eq=False)
class PerceptionModel:
    arm: Arm
    view: Rectifier
    background: Background
    appearance: Appearance
    evidence: LineScorer
    detector: Detector
    habits: PosturePrior
    norms: SupportBaseline
    uncertainty: Uncertainty

    def snakes(self, withheld: tuple[int, ...] = ()) -> Snakes:
        return Snakes(self.arm, self.view.pinhole, self.appearance, self.background, self.evidence, withheld)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            Arm.from_dict(stored["arm"]),
            Rectifier.from_dict(stored["view"]),
            Background(**stored["background"]),
            Appearance(**{**stored["appearance"], "voxels": Voxels(*stored["appearance"]["voxels"])}),
            LineScorer(**stored["evidence"]),
            Detector(**stored["detector"]),
            PosturePrior(**stored["habits"]),
            SupportBaseline(**stored["norms"]),
            Uncertainty(**stored["uncertainty"]),
        )
