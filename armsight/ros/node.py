"""The ROS 2 node, `armsight-ros`. docs/ros.md lists its topics and parameters."""

import threading
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data

from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.geometry.transforms import from_quaternion
from armsight.guidance import Goal, GuideSettings, Plane, PointGoal, PoseGoal, PostureGoal, checked_array
from armsight.ros.commander import COMMAND_TYPES, Commander
from armsight.ros.diagnostics import Level
from armsight.ros.image_subscription import ImageSubscription
from armsight.ros.inputs import TopicFrame
from armsight.ros.messages import RosMessages, ros_name
from armsight.ros.relay import OUTPUTS, Relay
from armsight.service.address import DEFAULT_ADDRESS
from armsight.service.client import Client
from armsight.service.errors import UnavailableError

_QUEUE = 10
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_CHECK_EVERY_S = 0.01
"""The longest that a command can outlast its validity."""
_IDLE_S = 0.1
_LAST_COMMAND_WITHIN_S = 1.0


def run(stop: threading.Event) -> None:
    """Wait for the server, and then run the node until `stop` is set. However it ends, the arm is stopped."""
    node = rclpy.create_node("armsight")
    with Client(_parameter(node, "address", DEFAULT_ADDRESS), patience=0) as client:
        scene = _await_scene(node, client, stop)
        if scene:
            _Bridge(node, client, scene).run(stop)


class _Bridge:
    """Connects the topics to a `Relay` and a `Commander`."""

    def __init__(self, node: Node, client: Client, scene: StationInfo) -> None:
        self._node = node
        self._client = client
        self._scene = scene
        self._messages = RosMessages(_make, scene, _parameter(node, "base_frame", ""))
        self._publishers = {topic: node.create_publisher(_type(kind), topic, _QUEUE) for topic, kind in OUTPUTS.items()}
        self._commander = self._make_commander()
        self._relay = Relay(client, self._settings(), self._messages, self._publish, self._now, self._commander)
        self._subscribe("sensor_msgs/JointState", "joint_states", self._on_joints, qos_profile_sensor_data)
        for camera, topic in image_topics(_parameter(node, "images", ""), list(scene.cameras)).items():
            kind = "sensor_msgs/CompressedImage" if topic.endswith("/compressed") else "sensor_msgs/Image"
            subscription = ImageSubscription(node, _type(kind), topic, partial(self._on_image, camera))
            node.get_logger().info(f"Watching {subscription.topic_name} as {ros_name(camera)}.")
        self._latch("/tf_static", self._messages.camera_transforms(self._now()))
        for name, lens in scene.cameras.items():
            self._latch(f"~/{ros_name(name)}/camera_info", self._messages.camera_info(self._now(), name, lens))

    def run(self, stop: threading.Event) -> None:
        """Serve the topics and the deadlines in this thread, while another waits for the server."""
        worker = threading.Thread(target=self._relay.run, args=[stop], name="relay", daemon=True)
        worker.start()
        executor = rclpy.get_global_executor()
        executor.add_node(self._node)
        try:
            while worker.is_alive() and not stop.is_set():
                executor.spin_once(_CHECK_EVERY_S if self._commander and self._commander.goal else _IDLE_S)
                if self._commander:
                    self._commander.check_deadlines()
                for status in self._relay.publish_diagnostics():
                    if status.level in (Level.WARN, Level.ERROR) or status.name.endswith("tracking"):
                        self._node.get_logger().info(f"{status.name}: {status.message}")
            if not stop.is_set():
                raise ArmsightError("The node's connection to the server failed with the error above.")
        finally:
            stop.set()
            if self._commander:
                self._commander.stop("stopped", "The node is ending.")
                self._publishers["~/commands"].wait_for_all_acked(Duration(seconds=_LAST_COMMAND_WITHIN_S))
            self._client.close()
            worker.join()

    def _make_commander(self) -> Commander | None:
        arm = self._scene.arm
        kind = _parameter(self._node, "command", "none")
        joints = _words(_parameter(self._node, "joints", "")) or [arm.joint_names[joint] for joint in arm.chain_joints]
        if kind == "none":
            return None
        if kind not in COMMAND_TYPES:
            raise ArmsightError(f"The parameter `command` is {kind!r}. Choose: none, {', '.join(COMMAND_TYPES)}.")
        left_out = [arm.joint_names[joint] for joint in arm.chain_joints if arm.joint_names[joint] not in joints]
        if left_out:
            raise ArmsightError(f"The parameter `joints` lacks {', '.join(left_out)}. List all of the controller's.")
        self._publishers["~/commands"] = self._node.create_publisher(_type(COMMAND_TYPES[kind]), "~/commands", 1)
        self._publishers["~/state"] = self._node.create_publisher(_type("std_msgs/String"), "~/state", _LATCHED)
        commander = Commander(kind, joints, self._messages, partial(self._publish, "~/commands"), self._announce)
        for topic, (goal_type, read) in _GOALS.items():
            self._subscribe(goal_type, topic, partial(self._on_goal, commander, read), 1)
        self._subscribe("std_msgs/Empty", "~/stop", lambda _: commander.stop("stopped"), 1)
        return commander

    def _settings(self) -> GuideSettings:
        usual = GuideSettings()
        height = _parameter(self._node, "table_height", 0.0)
        return GuideSettings(
            tolerance=_parameter(self._node, "tolerance", 0.0) or None,
            max_tool_speed=_parameter(self._node, "max_tool_speed", usual.max_tool_speed),
            table=Plane(height * self._scene.arm.up, self._scene.arm.up),
        )

    def _on_image(self, camera: str, message: Any) -> None:
        self._relay.frames.put(TopicFrame(self._stamp(message), camera, message))

    def _on_joints(self, message: Any) -> None:
        self._relay.joints.add(self._stamp(message), message.name, message.position)

    def _on_goal(self, commander: Commander, read: Callable[[Any], Goal], message: Any) -> None:
        base = self._messages.base_frame
        try:
            if message.header.frame_id not in ("", base):
                raise ArmsightError(f"The goal is in the frame {message.header.frame_id!r}. Give it in {base!r}.")
            controller = self._publishers["~/commands"]
            if not controller.get_subscription_count():
                raise ArmsightError(f"Nothing subscribes to {controller.topic_name}. Remap it to the controller's.")
            commander.take(read(message))
        except ArmsightError as error:
            commander.refuse(str(error))

    def _announce(self, state: str, reason: str) -> None:
        text = f"{state}: {reason}" if reason else state
        self._publish("~/state", self._messages.text(text))
        self._node.get_logger().info(text)

    def _subscribe(self, kind: str, topic: str, callback: Callable[[Any], None], qos: QoSProfile | int) -> None:
        # rclpy counts a callback's parameters, and passes a second argument to one that could take it.
        self._node.create_subscription(_type(kind), topic, lambda message: callback(message), qos)

    def _publish(self, topic: str, message: Any) -> None:
        self._publishers[topic].publish(message)

    def _latch(self, topic: str, message: Any) -> None:
        self._node.create_publisher(type(message), topic, _LATCHED).publish(message)

    def _now(self) -> float:
        return round(self._node.get_clock().now().nanoseconds / 1e9, 6)

    def _stamp(self, message: Any) -> float:
        """Read a message's time. One that has no stamp is stamped on arrival."""
        stamp = message.header.stamp
        return round(stamp.sec + stamp.nanosec / 1e9, 6) or self._now()


