"""Footage: timed pictures, whatever they are stored in.

`base.Footage` is the interface. `video_file`, `pictures`, `bag` and `lerobot` each hold one kind.
"""

from dataclasses import replace
from pathlib import Path

from armsight.recordings import folders, kinds
from armsight.recordings.addresses import refuse_address
from armsight.recordings.camera_names import choose_key
from armsight.recordings.footage.base import Footage
from armsight.recordings.options import DEFAULTS, ReadOptions


def open_footage(path: Path | str, options: ReadOptions = DEFAULTS, episode: int | None = None) -> Footage:
    """Open a video, a picture, a folder of pictures, or one camera of a folder of videos, a bag or a data set.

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
    cameras = folders.camera_files(path)
    if cameras:
        key = choose_key(path, options.image, list(cameras), folders.without_depth(list(cameras)))
        footage = open_footage(cameras[key], replace(options, image=None))
        footage.name = kinds.stem(path)
        return footage
    if path.is_dir() or kinds.is_picture(path):
        from armsight.recordings.footage.pictures import PictureFolder

        return PictureFolder(path, options.fps)
    from armsight.recordings.footage.video_file import VideoFile

    return VideoFile(path)
