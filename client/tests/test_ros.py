"""The node as a process of its own, against a robot and its camera on real topics."""

import io
import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped
from PIL import Image as Picture
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Empty, Float64MultiArray, String
from tf2_msgs.msg import TFMessage, transforms_of
from trajectory_msgs.msg import JointTrajectory

import armsight

STAND_INS = Path(__file__).with_name("stand_ins")
GIVEN_UP = ("refused", "failed", "stalled", "diverging")
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FRAME_S = 0.05


class Robot:
    """An arm with a controller and a camera. Its encoders are `offsets` off, and its camera hangs if `is_frozen`."""

    def __init__(self, arm, picture):
        self.node = rclpy.create_node("robot")
        self.arm = arm
        self.chain = list(arm.chain_joints)
        self.joints = (arm.lower + arm.upper) / 2
        self.velocity = np.zeros(len(self.chain))
        self.offsets = np.zeros(len(arm.joints))
        self.is_frozen = False
        self.is_covered = False
        self.image_topic = "/image_raw"
        self.image_qos = qos_profile_sensor_data
        self.stamps = []
        self.heard = defaultdict(list)
        self._picture = picture
        self._publishers = {}
        self._moved_at = time.monotonic()
        self.listen("/diagnostics", DiagnosticArray)
        self.listen("/armsight/joint_states", JointState)
        self.node.create_timer(FRAME_S, self._tick)

    def listen(self, topic, kind, qos=10):
        self.node.create_subscription(kind, topic, lambda message: self.heard[topic].append(message), qos)

    def obey(self, command):
        def on_command(message):
            self._move()
            self.heard["commands"].append(message)
            if command == "velocity":
                self.velocity = np.array(message.data)
            else:
                wanted = message.data if command == "position" else message.points[0].positions
                self.joints[self.chain] = wanted - self.offsets[self.chain]

        kind = JointTrajectory if command == "trajectory" else Float64MultiArray
        commands = self.node.create_subscription(kind, "/armsight/commands", on_command, 10)
        self.listen("/armsight/state", String, LATCHED)
        self.until(lambda: self.state == "idle" and self.node.count_publishers(commands.topic_name))

    def send(self, topic, message, qos=10):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
            if qos == 10:
                self.until(self._publishers[topic].get_subscription_count)
        self._publishers[topic].publish(message)

    def head_for(self, goal, until):
        """Send a posture as the goal. On a busy computer the node rightly gives up now and then, so it tries again."""
        for _ in range(3):
            self.until_level("tracking", DiagnosticStatus.OK)
            self.heard["/armsight/state"].clear()
            self.send("/armsight/goal_posture", JointState(name=self.arm.joint_names, position=goal.tolist()))
            self.until(lambda: until() or self.state.startswith(GIVEN_UP))
            if until():
                return
        pytest.fail(self.state)

    def turned(self, angle):
        return self.joints + angle * np.eye(len(self.joints))[0]

    def until(self, question, seconds=60):
        """The first true answer. The limit is only there to end a failing test."""
        give_up = time.monotonic() + seconds
        while not question():
            assert time.monotonic() < give_up, (self.state, self.heard["/diagnostics"][-1:])
            rclpy.spin_once(self.node, timeout_sec=0.01)
        return question()

    def status(self, name):
        statuses = [status for message in self.heard["/diagnostics"][-1:] for status in message.status]
        unheard = DiagnosticStatus(level=b"?")
        return next((status for status in statuses if status.name == f"armsight: {name}"), unheard)

    def until_level(self, name, level):
        self.until(lambda: self.status(name).level == level)
        return self.status(name)

    @property
    def state(self):
        return "".join(message.data for message in self.heard["/armsight/state"][-1:])

    def _move(self):
        now = time.monotonic()
        self.joints[self.chain] += self.velocity * (now - self._moved_at)
        self._moved_at = now

    def _tick(self):
        self._move()
        readings = JointState(name=self.arm.joint_names, position=(self.joints + self.offsets).tolist())
        readings.header.stamp = self.node.get_clock().now().to_msg()
        self.send("/joint_states", readings, qos_profile_sensor_data)
        if not self.is_frozen:
            image = self._image(self._picture(self.joints) * (not self.is_covered))
            image.header = readings.header
            self.stamps.append(seconds(image))
            self.send(self.image_topic, image, self.image_qos)

    def _image(self, rgb):
        if self.image_topic.endswith("/compressed"):
            file = io.BytesIO()
            Picture.fromarray(rgb).save(file, "PNG")
            return CompressedImage(format="bgr8; png compressed bgr8", data=file.getvalue())
        padded = np.pad(rgb[..., ::-1].reshape(48, -1), [(0, 0), (0, 4)])
        return Image(height=48, width=64, encoding="bgr8", step=padded.shape[1], data=padded.tobytes())


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


