"""All that perception has learned of one cell."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.appearance import Appearance, Voxels
from armsight.perception.background import Background
from armsight.perception.detector import Detector
from armsight.perception.evidence import Evidence
from armsight.perception.habits import Habits
from armsight.perception.snakes import Snakes
from armsight.perception.uncertainty import Uncertainty
from armsight.perception.view import View
from armsight.values import Array


@dataclass(frozen=True, eq=False)
class Norms:
    """What was usual in the teaching frames."""

    link_support: Array
    likeness: float
    wobble_px: float
    least_change: float
    """The least that a frame differed from the one before, even while the arm rested."""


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
            View(Camera.from_dict(stored["view"]["camera"]), stored["view"]["scale"]),
            Background(**stored["background"]),
            Appearance(**{**stored["appearance"], "voxels": Voxels(*stored["appearance"]["voxels"])}),
            Evidence(**stored["evidence"]),
            Detector(**stored["detector"]),
            Habits(**stored["habits"]),
            Norms(**stored["norms"]),
            Uncertainty(**stored["uncertainty"]),
        )
