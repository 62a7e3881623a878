"""Print the readings of ROS 2 JointState topics as lines that `armsight record` takes.

`armsight record --joint-topic` runs this with the Python of ROS, so it imports nothing from Armsight. If ROS is in a
container or on another computer, run it there yourself, and pipe its output:

    python3 examples/07_record_from_ros2.py /joint_states |
        armsight record --source 0 --robot arm.urdf --out teach/first.mp4
"""

import json
import sys
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import JointState


def send(message: JointState) -> None:
    """Print one reading as a line of JSON."""
    reading = {"name": list(message.name), "position": list(message.position)}
    stamp = message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec
    if stamp:
        reading["time"] = stamp
    print(json.dumps(reading), flush=True)


def main() -> None:
    """Pass on the topics' readings until Ctrl-C, or until `armsight record` ends."""
    rclpy.init()
    node = rclpy.create_node("armsight_joints")
    for topic in remove_ros_args()[1:] or ["/joint_states"]:
        node.create_subscription(JointState, topic, send, qos_profile_sensor_data)
    with suppress(KeyboardInterrupt, ExternalShutdownException, BrokenPipeError):
        rclpy.spin(node)
    rclpy.try_shutdown()
    with suppress(BrokenPipeError):
        sys.stdout.close()


if __name__ == "__main__":
    main()