@pytest.fixture(scope="module")
def scene(server):
    with armsight.Client(server.address) as client:
        return client.scene()


@pytest.fixture
def robot(scene, picture):
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "ROS would seek other computers. Run .ci/clients, which allows only loopback."
    rclpy.init()
    robot = Robot(scene.arm, picture)
    yield robot
    robot.node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def start_node(server):
    processes = []

    def start(*remappings, **parameters):
        settings = {"address": server.address, **parameters}
        words = [word for name, value in settings.items() for word in ("-p", f"{name}:={value}")]
        words += [word for topics in remappings for word in ("-r", ":=".join(topics))]
        command = [Path(sys.executable).with_name("armsight-ros"), "--ros-args", *words]
        environment = {**os.environ, "PYTHONPATH": str(STAND_INS)}
        processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.terminate()
        complaints = process.communicate(timeout=30)[1]
        assert "Traceback" not in complaints, complaints


def test_what_is_seen_is_published(robot, start_node, scene):
    robot.joints[0] = 0.2
    node = start_node()
    robot.listen("/armsight/predicate", String)
    robot.listen("/armsight/movements", DiagnosticArray)
    robot.listen("/tf", TFMessage)
    seen = robot.until(lambda: robot.heard["/armsight/joint_states"])[0]
    assert seen.name == list(scene.arm.joint_names)
    assert list(seen.position) == pytest.approx(robot.joints, abs=1e-4)
    assert np.abs(np.subtract(robot.stamps, seconds(seen))).min() < 1e-6
    robot.until(lambda: "Grasping" in [message.data for message in robot.heard["/armsight/predicate"]])
    assert robot.until(lambda: robot.heard["/armsight/movements"])[0].status[0].name in scene.predicates
    [tool] = transforms_of(robot.until(lambda: robot.heard["/tf"])[0])
    assert (tool.header.frame_id, tool.child_frame_id) == (scene.arm.links[0].name, "seen_tool")

    robot.listen("/tf_static", TFMessage, LATCHED)
    robot.listen("/armsight/camera/camera_info", CameraInfo, LATCHED)
    [camera] = transforms_of(robot.until(lambda: robot.heard["/tf_static"])[0])
    place = camera.transform.translation
    assert scene.camera.pose @ [place.x, place.y, place.z, 1] == pytest.approx([0, 0, 0, 1])
    lens = robot.until(lambda: robot.heard["/armsight/camera/camera_info"])[0]
    assert (lens.header.frame_id, lens.k[0]) == (camera.child_frame_id, scene.camera.fx)

    robot.until_level("encoder", DiagnosticStatus.OK)
    robot.offsets[0] = 1.0
    assert robot.until_level("encoder", DiagnosticStatus.ERROR).message == "It is off."
    robot.offsets[0] = 0.0
    robot.until_level("encoder", DiagnosticStatus.OK)
    robot.is_covered = True
    assert robot.until_level("tracking", DiagnosticStatus.WARN).message == "It is dark."
    assert robot.status("encoder").level == DiagnosticStatus.STALE
    robot.is_frozen = True
    robot.until_level("tracking", DiagnosticStatus.STALE)
    assert not robot.node.count_subscribers("/armsight/goal_point")
    node.send_signal(signal.SIGINT)
    assert node.wait(30) == 0


def test_each_of_several_cameras_is_watched(robot, start_node, server):
    refused = start_node(address=server.address_of_two, images="top=/a")
    start_node(address=server.address_of_two, images="front=/a/image_raw,side=/b/image_raw/compressed")
    assert refused.wait(60) == 1
    assert "front=/front/image_raw" in refused.stderr.read()
    topics = {"/a/image_raw": qos_profile_sensor_data, "/b/image_raw/compressed": 1}
    for robot.image_topic, robot.image_qos in topics.items():
        robot.joints[0] += 0.1
        wanted = pytest.approx(robot.joints, abs=1e-4)
        robot.until(lambda wanted=wanted: wanted in [list(m.position) for m in robot.heard["/armsight/joint_states"]])
    about = robot.node.get_subscriptions_info_by_topic
    robot.until(lambda: [each.qos_profile.reliability.name for each in about(robot.image_topic)] == ["RELIABLE"])
    robot.listen("/tf_static", TFMessage, LATCHED)
    frames = [each.child_frame_id for each in transforms_of(robot.until(lambda: robot.heard["/tf_static"])[0])]
    assert frames == ["armsight_front_optical_frame", "armsight_side_optical_frame"]


