"""What the servo needs of a station, whose own class lies in a higher layer."""

from collections.abc import Mapping
from typing import Protocol

from armsight.errors import ChoiceError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.recordings.joint_log.log_reading import LogReading


class SceneView(Protocol):
    """What the servo needs of a `StationInfo`."""

    @property
    def arm(self) -> Arm:
        """The arm."""

    @property
    def cameras(self) -> Mapping[str, Camera]:
        """The cameras by name."""


class StationView(Protocol):
    """What the servo needs of a `Station`."""

    @property
    def scene(self) -> SceneView:
        """The arm and the cameras."""

    @property
    def reading(self) -> LogReading:
        """How the encoders become the URDF's angles."""


def named_camera(cameras: Mapping[str, Camera], name: str) -> Camera:
    """Give a station's camera by its name, or its first for an empty name. Another name is a `ChoiceError`."""
    name = name or next(iter(cameras))
    if name not in cameras:
        choices = ", ".join(filter(None, cameras)) or "none, since it has only one"
        raise ChoiceError(f"The station has no camera {name!r}. Its cameras' names are: {choices}.", "camera", cameras)
    return cameras[name]
