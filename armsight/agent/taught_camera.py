"""One camera of a station, with all that was learned for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from armsight.errors import ChoiceError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.model import PerceptionModel


@dataclass(frozen=True, eq=False)
class TaughtCamera:
    """One camera of a station. It holds all that it takes to watch with this camera alone.

    Attributes:
        name: The name that its videos or its topic had in teaching.
        perception: What was learned of the arm and the scene in its view.
        delay_s: How many seconds later than the first camera's its frames are stamped.
    """

    name: str
    perception: PerceptionModel
    delay_s: float = 0.0

    @property
    def camera(self) -> Camera:
        """Its lens and its pose."""
        return self.perception.camera_model.rectifier.camera

    def to_dict(self) -> dict[str, Any]:
        """Return it as a station stores it."""
        return {"name": self.name, "delay_s": self.delay_s, "senses": self.perception.to_dict()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], arm: Arm) -> Self:
        """Read what `to_dict` returned."""
        return cls(stored["name"], PerceptionModel.from_dict(stored["senses"], arm), stored["delay_s"])


def no_such_camera(name: str, names: Sequence[str]) -> ChoiceError:
    """Make the error for a name that is none of a station's cameras."""
    if not any(names):
        return ChoiceError(f"The station has no camera {name!r}. It has one camera: leave the name out.", "camera", [])
    problem = f"The station has no camera {name!r}" if name else "No camera is named"
    return ChoiceError(f"{problem}. Choose among: {', '.join(names)}.", "camera", list(names))