def image_topics(setting: str, cameras: list[str]) -> dict[str, str]:
    """Read the parameter `images`: one camera's TOPIC, or NAME=TOPIC for each of several. Return topics by camera."""
    words = _words(setting)
    if cameras == [""]:
        if len(words) > 1:
            raise ArmsightError(f"The parameter `images` is {setting!r}. Give one topic, for the station's one camera.")
        return {"": words[0] if words else "image_raw"}
    topics = {}
    for word in words:
        camera, _, topic = word.rpartition("=")
        if camera not in cameras:
            example = " ".join(f"{name}=/{ros_name(name)}/image_raw" for name in cameras)
            raise ArmsightError(f"The parameter `images` has {word!r}, which names no camera. Write: {example}")
        topics[camera] = topic
    return topics or {name: f"{ros_name(name)}/image_raw" for name in cameras}


def _await_scene(node: Node, client: Client, stop: threading.Event) -> StationInfo | None:
    while not stop.is_set():
        try:
            return client.scene()
        except UnavailableError as error:
            node.get_logger().warning(f"Waiting for the server: {error}", throttle_duration_sec=10)
            stop.wait(0.2)
    return None


def _point_goal(message: Any) -> Goal:
    return PointGoal(_xyz(message.point))


def _pose_goal(message: Any) -> Goal:
    turn = message.pose.orientation
    xyzw = checked_array([turn.x, turn.y, turn.z, turn.w], (4,), "The goal's orientation")
    if not xyzw.any():
        raise ArmsightError("The goal's orientation is all zeros. Give a unit quaternion.")
    return PoseGoal(from_quaternion(xyzw, _xyz(message.pose.position)))


def _posture_goal(message: Any) -> Goal:
    positions = checked_array(message.position, (len(message.name),), "The goal's `position`")
    return PostureGoal(dict(zip(message.name, positions.tolist(), strict=True)))


_GOALS = {
    "~/goal_point": ("geometry_msgs/PointStamped", _point_goal),
    "~/goal_pose": ("geometry_msgs/PoseStamped", _pose_goal),
    "~/goal_posture": ("sensor_msgs/JointState", _posture_goal),
}


def _xyz(point: Any) -> np.ndarray:
    return checked_array([point.x, point.y, point.z], (3,), "The goal's point")


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _parameter(node: Node, name: str, default: Any) -> Any:
    """Declare a parameter, and read it as the default's type. A list is read as words."""
    descriptor = _type("rcl_interfaces/ParameterDescriptor")(read_only=True, dynamic_typing=True)
    value = node.declare_parameter(name, default, descriptor).value
    try:
        return type(default)(" ".join(value) if isinstance(value, list) else value)
    except (TypeError, ValueError):
        wanted = "text" if isinstance(default, str) else "a number"
        raise ArmsightError(f"The parameter `{name}` is {value!r}. Give {wanted}.") from None


@cache
def _type(name: str) -> Any:
    package, _, kind = name.partition("/")
    return getattr(import_module(f"{package}.msg"), kind)


def _make(kind: str, /, **fields: Any) -> Any:
    plain = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in fields.items()}
    return _type(kind)(**plain)
