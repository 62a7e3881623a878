"""Write ROS 2 messages to an MCAP file, without ROS."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcap.well_known import MessageEncoding, Profile, SchemaEncoding
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from armsight.storage import draft_beside

_UNSET = "{sec: 0, nsec: 0}"
_LATCHED = (
    f"- {{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {_UNSET}, lifespan: {_UNSET}, liveliness: 1, "
    f"liveliness_lease_duration: {_UNSET}, avoid_ros_namespace_conventions: false}}"
)
"""The reliable and transient local quality of service, as rosbag2 writes it."""


class McapFile:
    """An open file, which `new_mcap` makes. Its types are Humble's, which later releases of ROS 2 have kept."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._channels: dict[str, int] = {}
        self._schemas: dict[str, int] = {}

    def make(self, kind: str, /, **fields: Any) -> Any:
        """Make a message as `RosMessages` asks for it."""
        plain = {name: ord(value) if isinstance(value, bytes) else value for name, value in fields.items()}
        return self._types.types[kind.replace("/", "/msg/")](**plain)

    def write(self, topic: str, time: float, message: Any, is_latched: bool = False) -> None:
        """Add a message, at a time in seconds. A latched topic's last message also reaches a late subscriber."""
        kind = message.__msgtype__
        if kind not in self._schemas:
            definition, _ = self._types.generate_msgdef(kind, ros_version=2)
            self._schemas[kind] = self._writer.register_schema(kind, SchemaEncoding.ROS2, definition.encode())
        if topic not in self._channels:
            about = {"offered_qos_profiles": _LATCHED if is_latched else ""}
            schema = self._schemas[kind]
            self._channels[topic] = self._writer.register_channel(topic, MessageEncoding.CDR, schema, about)
        nanoseconds = 1000 * round(time * 1e6)
        data = bytes(self._types.serialize_cdr(message, kind))
        self._writer.add_message(self._channels[topic], nanoseconds, data, nanoseconds)


@contextmanager
def new_mcap(path: Path) -> Iterator[McapFile]:
    """Yield a file that appears at `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        with draft.open("wb") as stream:
            writer = Writer(stream)
            writer.start(Profile.ROS2)
            yield McapFile(writer)
            writer.finish()
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
