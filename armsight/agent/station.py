"""A station: all that was taught for one arm and one placement of its cameras. It needs no other file."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from armsight.agent.agent import Agent
from armsight.agent.station_info import StationInfo
from armsight.agent.taught_camera import TaughtCamera, no_such_camera
from armsight.description.arsom import Arsom
from armsight.description.link_describer import LinkDescriber
from armsight.errors import ArmsightError, ChoiceError, option
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.model import PerceptionModel
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping_writer import mapping_text
from armsight.storage import check_format_version, pack, unpack, write_atomically
from armsight.values import PathLike

FORMAT_VERSION = 3
HEADER = "station.json"
MODELS = "station.npz"
MAPPING = "mapping.yaml"


@dataclass(frozen=True, eq=False)
class Station:
    """All that was taught for one arm and one placement of its cameras. `teach` makes one.

    `Station.open` reads it. A station does not change, so any number of agents may share it.
    """

    cameras: tuple[TaughtCamera, ...]
    """The first one's clock is the station's."""
    arsom: Arsom | None
    """None if the station was taught from photographs alone."""
    reading: LogReading = field(default_factory=LogReading)
    """How the arm's joint logs are read, with the correction that teaching found."""
    insisted_despite: str | None = None
    """Why calibration would have been refused, if the user insisted on it."""

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        """Read a station.

        Args:
            folder: The folder that `teach` made.

        Raises:
            ArmsightError: The folder is no station, is damaged, or is of a newer Armsight.
        """
        header = Path(folder) / HEADER
        models = Path(folder) / MODELS
        if not header.is_file():
            raise ArmsightError(
                f"{folder} is no station: it has no {HEADER}. Give the {option('out')} folder of `armsight teach`."
            )
        try:
            check_format_version(header, json.loads(header.read_bytes())["format_version"], FORMAT_VERSION)
            stored = _upgraded(unpack(models.read_bytes(), "station", FORMAT_VERSION, models))
            arsom = stored["arsom"] and Arsom.from_dict(stored["arsom"])
            reading = LogReading.from_dict(stored["reading"])
            arm = Arm.from_dict(stored["arm"])
            cameras = tuple(TaughtCamera.from_dict(camera, arm) for camera in stored["cameras"])
            return cls(cameras, arsom, reading, stored.get("insisted_despite"))
        except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
            raise ArmsightError(
                f"The station {folder} is damaged ({error}). Restore it from a copy, or teach it again."
            ) from error

    def save(self, folder: PathLike) -> None:
        """Write the station's files.

        Args:
            folder: Where they go. A station that is there is overwritten.
        """
        folder = Path(folder)
        content = {
            "arm": self.arm.to_dict(),
            "cameras": [camera.to_dict() for camera in self.cameras],
            "arsom": self.arsom and self.arsom.to_dict(),
            "reading": self.reading.to_dict(),
            "insisted_despite": self.insisted_despite,
        }
        if self.reading.found:
            write_atomically(folder / MAPPING, mapping_text(self.reading, self.arm))
        write_atomically(folder / MODELS, pack("station", FORMAT_VERSION, content))
        about = {"arm": self.arm.name, "joints": self.arm.joint_names, "predicates": self.scene.predicates}
        if len(self.cameras) > 1:
            about["cameras"] = self.camera_names
        if self.insisted_despite:
            about["insisted_despite"] = self.insisted_despite
        write_atomically(folder / HEADER, json.dumps({"format_version": FORMAT_VERSION, **about}, indent=2) + "\n")

    @property
    def arm(self) -> Arm:
        """The arm, with its joints' names and its forward kinematics."""
        return self.perception.arm

    @property
    def camera(self) -> Camera:
        """The first camera, with its lens and its pose."""
        return self.cameras[0].camera

    @property
    def camera_names(self) -> tuple[str, ...]:
        """The cameras' names. A station that was taught from a single video has one, which is empty."""
        return tuple(camera.name for camera in self.cameras)

    @property
    def camera_keys(self) -> tuple[str, ...]:
        """The names by which a recording's cameras are known to be this station's."""
        return tuple(name for name in (*self.camera_names, self.reading.image) if name)

    @property
    def perception(self) -> PerceptionModel:
        """What was learned for the first camera."""
        return self.cameras[0].perception

    def only(self, names: Collection[str]) -> Self:
        """Make a station with some of the cameras.

        Args:
            names: The names of the cameras to keep.

        Raises:
            ChoiceError: The station has no such camera, or none is named.
        """
        strangers = [name for name in names if name not in self.camera_names]
        if strangers or not names:
            raise no_such_camera(strangers[0] if strangers else "", self.camera_names)
        kept = [camera for camera in self.cameras if camera.name in names]
        return replace(self, cameras=tuple(replace(one, delay_s=one.delay_s - kept[0].delay_s) for one in kept))

    @cached_property
    def scene(self) -> StationInfo:
        """The arm, the cameras and the predicates, without the learned models."""
        named = {one.name: one.camera for one in self.cameras} if len(self.cameras) > 1 else {}
        arsom = self.arsom
        if arsom is None:
            return StationInfo(self.arm, self.camera, (), (0, 0), (), named)
        return StationInfo(self.arm, self.camera, arsom.predicates, arsom.shape, arsom.unit_predicates, named)

    def agent(
        self,
        stills: bool = False,
        withheld: Collection[str] = (),
        *,
        cameras: Collection[str] | None = None,
        forecast: float | None = None,
    ) -> Agent:
        """Make an agent for one stream of frames.

        Args:
            stills: Whether to take each frame alone, which gives postures but no movements.
            withheld: The names of links that the agent must not look at.
            cameras: The names of the cameras that will send frames. One of them that does not is a fault. By default
                any of the station's may, and it is missed only once it has sent one.
            forecast: How many seconds ahead each interpretation forecasts, at most 1.

        Raises:
            ChoiceError: The arm has no such link, or the station no such camera.
            ArmsightError: The station was taught from photographs, and `stills` is not set. Or it cannot forecast so.
        """
        names = [link.name for link in self.arm.links]
        for name in withheld:
            if name not in names:
                raise ChoiceError(f"The arm has no link {name!r}. Choose among: {', '.join(names)}.", "withheld", names)
        if self.arsom is None and not stills:
            raise ArmsightError(
                "This station was taught from photographs, so it knows postures but no movements. "
                f"Watch with {option('stills', True)}, or teach it from a video."
            )
        if stills and forecast is not None:
            raise ArmsightError(f"Stills have no motion to forecast. Leave out {option('forecast')}.")
        return Agent(
            self.cameras if cameras is None else self.only(cameras).cameras,
            None if stills else self.arsom,
            withheld=tuple(map(names.index, withheld)),
            expected=cameras or (),
            forecast_s=forecast,
        )

    def link_agent(self, *, forecast: float | None = None) -> LinkDescriber:
        """Make an agent for one stream of 2D links, from any keypoint tracker. It needs no pictures.

        Args:
            forecast: How many seconds ahead each interpretation forecasts, at most 1.

        Raises:
            ArmsightError: The station was taught from photographs or by an older Armsight, or cannot forecast so far.
        """
        if self.arsom is None:
            raise ArmsightError("This station was taught from photographs, so it has no ARSOM. Teach it from a video.")
        floor = self.perception.uncertainty.widen(0 * self.perception.uncertainty.floor)
        delays_s = {one.name: one.delay_s for one in self.cameras}
        return LinkDescriber(self.arsom, self.arm, self.scene.cameras, forecast, floor, delays_s)


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Bring an older station's content to the current format.

    Versions 1 and 2 had one camera, with no name. Version 1 had no correction and no margins.
    """
    if "cameras" in stored:
        return stored
    senses = stored["senses"]
    senses["view"].setdefault("margins", (0, 0, 0, 0))
    camera = {"name": "", "delay_s": 0.0, "senses": senses}
    return {"reading": LogReading().to_dict(), "arm": senses["arm"], "cameras": [camera]} | stored
