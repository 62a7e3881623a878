"""The containers of ROS messages. The `rosbags` package reads bags; `mcap` reads MCAP files of any profile."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from armsight.errors import ArmsightError
from armsight.recordings import kinds


class Topic(NamedTuple):
    """What a bag's index says of a topic. `messages` is their number, where it is known."""

    kind: str
    """Such as `sensor_msgs/Image`."""
    messages: int | None
    is_ros1: bool


class Storage(NamedTuple):
    """An open container: its topics by name, and a function that reads their undecoded messages."""

    topics: dict[str, Topic]
    read: Callable[[list[str], int | None], Iterator[tuple[str, int, bytes]]]
    """Some topics' messages from a time on, each with its topic and the time that it was received, in nanoseconds."""


def open_storage(path: Path) -> AbstractContextManager[Storage]:
    """Open an MCAP file, a ROS 1 bag or a ROS 2 bag, for a `with` block."""
    kinds.require_formats_extra("rosbags", path)
    if not path.is_dir():
        kinds.check_file(path)
    return _mcap(path) if path.suffix.lower() == ".mcap" and not path.is_dir() else _rosbag(path)


@contextmanager
def _rosbag(path: Path) -> Iterator[Storage]:
    from rosbags import rosbag1, rosbag2

    is_ros1 = path.suffix.lower() == ".bag" and not path.is_dir()
    reader: Any = rosbag1.Reader(path) if is_ros1 else rosbag2.Reader(path)

    def read(topics: list[str], start_ns: int | None) -> Iterator[tuple[str, int, bytes]]:
        connections = [connection for connection in reader.connections if connection.topic in topics]
        return ((connection.topic, time, data) for connection, time, data in reader.messages(connections, start_ns))

    with reader:
        topics = {name: Topic(_kind(about.msgtype), about.msgcount, is_ros1) for name, about in reader.topics.items()}
        yield Storage(topics, read)


@contextmanager
def _mcap(path: Path) -> Iterator[Storage]:
    kinds.require_formats_extra("mcap", path)
    from mcap.reader import make_reader

    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        summary = reader.get_summary()
        if summary is None or summary.statistics is None:
            raise ArmsightError(f"{path} has no index. Give it one with `mcap recover`.")
        counts = summary.statistics.channel_message_counts
        topics: dict[str, Topic] = {}
        for channel in summary.channels.values():
            if channel.message_encoding in ("ros1", "cdr") and channel.schema_id in summary.schemas:
                same = (other.id for other in summary.channels.values() if other.topic == channel.topic)
                count = sum(counts.get(other, 0) for other in same) if counts else None
                kind = _kind(summary.schemas[channel.schema_id].name)
                topics[channel.topic] = Topic(kind, count, channel.message_encoding == "ros1")

        def read(topics: list[str], start_ns: int | None) -> Iterator[tuple[str, int, bytes]]:
            # Without chunks, ordering by time would hold every message in memory.
            found = reader.iter_messages(topics, starting_at=start_ns, log_time_order=bool(summary.chunk_indexes))
            return ((channel.topic, message.log_time, message.data) for _, channel, message in found)

        yield Storage(topics, read)


def _kind(message_type: str | None) -> str:
    return (message_type or "").replace("/msg/", "/")
