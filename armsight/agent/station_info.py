"""The part of a station that is needed to show its results. Runs and remote clients carry it."""

from dataclasses import dataclass
from typing import Self

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.storage import pack, unpack

FORMAT_VERSION = 1
_STORED_KIND = "scene"


@dataclass(frozen=True)
class StationInfo:
    """A station's arm, camera and predicates, without its learned models.

    Attributes:
        arm: The arm, with light meshes.
        camera: The camera, with its pose.
        predicates: The names of the movements that the station knows.
        map_shape: The ARSOM's rows and columns.
        unit_predicates: The predicate of each of its units, row by row.
    """

    arm: Arm
    camera: Camera
    predicates: tuple[str, ...]
    map_shape: tuple[int, int]
    unit_predicates: tuple[str, ...]

    def to_bytes(self) -> bytes:
        """Pack it as a versioned archive."""
        content = {
            "arm": self.arm.to_dict(),
            "camera": self.camera.to_dict(),
            "predicates": self.predicates,
            "map_shape": self.map_shape,
            "unit_predicates": self.unit_predicates,
        }
        return pack(_STORED_KIND, FORMAT_VERSION, content)

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> Self:
        """Unpack what `to_bytes` made. `source` names the data in errors."""
        stored = unpack(data, _STORED_KIND, FORMAT_VERSION, source)
        return cls(
            arm=Arm.from_dict(stored["arm"]),
            camera=Camera.from_dict(stored["camera"]),
            predicates=tuple(stored["predicates"]),
            map_shape=tuple(stored["map_shape"]),
            unit_predicates=tuple(stored["unit_predicates"]),
        )
