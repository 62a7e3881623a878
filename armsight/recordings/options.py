"""What a user can say about how recordings are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from armsight.recordings.joint_log.mapping import Mapping


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name."""

    joints: Sequence[Path] | None = None
    """A joint log for each recording, in place of its own."""
    labels: Sequence[Path] | None = None
    """A labels file for each recording, in place of the one beside it."""
    mapping: "Path | Mapping | None" = None
    image: str | None = None
    """A bag's image topic, or a LeRobot data set's camera."""
    joint_topic: str | None = None
    """A bag's JointState topic, or a LeRobot data set's feature."""
    episodes: str | None = None
    """Episodes of a LeRobot data set, such as `0,3,5-9`."""
    time_offset: float | None = None
    """Seconds to add to the log's times."""
    fps: float | None = None
    """Makes a folder of pictures a video at this rate."""
    camera: Path | None = None
    camera_name: str | None = None
    lens: str | None = None
    scale_camera: bool = False
    """The pictures are the calibrated ones, scaled to another size."""
    arm: str | None = None
    """In a log of several arms, the word in this one's columns, such as `left`."""


DEFAULTS = ReadOptions()
