"""ROS 1 bags, ROS 2 bags and MCAP files, read without ROS."""

import struct
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from armsight.errors import ArmsightError, ChoiceError, option
from armsight.recordings.ros.clock import MessageTimes, Stamps, time_topic
from armsight.recordings.ros.storage import Storage, open_storage
from armsight.values import Array

_STAMP_OFFSET = 4
"""The bytes of ROS 1's sequence number, and of the mark of byte order in ROS 2's CDR."""


class Bag:
    """An open bag, whose messages can be decoded and timed. `open_bag` makes one."""

    def __init__(self, path: Path, storage: Storage) -> None:
        self.path = path
        self.storage = storage
        self._known: dict[str, tuple[Array, Stamps]] = {}

    def topics(self, *kinds: str) -> list[str]:
        """List the topics that have messages of these `sensor_msgs` types."""
        wanted = [f"sensor_msgs/{kind}" for kind in kinds]
        return sorted(
            name for name, topic in self.storage.topics.items() if topic.kind in wanted and topic.messages != 0
        )

    def named(self, name: str, choices: list[str], keyword: str) -> str:
        """Find the topic among `choices` that the option `keyword` names, with or without its slashes."""
        found = [topic for topic in choices if topic.strip("/") == name.strip("/")]
        if not found:
            raise ChoiceError(
                f"{self.path} has no such topic as {name}. For {option(keyword)} choose: {', '.join(choices)}.",
                keyword,
                choices,
            )
        return found[0]

    def first(self, topic: str) -> Any:
        """Decode a topic's first message."""
        return next(self.messages(topic))

    def messages(self, topic: str, start_ns: int | None = None) -> Iterator[Any]:
        """Decode the topic's messages that were received from `start_ns` on."""
        from rosbags.typesys import Stores, get_typestore

        kind, _, is_ros1 = self.storage.topics[topic]
        types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
        decode = types.deserialize_ros1 if is_ros1 else types.deserialize_cdr
        for _, _, data in self.storage.read([topic], start_ns):
            yield decode(data, kind.replace("/", "/msg/"))

    def timing(self, topic: str) -> tuple[Array, MessageTimes]:
        """Find when each of the topic's messages was received, in nanoseconds, and its time on the bag's time line."""
        [(received_ns, stamps)] = self._stamps([topic])
        timed = self.topics("JointState", "Image", "CompressedImage")
        return received_ns, time_topic(stamps, lambda: [stamps for _, stamps in self._stamps(timed)])

    def _stamps(self, topics: list[str]) -> list[tuple[Array, Stamps]]:
        """Read the topics in one pass, and keep them. A message starts with its header, so none is decoded."""
        unread = [topic for topic in topics if topic not in self._known]
        received = {topic: array("q") for topic in unread}
        stamped = {topic: array("d") for topic in unread}
        for topic, received_ns, data in self.storage.read(unread, None) if unread else ():
            is_big_endian = not self.storage.topics[topic].is_ros1 and data[1] == 0
            seconds, nanoseconds = struct.unpack_from(">iI" if is_big_endian else "<iI", data, _STAMP_OFFSET)
            received[topic].append(received_ns)
            stamped[topic].append(seconds + 1e-9 * nanoseconds)
        for topic in unread:
            times_ns = np.array(received[topic])
            self._known[topic] = times_ns, Stamps(times_ns * 1e-9, np.array(stamped[topic]))
        return [self._known[topic] for topic in topics]


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag for a `with` block, within which any error of the readers is told as damage to the bag."""
    try:
        with open_storage(path) as storage:
            yield Bag(path, storage)
    except (ArmsightError, PermissionError):
        raise
    except Exception as error:  # The readers and their decompressors let all kinds through.
        raise ArmsightError(
            f"{path} is damaged or cut off, or is no ROS bag ({str(error)[:200] or type(error).__name__}). "
            "Try `rosbag reindex`, `ros2 bag reindex` or `mcap recover`."
        ) from error
