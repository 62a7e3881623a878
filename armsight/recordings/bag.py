"""ROS 1 bags, ROS 2 bags and MCAP files, read without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from armsight.errors import ArmsightError
from armsight.recordings.bag_storage import Storage, open_storage

_OTHER_CLOCK_S = 1.0


class Bag:
    def __init__(self, path: Path, storage: Storage) -> None:
        self.path, self.storage = path, storage

    def topics(self, *kinds: str) -> list[str]:
        """The topics that have messages of these `sensor_msgs` types."""
        wanted = [f"sensor_msgs/{kind}" for kind in kinds]
        return sorted(
            name for name, topic in self.storage.topics.items() if topic.kind in wanted and topic.messages != 0
        )

    def named(self, name: str, choices: list[str], option: str) -> str:
        if not (found := [topic for topic in choices if topic.strip("/") == name.strip("/")]):
            raise ArmsightError(f"{self.path} has no such topic as {name}. For {option} choose: {', '.join(choices)}.")
        return found[0]

    def first(self, topic: str) -> Any:
        return next(self._decoded(topic, None))[1]

    def messages(self, topic: str, start: float | None = None) -> Iterator[tuple[float, Any]]:
        """Each message with its time on the recorder's clock, from a little before `start` or earlier.

        The time is the header's stamp, which no transport delays. A stamp of zero gives way to the time of reception,
        and stamps from another clock (a camera's uptime, a simulation) are moved to that of the first reception.
        """
        received, message = next(self._decoded(topic, None))
        lag = received - _stamp(message)
        shift = lag if abs(lag) > _OTHER_CLOCK_S and _stamp(message) else 0.0
        seek_ns = None if start is None or shift else max(int((start - _OTHER_CLOCK_S) * 1e9), 0)
        for received, message in self._decoded(topic, seek_ns):
            yield _stamp(message) + shift if _stamp(message) else received, message

    def last_time(self, topic: str) -> float:
        ending = [time for time, _ in self.messages(topic, self.storage.end_ns * 1e-9 - 1)]
        return max(ending or (time for time, _ in self.messages(topic)))

    def _decoded(self, topic: str, start_ns: int | None) -> Iterator[tuple[float, Any]]:
        from rosbags.typesys import Stores, get_typestore

        kind, _, is_ros1 = self.storage.topics[topic]
        types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
        decode = types.deserialize_ros1 if is_ros1 else types.deserialize_cdr
        for received_ns, data in self.storage.read(topic, start_ns):
            yield received_ns * 1e-9, decode(data, kind.replace("/", "/msg/"))


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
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


def _stamp(message: Any) -> float:
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec
