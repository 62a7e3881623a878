"""All that a viewer needs to know of a station."""

from dataclasses import dataclass
from typing import Self

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.storage import pack, unpack

FORMAT_VERSION = 1


@dataclass(frozen=True)
class StationInfo:
    arm: Arm
    camera: Camera
    predicates: tuple[str, ...]
    map_shape: tuple[int, int]
    """The ARSOM's rows and columns."""
    unit_predicates: tuple[str, ...]
    """Each unit's name, row by row."""

    def to_bytes(self) -> bytes:
        return pack("scene", FORMAT_VERSION, {**vars(self), "arm": self.arm.to_dict(), "camera": self.camera.to_dict()})

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> Self:
        stored = unpack(data, "scene", FORMAT_VERSION, source)
        rest = (tuple(stored[name]) for name in ("predicates", "map_shape", "unit_predicates"))
        return cls(Arm.from_dict(stored["arm"]), Camera.from_dict(stored["camera"]), *rest)
