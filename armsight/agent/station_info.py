"""The part of a station that is needed to show its results. Runs and remote clients carry it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from typing_extensions import Self

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.storage import pack, unpack

FORMAT_VERSION = 2
_STORED_KIND = "scene"


@dataclass(frozen=True)
class StationInfo:
    """A station's arm, cameras and predicates, without its learned models.

    Attributes:
        arm: The arm, with light meshes.
        camera: The first camera, with its pose.
        predicates: The names of the movements that the station knows.
        map_shape: The ARSOM's rows and columns.
        unit_predicates: The predicate of each of its units, row by row.
        named_cameras: All the cameras by name, if the station has several. Otherwise it is empty.
    """

    arm: Arm
    camera: Camera
    predicates: tuple[str, ...]
    map_shape: tuple[int, int]
    unit_predicates: tuple[str, ...]
    named_cameras: Mapping[str, Camera] = field(default_factory=dict)

    @property
    def cameras(self) -> Mapping[str, Camera]:
        """All the cameras by name, in the station's order. A single camera's name is empty."""
        return self.named_cameras or {"": self.camera}

    def to_bytes(self) -> bytes:
        """Pack it as a versioned archive."""
        content = {
            "arm": self.arm.to_dict(),
            "camera": self.camera.to_dict(),
            "predicates": self.predicates,
            "map_shape": self.map_shape,
            "unit_predicates": self.unit_predicates,
            "named_cameras": {name: camera.to_dict() for name, camera in self.named_cameras.items()},
        }
        return pack(_STORED_KIND, FORMAT_VERSION, content)

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> Self:
        """Unpack what `to_bytes` made. `source` names the data in errors."""
        stored = unpack(data, _STORED_KIND, FORMAT_VERSION, source)
        named = stored.get("named_cameras", {})  # Version 1 had one camera.
        return cls(
            arm=Arm.from_dict(stored["arm"]),
            camera=Camera.from_dict(stored["camera"]),
            predicates=tuple(stored["predicates"]),
            map_shape=tuple(stored["map_shape"]),
            unit_predicates=tuple(stored["unit_predicates"]),
            named_cameras={name: Camera.from_dict(camera) for name, camera in named.items()},
        )
