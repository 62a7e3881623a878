"""The Image or CompressedImage messages of a bag, and their CameraInfo."""

import re
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.camera import Camera
from armsight.recordings import kinds
from armsight.recordings.camera_file.settings import CameraSettings
from armsight.recordings.camera_names import choose_key
from armsight.recordings.footage.base import Footage, Pictures
from armsight.recordings.footage.pictures import ToRgb
from armsight.recordings.footage.ros_image import ros_picture
from armsight.recordings.ros.bag import Bag, open_bag
from armsight.values import Array

_PIPELINE_ENDING = re.compile(r"(/image(_raw|_rect)?(_color|_mono)?)?(/compressed)?$")
_DISTINCT_S = 1e-3
"""Frames that are closer than this have one stamp, to rounding."""


class BagFootage(Footage):
    """One image topic of a bag. Without `topic`, the bag must have only one camera."""

    def __init__(self, path: Path, topic: str | None = None) -> None:
        self.path = path
        self.name = kinds.stem(path)
        with open_bag(path) as bag:
            topics, usual = _image_topics(bag)
            if not topics:
                raise ArmsightError(
                    f"{path} has no Image or CompressedImage. Name a video, and the bag with {option('joints')}."
                )
            self.topic = choose_key(path, topic, topics, usual)
            self._set_size(*ros_picture(bag.first(self.topic), self._source, ToRgb()).shape[1::-1])
            self._received_ns, timing = bag.timing(self.topic)
        self._stamps = timing.times
        self.count = len(self._stamps)
        self.count_from(float(self._stamps[0]))

    def count_from(self, clock_start: float) -> None:
        """Count times from this reading of the bag's clock."""
        self.clock_start = clock_start
        self._times = self._stamps - clock_start
        self.duration = float(self._times.max())

    def times(self) -> Array:
        """List the time of every frame. The bag is read again only if they are out of order."""
        return self._times.round(6) if (np.diff(self._times) > _DISTINCT_S).all() else super().times()

    def camera(self, lens: str | None = None) -> Camera | None:
        """Read the CameraInfo in the pictures' own namespace. A topic named `image_rect...` has no distortion."""
        namespace, _, leaf = self.topic.removesuffix("/compressed").rpartition("/")
        with open_bag(self.path) as bag:
            topics = bag.topics("CameraInfo")
            own = [topic for topic in topics if topic.rpartition("/")[0] in (namespace, f"{namespace}/{leaf}")]
            if not own and len(topics) == len(bag.topics("Image", "CompressedImage")) == 1:
                own = topics
            if not own:
                return None
            topic = max(own, key=lambda name: SequenceMatcher(None, name, self.topic).ratio())
            info = {key.lower(): value for key, value in vars(bag.first(topic)).items()}
        if not info["k"].any():  # An uncalibrated driver publishes zeros.
            return None
        keys = ("width", "height", "k", "d", "p", "binning_x", "binning_y")
        settings = {key: np.ravel(info[key]).tolist() for key in keys}
        roi = {key: [value] for key, value in vars(info["roi"]).items()}
        found = CameraSettings({**settings, "roi": roi, "distortion_model": info["distortion_model"]}, self._source)
        if not lens and "rect" in leaf.split("_"):
            lens = "rectified"
        return found.camera(lens, (self.width, self.height))

    @property
    def _source(self) -> str:
        return f"{self.path} ({self.topic})"

    def _pictures(self, start: float) -> Pictures:
        to_rgb = ToRgb()
        reached = np.maximum.accumulate(self._times)
        first = min(int(np.searchsorted(reached, start - _DISTINCT_S)), len(reached) - 1)
        start_ns = int(self._received_ns[first:].min())
        times = self._times[self._received_ns >= start_ns].tolist()
        with open_bag(self.path) as bag:
            for time, message in zip(times, bag.messages(self.topic, start_ns), strict=True):
                yield time, partial(ros_picture, message, self._source, to_rgb)


def image_topics(path: Path) -> tuple[list[str], list[str]]:
    """List a bag's image topics, and one of them for each colour camera."""
    with open_bag(path) as bag:
        return _image_topics(bag)


def _image_topics(bag: Bag) -> tuple[list[str], list[str]]:
    """ROS's image pipeline puts its copies of a camera's pictures beside them. Of those, the least changed is taken."""
    topics = bag.topics("Image", "CompressedImage")
    colour = [topic for topic in topics if not _is_depth(bag.first(topic))] or topics
    cameras: dict[str, str] = {}
    for topic in sorted(colour, key=lambda topic: ("_rect" in topic, "_mono" in topic, "/compressed" in topic)):
        cameras.setdefault(_PIPELINE_ENDING.sub("", topic), topic)
    usual = sorted(cameras.values())
    return [*usual, *(topic for topic in topics if topic not in usual)], usual


def _is_depth(message: Any) -> bool:
    return bool(re.search("16UC1|32FC1|[Dd]epth", getattr(message, "encoding", "") + getattr(message, "format", "")))
