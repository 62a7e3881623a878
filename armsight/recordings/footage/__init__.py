"""Footage: timed pictures, whatever they are stored in.

`base.Footage` is the interface. `video_file`, `pictures`, `bag` and `lerobot` each hold one kind.
"""

from pathlib import Path

from armsight.recordings import kinds
from armsight.recordings.addresses import refuse_address
from armsight.recordings.footage.base import Footage
from armsight.recordings.options import DEFAULTS, ReadOptions


def open_footage(path: Path | str, options: ReadOptions = DEFAULTS, episode: int | None = None) -> Footage:
    """Open a video, a picture, a folder of pictures, a ROS bag, or one episode of a LeRobot data set.

    Args:
        path: The file or folder.
        options: `image` chooses among several cameras, and `fps` gives a folder of pictures a clock.
        episode: The episode of a data set. By default it is the only one that `options.episodes` leaves.

    Raises:
        ChoiceError: There are several cameras, and none was chosen.
        ArmsightError: The path holds no pictures that can be read.
    """
    refuse_address(str(path))
    path = Path(path)
    # Each kind's decoders are slow to import, so only those that are needed are.
    if kinds.is_bag(path):
        from armsight.recordings.footage.bag import BagFootage

        return BagFootage(path, options.image)
    if kinds.is_lerobot(path):
        from armsight.recordings.footage.lerobot import open_episode

        return open_episode(path, options, episode)
    if path.is_dir() or kinds.is_picture(path):
        from armsight.recordings.footage.pictures import PictureFolder

        return PictureFolder(path, options.fps)
    from armsight.recordings.footage.video_file import VideoFile

    return VideoFile(path)
