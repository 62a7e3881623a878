"""One camera of one episode of a LeRobot data set."""

from functools import partial
from pathlib import Path

import numpy as np

from armsight.recordings.footage.base import Footage, Pictures
from armsight.recordings.footage.pictures import ToRgb, decode_picture
from armsight.recordings.footage.video_file import VideoFile
from armsight.recordings.lerobot.data_set import DataSet, episode_name, explain_damage
from armsight.recordings.lerobot.parquet import open_parquet, read_episode, times_of
from armsight.recordings.options import ReadOptions
from armsight.values import Array

_ROWS_AT_ONCE = 8


def open_episode(path: Path, options: ReadOptions, episode: int | None) -> Footage:
    """Open an episode's pictures, whether they are in a video or in its table. The arguments are `open_footage`'s."""
    data_set = DataSet.open(path)
    if episode is None:
        episode = data_set.only(options.episodes)
    with explain_damage(path):
        camera = data_set.camera(episode, options.image)
        footage: Footage
        if data_set.features[camera]["dtype"] == "image":
            footage = _EmbeddedPictures(path, data_set.table_file(episode), episode, camera)
        else:
            footage = VideoFile(data_set.video_file(episode, camera), data_set.video_span(episode, camera))
    footage.path = path
    footage.name = episode_name(episode)
    return footage


class _EmbeddedPictures(Footage):
    """A camera whose pictures are stored in the table itself."""

    def __init__(self, path: Path, file: Path, episode: int, camera: str) -> None:
        self.path = path
        self._file = file
        self._episode = episode
        self._camera = camera
        self._times = times_of(read_episode(file, episode, ["timestamp"]))
        self.count = len(self._times)
        self.duration = float(self._times[-1])
        first = next(picture for _, picture in self._pictures(0) if picture)
        self._set_size(*first().shape[1::-1])

    def _pictures(self, start: float) -> Pictures:
        to_rgb = ToRgb()
        times = iter(self._times.tolist())
        with explain_damage(self.path), open_parquet(self._file) as table:
            for batch in table.iter_batches(_ROWS_AT_ONCE, columns=["episode_index", self._camera]):
                for row in np.flatnonzero(batch["episode_index"].to_numpy() == self._episode):
                    yield next(times), partial(self._picture, batch[self._camera][row].as_py()["bytes"], to_rgb)

    def _picture(self, data: bytes | None, to_rgb: ToRgb) -> Array:
        return to_rgb(decode_picture(data or b"", f"A picture in {self._file}"))
