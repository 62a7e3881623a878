"""A subscription to images that is as reliable as their publishers."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

_LOOK_EVERY_S = 0.5


class ImageSubscription:
    """Takes a topic's newest image.

    The best-effort QoS of sensors hears every publisher. But one lost packet then loses a whole image, and on a busy
    computer that is most of them. So while all of the publishers are reliable, the subscription is too.
    """

    def __init__(self, node: Node, kind: Any, topic: str, callback: Callable[[Any], None]) -> None:
        self._node = node
        self._kind = kind
        self._topic = topic
        self._callback = callback
        self._subscription = self._subscribe(ReliabilityPolicy.BEST_EFFORT)
        self.topic_name = self._subscription.topic_name
        node.create_timer(_LOOK_EVERY_S, self._match_publishers, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _subscribe(self, reliability: ReliabilityPolicy) -> Any:
        qos = QoSProfile(depth=1, reliability=reliability)
        return self._node.create_subscription(self._kind, self._topic, lambda image: self._callback(image), qos)

    def _match_publishers(self) -> None:
        offered = {about.qos_profile.reliability for about in self._node.get_publishers_info_by_topic(self.topic_name)}
        are_reliable = offered == {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if are_reliable else ReliabilityPolicy.BEST_EFFORT
        if wanted != self._subscription.qos_profile.reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe(wanted)
