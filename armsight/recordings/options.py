"""What a user can say about how recordings are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from armsight.recordings.joint_log.mapping import Mapping


@dataclass(frozen=True)
class ReadOptions:
    """How recordings are to be read. Each field is the keyword, and the command's option, of the same name."""

    joints: Sequence[Path] | None = None
    """A joint log for each recording, in place of its own."""
    labels: Sequence[Path] | None = None
    """A labels file for each recording, in place of the one beside it."""
    mapping: "Path | Mapping | None" = None
    """A file that says how the logs' names, units, signs and zeros differ from the URDF's."""
    image: str | None = None
    """A camera of a bag, a LeRobot data set or a folder of videos, or several with commas."""
    joint_topic: str | None = None
    """A bag's JointState topic, or a LeRobot data set's feature."""
    episodes: str | None = None
    """Episodes of a LeRobot data set, such as `0,3,5-9`."""
    time_offset: float | None = None
    """Seconds to add to the log's times."""
    fps: float | None = None
    """Makes a folder of pictures a video at this rate."""
    camera: Path | dict[str, Path] | None = None
    """A calibration file of ROS, OpenCV or Kalibr, or one for each of some cameras by its name."""
    camera_name: str | None = None
    """Which camera to take from a file of several."""
    lens: str | None = None
    """The lens model, in place of the file's own: `plumb_bob`, `rational`, `fisheye` or `rectified`."""
    scale_camera: bool = False
    """The pictures are the calibrated ones, scaled to another size."""
    arm: str | None = None
    """In a log of several arms, the word in this one's columns, such as `left`."""

    @property
    def camera_files(self) -> list[Path]:
        """All the files that `camera` names."""
        return list(self.camera.values()) if isinstance(self.camera, dict) else list(filter(None, [self.camera]))


DEFAULTS = ReadOptions()
