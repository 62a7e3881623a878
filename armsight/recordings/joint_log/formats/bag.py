"""The JointState messages of a bag."""

import heapq
from collections.abc import Iterator
from itertools import combinations, islice
from pathlib import Path

from armsight.errors import ArmsightError, ChoiceError, option
from armsight.recordings.joint_log.raw_log import RawLog, Reading, gather
from armsight.recordings.ros.bag import Bag, open_bag

_USUAL_TOPIC = "joint_states"
_MESSAGES_SAMPLED = 200
"""So many messages show which joints a topic has, even if several publishers take turns."""


def read_bag_joints(path: Path, topic: str | None = None) -> RawLog:
    """Read a bag's joints. `topic` may name several, with commas. Without it, all that share no joint are read."""
    with open_bag(path) as bag:
        topics = bag.topics("JointState")
        if not topics:
            raise ArmsightError(f"{path} has no JointState messages. Name a joint log with {option('joints')}.")
        if topic:
            chosen = [bag.named(name, topics, "joint_topic") for name in topic.split(",")]
        else:
            chosen = _state_topics(bag, topics)
        readings = heapq.merge(*(_readings(bag, name) for name in chosen), key=lambda reading: reading[0])
        return gather(f"{path} ({', '.join(chosen)})", readings)


def _readings(bag: Bag, topic: str) -> Iterator[Reading]:
    """A stray is left out, since it may tell of another moment."""
    _, timing = bag.timing(topic)
    for time, is_stray, message in zip(timing.times, timing.is_stray, bag.messages(topic), strict=True):
        if not is_stray:
            yield float(time), message.name, message.position.tolist()


def _state_topics(bag: Bag, topics: list[str]) -> list[str]:
    """Where topics repeat a joint, as commands and relays do, the state is taken to be on /joint_states."""
    names = {
        topic: {name for message in islice(bag.messages(topic), _MESSAGES_SAMPLED) for name in message.name}
        for topic in topics
    }
    usual = next((topic for topic in topics if topic.strip("/") == _USUAL_TOPIC), None)
    kept = topics
    if usual is not None:
        kept = [topic for topic in topics if topic == usual or names[topic].isdisjoint(names[usual])]
    if any(names[one] & names[other] for one, other in combinations(kept, 2)):
        raise ChoiceError(
            f"{bag.path} has the same joints on several topics. "
            f"Choose with {option('joint_topic')} among: {', '.join(topics)}.",
            "joint_topic",
            topics,
        )
    return kept
