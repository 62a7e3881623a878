"""Seconds as `Timestamp` and `Duration`, to the microsecond: the finest step that a float of Unix time keeps."""

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from armsight.errors import ArmsightError

_YEAR_1_S = -62_135_596_800
_YEAR_10000_S = 253_402_300_800


def timestamp(seconds: float | None) -> Timestamp | None:
    """Make a `Timestamp` of Unix seconds. None stays None."""
    if seconds is None:
        return None
    if not _YEAR_1_S <= seconds < _YEAR_10000_S:
        raise ArmsightError(f"{seconds} is no time. Give it in seconds.")
    whole, micros = divmod(round(seconds * 1e6), 10**6)
    return Timestamp(seconds=whole, nanos=1000 * micros)


def duration(seconds: float | None) -> Duration | None:
    """Make a `Duration` of seconds. None stays None."""
    if seconds is None:
        return None
    message = Duration()
    message.FromMicroseconds(round(seconds * 1e6))
    return message


def seconds(message: Timestamp | Duration) -> float:
    """Read a `Timestamp` or a `Duration` as seconds, and refuse an invalid one."""
    nanos_valid = abs(message.nanos) < 10**9 and (message.nanos >= 0 or isinstance(message, Duration))
    if not (nanos_valid and _YEAR_1_S <= message.seconds < _YEAR_10000_S):
        raise ArmsightError(f"{message.seconds} s and {message.nanos} ns is no valid time. Check its unit.")
    return (message.seconds * 10**9 + message.nanos) / 10**9


def optional_seconds(message: Message, field: str) -> float | None:
    """Read a message's field as seconds, or as None if it is unset."""
    return seconds(getattr(message, field)) if message.HasField(field) else None