@pytest.mark.parametrize("command", ["trajectory", "position", "velocity"])
def test_the_arm_reaches_a_goal_although_its_encoders_are_off(robot, start_node, command):
    robot.offsets[:] = 0.08
    start_node(command=command)
    robot.obey(command)
    robot.until_level("tracking", DiagnosticStatus.OK)
    assert not robot.heard["commands"]
    goal = robot.turned(0.15)
    robot.head_for(goal, until=lambda: robot.state.startswith("converged") and not robot.velocity.any())
    assert robot.joints == pytest.approx(goal, abs=0.02)


def test_the_arm_stops_when_anything_fails(robot, start_node, server):
    node = start_node(command="velocity")
    robot.obey("velocity")

    def set_off():
        goal = robot.turned(-np.copysign(2.0, robot.joints[0]))
        robot.head_for(goal, until=lambda: robot.velocity.any() and robot.state == "running")

    def assert_stops(state):
        robot.until(lambda: not robot.velocity.any(), seconds=1.5)  # Sooner than the goal is given up.
        robot.until(lambda: robot.state.startswith(state))

    set_off()
    robot.send("/armsight/stop", Empty())
    assert_stops("stopped")

    set_off()
    elsewhere = PointStamped()
    elsewhere.header.frame_id = "map"
    robot.send("/armsight/goal_point", elsewhere)
    assert_stops("refused: The goal is in the frame 'map'")

    set_off()
    robot.is_covered = True
    assert_stops("features lost")
    robot.is_covered = False

    set_off()
    robot.is_frozen = True
    assert_stops("failed")
    count = len(robot.heard["commands"])
    robot.is_frozen = False
    frames = len(robot.heard["/armsight/joint_states"])
    robot.until(lambda: len(robot.heard["/armsight/joint_states"]) > frames + 5)
    assert len(robot.heard["commands"]) == count

    set_off()
    server.send_signal(signal.SIGSTOP)
    try:
        assert_stops("features lost")
    finally:
        server.send_signal(signal.SIGCONT)

    set_off()
    node.terminate()
    assert_stops("stopped")


def test_record_takes_a_topic(robot, whole_python, tmp_path):
    program = (
        "from armsight.recordings.live.ros_topics import topic_joints\nimport time\n"
        "with topic_joints(['/joint_states']) as joints:\n"
        "    while joints.count < 3 and not joints.ended: time.sleep(0.05)\n"
        "    print(*(values[-1] for values in joints.log().columns.values()))"
    )
    (tmp_path / "ros2").write_text(f"#!{sys.executable}\n")
    (tmp_path / "ros2").chmod(0o755)
    environment = {**os.environ, "PATH": str(tmp_path)}
    root = Path(__file__).parents[2]
    with subprocess.Popen([whole_python, "-c", program], cwd=root, env=environment, stdout=subprocess.PIPE) as process:
        try:
            robot.until(lambda: process.poll() is not None)
        finally:
            process.kill()
        assert list(map(float, process.stdout.read().split())) == pytest.approx(robot.joints)


def test_the_launch_file_connects_the_node_to_the_usual_controller(robot, start_node, monkeypatch):
    """PyPI has no `launch`, so this only turns what the file asks for into the node's command line."""
    stand_in = SimpleNamespace(LaunchDescription=list, DeclareLaunchArgument=None, OpaqueFunction=None, Node=dict)
    for name in ("launch", "launch.actions", "launch_ros", "launch_ros.actions"):
        monkeypatch.setitem(sys.modules, name, stand_in)
    launch_file = runpy.run_path(str(Path(__file__).parents[1] / "armsight.launch.py"))
    given = {"command": "velocity", "joint_states": "/arm/joints", "tolerance": "0.01", "images": ""}
    [node] = launch_file["start_node"](SimpleNamespace(launch_configurations=given))
    start_node(*node["remappings"], **node["parameters"][0])
    robot.until(lambda: robot.node.count_publishers("/forward_velocity_controller/commands"))
    robot.until(lambda: robot.node.count_subscribers("/arm/joints"))
    robot.listen("/armsight/state", String, LATCHED)
    robot.send("/armsight/goal_point", PointStamped())
    robot.until(lambda: robot.state.startswith("refused: Nothing subscribes to /forward_velocity_controller/commands"))
